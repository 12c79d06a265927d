package integration

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestWebhookThatAltersAMirrorCostsOneWriteForEachChange(t *testing.T) {
	t.Parallel()
	for key, want := range map[string]string{"injected": "adds the key injected", "value": "changes the key value"} {
		t.Run(key, func(t *testing.T) {
			shared := dedicated(t)
			shared.Relabel("app", "webhook=true")
			value := base64.StdEncoding.EncodeToString([]byte("theirs"))
			shared.MutatingWebhook("app", fmt.Sprintf(`[{"op":"add","path":"/data/%s","value":%q}]`, key, value))
			for _, kind := range Kinds {
				r := shared.As(kind)
				c := r.Start(quickResync)
				r.Create("vault/db", WithData(Data{"value": "one", "other": "1"}), PushedTo("app"))
				r.AwaitWarning("vault/db", "AlteredByAdmission: in app:", want)
				r.Change("vault/db", WithData(Data{"value": "two", "other": "2"}))
				r.AwaitThat("app/db", func(o *Object) bool { return o.Data["other"] == "2" })
				c.AwaitResyncs(3)
				assert.Equal(t, []string{"create app", "update app"}, c.Writes())
				c.Stop()
				if key == "injected" {
					assert.Equal(t, noChanges, reader(r).Run("plan"))
					assert.Contains(t, reader(r).Run("status").Stdout, want)
					explains(r, reader(r), "app/db", "", "app: in sync", "rule: AlteredByAdmission")
					c = r.Start()
					c.Settle()
					assert.Empty(t, c.Writes(), "after a restart")
					c.Stop()
				}
				r.Delete("vault/db")
				r.Delete("app/db")
			}
		})
	}
}

func TestMirrorKeepsItsOwnKeys(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		l := reader(r)
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.Must(r.Apply("gitops", false, "ops/stub", Reflects("vault/db"),
			Annotate("reflection-own-keys", "placeholder, value"), WithData(Data{"placeholder": "", "value": "mine"})))
		r.AwaitData("ops/stub", Data{"placeholder": "", "value": "one"})

		addKeystore := func(o *Object) { o.Data["store.jks"] = "keys" }
		for range 4 {
			r.Await("app/db", "one")
			r.Change("app/db", addKeystore)
		}
		r.AwaitWarning("vault/db", "MirrorContested", "reflection-own-keys")
		r.Change("app/db", addKeystore, Annotate("reflection-own-keys", "store.jks"))
		r.Change("vault/db", Value("two"))
		r.AwaitData("app/db", Data{"store.jks": "keys", "value": "two"})
		r.AwaitData("ops/stub", Data{"placeholder": "", "value": "two"})
		c.Settle()
		assert.Equal(t, noChanges, l.Run("plan"))
		assert.Zero(t, l.Run("status").Status)

		r.Change("app/db", Immutable)
		r.Change("vault/db", Value("three"))
		r.AwaitData("app/db", Data{"store.jks": "keys", "value": "three"})
		r.Change("app/db", Immutable, Finalizers("example.com/backup"))
		r.Change("vault/db", Value("four"))
		r.AwaitThat("app/db", func(o *Object) bool { return o.DeletionTimestamp != nil })
		r.Change("app/db", Finalizers())
		r.AwaitData("app/db", Data{"store.jks": "keys", "value": "four"})

		misspelt := r.Change("app/db", Unannotate("reflection-own-keys"), Annotate("reflection-own-key", "store.jks"))
		r.AwaitWarning("app/db", "UnknownAnnotation")
		r.Untouched(misspelt)
		frozen := r.Change("app/db", Unannotate("reflection-own-key"), Annotate("reflection-own-keys", "*.jks"))
		r.AwaitWarning("app/db", "is not a valid key")
		explains(r, l, "app/db", "", "rule: reflection-own-keys")
		r.Untouched(frozen)
		r.Change("app/db", Unannotate("reflection-own-keys"))
		r.Await("app/db", "four")
	})
}

func TestContestedMirrorsShareABudget(t *testing.T) {
	r := lease(t)
	tenants := Numbered("t", 6)
	r.Namespaces(tenants...)
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedTo("t-.*"))
	Each(r, len(tenants), func(i int) {
		for range 4 {
			r.Await(tenants[i]+"/db", "one")
			r.Change(tenants[i]+"/db", Value("undone"))
		}
	})
	r.AwaitCopies("db", "one", tenants...)
	lastRepairs := map[string]time.Time{}
	for _, write := range c.Proxy.Requests(faultproxy.Writes) {
		lastRepairs[write.Namespace] = write.At
	}
	var first, last time.Time
	for _, at := range lastRepairs {
		if first.IsZero() || at.Before(first) {
			first = at
		}
		if at.After(last) {
			last = at
		}
	}
	assert.Greater(t, last.Sub(first), 3*time.Second, "six contested repairs, about a second apart")
}

