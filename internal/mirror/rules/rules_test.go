package rules

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

type notes map[annotation.Key]string

func (n notes) parse() Rules {
	annotations := map[string]string{}
	for key, value := range n {
		annotations[string(key)] = value
	}
	return Parse(object.Ref{Kind: object.KindSecret, Namespace: "app", Name: "db"}, annotations)
}

func namespace(name string, set labels.Set) *Namespace {
	return &Namespace{Name: name, Exists: Yes, Labels: set}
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
		{allowed: "true", list: ", ", name: "a", want: Unknown},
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
		source := notes{
			annotation.Allowed:           row.allowed,
			annotation.AllowedNamespaces: row.list,
			annotation.AllowedSelector:   row.selector,
		}.parse().Source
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
		{notes{annotation.AutoNamespaces: "a.*"}, Yes},
		{notes{annotation.AutoNamespaces: "ops"}, No},
		{notes{annotation.AutoNamespaces: "ops", annotation.AllowedNamespaces: " ", annotation.AllowedSelector: ""}, No},
		{notes{annotation.AutoSelector: "env"}, No},
		{notes{annotation.AutoNamespaces: "ops", annotation.AutoSelector: "!env"}, Yes},
		{notes{annotation.AutoNamespaces: "o*"}, Unknown},
		{notes{annotation.AutoNamespaces: "ops", annotation.AllowedNamespaces: ".*"}, Yes},
		{notes{annotation.AutoNamespaces: "ops", annotation.AllowedSelector: "!env"}, Yes},
	} {
		row.annotations[annotation.Allowed] = "true"
		assert.Equal(t, row.want, row.annotations.parse().Source.Allows(namespace("app", labels.Set{})).Answer,
			row.annotations)
	}
}

func TestWantsNamesTheDecidingRule(t *testing.T) {
	ns := namespace("a", labels.Set{})
	for want, n := range map[annotation.Key]notes{
		"":                     {annotation.Allowed: "true", annotation.AutoEnabled: "true"},
		annotation.Allowed:     {annotation.AutoEnabled: "true"},
		annotation.AutoEnabled: {annotation.Allowed: "true"},
		annotation.AllowedNamespaces: {
			annotation.Allowed:           "true",
			annotation.AutoEnabled:       "true",
			annotation.AllowedNamespaces: "b",
			annotation.AutoNamespaces:    "a",
		},
		annotation.AutoNamespaces: {
			annotation.Allowed:         "true",
			annotation.AutoEnabled:     "true",
			annotation.AllowedSelector: "env",
			annotation.AutoNamespaces:  "b",
		},
		annotation.AutoSelector: {annotation.Allowed: "true", annotation.AutoEnabled: "true", annotation.AutoSelector: "env"},
	} {
		assert.Equal(t, want, n.parse().Source.Wants(ns, true).Rule)
	}
}

func TestMirrorMarks(t *testing.T) {
	vault := object.Ref{Kind: object.KindSecret, Namespace: "vault", Name: "db"}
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
		{"vault/other", "True", &Mirror{Source: object.Ref{Kind: object.KindSecret, Namespace: "vault", Name: "other"}}},
		{"db", "True", &Mirror{Source: object.Ref{Kind: object.KindSecret, Namespace: "app", Name: "db"}}},
		{"a/b/c", "True", &Mirror{}},
		{"/db", "True", &Mirror{}},
		{"vault/..", "", &Mirror{}},
	} {
		assert.Equal(t, row.want,
			notes{annotation.Reflects: row.reflects, annotation.AutoReflects: row.mark}.parse().Mirror, "%+v", row)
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
		problems := notes{annotation.Allowed: "true", annotation.AllowedNamespaces: entry}.parse().Problems()
		require.Len(t, problems, 1, entry)
		assert.Contains(t, problems[0].Message(), want)
	}
	for _, entry := range []string{
		".*", "team-.*", "team-[a-z]*", `team-\d*`, `\w+-\S*`, "(a|b)*", "^a$", "(?i)Prod", `\p{Ll}+`, "[a-z]", "[a-z0-9-]+",
		"(?<Name>a)b", "^(?!(?:default|kube-system)$).*", "a{1,3}", "a-?",
	} {
		assert.Empty(t, notes{annotation.Allowed: "true", annotation.AllowedNamespaces: entry}.parse().Problems(), entry)
	}
}

func TestNearestAnnotation(t *testing.T) {
	for key, want := range map[string]annotation.Key{
		annotation.Prefix + "reflection-enabled":                annotation.AutoEnabled,
		annotation.Prefix + "reflection-allowwd":                annotation.Allowed,
		annotation.Prefix + "secret-reflection-allowed":         annotation.Allowed,
		annotation.Prefix + "secret-reflection-auto-namespaces": annotation.AutoNamespaces,
		annotation.Prefix + "reflection-allowed-namespace":      annotation.AllowedNamespaces,
		annotation.Prefix + "reflect":                           annotation.Reflects,
		"reflector.v1.k8s.emberstack.io/reflection-allowed":     annotation.Allowed,
	} {
		problems := notes{annotation.Key(key): "true"}.parse().Problems()
		require.Len(t, problems, 1, key)
		assert.True(t, strings.HasSuffix(problems[0].Message(), string(want)), problems[0].Message())
	}
}

