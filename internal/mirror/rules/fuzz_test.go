package rules

import (
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"
)

// requireFitToShow checks what any input's problems must be.
func requireFitToShow(t *testing.T, r Rules) {
	t.Helper()
	require.LessOrEqual(t, len(r.Problems()), maxProblems)
	for _, problem := range r.Problems() {
		require.Less(t, len(problem.Message()), 3000)
		require.Equal(t, Printable(problem.Message()), problem.Message())
	}
}

func FuzzList(f *testing.F) {
	for _, list := range []string{"app, ops", "a)|(b", `t-[0-9]{1,3};\(`, "team-*", "(?!kube).*", "${NS}", "[a, b]", "”a,b”", "a\u00a0b"} {
		f.Add(list, "app")
	}
	f.Fuzz(func(t *testing.T, list, name string) {
		if validation.IsDNS1123Label(name) != nil || !utf8.ValidString(list) {
			return
		}
		bare := func(text string) string { return strings.Join(splitNames(text), "") }
		require.Equal(t, bare(list), bare(strings.Join(splitPatterns(list), ",")), "splitting loses nothing")

		granting, excluding := notes{Allowed: "true", AllowedNamespaces: list}.parse(), notes{Allowed: "true", ExcludedNamespaces: list}.parse()
		granted, admitted := granting.Source.Allows(namespace(name, nil)).Answer, excluding.Source.Allows(namespace(name, nil)).Answer
		requireFitToShow(t, granting)
		require.True(t, granted != Unknown || granting.Problems() != nil, "an unknown has a Warning")
		require.False(t, admitted == Yes && len(excluding.Source.details().problems) > 0, "a doubtful exclusion admits nobody")
		require.False(t, granted == Yes && admitted == Yes && strings.TrimSpace(list) != "", "what a list matches, it excludes")
	})
}

// The shortcuts must never disagree with the regular expression itself.
func FuzzPatternShortcuts(f *testing.F) {
	for _, entry := range []string{
		"team-.*", ".*-prod", "ab?c", "ab*", "a{0}b", "a|b", "(a|b)-x", `t-\d+`, "^ab$", "[a-z]+-db", "(?i)AB", "(?!kube-).*", `a\x62`, "[a-z-[b]]c", "a{|b}", "ab+", `a\.?b`,
	} {
		for _, name := range []string{"a", "b", "ab", "ac", "t-1", "a-x", "team-1", "x-prod", "a-db"} {
			f.Add(entry, name)
		}
	}
	f.Fuzz(func(t *testing.T, entry, name string) {
		if validation.IsDNS1123Label(name) != nil || !utf8.ValidString(entry) || !slices.Equal(splitPatterns(entry), []string{entry}) {
			return
		}
		if _, err := compile(entry); err != nil {
			return
		}
		compiled, err := compile(`\A(?:` + entry + `)\z`)
		if err != nil {
			return
		}
		want, err := compiled.MatchString(name)
		source, ns := notes{Allowed: "true", AllowedNamespaces: entry}.parse().Source, namespace(name, nil)
		if err == nil && source.details().allowedIn.list.slowness() == nil {
			require.Equal(t, want, source.Allows(ns).Answer == Yes)
		}
		require.True(t, !want || slices.ContainsFunc(source.Reach(), func(h Hint) bool { return slices.Contains(ns.Hints(), h) }), "the hints miss it")
	})
}

func FuzzReflects(f *testing.F) {
	for _, value := range []string{"vault/db", "db", " vault / db ", "a/b/c", "/", "Vault/db", "a\t\"", "a\u009b\"", "a\u202e\\"} {
		f.Add(value, "True")
	}
	f.Fuzz(func(t *testing.T, value, mark string) {
		r := notes{Reflects: value, AutoReflects: mark}.parse()
		requireFitToShow(t, r)
		require.Equal(t, strings.TrimSpace(value) == "", r.Mirror == nil)
		if r.Mirror == nil {
			return
		}
		require.Equal(t, r.Mirror.Valid(), r.Problems() == nil)
		require.True(t, !r.Mirror.Automatic || r.Mirror.Source.Name == "db" && r.Mirror.Source.Namespace != "app")
		if r.Mirror.Valid() {
			require.Equal(t, r.Mirror.Source, notes{Reflects: r.Mirror.Source.Path()}.parse().Mirror.Source)
		}
	})
}

func FuzzKeys(f *testing.F) {
	for _, value := range []string{"a:b, b : a", "a:x,b:x", "a:", "a:b:c", "ca.crt tls.crt", ",", "..:a"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		mapped, filtered := notes{Allowed: "true", AutoKeyMapping: value}.parse(), notes{Allowed: "true", Keys: value}.parse()
		requireFitToShow(t, mapped)
		requireFitToShow(t, filtered)

		mapping := mapped.Source.Mapping()
		require.Equal(t, mapping.Invalid, mapped.Problems() != nil)
		var names []string
		for _, pair := range mapping.Pairs {
			names = append(names, pair.To)
		}
		slices.Sort(names)
		require.Len(t, slices.Compact(slices.Clone(names)), len(names), "no two keys get one name")
		for _, name := range names {
			require.Empty(t, validation.IsConfigMapKey(name))
		}

		filter := filtered.Source.Keys()
		require.Equal(t, filter.Invalid, filtered.Problems() != nil)
		require.True(t, !filter.Admits("tls.key") || strings.Contains(value, "tls.key"), "a filter admits only what it names")
	})
}

func FuzzGlobs(f *testing.F) {
	for _, text := range []string{"kube-*, a?c", "!kube-*", "*,!a*", ",", "!", "[a]", "App"} {
		f.Add(text, "abc")
	}
	f.Fuzz(func(t *testing.T, text, name string) {
		if names, err := ParseNamespaces(text); err == nil {
			require.Equal(t, strings.TrimSpace(text) == "", names == nil, "only a blank means everywhere")
		}
		selection, err := ParseSelection(text)
		if err != nil || validation.IsDNS1123Label(name) != nil {
			return
		}
		var admits, admitted, denied bool
		for _, entry := range splitNames(strings.ToLower(text)) {
			glob, denies := strings.CutPrefix(entry, "!")
			matches := regexp.MustCompile("^" + strings.NewReplacer("*", ".*", "?", ".").Replace(glob) + "$").MatchString(name)
			admits, admitted, denied = admits || !denies, admitted || !denies && matches, denied || denies && matches
		}
		require.Equal(t, (admitted || !admits) && !denied, selection.Admits(name))
	})
}
