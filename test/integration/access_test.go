package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestAccessToASourceAndOfANamespace(t *testing.T) {
	r := lease(t)
	r.Namespaces("team-a", "team-taken", "old", "web")
	r.Relabel("ops", "env=prod")
	r.Create("team-taken/db", Value("theirs"))
	r.Create("vault/db", WithData(Data{"user": "u", "password": planted, "root": "r"}), PushedTo("team-.*,staging,old"),
		Annotate("reflection-allowed-namespaces-selector", "env=prod"), Annotate("reflection-auto-namespaces", "team-.*"),
		Annotate("reflection-keys", "user,password"), Annotate("reflection-auto-key-mapping", "user:login"))
	r.Create("ops/relay", WithData(Data{"own": "o"}), Reflects("vault/db"), AllowedIn("web,team-a"),
		Annotate("reflection-keys", "user,own"))
	r.Create("web/end", Reflects("ops/relay"))
	r.Create("old/stub", Reflects("vault/db"))
	r.Create("app/refused", WithData(Data{"password": "placeholder"}), Reflects("vault/db"))
	converge(r)
	r.Change("vault/db", PushedTo("team-.*,staging"))

	const (
		selector   = `reflection-allowed-namespaces-selector="env=prod"`
		byList     = `the namespace passes reflection-allowed-namespaces="team-.*,staging"`
		byBoth     = byList + `, reflection-auto-namespaces="team-.*"`
		bySelector = `the namespace passes ` + selector
		byLink     = `the namespace passes reflection-allowed-namespaces="web,team-a"`
		alsoPushed = ` may pull it, and gets it pushed if it also matches reflection-auto-namespaces="team-.*".`
		byLabel    = `secret vault/db: a namespace can let itself in by a label: one that matches ` + selector + alsoPushed
		taken      = "; but an object that is not a mirror already has the name db, and is left alone"
	)
	admin := reader(r)
	result := admin.Run("access", "secret/db", "-n", "vault")
	assertPasses(t, result)
	assert.Equal(t, `Pushed to:
NAMESPACE AS FROM KEYS STATE RULE
team-a secret/db vault/db login,password in sync `+byBoth+`
team-taken secret/db vault/db login,password blocked `+byBoth+taken+`

May pull:
NAMESPACE AS FROM KEYS STATE RULE
ops secret vault/db password,user - `+bySelector+`
team-a secret vault/db password,user - `+byList+`
team-taken secret vault/db password,user - `+byList+`
web secret ops/relay (a copy of secret/vault/db) user - `+byLink+`

Holds it now:
NAMESPACE AS FROM KEYS STATE RULE
old secret/stub vault/db password,user blocked the namespace's labels do not match `+selector+`
ops secret/relay vault/db password,user in sync `+bySelector+`
team-a secret/db vault/db login,password in sync `+byBoth+`
web secret/end ops/relay (a copy of secret/vault/db) user in sync `+byLink+`

Also open to:
`+byLabel+`
secret vault/db: a namespace that does not exist yet and matches the pattern "team-.*"`+alsoPushed+`
secret vault/db: the namespace staging does not exist yet, and whoever creates it may pull it.

Pushed to 2 namespaces, may be pulled from 4 namespaces, and is now in 4 namespaces.
`, squeezed(result.Stdout))

	ofWeb := admin.Run("access", "-n", "web")
	assertPasses(t, ofWeb)
	assert.Contains(t, squeezed(ofWeb.Stdout),
		"\nweb secret ops/relay (a copy of secret/vault/db) own,user - "+byLink+"\n")
	assert.Contains(t, ofWeb.Stdout, byLabel)
	assert.NotContains(t, ofWeb.Stdout, "team-a ")
	assertPasses(t, admin.Run("access", "-A", "-o=yaml"), "namespace: team-taken\n", "by: label\n")

	assertPasses(t, admin.Run("access", "secret/db", "-n", "team-a"), "is itself a mirror", "ask about secret vault/db")

	t.Log("a link that names no source any more still passes the keys on")
	r.Change("ops/relay", Unannotate("reflects"))
	assert.Regexp(t, `May pull:\n(.+\n)+web +secret +ops/relay +user `,
		admin.Run("access", "secret/db", "-n", "vault").Stdout)

	t.Log("a copy is listed though its link has gone")
	r.Delete("ops/relay")
	assert.Regexp(t, `\nweb +secret/end +ops/relay .* own,user +unknown +it has this source's data`,
		admin.Run("access", "secret", "db", "-n", "vault").Stdout)

	t.Log("with one Role")
	owner := teamIn(r, TeamRole(), "vault").Run("access", "secret/db", "-n", "vault")
	assertFails(t, owner, byLabel, `the pattern "team-.*"`, "no right to list namespaces",
		"no right to list secrets in staging")
	assert.Regexp(t, `\nstaging +secret +vault/db +password,user`, owner.Stdout)
	team := teamIn(r, TeamRole(), "team-a").Run("access", "-n", "team-a")
	assertFails(t, team, "no right to list secrets in vault")
	assert.Regexp(t, `\nteam-a +secret/db +vault/db +login,password +unknown +its source cannot be read`, team.Stdout)

	t.Log("with the Namespaces, and some of their Secrets")
	some := withRole(r, ReadOnlyRole().Without("secrets"))
	some.Account.GrantIn("vault", TeamRole())
	some.Account.GrantIn("old", TeamRole())
	partial := some.Run("access", "secret/db", "-n", "vault")
	assertFails(t, partial, "no right to list secrets in app, default,",
		"As far as could be seen, pushed to 2 namespaces, may be pulled from 3 namespaces, and is now in 1 namespace.")
}