func TestNamespaceThatIsMadeAgainIsNoContest(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/db", Value("one"), PushedTo("ci"))
		for range 10 {
			r.Namespace("ci")
			r.Await("ci/db", "one")
			r.Terminate("ci")
			r.Delete("ci/db")
			r.RemoveNamespace("ci")
		}
		c.Settle()
		assert.Empty(t, c.Lines("level=WARN"))
		assert.Zero(t, c.Metrics().Sum("reflector_mirrors", "state=blocked"))
	})
}

func TestFinalizerThatKeepsOldDataIsNamed(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		l := reader(r)
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		r.Change("app/db", Finalizers("example.com/backup"))
		r.Change("ops/db", Finalizers("example.com/audit"), Immutable)
		r.Change("vault/db", Value("two"), PushedTo("ops"))

		r.AwaitWarning("vault/db", "FinalizerBlocks: in app:", "example.com/backup")
		r.AwaitWarning("vault/db", "FinalizerBlocks: in ops:", "example.com/audit")
		c.AwaitMetric(2, "reflector_mirrors", "state=blocked")
		status := l.Run("status", "-n", "app")
		assert.Equal(t, 1, status.Status)
		assert.Contains(t, status.Stdout, "example.com/backup")
		explains(r, l, "app/db", "", "rule: FinalizerBlocks")
		assert.Equal(t, noChanges, l.Run("plan"))

		r.Change("app/db", Finalizers())
		r.Change("ops/db", Finalizers())
		r.AwaitCopies("db", "two", "ops")
	})
}

func TestKeysByWhichToolsClaimAnObjectAreNotCopied(t *testing.T) {
	claims := []string{
		"applyset.kubernetes.io/part-of", "config.k8s.io/owning-inventory", "helm.sh/hook",
		"argocd.argoproj.io/hook", "strimzi.io/cluster", "trust.cert-manager.io/bundle",
	}
	eachKind(t, func(t *testing.T, r *Rig) {
		source := []Edit{
			Value("one"),
			PushedTo("app,ops"),
			Annotate("reflection-labels", "true"),
			Annotate("reflection-annotations", "true"),
			Label("team", "a"),
		}
		for _, key := range claims {
			source = append(source, Label(key, "x"), Note(key, "x"))
		}
		r.Create("vault/db", source...)
		// As an earlier release left it.
		r.Create("ops/db", Value("one"), Reflects("vault/db"), Annotate("auto-reflects", "True"), Label(claims[0], "x"),
			Annotate("reflected-labels", claims[0]))
		assert.Equal(t, 2, requirePlanIsWhatOnceDoes(t, r))
		for _, mirror := range []*Object{r.Get("app/db"), r.Get("ops/db")} {
			assert.Equal(t, Data{"team": "a"}, mirror.Labels)
			for key := range mirror.Annotations {
				assert.True(t, strings.HasPrefix(key, Prefix), key)
			}
		}
	})
}

func TestStubAppliedOverAnAutomaticMirrorIsNeverDeleted(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		l := reader(r)
		r.Create("vault/db", Value("one"), PushedTo("app,ops,default"))
		r.AwaitCopies("db", "one", "app", "ops", "default")
		r.Must(r.Apply("gitops", false, "app/db", Reflects("vault/db")))
		r.Change("ops/db", Note(lastApplied, `{"metadata":{"annotations":{"`+Prefix+`reflects":"vault/db"}}}`))
		explains(r, l, "app/db", "", "is a direct mirror")

		r.Delete("vault/db")
		r.AwaitGone("default/db")
		c.Settle()
		r.AwaitCopies("db", "one", "app", "ops")
		assert.Equal(t, noChanges, l.Run("plan"))
		r.Create("vault/db", Value("two"), PushedTo("app,ops"))
		r.AwaitCopies("db", "two", "app", "ops")
		r.Must(r.Apply("gitops", false, "app/db", Reflects("vault/db")))
	})
}

func TestChainCarriesOnPastALinkThatAWebhookAlters(t *testing.T) {
	r := dedicated(t)
	r.Relabel("app", "webhook=true")
	r.MutatingWebhook("app",
		fmt.Sprintf(`[{"op":"add","path":"/data/value","value":%q}]`, base64.StdEncoding.EncodeToString([]byte("theirs"))))
	r.Create("vault/db", Value("one"), Allowed)
	r.Create("app/link", Value("stub"), Reflects("vault/db"), Allowed)
	r.Create("ops/end", Reflects("app/link"))
	assert.Zero(t, r.Link().Run("--once").Status)
	r.Await("ops/end", "theirs")
}
