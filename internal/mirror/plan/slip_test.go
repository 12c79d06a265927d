package plan

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// misspell inserts, removes or changes one letter anywhere in the key, or swaps two.
func misspell(t *rapid.T, key string) string {
	i, letter := rapid.IntRange(0, len(key)-1).Draw(t, "at"), pick(t, "s", "x", "S", "-", "_", ".", "/")
	swapped := key[:i] + key[min(i+1, len(key)-1):min(i+2, len(key))] + key[i:i+1] + key[min(i+2, len(key)):]
	return pick(t, key[:i]+letter+key[i:], key[:i]+key[i+1:], key[:i]+letter+key[i+1:], swapped, key+letter)
}

func TestSlipNeverDeletesOrSharesMore(t *testing.T) {
	lists := []rules.Annotation{rules.AllowedNamespaces, rules.AutoNamespaces, rules.ExcludedNamespaces}
	values := map[rules.Annotation][]string{
		rules.AllowedNamespaces: {"app", "ap.*,ops", "o.*"}, rules.AutoNamespaces: {"app", "ops,ap.*"}, rules.ExcludedNamespaces: {"ops", "ap.*"},
		rules.AllowedSelector: {"env=prod"}, rules.AutoSelector: {"env=prod", "env!=prod"}, rules.Keys: {"value"},
	}
	rapid.Check(t, func(t *rapid.T) {
		right := notes{}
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
			slipped[victim] = pick(t, first[:2]+"-*", strings.ToUpper(first), `"`+first+`"`, "${"+first+"}", "!"+first, "["+first+"xyz]") + "," + rest
		} else if wrong := rules.Annotation(misspell(t, string(victim))); wrong != victim && strings.Count(string(wrong), "/") < 2 {
			delete(slipped, victim)
			slipped[wrong] = right[victim]
		}

		source := func(value string, n notes) *Object {
			o := object("vault/db", "", pushed, n)
			o.Body = NewBody("", &Content{Bytes: map[string][]byte{"value": []byte(value), "private": []byte(value)}})
			return o
		}
		w := newWorld(source("one", right), object("app/stub", "", direct), object("ops/stub", "", direct))
		w.namespaces["app"].Labels["env"] = "prod"
		names := []string{"app/db", "ops/db", "app/stub", "ops/stub"}
		served := map[rules.Ref][]string{}
		for _, name := range names {
			if d := Decide(w.World(), refOf(name)); d.Action != None {
				w.apply(d)
				served[d.Mirror] = d.Desired.Body.Content.Keys()
			}
		}

		w.objects[sourceRef] = source("two", slipped)
		for _, name := range names {
			d := Decide(w.World(), refOf(name))
			require.False(t, d.DueToGo(), "%s is deleted after %v", name, slipped)
			if d.Action != None {
				require.Equal(t, served[d.Mirror], d.Desired.Body.Content.Keys(), "%s gets more after %v", name, slipped)
			}
		}
	})
}
