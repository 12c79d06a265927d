package integration

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// changing is a running controller, and a way to change things under it.
type changing struct {
	*Rig
	c       *Controller
	restart bool
}

// during makes a change, and returns once the controller has dealt with it.
func (s *changing) during(change func()) {
	s.T.Helper()
	if s.restart {
		s.c.Stop()
	}
	change()
	if s.restart {
		s.c = s.c.Start()
	}
	s.c.Settle()
}

func (s *changing) edit(key string, edits ...Edit) {
	s.T.Helper()
	s.during(func() { s.Change(key, edits...) })
}

// eachWay is eachKind with the controller running throughout, and again with it down during each change.
func eachWay(t *testing.T, test func(*testing.T, *changing)) {
	t.Helper()
	t.Parallel()
	for name, restart := range map[string]bool{"running": false, "restarted": true} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, r *Rig) { test(t, &changing{r, r.Start(), restart}) })
		})
	}
}

var abc = Data{"a": "1", "b": "2", "c": "3"}

func TestKeysAreFilteredAndMapped(t *testing.T) {
	eachWay(t, func(_ *testing.T, s *changing) {
		expect := func(automatic, direct Data) {
			s.AwaitData("app/db", automatic)
			s.AwaitData("ops/stub", direct)
		}
		s.Create("vault/db", WithData(abc), PushedTo("app,ops"))
		s.Create("ops/stub", Reflects("vault/db"))
		expect(abc, abc)

		s.during(func() {
			s.Change("vault/db", Annotate("reflection-keys", "a, b"), Annotate("reflection-auto-key-mapping", "a:x"))
			s.Change("ops/stub", Annotate("reflection-key-mapping", "a:b, b : a"))
			s.Change("app/db", Annotate("reflection-key-mapping", "b:ignored"))
		})
		expect(Data{"x": "1", "b": "2"}, Data{"a": "2", "b": "1"})

		s.during(func() {
			s.Change("vault/db", Annotate("reflection-keys", "c"), Annotate("reflection-auto-key-mapping", "c:x,c:y"))
			s.Change("ops/stub", Annotate("reflection-key-mapping", "c:z,a:stolen"))
		})
		expect(Data{"x": "3", "y": "3"}, Data{"z": "3"})

		s.during(func() {
			s.Change("vault/db", Unannotate("reflection-keys"), Unannotate("reflection-auto-key-mapping"))
			s.Change("ops/stub", Unannotate("reflection-key-mapping"))
		})
		expect(abc, abc)
	})
}

func TestNameOverride(t *testing.T) {
	eachWay(t, func(t *testing.T, s *changing) {
		s.Create("vault/db", Value("one"), PushedTo("app,vault"))
		s.Await("app/db", "one")

		s.edit("vault/db", Annotate("reflection-name-override", "shared"))
		s.AwaitCopies("shared", "one", "app", "vault")
		s.AwaitCopies("db", "")
		s.Create("app/by-hand", func(o *Object) { o.Annotations = s.Get("app/shared").Annotations })

		s.edit("vault/db", Annotate("reflection-name-override", "Not Valid"))
		s.AwaitWarning("vault/db", `"Not Valid" is not a valid name`)
		s.AwaitCopies("shared", "one", "app", "vault")
		s.Absent("app/db")

		s.edit("vault/db", Annotate("reflection-name-override", "other"), Value("two"))
		s.AwaitCopies("other", "two", "app", "vault")
		s.AwaitCopies("shared", "")

		s.edit("vault/db", Unannotate("reflection-name-override"))
		s.AwaitCopies("db", "two", "app")
		s.AwaitCopies("other", "")
		assert.Equal(t, "False", s.Await("app/by-hand", "two").Annotation("auto-reflects"),
			"a copy under another name is direct")
	})
}

