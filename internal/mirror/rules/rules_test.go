package rules

import (
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
)

type notes map[Annotation]string

func (n notes) parse() Rules {
	annotations := map[string]string{}
	for key, value := range n {
		annotations[string(key)] = value
	}
	return Parse(Ref{Kind: KindSecret, Namespace: "app", Name: "db"}, annotations)
}

func namespace(name string, set labels.Set) *Namespace {
	return &Namespace{Name: name, Exists: Yes, Labels: set}
}

func TestSplitPatterns(t *testing.T) {
	for text, want := range map[string][]string{
		"a, b":           {"a", "b"},
		",a;;b\n\tc,":    {"a", "b", "c"},
		"a\u00a0b":       {"a", "b"},
		", ":             nil,
		"t-[0-9]{1,3},b": {"t-[0-9]{1,3}", "b"},
		"(a, b),[, ] c":  {"(a, b)", "[, ]", "c"},
		`[(],b`:          {"[(]", "b"},
		`\(a,b\)`:        {`\(a`, `b\)`},
		`[\],],b`:        {`[\],]`, "b"},
		"a(,b":           {"a(", "b"},
		"a[,b{1,2}":      {"a[", "b{1,2}"},
		"a),(b,c)":       {"a)", "(b,c)"},
	} {
		assert.Equal(t, want, splitPatterns(text), text)
	}
}

func TestAllows(t *testing.T) {
	prod := labels.Set{"env": "prod"}
	for _, row := range []struct {
		allowed, list, selector string
		name                    string
		labels                  labels.Set
		want                    Answer
		byNamespace             bool
	}{
		{allowed: " TRUE ", name: "a", want: Yes},
		{allowed: "false", list: "a", name: "a", want: No},
		{allowed: " ", list: "a", name: "a", want: No},
		{allowed: "yes", name: "a", want: Unknown},
		{allowed: "true", list: " ", selector: " ", name: "a", want: Yes},
		{allowed: "true", list: ", ", name: "a", want: No},
		{allowed: "true", list: "app", name: "app-dev", want: No},
		{allowed: "true", list: "app|app-dev", name: "app-dev", want: Yes},
		{allowed: "true", list: "a|b", name: "ab", want: No},
		{allowed: "true", list: "App", name: "app", want: Unknown},
		{allowed: "true", list: "team-*", name: "team-1", want: Unknown},
		{allowed: "true", list: "team-*", name: "team", want: Yes},
		{allowed: "true", list: "(?!kube-).*", name: "kube-system", want: No},
		{allowed: "true", list: ".*(?<!-dev)", name: "app", want: Yes},
		{allowed: "true", list: "*", name: "a", want: Unknown},
		{allowed: "true", list: "*,a", name: "a", want: Yes},
		{allowed: "true", list: "x)|(.*", name: "a", want: Unknown},
		{allowed: "true", selector: "env=prod", name: "a", labels: prod, want: Yes, byNamespace: true},
		{allowed: "true", selector: "env!=prod", name: "a", labels: prod, want: No, byNamespace: true},
		{allowed: "true", selector: "!env", name: "a", want: Unknown, byNamespace: true},
		{allowed: "true", selector: "a notin ()", name: "a", labels: prod, want: Unknown, byNamespace: true},
		{allowed: "true", selector: ",", name: "a", labels: prod, want: Unknown, byNamespace: true},
		{allowed: "true", list: "a", selector: ",", name: "a", want: Yes},
		{allowed: "true", list: "b", selector: "env", name: "a", labels: prod, want: Yes, byNamespace: true},
		{allowed: "true", list: "*", selector: "other", name: "a", labels: prod, want: Unknown},
	} {
		source := notes{Allowed: row.allowed, AllowedNamespaces: row.list, AllowedSelector: row.selector}.parse().Source
		permission := source.Allows(namespace(row.name, row.labels))
		assert.Equal(t, row.want, permission.Answer, "%+v", row)
		assert.Equal(t, row.byNamespace, permission.ByNamespace, "%+v", row)
	}
}

func TestPushListBoundsPullsOnlyWithoutAnAllowedList(t *testing.T) {
	for _, row := range []struct {
		annotations notes
		want        Answer
	}{
		{notes{}, Yes},
		{notes{AutoNamespaces: "a.*"}, Yes},
		{notes{AutoNamespaces: "ops"}, No},
		{notes{AutoNamespaces: "ops", AllowedNamespaces: " ", AllowedSelector: ""}, No},
		{notes{AutoSelector: "env"}, No},
		{notes{AutoNamespaces: "ops", AutoSelector: "!env"}, Yes},
		{notes{AutoNamespaces: "o*"}, Unknown},
		{notes{AutoNamespaces: "ops", AllowedNamespaces: ".*"}, Yes},
		{notes{AutoNamespaces: "ops", AllowedSelector: "!env"}, Yes},
	} {
		row.annotations[Allowed] = "true"
		assert.Equal(t, row.want, row.annotations.parse().Source.Allows(namespace("app", labels.Set{})).Answer, row.annotations)
	}
}

