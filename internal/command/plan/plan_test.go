package plan

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/command/simulation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

// everythingRead is a decider for a cluster that needs no read.
type everythingRead struct{}

func (everythingRead) Decide(_ context.Context, w plan.World, ref object.Ref) (plan.Decision, error) {
	return plan.Decide(w, ref), nil
}

func (everythingRead) Survey(_ context.Context, w plan.World, objects []object.Ref) (all []plan.Decision, _ error) {
	for _, mirror := range plan.Targets(w, objects[0]) {
		all = append(all, plan.Decide(w, mirror))
	}
	return all, nil
}

func TestSimulation(t *testing.T) {
	inApp := Notes{annotation.AllowedNamespaces: "app"}
	immutable := func(o *plan.Object) { o.Body.Immutable = true }
	for name, row := range map[string]struct {
		objects []*plan.Object
		scope   config.Scope
		want    []string
	}{
		"a chain": {
			objects: []*plan.Object{
				Secret("vault/db", "new", Allowed),
				Secret("ops/relay", "old", Direct, Allowed),
				Secret("app/end", "old", Notes{annotation.Reflects: "ops/relay"}),
			},
			want: []string{"update app/end: it holds other content", "update ops/relay: it holds other content"},
		},
		"a name that passes to another source": {
			objects: []*plan.Object{Secret("app/db", "old", Automatic), Secret("ops/db", "new", Pushed, inApp)},
			scope:   config.Scope{DeleteGrace: time.Hour},
			want:    []string{"update app/db: it is handed over from vault/db (after --delete-grace)"},
		},
		"a mass deletion": {
			objects: []*plan.Object{Secret("vault/db", "new", Allowed), Secret("app/db", "old", Automatic)},
			scope:   config.Scope{MassDeleteGrace: time.Hour, MassDeleteThreshold: 1},
			want:    []string{"delete app/db: reflection-auto-enabled no longer wants it (after --mass-delete-grace)"},
		},
		"a replacement": {
			objects: []*plan.Object{
				Secret("vault/db", "new", Pushed, inApp), With(Secret("app/db", "old", Automatic), immutable),
			},
			want: []string{
				"delete app/db: it is immutable, and holds other content",
				"create app/db: it is immutable, and holds other content",
			},
		},
	} {
		c := NewCluster(row.objects...)
		c.Scope = row.scope
		played, err := simulation.Run(t.Context(), everythingRead{}, c.World(), []object.Ref{Ref("vault/db")})
		require.NoError(t, err)
		var changes []string
		for _, change := range changesOf(played) {
			changes = append(changes, fmt.Sprintf("%s %s: %s", change.Action, change.Path(), change.Why))
		}
		assert.Equal(t, row.want, changes, name)
	}
}

func TestRightToPullIsLeftOutWhereTheKeysArriveAnyway(t *testing.T) {
	pushed := Notes{annotation.AllowedNamespaces: "app,ops", annotation.AutoNamespaces: "app"}
	before := NewCluster()
	after := NewCluster(Secret("vault/db", "new", Pushed, pushed))
	tally := accessTally{}
	tally.addWrite(after.Decide("app/db"), nil)
	tally.addPulls(before.World(), after.World(), Ref("vault/db"), after.Namespaces(nil))

	var text page.Page
	for _, access := range tally.list() {
		access.print(&text)
	}
	assert.Equal(t,
		"  + app gains value of secret vault/db\n  + ops may now pull value of secret vault/db\n", text.String())
}
