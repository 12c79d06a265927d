package rules

import (
	"path"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/dlclark/regexp2/v2"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
)

// requireFitToShow checks what any input's problems must be.
func requireFitToShow(t *testing.T, r Rules) {
	t.Helper()
	require.LessOrEqual(t, len(r.Problems()), maxProblems)
	for _, found := range r.Problems() {
		require.Less(t, len(found.Message()), 3000)
		require.Equal(t, display.Printable(found.Message()), found.Message())
	}
}

func FuzzList(f *testing.F) {
	for _, list := range []string{
		"app, ops", "a)|(b", `t-[0-9]{1,3};\(`, "team-*", "(?!kube).*", "${NS}", "[a, b]", "”a,b”", "a\u00a0b",
	} {
		f.Add(list, "app")
	}
	f.Fuzz(func(t *testing.T, list, name string) {
		if validation.IsDNS1123Label(name) != nil || !utf8.ValidString(list) {
			return
		}
		bare := func(text string) string { return strings.Join(pattern.SplitNames(text), "") }
		require.Equal(t, bare(list), bare(strings.Join(pattern.Split(list), ",")), "splitting loses nothing")

		granting := notes{annotation.Allowed: "true", annotation.AllowedNamespaces: list}.parse()
		excluding := notes{annotation.Allowed: "true", annotation.ExcludedNamespaces: list}.parse()
		granted := granting.Source.Allows(namespace(name, nil)).Answer
		admitted := excluding.Source.Allows(namespace(name, nil)).Answer
		requireFitToShow(t, granting)
		require.True(t, granted != Unknown || granting.Problems() != nil, "an unknown has a Warning")
		require.False(t, admitted == Yes && len(excluding.Source.large().problems) > 0, "a doubtful exclusion admits nobody")
		require.False(t, granted == Yes && admitted == Yes && strings.TrimSpace(list) != "",
			"what a list matches, it excludes")
	})
}

// The shortcuts must never disagree with the regular expression itself.
func FuzzPatternShortcuts(f *testing.F) {
	for _, entry := range []string{
		"team-.*", ".*-prod", "ab?c", "ab*", "a{0}b", "a|b", "(a|b)-x", `t-\d+`,
		"^ab$", "[a-z]+-db", "(?i)AB", "(?!kube-).*", `a\x62`, "[a-z-[b]]c", "a{|b}", "ab+", `a\.?b`,
	} {
		for _, name := range []string{"a", "b", "ab", "ac", "t-1", "a-x", "team-1", "x-prod", "a-db"} {
			f.Add(entry, name)
		}
	}
	f.Fuzz(func(t *testing.T, entry, name string) {
		if validation.IsDNS1123Label(name) != nil || !utf8.ValidString(entry) ||
			!slices.Equal(pattern.Split(entry), []string{entry}) {
			return
		}
		if _, err := regexp2.Compile(entry); err != nil {
			return
		}
		compiled, err := regexp2.Compile(`\A(?:` + entry + `)\z`)
		if err != nil {
			return
		}
		compiled.MatchTimeout = 100 * time.Millisecond
		want, err := compiled.MatchString(name)
		source := notes{annotation.Allowed: "true", annotation.AllowedNamespaces: entry}.parse().Source
		ns := namespace(name, nil)
		if err == nil && !source.large().allowedIn.list.invalid && !source.large().allowedIn.list.list.TooSlow() {
			require.Equal(t, want, source.Allows(ns).Answer == Yes)
		}
		matches := func(glob string) bool {
			matched, _ := path.Match(glob, name)
			return matched
		}
		require.True(t, !want || slices.ContainsFunc(pattern.Globs(entry), matches), "the globs miss it")
	})
}

func FuzzReflects(f *testing.F) {
	for _, value := range []string{
		"vault/db", "db", " vault / db ", "a/b/c", "/", "Vault/db", "a\t\"", "a\u009b\"", "a\u202e\\",
	} {
		f.Add(value, "True")
	}
	f.Fuzz(func(t *testing.T, value, mark string) {
		r := notes{annotation.Reflects: value, annotation.AutoReflects: mark}.parse()
		requireFitToShow(t, r)
		require.Equal(t, strings.TrimSpace(value) == "", r.Mirror == nil)
		if r.Mirror == nil {
			return
		}
		require.Equal(t, r.Mirror.Valid(), r.Problems() == nil)
		require.True(t, !r.Mirror.Automatic || r.Mirror.Source.Name == "db" && r.Mirror.Source.Namespace != "app")
		if r.Mirror.Valid() {
			require.Equal(t, r.Mirror.Source, notes{annotation.Reflects: r.Mirror.Source.Path()}.parse().Mirror.Source)
		}
	})
}

func FuzzKeys(f *testing.F) {
	for _, value := range []string{"a:b, b : a", "a:x,b:x", "a:", "a:b:c", "ca.crt tls.crt", ",", "..:a"} {
		f.Add(value)
	}
	f.Fuzz(func(t *testing.T, value string) {
		mapped := notes{annotation.Allowed: "true", annotation.AutoKeyMapping: value}.parse()
		filtered := notes{annotation.Allowed: "true", annotation.Keys: value}.parse()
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

		filter := filtered.Source.KeyFilter(annotation.Keys)
		require.Equal(t, filter.Invalid, filtered.Problems() != nil)
		require.True(t, !filter.Admits("tls.key") || strings.Contains(value, "tls.key"), "a filter admits only what it names")
	})
}