func TestWantsNamesTheDecidingRule(t *testing.T) {
	ns := namespace("a", labels.Set{})
	for want, n := range map[Annotation]notes{
		"":                {Allowed: "true", AutoEnabled: "true"},
		Allowed:           {AutoEnabled: "true"},
		AutoEnabled:       {Allowed: "true"},
		AllowedNamespaces: {Allowed: "true", AutoEnabled: "true", AllowedNamespaces: "b", AutoNamespaces: "a"},
		AutoNamespaces:    {Allowed: "true", AutoEnabled: "true", AllowedSelector: "env", AutoNamespaces: "b"},
		AutoSelector:      {Allowed: "true", AutoEnabled: "true", AutoSelector: "env"},
	} {
		assert.Equal(t, want, n.parse().Source.Wants(ns, true).Rule)
	}
}

func TestMirrorMarks(t *testing.T) {
	vault := Ref{Kind: KindSecret, Namespace: "vault", Name: "db"}
	for _, row := range []struct {
		reflects, mark string
		want           *Mirror
	}{
		{" ", "True", nil},
		{"vault/db", "", &Mirror{Source: vault}},
		{"vault/db", "False", &Mirror{Source: vault}},
		{"vault/db", "yes", &Mirror{Source: vault}},
		{" vault/db\n", "tRUE", &Mirror{Source: vault, Automatic: true}},
		{"vault/db", "vault/db", &Mirror{Source: vault, Automatic: true}},
		{"vault/db", "other/db", &Mirror{Source: vault}},
		{"vault/other", "True", &Mirror{Source: Ref{Kind: KindSecret, Namespace: "vault", Name: "other"}}},
		{"db", "True", &Mirror{Source: Ref{Kind: KindSecret, Namespace: "app", Name: "db"}}},
		{"a/b/c", "True", &Mirror{}},
		{"/db", "True", &Mirror{}},
		{"vault/..", "", &Mirror{}},
	} {
		assert.Equal(t, row.want, notes{Reflects: row.reflects, AutoReflects: row.mark}.parse().Mirror, "%+v", row)
	}
}

func TestDoubtfulEntries(t *testing.T) {
	for entry, want := range map[string]string{
		"*-prod":        `write ".*-prod"`,
		`a*-\d*-b*`:     "write `a.*-\\d*-b.*`",
		"(a|b*)":        `write "(a|b.*)"`,
		"'a'":           "quotation marks",
		"[team-a]":      "brackets",
		"$NS":           "template variable",
		"{{.Values.a}}": "template variable",
		"env=prod":      "label selector",
		"!kube-system":  "lookahead",
		"my_app":        `"_"`,
		"Team-.*":       `write "team-.*"`,
		"a(":            "not a valid regular expression",
	} {
		problems := notes{Allowed: "true", AllowedNamespaces: entry}.parse().Problems()
		require.Len(t, problems, 1, entry)
		assert.Contains(t, problems[0].Message(), want)
	}
	for _, entry := range []string{
		".*", "team-.*", "team-[a-z]*", `team-\d*`, `\w+-\S*`, "(a|b)*", "^a$", "(?i)Prod", `\p{Ll}+`, "[a-z]", "[a-z0-9-]+",
		"(?<Name>a)b", "^(?!(?:default|kube-system)$).*", "a{1,3}", "a-?",
	} {
		assert.Empty(t, notes{Allowed: "true", AllowedNamespaces: entry}.parse().Problems(), entry)
	}
}

func TestNearestAnnotation(t *testing.T) {
	for key, want := range map[string]Annotation{
		Prefix + "reflection-enabled":                       AutoEnabled,
		Prefix + "reflection-allowwd":                       Allowed,
		Prefix + "secret-reflection-allowed":                Allowed,
		Prefix + "secret-reflection-auto-namespaces":        AutoNamespaces,
		Prefix + "reflection-allowed-namespace":             AllowedNamespaces,
		Prefix + "reflect":                                  Reflects,
		"reflector.v1.k8s.emberstack.io/reflection-allowed": Allowed,
	} {
		problems := notes{Annotation(key): "true"}.parse().Problems()
		require.Len(t, problems, 1, key)
		assert.True(t, strings.HasSuffix(problems[0].Message(), string(want)), problems[0].Message())
	}
}

