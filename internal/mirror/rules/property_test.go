package rules

import (
	"flag"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/annotation"
)

// TestMain fixes the seed, which -rapid.seed can still override.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	m.Run()
}

var (
	anyName    = rapid.StringMatching(`[ab][ab1-]{0,2}`)
	anyPattern = rapid.OneOf(anyName, rapid.SampledFrom([]string{"a.*", "[ab]{1,2}", "a|ab", "(a|b)-1", ".*1"}))
	anyGap     = rapid.SampledFrom([]string{",", ", ", " ", "\n", ";", ",,"})
)

func allows(list, name string) Answer {
	return notes{annotation.Allowed: "true", annotation.AllowedNamespaces: list}.parse().Source.Allows(
		namespace(name, nil)).Answer
}

func TestListAgreesWithGoRegexpHoweverItIsSpelt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := rapid.SliceOfN(anyPattern, 1, 4).Draw(t, "entries")
		name := anyName.Draw(t, "name")
		want := slices.ContainsFunc(entries, func(entry string) bool {
			return regexp.MustCompile("^(?:" + entry + ")$").MatchString(name)
		})
		require.Equal(t, AnswerOf(want), allows(strings.Join(entries, anyGap.Draw(t, "gap")), name))
	})
}

func TestInvalidEntryOnlyTurnsNoIntoUnknown(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		entries := rapid.SliceOfN(anyPattern, 1, 4).Draw(t, "entries")
		name := anyName.Draw(t, "name")
		invalid := rapid.SampledFrom([]string{"*", "a(", "+b", "a)"}).Draw(t, "invalid")
		spoilt := slices.Insert(slices.Clone(entries), rapid.IntRange(0, len(entries)).Draw(t, "at"), invalid)
		require.Equal(t, max(Unknown, allows(strings.Join(entries, ","), name)), allows(strings.Join(spoilt, ","), name))
	})
}
