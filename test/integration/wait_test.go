package integration

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func chain(r *Rig) {
	r.Create("vault/db", Value("one"), PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"))
	r.Create("ops/relay", Reflects("vault/db"), AllowedIn("default"))
	r.Create("default/end", Reflects("ops/relay"))
	r.Create("kube-public/broken", Reflects("vault/db"))
}

func TestWaitReturnsOnceEveryHopHasTheContent(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		chain(r)
		c := r.Start()
		source := r.Kind.Singular() + "/db"
		r.Await("default/end", "one")
		// One user may watch, and the other only list.
		for value, l := range map[string]*Link{"two": r.Link(), "three": reader(r)} {
			release := c.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("default")),
				faultproxy.Answer(http.StatusServiceUnavailable, 1))
			r.Change("vault/db", Value(value))
			done := make(chan Result, 1)
			go func() { done <- l.Run("wait", source, "-n", "vault") }()
			r.Await("ops/relay", value)
			r.Until("wait has found a mirror behind", func() bool { return l.Proxy.Count(faultproxy.Verb("watch")) > 0 })
			require.Empty(t, done)
			release()
			result := <-done
			assert.Zero(t, result.Status)
			assert.Equal(t, "3 of 3 mirrors hold the present content of "+r.Kind.Singular()+" vault/db.\n", result.Stdout)
			assert.Equal(t, value, r.Get("default/end").Value())
		}
	})
}

func TestWaitNamesEachStragglerAndWhy(t *testing.T) {
	r := lease(t)
	r.Namespaces("quota", "taken", "frozen", "revoked")
	chain(r)
	r.Change("vault/db", PushedTo("app,ops,quota,taken,frozen,revoked"),
		Annotate("reflection-auto-namespaces", "app,quota,taken,frozen"))
	r.Create("taken/db", Value("theirs"))
	r.Create("app/seeded", Value("one"), Reflects("vault/db"), Immutable)
	r.Create("revoked/stub", Reflects("vault/db"))
	require.Zero(t, r.Link().Run("--once").Status)

	c := r.Start("--leader-elect", "--target-namespaces=!frozen")
	c.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("quota")),
		faultproxy.Refuse(http.StatusForbidden, `secrets "db" is forbidden: exceeded quota: tight, requested: 1`))
	r.Change("ops/relay", Immutable)
	r.Change("vault/db", Value("two"), PushedTo("app,ops,quota,taken,frozen"))
	r.AwaitWarning("vault/db", "WriteFailed")
	r.Await("app/db", "two")

	l := reader(r)
	result := l.Run("wait", "secret", "db", "-n", "vault", "--timeout=0s")
	assert.Equal(t, 1, result.Status)
	for _, text := range []string{
		"secret frozen/db: frozen: --target-namespaces leaves out",
		"secret quota/db: failing: cannot update secrets: 403 Forbidden (exceeded quota: tight)",
		"secret taken/db: blocked: an object that is not a mirror", "secret ops/relay: blocked: this mirror is immutable",
		"secret revoked/stub: blocked: the namespace does not match",
		"secret default/end: pending: it matches ops/relay, which is itself behind",
		"secret app/seeded: blocked", "Timed out: 1 of 8 mirrors hold",
	} {
		assert.Contains(t, result.Stdout, text)
	}
	assert.NotContains(t, result.Stdout, "broken")

	status := l.Run("status", "secret/db", "-n", "vault", "--all")
	assert.Contains(t, status.Stdout, "secret vault/db: WriteFailed: in quota: cannot update secrets")
	explains(r, l, "vault/db", "quota", "rule: WriteFailed", "kubectl replace --dry-run=server -f -")
	for _, name := range []string{"none", "db"} {
		assert.Equal(t, 2, l.Run("wait", "secret/"+name, "-n", "taken").Status, "there is nothing to wait for")
	}
}

func TestMirrorsStatusAndExplainSeeEveryHop(t *testing.T) {
	r := lease(t)
	chain(r)
	r.Create("vault/other", Value("one"), PushedTo("app"))
	require.Zero(t, r.Link().Run("--once").Status)
	r.Change("vault/db", Value("two"))

	l := reader(r)
	listed := l.Run("mirrors", "secret/db", "-n", "vault")
	assert.Zero(t, listed.Status)
	assert.Regexp(t, `^KIND +NAMESPACE +NAME +SOURCE +SORT +HOP +STATE +WRITTEN
secret +app +db +vault/db +automatic +1 +other content +20\S+Z
secret +kube-public +broken +vault/db +direct +1 +blocked +-
secret +ops +relay +vault/db +direct +1 +other content +20\S+Z
secret +default +end +ops/relay +direct +2 +other content +20\S+Z
$`, listed.Stdout)
	assert.Equal(t, 5, strings.Count(l.Run("mirrors", "-A", "-o=json").Stdout, `"hop"`))
	assert.Equal(t, 2, strings.Count(l.Run("mirrors", "-n", "app", "-o=json").Stdout, `"hop"`))

	assert.Zero(t, l.Run("status", "secret/other", "-n", "vault").Status)
	one := l.Run("status", "secret/db", "-n", "app")
	assert.Equal(t, 1, one.Status)
	assert.Contains(t, one.Stdout, "\n1 source, 0 of 1 mirror in sync.\n")
	explains(r, l, "vault/db", "", "default/end: other content", "a copy of the copy ops/relay")

	r.Change("vault/other", PushedTo("nowhere"))
	assert.Contains(t, l.Run("status", "secret/other", "-n", "vault").Stdout,
		"\n1 source, 0 mirrors up to date, 1 to be deleted.\n")
}

func TestOnlyTheMirrorsThatFailAreBlamed(t *testing.T) {
	r := lease(t)
	// The healthy namespaces sort before, among and after the failing ones, of which a Warning names five.
	failing := []string{"t-1", "t-2", "t-3", "t-4", "t-5", "t-6", "t-8"}
	healthy := []string{"t-0", "t-7", "t-9"}
	r.Namespaces(slices.Concat(failing, healthy)...)
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedTo("t-.*"))
	c.AwaitMetric(10, "reflector_mirrors", "state=synced")

	isFailing := func(request faultproxy.Request) bool { return slices.Contains(failing, request.Namespace) }
	quota := faultproxy.Refuse(http.StatusForbidden, `secrets "db" is forbidden: exceeded quota: tight, requested: 1`)
	c.Proxy.Inject(faultproxy.Writes.And(isFailing), quota)
	r.Change("vault/db", Value("two"))
	r.AwaitWarning("vault/db", "WriteFailed", "t-5 and 2 more")
	c.Stop()
	r.Change("vault/db", Value("three"))

	l := reader(r)
	waited := l.Run("wait", "secret/db", "-n", "vault", "--timeout=0s").Stdout
	for _, namespace := range failing {
		assert.Contains(t, waited, "secret "+namespace+"/db: failing: cannot update secrets")
	}
	for _, namespace := range healthy {
		assert.Contains(t, waited, "secret "+namespace+"/db: pending")
		assert.NotContains(t, l.Run("explain", "secret/db", "-n", "vault", "--to", namespace).Stdout, "WriteFailed")
	}
	assert.Contains(t, l.Run("status").Stdout, "WriteFailed: in t-1, t-2, t-3, t-4, t-5 and 2 more: cannot update")
}