func TestListsPastTheLimitsAreUnknown(t *testing.T) {
	for want, list := range map[string]string{
		"bytes long":        strings.Repeat("a,", MaxValueBytes),
		"more than 500 pat": "a," + strings.Repeat("b.,", pattern.MaxPatterns+1),
	} {
		r := notes{annotation.Allowed: "true", annotation.AllowedNamespaces: list}.parse()
		assert.Equal(t, Unknown, r.Source.Allows(namespace("a", nil)).Answer)
		require.Len(t, r.Problems(), 1)
		assert.Contains(t, r.Problems()[0].Message(), want)
	}
}

func TestSlowListIsSuspendedButItsPlainNamesStillGrant(t *testing.T) {
	r := notes{annotation.Allowed: "true", annotation.AllowedNamespaces: `app (a|aa|a?a)+\1(?<=b)`}.parse()
	for range 5 {
		assert.Equal(t, Unknown, r.Source.Allows(namespace(strings.Repeat("a", 60), nil)).Answer)
	}
	assert.Equal(t, Unknown, r.Source.Allows(namespace("quick", nil)).Answer, "it should no longer be evaluated")
	assert.Equal(t, Yes, r.Source.Allows(namespace("app", nil)).Answer)
	assert.Equal(t, problem.ReasonPatternTooSlow, r.Problems()[0].Reason)
}

func TestNearMissOfAnAbsentRestrictionMakesItUnknown(t *testing.T) {
	for name, want := range map[string]Answer{
		"reflection-key": Unknown, "reflection_keys": Unknown, "Reflection-Keys": Unknown, "keys": Unknown,
		"reflection-allowed-namespace":          Unknown,
		"allowed-namespaces":                    Unknown,
		"reflection-namespaces":                 Unknown,
		"secret-reflection-allowed-namespaces":  Unknown,
		"reflection-allowed-namespace-selector": Unknown,
		"reflection-auto-selector":              Unknown,
		"reflection-exclude-namespaces":         Unknown,
		"reflection-exclude":                    Unknown,

		"reflection-lables":                  Yes,
		"reflection-auto-overwrite-existing": Yes,
		"reflection-auto-key-maping":         Yes,
		"reflection-name-overide":            Yes,
		"comment":                            Yes,
	} {
		r := notes{
			annotation.Allowed:                       "true",
			annotation.AutoEnabled:                   "true",
			annotation.Key(annotation.Prefix + name): "x",
		}.parse()
		assert.Equal(t, want, r.Source.Wants(namespace("a", labels.Set{}), true).Answer, name)
		assert.Len(t, r.Problems(), 1, name)
	}
	beside := notes{
		annotation.Allowed:                                 "true",
		annotation.AllowedNamespaces:                       "a",
		annotation.Prefix + "reflection-allowed-namespace": "b",
	}.parse()
	assert.Equal(t, No, beside.Source.Allows(namespace("b", nil)).Answer, "the real one is there, and decides")
}

func TestMisspeltSwitchDeletesNothing(t *testing.T) {
	for _, n := range []notes{
		{annotation.Prefix + "reflection-allowd": "true", annotation.AutoEnabled: "true"},
		{annotation.Allowed: "true", annotation.Prefix + "reflection-auto-enable": "true"},
		{annotation.Allowed: "true", annotation.AutoEnabled: "true", annotation.Prefix + "reflection-name-overide": "old"},
	} {
		assert.Equal(t, Unknown,
			n.parse().Source.Wants(namespace("a", nil), n[annotation.Prefix+"reflection-name-overide"] == "").Answer, "%v", n)
	}
}

func TestInventedRestrictionAllowsNoPull(t *testing.T) {
	for _, name := range []annotation.Key{
		"reflection-namespaces", "reflection-selector",
		"reflection-allowed-keys", "reflection-only-key", "reflection-namespaces-excluded",
	} {
		assert.Equal(t, Unknown, notes{annotation.Allowed: "true", annotation.Prefix + name: "a"}.parse().Source.Allows(
			namespace("b", nil)).Answer, name)
	}
}

func TestEveryListOfSeparatorsAloneIsAMistake(t *testing.T) {
	checked := 0
	for _, row := range annotation.Table {
		if isSmall(row) && row.Syntax != annotation.ClusterList || row.On == annotation.Mark ||
			row.On == annotation.Namespace || row.Syntax == annotation.TemplateText {
			continue
		}
		for _, separators := range []string{",", " ; ", ",\n,", "\u00a0,"} {
			n := notes{annotation.Allowed: "true", annotation.Reflects: "vault/db", row.Key: separators}
			problems := n.parse().Problems()
			require.NotEmpty(t, problems, "%s=%q", row.Key, separators)
			assert.Equal(t, row.Key, problems[0].Annotation)
			checked++
		}
	}
	assert.Greater(t, checked, 50)
}

func TestEveryAnnotationThatNeedsAnotherSaysSo(t *testing.T) {
	for _, row := range annotation.Table {
		if row.Needs == nil {
			continue
		}
		value := "x"
		switch row.Syntax {
		case annotation.Boolean:
			value = "true"
		case annotation.Duration:
			value = "1h"
		}
		alone := notes{row.Key: value}.parse().Problems()
		require.Len(t, alone, 1, row.Key)
		assert.Equal(t, "has no effect alone", alone[0].Cause)
		assert.NotContains(t, notes{row.Key: value, row.Needs[0]: "true"}.parse().Problems(), alone[0])
	}
}
