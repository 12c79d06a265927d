package integration

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestListSpellings(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Namespaces("a", "b", "t-12", "t-1234", "app-dev")
		c := r.Start()
		for i, row := range []struct {
			list string
			want []string
		}{
			{"a, b", []string{"a", "b"}},
			{"a,b,", []string{"a", "b"}},
			{"a b", []string{"a", "b"}},
			{"a\nb\n", []string{"a", "b"}},
			{"a;b", []string{"a", "b"}},
			{"t-[0-9]{1,3}", []string{"t-12"}},
			{"app|app-dev", []string{"app", "app-dev"}},
			{
				"^(?!(?:default|kube-system)$).*",
				[]string{"a", "b", "t-12", "t-1234", "app", "app-dev", "ops", "kube-public", "kube-node-lease"},
			},
		} {
			name := fmt.Sprint("row-", i)
			r.Create("vault/"+name, Value("one"), PushedTo(row.list))
			c.Settle()
			r.AwaitCopies(name, "one", row.want...)
		}
		assert.Empty(t, c.Lines("level=WARN"))
	})
}

var mistakes = []struct {
	edit Edit
	want []string
}{
	{PushedTo("*"), []string{"InvalidAnnotation", `"*"`, `write ".*"`}},
	{PushedTo("team-*"), []string{"SuspiciousPattern", `write "team-.*"`}},
	{PushedTo("”app,ops”"), []string{"”app", "quotation marks"}},
	{PushedTo(`"app"`), []string{`"app"`, "quotation marks"}},
	{PushedTo("[app, ops]"), []string{"[app, ops]", "brackets"}},
	{PushedTo("Prod"), []string{`"Prod"`, "lower case"}},
	{PushedTo("${NS}"), []string{"${NS}", "template variable"}},
	{PushedWhere("env in ()"), []string{"env in ()", "not a label selector"}},
	{Annotate("reflection-allowed", "yes"), []string{`"yes"`, `"true" or "false"`}},
	{Annotate("reflection-auto-enabled", "true"), []string{`add reflection-allowed: "true"`}},
	{Reflects("a/b/c"), []string{`"a/b/c"`, "namespace/name"}},
	{Annotate("reflection-enabled", "true"), []string{"UnknownAnnotation", Prefix + "reflection-auto-enabled"}},
	{Annotate("reflection-auto-overwrite-existing", "true"), []string{"UnknownAnnotation", Prefix + "reflection-auto-"}},
	{Annotate("secret-reflection-allowed", "true"), []string{"UnknownAnnotation", Prefix + "reflection-allowed"}},
}

func TestMistakesGetAWarningThatNamesTheFix(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Namespaces("team-1", "prod")
		c := r.Start()
		for i, row := range mistakes {
			r.Create(fmt.Sprint("vault/row-", i), Value("one"), row.edit)
		}
		r.Create("vault/valid", Value("one"), PushedTo("app"))
		r.Await("app/valid", "one")
		for i, row := range mistakes {
			c.AwaitWarning(fmt.Sprint("vault/row-", i), row.want...)
		}
		assert.Equal(t, []string{"create app"}, c.Writes())
		assert.Empty(t, r.Warnings("vault/valid"))
	})
}

func TestListsThatGrantNothingMakeNoCopies(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/not-auto", Value("one"), AllowedIn("app"))
		r.Create("vault/disjoint", Value("one"), PushedTo("app"), Annotate("reflection-auto-namespaces", "ops"))
		c.Settle()
		assert.Empty(t, c.Writes())
	})
}

func TestUnknownFreezesMirrors(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		for i, mistake := range []Edit{
			Annotate("reflection-allowed", "yes"), Annotate("reflection-auto-enabled", "1"), AllowedIn("app("),
			Annotate("reflection-auto-namespaces-selector", ","), Reflects("/"),
		} {
			name := fmt.Sprint("row-", i)
			r.Create("vault/"+name, Value("one"), PushedTo("app"))
			mirror := r.Await("app/"+name, "one")
			r.Change("vault/"+name, Value("two"), mistake)
			c.Settle()
			r.Untouched(mirror)
		}
		c.AwaitMetric(0, "reflector_mirrors", "state=synced")
		r.Change("vault/row-2", AllowedIn("(, ops"))
		r.Await("ops/row-2", "two")
		assert.Equal(t, "one", r.Get("app/row-2").Value())
	})
}

func TestSlowPatternWarnsAndDelaysNoOtherSource(t *testing.T) {
	r := lease(t)
	r.Namespaces(Numbered(strings.Repeat("a", 55), 30)...)
	c := r.Start()
	r.Create("vault/slow", Value("one"), PushedTo(`(a|aa|a?a)+\1(?<=b)`))
	r.Create("vault/valid", Value("one"), PushedTo("app"))
	r.Await("app/valid", "one")
	c.AwaitWarning("vault/slow", "PatternTooSlow")
	assert.Equal(t, []string{"create app"}, c.Writes())
}

func TestWarningsAreSummarisedAndSentOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		tenants := Numbered("t", 12)
		r.Namespaces(tenants...)
		for _, tenant := range tenants {
			r.Create(tenant+"/token", Value("the tenant's"))
		}
		source := r.Create("vault/token", Value("one"), PushedTo("t-.*"))
		c := r.Start("--resync-period=1s")
		r.AwaitWarning("vault/token", "in t-0, t-1, t-10, t-11, t-2 and 7 more:")
		r.Change("vault/token", Value("two"))
		c.AwaitResyncs(2)
		assert.Equal(t, 1, c.Proxy.Count(faultproxy.Resource("events")))
		assert.Len(t, c.Lines("NameTaken"), 1)

		events, err := r.Client.CoreV1().Events("vault").SearchWithContext(r.Ctx(), scheme.Scheme, source.API(r.Kind))
		require.NoError(t, err)
		assert.Len(t, events.Items, 1, "what kubectl describe would find")

		c.Stop()
		c = c.Start()
		r.Until("the Event is renewed", func() bool {
			return c.Proxy.Count(faultproxy.Verb("patch").And(faultproxy.Status(200))) == 1
		})
		assert.Len(t, r.Warnings("vault/token"), 1)
	})
}

func TestMissingRightToEventsIsLoggedOnce(t *testing.T) {
	r := lease(t)
	r.Role = UpstreamRole()
	c := r.Start()
	for _, name := range []string{"a", "b", "c"} {
		r.Create("vault/"+name, PushedTo("*"))
		c.AwaitWarning("vault/"+name, "InvalidAnnotation")
	}
	assert.Len(t, c.Lines("cannot create events"), 1)
}
