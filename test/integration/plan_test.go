package integration

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestPlanFollowsAChainAndAHandover(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("new"), AllowedIn("ops"))
	r.Create("ops/relay", Value("old"), Reflects("vault/db"), AllowedIn("app"))
	r.Create("app/db", Value("old"), Reflects("ops/relay"))
	r.Create("ops/token", Value("ops"), PushedTo("app"))
	r.Create("app/token", Value("vault"), Reflects("vault/token"), Annotate("auto-reflects", "True"))
	l := reader(r)
	assert.Equal(t, Result{Status: 1, Stderr: noLease, Stdout: `ACTION   KIND     NAMESPACE   NAME    SOURCE      WHY
update   secret   app         db      ops/relay   it holds other content
update   secret   app         token   ops/token   it is handed over from vault/token
update   secret   ops         relay   vault/db    it holds other content

0 to create, 3 to update, 0 to delete.
`}, l.Run("plan"))
	assert.Equal(t, noChanges, l.Run("plan", "-n", "default"))
}

// dice draws seeded choices.
type dice struct{ *rand.Rand }

func roll[T any](d dice, from ...T) T { return from[d.IntN(len(from))] }

var places = []string{"vault", "app", "ops"}

type object struct {
	key   string
	edits []Edit
}

// scatter fills the namespaces with tangles.
func scatter(r *Rig, d dice, tangles int, extra func() []Edit) {
	objects := tangle(d, tangles, extra)
	Each(r, len(objects), func(i int) { r.Create(objects[i].key, objects[i].edits...) })
}

// tangle draws small, separate tangles of sources, mirrors and foreign objects.
func tangle(d dice, tangles int, extra func() []Edit) (objects []object) {
	for tangle := range tangles {
		names := []string{fmt.Sprint("a", tangle), fmt.Sprint("b", tangle)}
		for i := range 2 * len(places) {
			name := names[i%2]
			lists := []string{"", "", "app", "app,ops", "vault|ops", "*"}
			source := []Edit{
				Annotate("reflection-allowed", roll(d, "true", "true", "true", "true", "false", "yes")),
				Annotate("reflection-auto-enabled", roll(d, "true", "true", "")),
				Annotate("reflection-allowed-namespaces", roll(d, lists...)),
				Annotate("reflection-auto-namespaces-selector", roll(d, "", "", "env=prod")),
			}
			automatic := []Edit{Reflects(roll(d, places...) + "/" + name), Annotate("auto-reflects", "True")}
			direct := []Edit{Reflects(roll(d, places...) + "/" + roll(d, names...))}
			edits := []Edit{
				Value(roll(d, "x", "y")),
				Type("Opaque"),
				roll(d, Immutable, Type("example.com/other"), Finalizers("example.com/hold"), Note("a", ""), Note("b", ""),
					Note("c", "")),
			}
			edits = append(edits, roll(d, source, source, source, automatic, automatic, direct, direct, nil)...)
			if d.IntN(4) == 0 {
				edits = append(edits, Allowed)
			}
			edits = append(edits, extra()...)
			if d.IntN(4) > 0 {
				objects = append(objects, object{places[i/2] + "/" + name, edits})
			}
		}
	}
	return objects
}

func plannedWrites(t *testing.T, r *Rig, flags ...string) (planned []string) {
	t.Helper()
	plan := reader(r).Run(append([]string{"plan", "-o=json"}, flags...)...)
	var forecast struct {
		Changes []struct{ Action, Namespace, Name string }
	}
	require.NoError(t, json.Unmarshal([]byte(plan.Stdout), &forecast), plan.Stderr)
	for _, change := range forecast.Changes {
		planned = append(planned, change.Action+" "+change.Namespace+"/"+change.Name)
	}
	return planned
}

func requireOnceWrites(t *testing.T, r *Rig, planned []string, flags ...string) {
	t.Helper()
	l := r.Link()
	// With more workers, a write that stalls on a busy machine is abandoned and sent again.
	const noPreemption = "--concurrency=4"
	once := l.Run(append([]string{"--once", noPreemption}, flags...)...)
	require.Zero(t, once.Status, once.Stderr)
	var made []string
	for _, request := range l.Proxy.Requests(faultproxy.Writes) {
		made = append(made, request.Verb+" "+request.Namespace+"/"+request.Name)
	}
	require.ElementsMatch(t, planned, made, once.Stderr)
	require.Equal(t, noChanges, reader(r).Run(append([]string{"plan"}, flags...)...))
}

// requirePlanIsWhatOnceDoes returns the number of writes.
func requirePlanIsWhatOnceDoes(t *testing.T, r *Rig, flags ...string) int {
	t.Helper()
	planned := plannedWrites(t, r, flags...)
	requireOnceWrites(t, r, planned, flags...)
	return len(planned)
}

func TestOnceMakesExactlyTheWritesThatPlanPrinted(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Relabel("app", "env=prod")
		scatter(r, dice{rand.New(rand.NewPCG(1, uint64(len(r.Kind))))}, 60, func() []Edit { return nil })
		assert.Greater(t, requirePlanIsWhatOnceDoes(t, r), 50)

		for _, o := range r.List() {
			if strings.HasPrefix(o.Key(), "vault/") && o.Immutable == nil {
				r.Change(o.Key(), Value("z"))
			}
		}
		r.Relabel("app", "env-")
		r.Relabel("ops", "env=prod")
		assert.Greater(t, requirePlanIsWhatOnceDoes(t, r, "--excluded-namespaces=ops"), 10)
	})
}
