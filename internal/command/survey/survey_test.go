package survey

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func TestWhichEventsCountAsFailures(t *testing.T) {
	source := With(Secret("vault/db", "new", Pushed), func(o *plan.Object) { o.UID = "now" })
	write := func(namespace string, lastWritten time.Time) dueWrite {
		return dueWrite{plan.Status{Mirror: Ref(namespace + "/db"), Source: source.Ref, Automatic: true}, lastWritten}
	}
	event := func(uid types.UID, message string, namespaces ...string) plan.Warning {
		var ids []string
		for _, namespace := range namespaces {
			ids = append(ids, plan.FailureID(Ref(namespace+"/db")))
		}
		failure := plan.Failure{Message: message, Mirrors: strings.Join(ids, ",")}
		return plan.Warning{Ref: source.Ref, UID: uid, Occurred: Now, Failure: failure}
	}
	for name, row := range map[string]struct {
		events []plan.Warning
		write  dueWrite
		want   string
	}{
		"named": {
			[]plan.Warning{event("now", "quota", "a", "b", "c", "d", "e", "f", "h")}, write("h", Now), "quota",
		},
		"not named": {
			[]plan.Warning{event("now", "quota", "a", "b", "c", "d", "e", "f", "h")}, write("g", Now), "",
		},
		"written since":       {[]plan.Warning{event("now", "quota", "a")}, write("a", Now.Add(time.Second)), ""},
		"an earlier source's": {[]plan.Warning{event("before", "quota", "a")}, write("a", time.Time{}), ""},
		"the newest counts": {
			[]plan.Warning{event("now", "policy", "a"), event("now", "quota", "a")}, write("a", Now), "policy",
		},
		"an Event with no data": {[]plan.Warning{event("now", "")}, write("a", Now), ""},
		"each has its own cause": {
			[]plan.Warning{event("now", "policy", "b"), event("now", "quota", "a")}, write("a", Now), "quota",
		},
	} {
		failures := matchFailures(NewCluster(source), row.events, []dueWrite{row.write})
		assert.Equal(t, row.want, failures[row.write.Mirror].Cause, name)
	}
}

func TestMirrorOfALinkThatIsBehindIsNotInSync(t *testing.T) {
	c := NewCluster(
		Secret("vault/db", "new", Allowed),
		Secret("app/relay", "old", Direct, Allowed),
		Secret("ops/end", "old", Notes{annotation.Reflects: "app/relay"}),
	)
	end := c.Decide("ops/end")
	require.Equal(t, plan.InSync, end.State())
	assert.Equal(t, plan.Differs, States(c.World(), []plan.Decision{c.Decide("app/relay"), end})[end.Mirror])
}

func TestCommandsSeeTheHoldOfAMassDeletion(t *testing.T) {
	c := NewCluster(Secret("app/db", "old", Automatic), Secret("ops/db", "old", Automatic))
	for threshold, want := range map[int]plan.Reason{2: plan.MassDeleteGrace, 3: plan.SourceGone} {
		c.Scope = config.Scope{MassDeleteGrace: time.Hour, MassDeleteThreshold: threshold}
		assert.Equal(t, want, plan.Decide(WithMassHolds(c.World()), Ref("app/db")).Reason)
	}
}