func TestListsPastTheLimitsAreUnknown(t *testing.T) {
	for want, list := range map[string]string{
		"bytes long":        strings.Repeat("a,", MaxValueBytes),
		"more than 500 pat": "a," + strings.Repeat("b.,", MaxPatterns+1),
	} {
		r := notes{Allowed: "true", AllowedNamespaces: list}.parse()
		assert.Equal(t, Unknown, r.Source.Allows(namespace("a", nil)).Answer)
		require.Len(t, r.Problems(), 1)
		assert.Contains(t, r.Problems()[0].Message(), want)
	}
}

func TestSlowListIsSuspendedButItsPlainNamesStillGrant(t *testing.T) {
	r := notes{Allowed: "true", AllowedNamespaces: `app (a|aa|a?a)+\1(?<=b)`}.parse()
	for range 5 {
		assert.Equal(t, Unknown, r.Source.Allows(namespace(strings.Repeat("a", 60), nil)).Answer)
	}
	assert.Equal(t, Unknown, r.Source.Allows(namespace("quick", nil)).Answer, "it should no longer be evaluated")
	assert.Equal(t, Yes, r.Source.Allows(namespace("app", nil)).Answer)
	assert.Equal(t, PatternTooSlow, r.Problems()[0].Reason)
}

func TestGlobs(t *testing.T) {
	globs, err := ParseGlobs("Kube-*, a?c")
	require.NoError(t, err)
	for name, want := range map[string]bool{"kube-system": true, "abc": true, "ac": false, "my-kube-x": false} {
		assert.Equal(t, want, globs.Match(name), name)
	}
	_, err = ParseGlobs("team-.*")
	assert.ErrorContains(t, err, `"team-.*"`)
}

func TestOrdinaryPatternIsNotBlamedForABusyMachine(t *testing.T) {
	r := notes{Allowed: "true", AllowedNamespaces: `t-\d+`}.parse()
	ns := namespace("t-1", nil)
	var group sync.WaitGroup
	var refused atomic.Int64
	for range 100 {
		group.Go(func() {
			for range 10_000 {
				if r.Source.Allows(ns).Answer != Yes {
					refused.Add(1)
				}
			}
		})
	}
	group.Wait()
	assert.Zero(t, refused.Load())
	assert.Empty(t, r.Problems())
}

func TestNearMissOfAnAbsentRestrictionMakesItUnknown(t *testing.T) {
	for name, want := range map[string]Answer{
		"reflection-key": Unknown, "reflection_keys": Unknown, "Reflection-Keys": Unknown, "keys": Unknown,
		"reflection-allowed-namespace": Unknown, "allowed-namespaces": Unknown, "reflection-namespaces": Unknown, "secret-reflection-allowed-namespaces": Unknown,
		"reflection-allowed-namespace-selector": Unknown, "reflection-auto-selector": Unknown, "reflection-exclude-namespaces": Unknown, "reflection-exclude": Unknown,

		"reflection-lables": Yes, "reflection-auto-overwrite-existing": Yes, "reflection-auto-key-maping": Yes, "reflection-name-overide": Yes, "comment": Yes,
	} {
		r := notes{Allowed: "true", AutoEnabled: "true", Annotation(Prefix + name): "x"}.parse()
		assert.Equal(t, want, r.Source.Wants(namespace("a", labels.Set{}), true).Answer, name)
		assert.Len(t, r.Problems(), 1, name)
	}
	beside := notes{Allowed: "true", AllowedNamespaces: "a", Prefix + "reflection-allowed-namespace": "b"}.parse()
	assert.Equal(t, No, beside.Source.Allows(namespace("b", nil)).Answer, "the real one is there, and decides")
}

func TestMisspeltSwitchDeletesNothing(t *testing.T) {
	for _, n := range []notes{
		{Prefix + "reflection-allowd": "true", AutoEnabled: "true"},
		{Allowed: "true", Prefix + "reflection-auto-enable": "true"},
		{Allowed: "true", AutoEnabled: "true", Prefix + "reflection-name-overide": "old"},
	} {
		assert.Equal(t, Unknown, n.parse().Source.Wants(namespace("a", nil), n[Prefix+"reflection-name-overide"] == "").Answer, "%v", n)
	}
}

func TestInventedRestrictionAllowsNoPull(t *testing.T) {
	for _, name := range []Annotation{"reflection-namespaces", "reflection-selector", "reflection-allowed-keys", "reflection-only-key", "reflection-namespaces-excluded"} {
		assert.Equal(t, Unknown, notes{Allowed: "true", Prefix + name: "a"}.parse().Source.Allows(namespace("b", nil)).Answer, name)
	}
}
