package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func managersOf(o *Object) (names []string) {
	for _, entry := range o.ManagedFields {
		names = append(names, entry.Manager)
	}
	return names
}

// startUntracked leaves app/db and ops/db with no managed fields, and the value "two".
func startUntracked(t *testing.T, r *Rig) *Controller {
	t.Helper()
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	r.AwaitCopies("db", "one", "app", "ops")
	c.Settle()
	r.Change("vault/db", Value("two"))
	r.AwaitCopies("db", "two", "app", "ops")
	require.Empty(t, managersOf(r.Get("app/db")))
	return c
}

func TestFieldsAreTrackedWhereverAnotherHasAPart(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := startUntracked(t, r)
		require.NoError(t, r.Apply("flux", false, "app/db", Label("team", "a")))
		r.Change("ops/db", Value("edited"))
		assert.Equal(t, []string{"reflector"}, managersOf(r.Await("ops/db", "two")), "a repair tracks the fields again")

		r.Change("ops/db", Label("team", "b"))
		c.Settle()
		r.Change("vault/db", Value("three"))
		assert.Contains(t, managersOf(r.Await("app/db", "three")), "flux")
		assert.Contains(t, managersOf(r.Await("ops/db", "three")), "test")
	})
}

func TestKeyOfAUserWhoTakesOverAnUntrackedMirrorStays(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := startUntracked(t, r)
		r.Change("app/db", Unannotate("auto-reflects"), Unannotate("reflected-in"),
			WithData(Data{"value": "two", "mine": "x"}))
		c.Settle()
		r.Change("vault/db", WithData(Data{"value": "three", "more": "y"}))
		r.AwaitData("app/db", Data{"value": "three", "more": "y", "mine": "x"})
		r.Change("vault/db", Value("four"))
		r.AwaitData("app/db", Data{"value": "four", "mine": "x"})
	})
}