func TestCopiedMetadataFollowsTheSource(t *testing.T) {
	const argo = "argocd.argoproj.io/secret-type"
	both := func(key, value string) Edit { return func(o *Object) { Label(key, value)(o); Note(key, value)(o) } }
	eachWay(t, func(t *testing.T, s *changing) {
		expect := func(want Data) {
			t.Helper()
			for _, key := range []string{"app/db", "ops/stub"} {
				s.AwaitThat(key, func(o *Object) bool {
					maps.DeleteFunc(o.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, Prefix) })
					return maps.Equal(o.Labels, want) && maps.Equal(o.Annotations, want)
				})
			}
		}
		source := []Edit{
			Value("one"), PushedTo("app,ops"), both(argo, "repository"), both("team", "a"), both("owner", "source"),
		}
		for _, key := range []string{
			"kubectl.kubernetes.io/x", "meta.helm.sh/x",
			"cert-manager.io/x", "controller.cert-manager.io/fao", "kustomize.toolkit.fluxcd.io/name",
			"app.kubernetes.io/instance", "app.kubernetes.io/managed-by",
			"argocd.argoproj.io/instance", "argocd.argoproj.io/tracking-id",
			"kapp.k14s.io/original", "objectset.rio.cattle.io/applied", "banzaicloud.com/last-applied",
		} {
			source = append(source, both(key, "never"))
		}
		s.Create("vault/db", source...)
		s.Create("ops/stub", Reflects("vault/db"), both("owner", "tenant"))
		s.Await("app/db", "one")
		s.Change("app/db", both("owner", "tenant"))
		expect(Data{"owner": "tenant"})

		s.edit("vault/db", Annotate("reflection-labels", "true"), Annotate("reflection-annotations", "true"))
		expect(Data{"owner": "tenant", argo: "repository", "team": "a"})
		assert.Empty(t, s.Get("app/db").Annotation("reflection-allowed"))
		s.edit("app/db", both("team", "edited"))
		expect(Data{"owner": "tenant", argo: "repository", "team": "a"})

		s.edit("vault/db", both("tier", "1"), func(o *Object) { delete(o.Labels, "team"); delete(o.Annotations, "team") })
		expect(Data{"owner": "tenant", argo: "repository", "tier": "1"})
		included := func(list string) []Edit {
			return []Edit{Annotate("reflection-labels-included", list), Annotate("reflection-annotations-included", list)}
		}
		s.edit("vault/db", included(`argocd\.argoproj\.io/.*`)...)
		expect(Data{"owner": "tenant", argo: "repository"})

		s.edit("vault/db", append(included("(, argocd.argoproj.io/*"), Value("two"))...)
		s.Await("app/db", "two")
		expect(Data{"owner": "tenant", argo: "repository"})

		s.edit("vault/db", Annotate("reflection-labels", "false"), Annotate("reflection-annotations", "false"))
		expect(Data{"owner": "tenant"})
		assert.NotContains(t, s.Get("app/db").Annotations, Prefix+"reflected-labels")
	})
}

func TestNamespacesAreExcludedOrOptOut(t *testing.T) {
	eachWay(t, func(t *testing.T, s *changing) {
		s.Create("vault/db", Value("one"), PushedTo("app,ops"))
		s.Create("ops/stub", Reflects("vault/db"))
		s.AwaitCopies("db", "one", "app", "ops")
		s.Await("ops/stub", "one")

		s.edit("vault/db", Annotate("reflection-excluded-namespaces", "o.*"), Value("two"))
		s.AwaitCopies("db", "two", "app")
		assert.Equal(t, "one", s.Get("ops/stub").Value())
		s.edit("vault/db", Annotate("reflection-excluded-namespaces", "app"))
		s.AwaitCopies("db", "two", "ops")

		s.during(func() {
			s.Reannotate("ops", "reflection-auto-disabled=true")
			s.Change("vault/db", Unannotate("reflection-excluded-namespaces"), Value("three"))
		})
		s.AwaitCopies("db", "three", "app")
		s.Await("ops/stub", "three")

		s.during(func() { s.Reannotate("ops", "reflection-auto-disabled=no") })
		s.As("Namespace").AwaitWarning("default/ops", `"no" is not a boolean`)
		s.Absent("ops/db")
		s.during(func() { s.Reannotate("ops", "reflection-auto-disabled-") })
		s.AwaitCopies("db", "three", "app", "ops")
	})
}

