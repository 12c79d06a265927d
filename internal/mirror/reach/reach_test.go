package reach

import (
	"flag"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// TestMain fixes the seed, which -rapid.seed can still override.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "2000")
	m.Run()
}

func source(notes plantest.Notes) *rules.Source {
	return plantest.Secret("vault/db", "", plantest.Pushed, notes).Rules.Source
}

func namespace(name string, labels map[string]string) *rules.Namespace {
	return &rules.Namespace{Name: name, Exists: rules.Yes, Labels: labels, AutoDisabled: rules.No}
}

var (
	anyPart = rapid.SampledFrom([]string{
		"a", "b", "ab", "-", "1", ".*", ".", `\d+`, "[ab]", "[aA]", "[^a]",
		"(a|b1)", "(ab)?", "b+", "a{2}", "a{01}", "|", "(?!a)",
	})
	anyList = rapid.Custom(func(t *rapid.T) (list string) {
		for _, part := range rapid.SliceOfN(anyPart, 0, 4).Draw(t, "parts") {
			list += part
		}
		return list
	})
	anySelector = rapid.SampledFrom([]string{"", "", "x=a", "x", "x=", "x in (a,b),y=a", "x!=a", "!x,y=b"})
	anyLabels   = rapid.MapOf(rapid.SampledFrom([]string{"x", "y"}), rapid.SampledFrom([]string{"", "a", "b"}))
	anyNames    = rapid.SliceOfNDistinct(rapid.StringMatching(`[ab1]([ab1-]{0,2}[ab1])?`), 12, 12, rapid.ID)
)

func TestBothIndexesFindEveryNamespaceThatASourceWants(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := source(plantest.Notes{
			annotation.AllowedNamespaces: anyList.Draw(t, "allowed"),
			annotation.AllowedSelector:   anySelector.Draw(t, "allowed selector"),
			annotation.AutoNamespaces:    anyList.Draw(t, "auto"),
			annotation.AutoSelector:      anySelector.Draw(t, "auto selector"),
		})
		var all []*rules.Namespace
		for _, name := range anyNames.Draw(t, "names") {
			all = append(all, namespace(name, anyLabels.Draw(t, "labels")))
		}
		namespaces := NewNamespaces(slices.Clone(all))
		var sources Sources[string, int]
		sources.Put("db", 1, s.Reach(), true)

		for _, ns := range all {
			if s.Wants(ns, true).Answer == rules.Yes {
				require.Contains(t, namespaces.Covered(s.Reach()), ns)
				require.Contains(t, sources.Reaching("db", ns), 1)
			}
			if s.Allows(ns).Answer == rules.Yes {
				require.Contains(t, namespaces.Covered(s.AllowedReach()), ns)
			}
		}
		sources.Put("db", 1, s.Reach(), false)
		for _, ns := range all {
			require.Empty(t, sources.Reaching("db", ns))
		}
	})
}

func TestSourcesOfOtherTeamsAreNotTried(t *testing.T) {
	const teams = 300
	for _, rule := range []map[annotation.Key]string{
		{annotation.AllowedNamespaces: `.*-t%d-x`},
		{annotation.AllowedNamespaces: `(dev|prod)-t%d-x`},
		{annotation.AllowedNamespaces: `prod-\w*%dx|prod-t%[1]d-x`},
		{annotation.AllowedNamespaces: `prod-[a-z]+%d-.*`},
		{annotation.AllowedNamespaces: `(?!kube-).*-t%d-x`},
		{annotation.AllowedSelector: `env=prod,team=t%d`},
		{annotation.AllowedNamespaces: `.*-t%d-x`, annotation.AutoNamespaces: `prod-.*`},
	} {
		var sources Sources[string, int]
		var all []*rules.Namespace
		var hints []rules.Hint
		for team := 100; team < 100+teams; team++ {
			notes := plantest.Notes{}
			for key, format := range rule {
				notes[key] = format
				if key != annotation.AutoNamespaces {
					notes[key] = fmt.Sprintf(format, team)
				}
			}
			hints = source(notes).Reach()
			sources.Put("db", team, hints, true)
			labels := map[string]string{"env": "prod", "team": fmt.Sprint("t", team)}
			all = append(all, namespace(fmt.Sprintf("prod-t%d-x", team), labels))
		}
		last := all[teams-1]
		assert.Contains(t, sources.Reaching("db", last), 99+teams, rule)
		assert.Less(t, len(sources.Reaching("db", last)), 5, rule)
		assert.Equal(t, []*rules.Namespace{last}, NewNamespaces(all).Covered(hints), rule)
	}
}
