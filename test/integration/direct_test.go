package integration

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestDirectMirrorOutlivesItsSource(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("app/db", Reflects(" vault/db "))
		c.AwaitWarning("app/db", "SourceUnavailable", "vault/db")

		r.Create("vault/db", Value("one"), Allowed)
		mirror := r.Await("app/db", "one")
		assert.Equal(t, "False", mirror.Annotation("auto-reflects"))
		assert.NotEmpty(t, mirror.Annotation("reflected-version"))

		r.Delete("vault/db")
		c.Settle()
		r.Untouched(mirror)

		r.Create("vault/db", Value("two"), Allowed)
		mirror = r.Await("app/db", "two")
		r.Change("vault/db", Value("three"), AllowedIn("ops"))
		c.Settle()
		r.Untouched(mirror)
	})
}

func TestBareNameMeansTheMirrorsOwnNamespace(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Start()
		r.Create("app/db", Value("one"), Allowed)
		r.Create("app/alias", Reflects("db"))
		assert.Equal(t, "db", r.Await("app/alias", "one").Annotation("reflects"))
	})
}

func TestDirectMirrorOfTheSameNameStaysDirect(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("ops/db", Reflects("vault/db"))
		r.Create("vault/db", Value("one"), PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"))
		r.AwaitCopies("db", "one", "app", "ops")
		r.Change("vault/db", Value("two"), Annotate("reflection-auto-namespaces", "app,ops"))
		mirror := r.Await("ops/db", "two")
		assert.Equal(t, "False", mirror.Annotation("auto-reflects"))

		r.Delete("vault/db")
		r.AwaitGone("app/db")
		c.Settle()
		r.Untouched(mirror)
	})
}

func TestWarningHidesWhetherTheSourceExists(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Create("vault/plain", Value("one"))
		r.Create("vault/narrow", Value("one"), AllowedIn("ops"))
		r.Create("vault/broken", Value("one"), AllowedIn("*"))
		r.Start()
		messages := map[string]bool{}
		for _, name := range []string{"missing", "plain", "narrow", "broken"} {
			r.Create("app/"+name, Reflects("vault/"+name))
		}
		for _, name := range []string{"missing", "plain", "narrow", "broken"} {
			messages[strings.ReplaceAll(r.AwaitWarning("app/"+name), "vault/"+name, "SOURCE")] = true
			assert.Empty(t, r.Get("app/"+name).Data)
		}
		assert.Len(t, messages, 1)
	})
}

func TestChainsAreFollowedAndCyclesLeftAlone(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Create("vault/a", Value("one"), AllowedIn("app"))
		r.Create("app/b", Value("stale"), Reflects("vault/a"), Pushed)
		r.Create("ops/c", Reflects("app/b"))
		loop := []*Object{
			r.Create("app/self", Value("x"), Reflects("app/self"), Allowed),
			r.Create("app/ping", Value("x"), Reflects("ops/pong"), Allowed),
			r.Create("ops/pong", Value("y"), Reflects("app/ping"), Allowed),
		}
		c := r.Start()
		r.Await("ops/c", "one")
		r.Change("vault/a", Value("two"))
		r.Await("ops/c", "two")

		for _, o := range loop {
			c.AwaitWarning(o.Key(), "ReflectionCycle")
			r.Untouched(o)
		}
		// A mirror makes no automatic mirrors, and "stale" went nowhere.
		assert.Equal(t, []string{"update app", "update ops", "update app", "update ops"}, c.Writes())

		r.Change("ops/pong", Unannotate("reflects"))
		r.Await("app/ping", "y")
	})
}

func TestBreakingALongCycleFreesAllOfIt(t *testing.T) {
	r := lease(t)
	r.Create("app/a", Value("a"), Reflects("d"), Allowed)
	r.Create("app/b", Value("a"), Reflects("a"), Allowed)
	r.Create("app/c", Value("c"), Reflects("b"), Allowed)
	r.Create("app/d", Value("d"), Reflects("c"), Allowed)
	c := r.Start()
	c.AwaitMetric(4, "reflector_mirrors", "state=blocked")
	r.Change("app/a", Unannotate("reflects"))
	r.Await("app/d", "a")
}

func TestServerSideAppliedStubCanBeAppliedAgain(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Start()
		r.Create("vault/db", Value("one"), Allowed)
		for name, version := range map[string]string{"blank": "", "pinned": "0"} {
			stub := []Edit{Reflects("vault/db"), Annotate("reflected-version", version)}
			require.NoError(t, r.Apply("helm", false, "app/"+name, stub...))
			assert.Equal(t, version, r.Await("app/"+name, "one").Annotation("reflected-version"))
			require.NoError(t, r.Apply("helm", false, "app/"+name, stub...))
			assert.Equal(t, "one", r.Get("app/"+name).Value())
		}
		r.Create("app/plain", Reflects("vault/db"), Annotate("reflected-version", ""))
		assert.Empty(t, r.Await("app/plain", "one").Annotation("reflected-version"))
	})
}

func TestStubThatIsKeptBlankIsRefilledEverMoreSlowly(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/db", Value("one"), Allowed)
		blank := func() { r.Must(r.Apply("gitops", true, "app/db", Reflects("vault/db"), Value(""))) }
		for range 6 {
			blank()
			r.Await("app/db", "one")
		}
		c.AwaitWarning("app/db", "MirrorContested", `"gitops"`)

		writes := c.Proxy.Requests(faultproxy.Writes)
		require.Len(t, writes, 6)
		assert.GreaterOrEqual(t, writes[4].At.Sub(writes[3].At), time.Second)
		assert.GreaterOrEqual(t, writes[5].At.Sub(writes[4].At), 2*time.Second)

		blank()
		r.Change("vault/db", Value("two"))
		r.Await("app/db", "two")
	})
}