func TestFilterThatRemovesARequiredKeyMakesTheMirrorOpaque(t *testing.T) {
	r := lease(t)
	c := r.Start()
	pair := r.KeyPair("site", nextYear)
	pair["ca.crt"] = r.KeyPair("root", nextYear)["tls.crt"]
	r.Create("vault/site", TLS(pair), PushedTo("app"))
	r.Create("vault/renamed", TLS(pair), PushedTo("app"), Annotate("reflection-auto-key-mapping", "tls.crt:cert.pem"))
	r.Create("app/stub", Reflects("vault/site"))
	r.AwaitData("app/site", pair)

	r.Change("vault/site", Annotate("reflection-keys", "ca.crt"))
	authority := r.AwaitData("app/site", Data{"ca.crt": pair["ca.crt"]})
	renamed := r.AwaitThat("app/renamed", func(o *Object) bool { return o.Data["cert.pem"] == pair["tls.crt"] })
	assert.Equal(t, []corev1.SecretType{"Opaque", "Opaque"}, []corev1.SecretType{authority.Type, renamed.Type})
	r.AwaitData("app/stub", authority.Data)
	assert.NotContains(t, reader(r).Run("status").Stdout, "TypeMismatch")

	for _, key := range []string{"vault/site", "vault/renamed"} {
		r.Change(key, WithData(r.KeyPair(temporaryIssuer, time.Now().Add(time.Hour))))
		r.AwaitWarning(key, "keeps its real one")
	}
	c.Settle()
	r.Untouched(authority)
	r.Untouched(renamed)

	r.Change("vault/site", WithData(pair), Unannotate("reflection-keys"))
	assert.Equal(t, corev1.SecretTypeTLS, r.AwaitData("app/site", pair).Type)
}

func TestDoubtfulRestrictionsShareNothingNew(t *testing.T) {
	rows := []struct{ annotation, value, warning string }{
		{"reflection-keys", " ", "names no key"},
		{"reflection-keys", ",", "names no key"},
		{"reflection-keys", "a,*.crt", `"*.crt" is not a valid key`},
		{"reflection-excluded-namespaces", "prod-*", `write "prod-.*"`},
		{"reflection-excluded-namespaces", "Prod", "lower case"},
		{"reflection-excluded-namespaces", "prod(", "not a valid regular expression"},
		{
			"reflection-auto-key-mapping",
			"a:x,b:x",
			`KeyConflict: reflection-auto-key-mapping: the keys "a" and "b" would both be "x"`,
		},
		{"reflection-auto-key-mapping", "a:b", `KeyConflict: in app, ops: the keys "a" and "b" would both be "b"`},
		{"reflection-auto-key-mapping", "a=x", `"a=x" is not a pair`},
		{"reflection-auto-key-mapping", "a:x/y", `"x/y" is not a valid key`},
	}
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		l := reader(r)
		names := Numbered("row", len(rows))
		for i, row := range rows {
			r.Create("vault/"+names[i], WithData(abc), PushedTo("app"))
			r.AwaitData("app/"+names[i], abc)
			r.Change("vault/"+names[i], WithData(Data{"a": "new", "b": "new"}), PushedTo("app,ops"),
				Annotate(row.annotation, row.value))
		}
		for i, row := range rows {
			r.AwaitWarning("vault/"+names[i], row.warning)
		}
		c.Settle()
		assert.Len(t, c.Writes(), len(rows), "only the first copies")
		assert.Equal(t, noChanges, l.Run("plan"))
		explains(r, l, "vault/row-3", "ops", "rule: reflection-excluded-namespaces", `write "prod-.*"`)
	})
}