// accessEntry is a part of the JSON of access.
type accessEntry struct {
	Kind            Kind
	Namespace, Name string
	Source          struct{ Namespace, Name string }
	Keys            []string
	State           string
}

type accessReport struct {
	Pushed, MayPull, Holders []accessEntry
	Openings                 []struct{ By, Namespace string }
}

func askAccess(r *Rig, l *Link, args ...string) (report accessReport) {
	r.T.Helper()
	result := l.Run(append([]string{"access", "-o=json"}, args...)...)
	require.Zero(r.T, result.Status, result)
	require.NoError(r.T, json.Unmarshal([]byte(result.Stdout), &report))
	return report
}

// randomRules lets in a random part of the namespaces, or makes a mistake.
func randomRules(d dice) []Edit {
	maybe := func(name string, values ...string) Edit {
		return roll(d, func(*Object) {}, func(*Object) {}, Annotate(name, roll(d, values...)))
	}
	return []Edit{
		Annotate("reflection-allowed", roll(d, "true", "true", "true", "true", "true", "false")),
		Annotate("reflection-allowed-namespaces",
			roll(d, "", "app", "app,late-1", "t-.*", "(t|late)-[12]", ".*-1,ops", "t-*,app", "*")),
		maybe("reflection-allowed-namespaces-selector", "env=prod", "env!=prod",
			"kubernetes.io/metadata.name in (ops,late-2)"),
		maybe("reflection-auto-namespaces", "t-.*", "app,late-2"),
		maybe("reflection-auto-namespaces-selector", "env"),
		maybe("reflection-excluded-namespaces", "t-2", "late-.*"),
		maybe("reflection-keys", "a", "a,b"),
		maybe("reflection-configmap-keys", "a", "b,tls.key"),
	}
}

