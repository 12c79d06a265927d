package plan_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

// misspell inserts, removes or changes one letter anywhere in the key, or swaps two.
func misspell(t *rapid.T, key string) string {
	i := rapid.IntRange(0, len(key)-1).Draw(t, "at")
	letter := pick(t, "s", "x", "S", "-", "_", ".", "/")
	swapped := key[:i] + key[min(i+1, len(key)-1):min(i+2, len(key))] + key[i:i+1] + key[min(i+2, len(key)):]
	return pick(t, key[:i]+letter+key[i:], key[:i]+key[i+1:], key[:i]+letter+key[i+1:], swapped, key+letter)
}

func TestSlipNeverDeletesOrSharesMore(t *testing.T) {
	lists := []annotation.Key{annotation.AllowedNamespaces, annotation.AutoNamespaces, annotation.ExcludedNamespaces}
	values := map[annotation.Key][]string{
		annotation.AllowedNamespaces:  {"app", "ap.*,ops", "o.*"},
		annotation.AutoNamespaces:     {"app", "ops,ap.*"},
		annotation.ExcludedNamespaces: {"ops", "ap.*"},
		annotation.AllowedSelector:    {"env=prod"},
		annotation.AutoSelector:       {"env=prod", "env!=prod"},
		annotation.Keys:               {"value"},
	}
	rapid.Check(t, func(t *rapid.T) {
		right := Notes{}
		for _, a := range slices.Sorted(maps.Keys(values)) {
			if rapid.Bool().Draw(t, "set") {
				right[a] = pick(t, values[a]...)
			}
		}
		victim := pick(t, slices.Sorted(maps.Keys(values))...)
		right[victim] = pick(t, values[victim]...)

		slipped := maps.Clone(right)
		if slices.Contains(lists, victim) && rapid.Bool().Draw(t, "the value") {
			first, rest, _ := strings.Cut(right[victim], ",")
			slipped[victim] = pick(t, first[:2]+"-*", strings.ToUpper(first), `"`+first+`"`, "${"+first+"}", "!"+first,
				"["+first+"xyz]") + "," + rest
			slipped[victim] = pick(t, slipped[victim], slipped[victim], ",", " ; ")
		} else if wrong := annotation.Key(misspell(t, string(victim))); wrong != victim &&
			strings.Count(string(wrong), "/") < 2 {
			delete(slipped, victim)
			slipped[wrong] = right[victim]
		}

		source := func(value string, n Notes) *plan.Object {
			o := Secret("vault/db", "", Pushed, n)
			o.SetBody(object.NewBody("", &object.Content{
				Bytes: map[string][]byte{"value": []byte(value), "private": []byte(value)},
			}))
			return o
		}
		w := NewCluster(source("one", right), Secret("app/stub", "", Direct), Secret("ops/stub", "", Direct))
		w.NamespacesByName["app"].Labels["env"] = "prod"
		names := []string{"app/db", "ops/db", "app/stub", "ops/stub"}
		served := map[object.Ref][]string{}
		for _, name := range names {
			if d := plan.Decide(w.World(), Ref(name)); d.Action != plan.None {
				w.Apply(d)
				served[d.Mirror] = d.Desired.Body.Content.Keys()
			}
		}

		w.Objects[sourceRef] = source("two", slipped)
		for _, name := range names {
			d := plan.Decide(w.World(), Ref(name))
			require.False(t, d.DueToGo(), "%s is deleted after %v", name, slipped)
			if d.Action != plan.None {
				require.Equal(t, served[d.Mirror], d.Desired.Body.Content.Keys(), "%s gets more after %v", name, slipped)
			}
		}
	})
}
