package plan_test

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/problem"
)

func TestWarningNamesFiveNamespacesAndItsFailureHasAll(t *testing.T) {
	var statuses []plan.Status
	var ids []string
	for i := range 7 {
		status := plan.Status{Mirror: Ref(fmt.Sprint("t-", i, "/db")), Source: sourceRef, Automatic: true}
		statuses = append(statuses, status.Failed(problem.WriteFailed("cannot update", "raise the quota")))
		ids = append(ids, plan.FailureID(status.Mirror))
	}
	warnings := plan.Warnings(NewCluster(Secret("vault/db", "new", Pushed)).World(), sourceRef, statuses)
	require.Len(t, warnings, 1)
	assert.Equal(t, "in t-0, t-1, t-2, t-3, t-4 and 2 more: cannot update; raise the quota", warnings[0].Message())

	failure := plan.FailureIn(warnings[0].Failure.Annotations())
	assert.Equal(t, "cannot update; raise the quota", failure.Message)
	assert.ElementsMatch(t, ids, failure.IDs())
}

func TestFailureOfAnyNumberOfMirrorsFitsAnEvent(t *testing.T) {
	statuses := make([]plan.Status, 50_000)
	for i := range statuses {
		status := plan.Status{Mirror: Ref(fmt.Sprint("t-", i, "/db")), Source: sourceRef, Automatic: true}
		statuses[i] = status.Failed(problem.WriteFailed("cannot update", ""))
	}
	warnings := plan.Warnings(NewCluster(Secret("vault/db", "new", Pushed)).World(), sourceRef, statuses)
	require.NoError(t, apivalidation.ValidateAnnotationsSize(warnings[0].Failure.Annotations()))
}