func TestMissingKeysAreNamed(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Start()
		r.Create("vault/db", WithData(abc), PushedTo("app"), Annotate("reflection-keys", "a,typo"),
			Annotate("reflection-auto-key-mapping", "b:x"))
		r.AwaitData("app/db", Data{"a": "1"})
		r.AwaitWarning("vault/db", "KeyMissing: reflection-keys: the source gives no key typo")
		r.AwaitWarning("vault/db", "KeyMissing: reflection-auto-key-mapping: the source gives no key b")

		r.Create("app/kept-back", Reflects("vault/db"), Annotate("reflection-key-mapping", "c:x"))
		r.Create("app/absent", Reflects("vault/db"), Annotate("reflection-key-mapping", "d:x"))
		assert.Equal(t, strings.Replace(r.AwaitWarning("app/kept-back", "no key c"), "key c", "key d", 1),
			r.AwaitWarning("app/absent", "no key d"))
		r.Create("app/invalid", Reflects("vault/db"), Annotate("reflection-key-mapping", "a:x,b:x"))
		r.AwaitWarning("app/invalid", "KeyConflict")
		assert.Empty(t, r.Get("app/invalid").Data)
	})
}

func TestExplainCoversEachRestriction(t *testing.T) {
	r := lease(t)
	l := reader(r)
	r.Reannotate("ops", "reflection-auto-disabled=true")
	r.Create("vault/db", WithData(abc), Pushed, Annotate("reflection-excluded-namespaces", "kube-.*"),
		Annotate("reflection-name-override", "new"), Annotate("reflection-keys", "a"))
	r.Create("app/db", WithData(abc), Reflects("vault/db"), Annotate("auto-reflects", "True"))
	explains(r, l, "vault/db", "", "beats every other rule", "has opted out", "app: unwanted", "are now called new",
		"app/new", `shaped by reflection-keys="a"`, "that is not excluded")
	for variable, rule := range map[string]string{
		"REFLECTOR_SOURCE_NAMESPACES=!vault": "--source-namespaces",
		"REFLECTOR_TARGET_NAMESPACES=ops":    "--target-namespaces",
		"REFLECTOR_WATCH_NAMESPACES=vault":   "--watch-namespaces",
	} {
		scoped := *l
		scoped.Env = slices.Concat(l.Env, []string{variable})
		explains(r, &scoped, "vault/db", "app", "rule: "+rule)
	}
	l.Env = append(l.Env, "REFLECTOR_TARGET_NAMESPACES=ops")
	explains(r, l, "vault/db", "app", "app: frozen")
}

// Each value names its key and its origin, so that any copy of it can be traced.
func TestNoKeyEscapesItsFilterAndNoWriteItsTargets(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		d := dice{rand.New(rand.NewPCG(2, uint64(len(r.Kind))))}
		mappings := []string{"", "", "a:x", "secret:a", "secret:x,a:secret", "a:b,b:a", "secret:"}
		scatter(r, d, 60, func() []Edit {
			filter := roll(d, "a", "a,b", "b;x", " ", "a,*", "absent", "absent")
			edits := []Edit{
				WithData(Data{"a": "a", "b": "b", "secret": "open"}),
				Label("tier", roll(d, "1", "2")),
				Annotate("reflection-labels", roll(d, "", "true")),
				Annotate("reflection-auto-key-mapping", roll(d, mappings...)),
				Annotate("reflection-key-mapping", roll(d, mappings...)),
				Annotate("reflection-excluded-namespaces", roll(d, "", "", "", "", "app", "x-*")),
			}
			if d.IntN(5) == 0 {
				edits = append(edits, func(o *Object) { Annotate("reflection-name-override", o.Name+"-renamed")(o) })
			}
			if filter != "absent" {
				edits = append(edits, Annotate("reflection-keys", filter), func(o *Object) {
					o.Data["secret"] = "kept in " + o.Key()
				})
			}
			return edits
		})
		outside := map[string]string{}
		for _, o := range r.List() {
			if o.Namespace == "ops" {
				outside[o.Key()] = o.ResourceVersion
			}
		}

		assert.Greater(t, requirePlanIsWhatOnceDoes(t, r, "--target-namespaces=*,!o?s"), 50)
		for _, o := range r.List() {
			for _, value := range o.Data {
				if origin, kept := strings.CutPrefix(value, "kept in "); kept {
					require.Equal(t, origin, o.Key())
				}
			}
			if o.Namespace == "ops" {
				require.Equal(t, outside[o.Key()], o.ResourceVersion, o.Key())
				delete(outside, o.Key())
			}
		}
		assert.Empty(t, outside)
	})
}
