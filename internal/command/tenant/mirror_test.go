package tenant

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/problem"
)

func TestMirrorWhoseSourceIsInSight(t *testing.T) {
	bySelector := Notes{annotation.AllowedSelector: "env=prod"}
	for name, row := range map[string]struct {
		source *plan.Object
		state  plan.State
		why    string
	}{
		"right":  {Secret("vault/db", "old", Allowed), plan.InSync, "open to every namespace"},
		"behind": {Secret("vault/db", "new", Allowed), plan.Differs, "but it holds other content"},
		"refused": {
			Secret("vault/db", "new", Allowed, Notes{annotation.AllowedNamespaces: "ops"}), plan.Blocked, "does not match",
		},
		"no source": {nil, plan.Blocked, "its source does not exist"},
		"right, labels unseen": {
			Secret("vault/db", "old", Allowed, bySelector), plan.InSync, "it holds what its source gives",
		},
		"behind, labels unseen": {Secret("vault/db", "new", Allowed, bySelector), plan.Differs, "cannot be read from here"},
	} {
		mirror := Secret("app/db", "old", Direct)
		c := NewCluster(row.source, mirror)
		clear(c.NamespacesByName)
		state, cause := (&Inspection{Object: mirror, World: c.World()}).MirrorState()
		assert.Equal(t, row.state, state, name)
		assert.Contains(t, cause.Why, row.why, name)
	}
}

func TestMirrorWhoseSourceIsOutOfSight(t *testing.T) {
	written := Notes{annotation.ReflectedAt: "2026-01-01T00:00:00Z"}
	filled := Secret("app/db", "one", Direct, written)
	event := func(effect plan.Effect) []plan.Warning {
		return []plan.Warning{{Problem: problem.Immutable(), Effect: effect}}
	}
	for name, row := range map[string]struct {
		mirror *plan.Object
		events []plan.Warning
		want   plan.State
	}{
		"filled":                   {filled, nil, plan.Filled},
		"a Warning that is a note": {filled, event(""), plan.Filled},
		"a Warning that blocks":    {filled, event(plan.Blocks), plan.Blocked},
		"never written":            {Secret("app/db", "one", Direct), nil, plan.Unknown},
		"emptied":                  {Secret("app/db", "", Direct, written), nil, plan.Unknown},
		"a mistake":                {Secret("app/db", "one", Automatic, Notes{annotation.OwnKeys: "a/b"}), nil, plan.Blocked},
		"a deadline": {
			Secret("app/db", "one", Automatic, Notes{annotation.DeleteAt: "2026-01-01T00:05:00Z"}), nil, plan.Held,
		},
	} {
		state, _ := (&Inspection{Object: row.mirror, UnseenSource: Ref("vault/db"), Events: row.events}).MirrorState()
		assert.Equal(t, row.want, state, name)
	}
}
