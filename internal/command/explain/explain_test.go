package explain

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func TestNamespacesThatStandAlikeMakeOneFinding(t *testing.T) {
	source := Secret("vault/db", "new", Pushed, Notes{annotation.AllowedNamespaces: "web"})
	c := NewCluster(source)
	e := newExplanation(source.Ref)
	e.Role = RoleSource
	for _, name := range []string{"ops", "app"} {
		e.add(Ref(name+"/db"), plan.NotMirrored, plan.ExplainAbsence(c.World(), source, c.Namespace(name), false))
	}
	var text page.Page
	e.Print(&text)
	assert.Equal(t, `secret vault/db is a source.

app, ops: not mirrored
  rule: reflection-allowed-namespaces
  why:  the namespace does not match reflection-allowed-namespaces="web"
  fix:  kubectl -n vault annotate --overwrite secret/db \
          reflector.v1.k8s.emberstack.com/reflection-allowed-namespaces='web,NAMESPACE'
`, text.String())
}

func TestNotesAboutASource(t *testing.T) {
	for want, notes := range map[string]Notes{
		"is blank, as an empty template variable": {annotation.AllowedNamespaces: ""},
		"Any namespace that is not excluded":      {annotation.ExcludedNamespaces: "ops"},
		`shaped by reflection-keys="value"`:       {annotation.AllowedNamespaces: "app", annotation.Keys: "value"},
		"do not overlap":                          {annotation.AllowedNamespaces: "app", annotation.AutoNamespaces: "ops"},
	} {
		source := Secret("vault/db", "new", Pushed, notes)
		e := newExplanation(source.Ref)
		e.addClusterNotes(NewCluster(source).World(), source)
		e.addSourceNotes(source)
		require.Len(t, e.Notes, 1, want)
		assert.Contains(t, e.Notes[0], want)
	}
}

func TestDryRunHoldsNoValue(t *testing.T) {
	source := Secret("vault/db", "hunter2", Pushed, Notes{annotation.CopyAnnotations: "true", "url": "app:hunter2"})
	command := dryRun(NewCluster(source).Decide("app/db"))
	assert.Contains(t, command, "kubectl create --dry-run=server")
	assert.NotContains(t, command, "hunter2")
	assert.NotContains(t, command, base64.StdEncoding.EncodeToString([]byte("hunter2")))
}
