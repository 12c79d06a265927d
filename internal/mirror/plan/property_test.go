package plan

import (
	"flag"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"pgregory.net/rapid"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// TestMain fixes the seed, which -rapid.seed can still override.
func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "1000")
	m.Run()
}

var (
	allKeys = []string{"vault/a", "vault/b", "app/a", "app/b", "ops/a", "ops/b"}
	lists   = []string{"", "", "app", "app,ops", "o.*", "*", ","}
	choices = map[rules.Annotation][]string{
		rules.Allowed:           {"true", "true", "true", "", "false", "yes"},
		rules.AutoEnabled:       {"true", "true", "", "yes"},
		rules.AllowedNamespaces: lists,
		rules.AutoNamespaces:    lists,
		rules.AllowedSelector:   {"", "", "env=prod", ","},
		rules.Reflects:          append([]string{"", "", "", "", "", "a/b/c"}, allKeys...),
		rules.AutoReflects:      {"True", "False", ""},
	}
)

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func anyWorld(t *rapid.T) *world {
	w := newWorld()
	for _, name := range []string{"app", "ops"} {
		w.namespaces[name].Labels["env"] = pick(t, "prod", "dev")
	}
	for _, key := range allKeys {
		switch pick(t, "annotated", "annotated", "absent", "foreign") {
		case "foreign":
			w.objects[keyOf(key)] = Foreign
		case "annotated":
			n := notes{}
			for _, annotation := range slices.Sorted(maps.Keys(choices)) {
				n[annotation] = pick(t, choices[annotation]...)
			}
			o := object(key, pick(t, "x", "y"), n)
			o.Body.Type, o.Body.Immutable = pick(t, corev1.SecretTypeOpaque, "other"), pick(t, false, false, true)
			w.objects[o.Key] = o
		}
	}
	return w
}

// converge applies decisions until a whole round has none, and shows each to check first.
func converge(t *rapid.T, w *world, check func(Decision)) {
	for round := 0; ; round++ {
		require.Less(t, round, len(allKeys)+3, "the plan never ends")
		wrote := false
		for _, key := range allKeys {
			if d := Decide(w, keyOf(key)); d.Action != None {
				check(d)
				w.apply(d)
				wrote = true
			}
		}
		if !wrote {
			return
		}
	}
}

func TestPlanningEndsInAStateThatYieldsNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		converge(t, w, func(Decision) {})
		for _, key := range allKeys {
			d := Decide(w, keyOf(key))
			require.NotEqual(t, Pending, d.State)
			if d.State == Synced {
				require.Subset(t, d.From.Body.Content.Bytes, d.Present.Body.Content.Bytes)
			}
		}
	})
}

func TestNoPlanTouchesASourceOrAForeignObject(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		converge(t, w, func(d Decision) {
			present := w.objects[d.Mirror]
			require.Equal(t, present == nil, d.Action == Create)
			if present != nil {
				require.NotEmpty(t, rules.Reflects.In(present.Annotations))
			}
			if d.Action.Deletes() {
				require.Equal(t, "True", rules.AutoReflects.In(present.Annotations))
			}
		})
	})
}

func TestUnknownNeverYieldsAWrite(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		w := anyWorld(t)
		victim := pick(t, allKeys...)
		switch pick(t, "cache", "namespaces", "boolean", "list", "selector") {
		case "cache":
			w.incomplete = true
		case "namespaces":
			clear(w.namespaces)
			w.objects[keyOf(victim)] = object(victim, "z", pushed, notes{rules.AllowedSelector: "!env"})
		case "boolean":
			w.objects[keyOf(victim)] = object(victim, "z", pushed, notes{rules.Allowed: "yes"})
		case "list":
			w.objects[keyOf(victim)] = object(victim, "z", pushed, notes{rules.AllowedNamespaces: "*"})
		case "selector":
			w.objects[keyOf(victim)] = object(victim, "z", pushed, notes{rules.AllowedSelector: "a notin ()"})
		}
		converge(t, w, func(d Decision) {
			require.False(t, w.incomplete)
			require.NotEqual(t, keyOf(victim), d.Source)
		})
	})
}
