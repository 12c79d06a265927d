package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestNarrowingTheScopeFreezesMirrors(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		l := r.Link()
		other := map[Kind]Kind{Secret: ConfigMap, ConfigMap: Secret}[r.Kind]
		converge := func(flags ...string) {
			t.Helper()
			result := l.Run(append(flags, "--once")...)
			require.Zero(t, result.Status, result.Stderr)
		}
		for flag, stillServed := range map[string][]string{
			"--source-namespaces=!vault":  nil,
			"--source-namespaces=o*":      nil,
			"--kinds=" + other.Resource(): nil,
			"--watch-namespaces=app,ops":  nil,
			"--target-namespaces=ops":     {"ops"}, "--target-namespaces=!a*": {"ops"}, "--watch-namespaces=vault,ops": {"ops"},
		} {
			r.Create("vault/db", Value("one"), PushedTo("app,ops"))
			converge()
			frozen := r.Get("app/db")

			r.Change("vault/db", Value("two"))
			converge(flag)
			assert.Equal(t, stillServed != nil, r.Get("ops/db").Value() == "two", flag)
			r.Delete("vault/db")
			converge(flag)
			assert.Equal(t, stillServed != nil, r.Get("ops/db") == nil, flag)
			r.Untouched(frozen)

			converge()
			r.AwaitCopies("db", "")
		}
	})
}

func TestDirectMirrorCannotPullFromOutsideTheSources(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Create("ops/db", Value("one"), Allowed)
		stub := r.Create("app/db", Reflects("ops/db"))
		r.Start("--source-namespaces=vault")
		r.AwaitWarning("app/db", "SourceUnavailable")
		r.Untouched(stub)
		assert.NotContains(t, reader(r).Run("status", "--watch-namespaces=app").Stdout, "(missing)")
	})
}

func TestDeleteGrace(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start("--delete-grace=1h")
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		mirror := r.Get("app/db")
		r.Delete("vault/db")
		c.Settle()
		c.Stop()
		c = c.Start("--delete-grace=1h")
		c.Settle()
		r.AwaitCopies("db", "one", "app", "ops")
		assert.Contains(t, c.Run("status", "--delete-grace=1h").Stdout, "held in app, ops")
		assert.Contains(t, c.Run("plan", "--delete-grace=1h").Stdout, "its source is gone (after --delete-grace)")

		r.Create("vault/db", Value("two"), PushedTo("app,ops"))
		r.AwaitCopies("db", "two", "app", "ops")
		assert.Equal(t, mirror.UID, r.Get("app/db").UID)
		c.Stop()

		c = c.Start("--delete-grace=1s")
		deleted := time.Now()
		r.Delete("vault/db")
		r.AwaitGone("app/db")
		assert.GreaterOrEqual(t, time.Since(deleted), time.Second)
		c.Stop()

		r.Create("app/orphan", Reflects("vault/orphan"), Annotate("auto-reflects", "True"))
		require.Zero(t, c.Run("--once", "--delete-grace=1s").Status)
		r.Absent("app/orphan")
	})
}
