package adopt

import (
	"flag"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// TestMain fixes the seed, which -rapid.seed can still override.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	m.Run()
}

func namespaces(names ...string) (found []*rules.Namespace) {
	for _, name := range names {
		found = append(found, &rules.Namespace{Name: name, Exists: rules.Yes, Labels: labels.Set{}})
	}
	return found
}

func TestPatternsKeepTheirMeaning(t *testing.T) {
	for text, want := range map[string]string{
		"":               "",
		" , ":            "",
		"app, ops":       "app,ops",
		"*":              ".*",
		".*":             ".*",
		"*-db":           ".*-db",
		"team-*":         "team[-]*",
		"^team-[0-9]+$":  "team-[0-9]+",
		"a|b":            "a.*,.*b",
		"(a|b)-db":       "(a|b)-db",
		"x{1,3}":         "",
		"app;ops":        "",
		"app ops":        "",
		"(?!app).*":      "",
		"App":            "",
		"(?i)App":        "app",
		"[[:alpha:]]{3}": "app,ops",
	} {
		var r reach
		r.addPatterns(text, namespaces("app", "ops", "a-db", "team-1", "xx"))
		assert.Equal(t, want, strings.Join(r.list, ","), text)
	}
}

// The namespaces that it is tried on did not exist when the pattern was converted.
func TestNoPatternEverMatchesMoreThanItDid(t *testing.T) {
	agreed := 0
	rapid.Check(t, func(t *rapid.T) {
		parts := rapid.SampledFrom([]string{
			"a", "b", "-", ".", "*", "*", "+", "?", "|", "(", ")", "^", "$", "[ab]", "[^a]", `\d`, `\.`, "{2}", ".*",
		})
		entry := strings.Join(rapid.SliceOfN(parts, 1, 6).Draw(t, "entry"), "")
		anchored := entry
		if !strings.HasPrefix(entry, "^") {
			anchored = "^" + anchored
		}
		if !strings.HasSuffix(entry, "$") {
			anchored += "$"
		}
		old, err := regexp.Compile(anchored)

		var in intent
		in.push.addPatterns(entry, nil)
		annotations := map[string]string{}
		for a, value := range in.annotations() {
			annotations[string(a)] = value
		}
		source := rules.Parse(object.Ref{}, annotations).Source
		for _, ns := range namespaces(rapid.SliceOfN(rapid.StringMatching(`[ab1][ab1-]{0,3}`), 20, 20).Draw(t, "names")...) {
			if source.Allows(ns).Answer == rules.Yes {
				agreed++
				require.True(t, err == nil && old.MatchString(ns.Name),
					"%s became %v, which matches %s", entry, annotations, ns.Name)
			}
		}
	})
	assert.Positive(t, agreed)
}
