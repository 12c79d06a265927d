package rules

import (
	"maps"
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
	require.LessOrEqual(t, len(r.problems), maxProblems)
	for _, problem := range r.Problems() {
		require.Less(t, len(problem.Message), 3000)
		require.Equal(t, Printable(problem.Message), problem.Message)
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
		require.False(t, admitted == Yes && excluding.problems != nil, "a doubtful exclusion admits nobody")
		require.False(t, granted == Yes && admitted == Yes && strings.TrimSpace(list) != "", "what a list matches, it excludes")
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
			require.Equal(t, r.Mirror.Source, notes{Reflects: r.Mirror.Source.String()}.parse().Mirror.Source)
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

		mapping := mapped.Source.Mapping
		require.Equal(t, mapping.Invalid, mapped.Problems() != nil)
		names := slices.Sorted(slices.Values(slices.Concat(slices.Collect(maps.Values(mapping.To))...)))
		require.Len(t, slices.Compact(slices.Clone(names)), len(names), "no two keys get one name")
		for _, name := range names {
			require.Empty(t, validation.IsConfigMapKey(name))
		}

		filter := filtered.Source.Keys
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
