//go:build chart

package upgrade

// An earlier release leaves today's marks on a mirror as they are, whatever it writes.
// These tests check that a second upgrade does not go by such stale marks.

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func runOnce(t *testing.T, r *Rig, rel release) (writes []string) {
	t.Helper()
	l := rel.on(r).Link()
	result := l.Run("--once")
	require.Zero(t, result.Status, result.Stderr)
	return l.Writes()
}

// rolledBack returns a cluster in which today has filled app/stub with the keys stays and early.
// The earlier release has then replaced early with late.
func rolledBack(t *testing.T, old release) *Rig {
	t.Helper()
	r := lease(t)
	r.Create("vault/db", WithData(Data{"stays": "one", "early": "one"}), AllowedIn("app"))
	r.Create("app/stub", Reflects("vault/db"))
	runOnce(t, r, today)

	r.NextSecond()
	r.Change("vault/db", WithData(Data{"stays": "one", "late": "two"}))
	runOnce(t, r, old)
	require.Equal(t, "early,stays", r.Get("app/stub").Annotation("reflected-data"))
	return r
}

func TestKeyWrittenDuringARollbackIsTakenBack(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rolledBack(t, old)
		assert.Empty(t, runOnce(t, r, today))
		r.Change("vault/db", dropKey("late"))
		runOnce(t, r, today)
		assert.Equal(t, Data{"stays": "one"}, r.Get("app/stub").Data)
	})
}

func TestOwnKeyAddedAfterARollbackStays(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rolledBack(t, old)
		r.Change("app/stub", setKey("early", "mine"))
		r.Change("vault/db", setKey("stays", "three"))
		runOnce(t, r, today)
		assert.Equal(t, Data{"stays": "three", "late": "two", "early": "mine"}, r.Get("app/stub").Data)
	})
}

// The write that marks a mirror as waiting must not make the stale marks look fresh.
func TestKeyWrittenDuringARollbackIsTakenBackDuringAPause(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rolledBack(t, old)
		r.Change("vault/db", Annotate("reflection-paused", "true"), setKey("stays", "three"))
		require.NotEmpty(t, runOnce(t, r, today))
		r.Change("vault/db", Annotate("reflection-keys", "stays"))
		runOnce(t, r, today)
		assert.Equal(t, Data{"stays": "one"}, r.Get("app/stub").Data)
	})
}

// Times in marks have whole seconds, so they cannot order two pods' writes within one.
func TestKeyWrittenWithinTheSameSecondIsTakenBack(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rolledBack(t, old)
		r.Change("app/stub", func(o *Object) { Annotate("reflected-data-at", o.Annotation("reflected-at"))(o) })
		runOnce(t, r, today)
		r.Change("vault/db", dropKey("late"))
		runOnce(t, r, today)
		assert.Equal(t, Data{"stays": "one"}, r.Get("app/stub").Data)
	})
}

// A stub that was exported from a cluster, and is applied with its marks, has times that say nothing of any write.
func TestAppliedTimeDoesNotMakeMarksStale(t *testing.T) {
	t.Parallel()
	r := lease(t)
	r.Create("vault/db", WithData(Data{"stays": "one", "same": "one"}), AllowedIn("app"))
	r.Must(r.Apply("deployer", false, "app/stub", Reflects("vault/db"), setKey("same", "one"),
		Annotate("reflected-data-at", "2020-01-01T00:00:00Z")))
	runOnce(t, r, today)

	// Only reflected-data says that this key is the source's now.
	r.Change("vault/db", dropKey("same"))
	runOnce(t, r, today)
	assert.Equal(t, Data{"stays": "one"}, r.Get("app/stub").Data)
}

func TestStubRefilledDuringARollbackIsNoCopyOfItsFormerSource(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := rolledBack(t, old)
		r.Create("vault/other", setKey("stays", "other"), AllowedIn("app"))
		r.Change("app/stub", Reflects("vault/other"))
		runOnce(t, r, old)
		refilled := r.AwaitData("app/stub", Data{"stays": "other"})
		require.Equal(t, "secret/vault/db", refilled.Annotation("reflected-origin"))
		r.Delete("vault/other")
		runOnce(t, r, today)

		reader := r.LinkVia("", r.AccountFor("reader", ReadOnlyRole()))
		for _, command := range [][]string{{"mirrors"}, {"access"}, {"wait", "--timeout=0s"}} {
			result := reader.Run(append(command, "secret/db", "--namespace=vault")...)
			assert.Zero(t, result.Status, result.Stderr)
			assert.NotContains(t, result.Stdout, "stub", command)
		}
	})
}