// Access is asked before the controller has run. Then each namespace tries to pull each source, and new ones come.
func TestAccessAgreesWithWhatTheControllerThenDoes(t *testing.T) {
	r := lease(t)
	d := dice{rand.New(rand.NewPCG(2, 8))}
	r.Namespaces("t-1", "t-2", "t-barred", "quiet")
	r.Relabel("t-1", "env=prod")
	r.Relabel("ops", "env=test")
	r.Reannotate("quiet", "reflection-auto-disabled=true")
	existing := []string{"vault", "app", "ops", "t-1", "t-2", "t-barred", "quiet"}
	flags := []string{"--target-namespaces=!t-barred,!kube-*,!default"}
	admin := reader(r)

	before := map[string]accessReport{}
	for _, name := range Numbered("s", 24) {
		edits := append(randomRules(d), WithData(Data{"a": name + ":a", "b": name + ":b", "tls.key": name + ":key"}),
			Annotate("reflection-auto-enabled", roll(d, "true", "")),
			Annotate("reflection-auto-key-mapping", roll(d, "", "a:renamed")),
			Annotate("reflection-auto-configmap", roll(d, "", "", name+"-public")))
		r.Create("vault/"+name, edits...)
		linkRules := roll(d, randomRules(d), []Edit{Allowed}, []Edit{AllowedIn("ops,t-.*")})
		r.Create(roll(d, "app/", "t-1/")+name+"-link", append(linkRules, WithData(Data{"own": "theirs"}),
			Reflects("vault/"+name), Annotate("reflection-key-mapping", roll(d, "", "b:c")))...)
		before[name] = askAccess(r, admin, append(flags, "secret/"+name, "-n", "vault")...)
	}
	ofNamespace := askAccess(r, admin, append(flags, "-n", "t-1")...)

	late := []string{"late-1", "late-2", "t-new"}
	r.Namespaces(late[:2]...)
	r.Namespace("t-new", Label("env", "prod"))
	targets := r.List()
	Each(r, len(targets), func(i int) {
		for _, namespace := range slices.Concat(existing, late) {
			r.Create(namespace+"/pull-"+targets[i].Name, Reflects(targets[i].Key()))
			r.As(ConfigMap).Create(namespace+"/pull-"+targets[i].Name, Annotate("reflects-secret", targets[i].Key()))
		}
	})
	converge(r, flags...)

	// got has the keys of each mirror that hold a source's value, by source, and by kind, namespace and name.
	got := map[string]map[string][]string{}
	values := map[string]map[string]bool{}
	for _, kind := range Kinds {
		for _, o := range r.As(kind).List() {
			for _, key := range slices.Sorted(maps.Keys(o.Data)) {
				name, _, isSources := strings.Cut(o.Data[key], ":")
				if !isSources || o.Key() == "vault/"+name {
					continue
				}
				if got[name] == nil {
					got[name] = map[string][]string{}
					values[name] = map[string]bool{}
				}
				id := fmt.Sprint(kind, " ", o.Key())
				got[name][id] = append(got[name][id], key)
				values[name][o.Namespace+" "+o.Data[key]] = true
			}
		}
	}

	var pushes, pulls, throughLinks, newcomers int
	for name, report := range before {
		promised := map[string][]string{}
		for _, e := range report.Pushed {
			promised[fmt.Sprint(e.Kind, " ", e.Namespace, "/", e.Name)] = e.Keys
			pushes++
		}
		promisedValues := map[string]bool{}
		for _, e := range report.MayPull {
			stub := e.Namespace + "/pull-" + e.Source.Name
			promised[fmt.Sprint(e.Kind, " ", stub)] = e.Keys
			for _, key := range e.Keys {
				promisedValues[e.Namespace+" "+r.As(e.Kind).Get(stub).Data[key]] = true
			}
			pulls++
			throughLinks += strings.Count(e.Source.Name, "-link")
		}
		for id, keys := range promised {
			assert.ElementsMatch(t, keys, got[name][id], "%s was to get %s", id, name)
		}
		for id := range got[name] {
			_, key, _ := strings.Cut(id, " ")
			namespace, mirror, _ := strings.Cut(key, "/")
			switch {
			case slices.Contains(late, namespace):
				newcomers++
				assert.True(t, slices.ContainsFunc(report.Openings, func(o struct{ By, Namespace string }) bool {
					return o.By != "name" || o.Namespace == namespace
				}), "%s got %s by no opening", id, name)
			case !strings.HasSuffix(mirror, "-link"):
				assert.Contains(t, promised, id, "it got %s", name)
			}
		}
		for value := range values[name] {
			namespace, _, _ := strings.Cut(value, " ")
			assert.True(t, promisedValues[value] || slices.Contains(late, namespace), "%s was not foretold", value)
		}
		for _, o := range report.Openings {
			if o.By == "name" {
				assert.Contains(t, fmt.Sprint(values[name]), o.Namespace+" "+name+":")
			}
		}

		holders := map[string][]string{}
		for _, e := range askAccess(r, admin, append(flags, "secret/"+name, "-n", "vault")...).Holders {
			holders[fmt.Sprint(e.Kind, " ", e.Namespace, "/", e.Name)] = e.Keys
		}
		assert.True(t, maps.EqualFunc(got[name], holders, slices.Equal), "%s is in %v, and not in %v", name, got[name],
			holders)
	}

	pullable := map[string][]string{}
	for _, e := range ofNamespace.MayPull {
		pullable[fmt.Sprint(e.Kind, " t-1/pull-", e.Source.Name)] = e.Keys
	}
	for _, kind := range Kinds {
		for _, target := range targets {
			stub := r.As(kind).Get("t-1/pull-" + target.Name)
			assert.ElementsMatch(t, slices.Collect(maps.Keys(stub.Data)), pullable[fmt.Sprint(kind, " ", stub.Key())], "%s %s",
				kind, stub.Key())
		}
	}
	for what, n := range map[string]int{"pushes": pushes, "pulls": pulls, "links": throughLinks, "newcomers": newcomers} {
		assert.Greater(t, n, 3, what)
	}
}
