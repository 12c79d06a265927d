//go:build chart

package policy

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/sets"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file plays the policy on pushes against the controller, on generated annotations.

const absent = "absent"

// choices are the values of each annotation. NAME stands for the source's own name.
type choices map[string][]string

var booleans = []string{
	"true", "true", "true", "True", " TRUE\t", "\ntrue\u00a0", "tRuE", "\u2003true", "false", "", "yes", "1", absent,
}

// common has no mistake but in a boolean.
var common = choices{
	"reflection-allowed": booleans, "reflection-auto-enabled": booleans,
	"reflection-name-override":  {absent, absent, absent, "NAME-renamed", " "},
	"reflection-auto-configmap": {absent, absent, "NAME-trust", " NAME-roots\n", ""},
	"reflection-configmap-keys": {absent, "value", "value"},
	"reflects":                  {absent, absent, absent, absent, absent, absent, absent, "", "ops/other", "not/a/name"},
	"reflects-secret":           {absent, absent, absent, absent, absent, absent, absent, absent, " ", "ops/other"},
}

// With plainLists the policy knows the targets, and each of wideLists includes ops. So with either it can be exact.
var (
	plainNames = []string{absent, "", "team", "app", "ops", "app,ops", " team; app\n", "team ops"}
	plainLists = choices{
		"reflection-allowed-namespaces": plainNames[2:], "reflection-auto-namespaces": plainNames,
		"reflection-excluded-namespaces": {absent, absent, "app", "ops,app"},
	}
	widePatterns = []string{absent, absent, " ", ".*", "o.*", "app|ops", "ops", "app,[n-p]{1,2}s", "(?!app$).*", "^ops$"}
	selectors    = []string{absent, absent, absent, "", "env=prod", "env in (prod, dev)", "env=prod,!other"}
	wideLists    = choices{
		"reflection-allowed-namespaces": widePatterns, "reflection-allowed-namespaces-selector": selectors,
		"reflection-auto-namespaces": widePatterns, "reflection-auto-namespaces-selector": selectors,
		"reflection-excluded-namespaces": {absent, absent, "app", "k.*"},
	}
	// With oddLists the policy may refuse more than it must.
	oddPatterns = []string{
		absent, ",", "team,(", "team\u00a0ops", "team(,ops,)?", "team,o*",
		"OPS", "team,[,ops,]", `team,\x6fps`, "ops", "team", ".*",
	}
	oddLists = choices{
		"reflection-allowed-namespaces":          oddPatterns,
		"reflection-allowed-namespaces-selector": {absent, absent, absent, ",", "env in ("},
		"reflection-auto-namespaces":             oddPatterns, "reflection-auto-namespace": {absent, absent, absent, "team"},
		"reflection-excluded-namespaces": {absent, absent, "app(,ops,)?", "ops", ","},
	}
)

// sample is one source in the namespace team.
type sample struct {
	kind        Kind
	name        string
	annotations map[string]string
	exact       bool
}

func (s sample) key() string { return "team/" + s.name }

// as gives an object exactly the sample's annotations, as a source of that name would have them.
func (s sample) as(name string) Edit {
	return func(o *Object) {
		o.Annotations = map[string]string{}
		o.Data = Data{"value": "one"}
		for annotation, value := range s.annotations {
			if value != absent {
				o.Annotations[Prefix+annotation] = strings.ReplaceAll(value, "NAME", name)
			}
		}
	}
}

// generate returns a source, and the same source after a change to one or two annotations.
func generate(random *rand.Rand, number int) (before, after sample) {
	pick := func(from []string) string { return from[random.IntN(len(from))] }
	style := random.IntN(3)
	all := maps.Clone(common)
	maps.Copy(all, []choices{plainLists, wideLists, oddLists}[style])
	names := slices.Sorted(maps.Keys(all))

	before = sample{Kinds[random.IntN(len(Kinds))], fmt.Sprint("before-", number), map[string]string{}, style < 2}
	for _, name := range names {
		before.annotations[name] = pick(all[name])
	}
	after = sample{before.kind, fmt.Sprint("after-", number), maps.Clone(before.annotations), before.exact}
	for range 2 {
		name := pick(names)
		after.annotations[name] = pick(all[name])
	}
	return before, after
}

// place is where a mirror is. suffix is what its name adds to its source's.
type place struct {
	kind              Kind
	namespace, suffix string
}

// placesBySource lists what the controller has created.
func (s site) placesBySource() map[string]sets.Set[place] {
	found := map[string]sets.Set[place]{}
	for _, kind := range Kinds {
		for _, o := range s.As(kind).List() {
			if o.Annotation("auto-reflects") != "True" {
				continue
			}
			_, source, _ := strings.Cut(o.Annotation("reflects")+o.Annotation("reflected-from"), "team/")
			found[source] = found[source].Union(sets.New(place{kind, o.Namespace, strings.TrimPrefix(o.Name, source)}))
		}
	}
	return found
}

func within(places sets.Set[place], namespaces ...string) bool {
	return !slices.ContainsFunc(places.UnsortedList(), func(p place) bool {
		return !slices.Contains(namespaces, p.namespace)
	})
}

func TestPolicyRecognisesAPushAsTheControllerDoes(t *testing.T) {
	s := newSite(t)
	random := rand.New(rand.NewPCG(1, 2))
	befores := make([]sample, 600)
	afters := make([]sample, 600)
	for i := range befores {
		befores[i], afters[i] = generate(random, i)
	}
	samples := slices.Concat(befores, afters)
	Each(s.Rig, len(samples), func(i int) {
		s.As(samples[i].kind).Create(samples[i].key(), samples[i].as(samples[i].name))
	})
	once := s.LinkVia("", s.controller).Run("--once")
	require.Zero(t, once.Status, once.Stderr)
	places := s.placesBySource()

	outcomes := map[string]int{}
	for _, source := range samples {
		for _, user := range []struct {
			*Rig
			namespaces []string
		}{{s.tenant, []string{"team"}}, {s.pair, []string{"team", "app"}}} {
			err := createAs(user.As(source.kind), "team/new", source.as("new"))
			harmless := within(places[source.name], user.namespaces...)
			what := fmt.Sprintf("a user of %v makes the %s %q, which is pushed to %v", user.namespaces, source.kind,
				source.annotations, places[source.name])
			switch {
			case !harmless:
				s.expect(PushRule, err, what)
				outcomes["refused"]++
			case source.exact:
				s.expect(admitted, err, what)
				outcomes[fmt.Sprint("admitted with mirrors: ", len(places[source.name]) > 0)]++
			}
		}
	}

	for i, before := range befores {
		after := afters[i]
		err := changeAs(s.tenant.As(before.kind), before.key(), after.as(before.name))
		gained := places[after.name].Difference(places[before.name])
		switch {
		case !within(gained, "team"):
			require.Error(t, err,
				"the %s %q becomes %q, and gains %v", before.kind, before.annotations, after.annotations, gained)
			outcomes["widened"]++
		case err == nil && !within(places[after.name], "team"):
			outcomes["changed, and still pushed"]++
		}
	}
	t.Log(outcomes)
	require.Len(t, outcomes, 5)
	for outcome, count := range outcomes {
		assert.Greater(t, count, 20, "too few samples are %s", outcome)
	}
}
