package plan

import (
	"cmp"
	"flag"
	"maps"
	"slices"
	"strings"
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

// absent leaves an annotation out, where a blank one would mean something.
const absent = "absent"

var (
	allKeys  = []string{"vault/a", "vault/b", "app/a", "app/b", "ops/a", "ops/b"}
	lists    = []string{"", "", "app", "app,ops", "o.*", "*", ","}
	mappings = []string{"", "", "value:renamed", "value:extra,extra:value", "value:one,value:two", "value:extra"}
	choices  = map[rules.Annotation][]string{
		rules.Allowed:            {"true", "true", "true", "", "false", "yes"},
		rules.AutoEnabled:        {"true", "true", "", "yes"},
		rules.AllowedNamespaces:  lists,
		rules.AutoNamespaces:     lists,
		rules.AllowedSelector:    {"", "", "env=prod", ","},
		rules.Reflects:           append([]string{"", "", "", "", "", "a/b/c"}, allKeys...),
		rules.ExcludedNamespaces: {"", "", "", "ops", "x-*"},
		rules.Keys:               {absent, absent, "value", "value,extra", "other"},
		rules.AutoKeyMapping:     mappings,
		rules.KeyMapping:         mappings,
		rules.NameOverride:       {"", "", "", "a", "b"},
		rules.ReflectedAs:        {"", "a", "b"},
		rules.AutoReflects:       {"True", "False", ""},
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
			w.objects[refOf(key)] = foreign(key)
		case "annotated":
			n := notes{}
			for _, annotation := range slices.Sorted(maps.Keys(choices)) {
				if value := pick(t, choices[annotation]...); value != absent {
					n[annotation] = value
				}
			}
			o := object(key, "", n)
			o.Body = NewBody("", &Content{Bytes: map[string][]byte{"value": []byte(pick(t, "x", "y")), "extra": []byte("of " + key)}})
			o.Body.Type, o.Body.Immutable = pick(t, corev1.SecretTypeOpaque, "other"), pick(t, false, false, true)
			w.objects[o.Ref] = o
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
			if d := Decide(w.World(), refOf(key)); d.Action != None {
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
			d := Decide(w.World(), refOf(key))
			require.NotEqual(t, Pending, d.State)
			if d.State == Synced {
				require.Equal(t, expectedContent(d), d.Current.Body.Content.Bytes)
				require.NotContains(t, strings.Split(rules.ExcludedNamespaces.In(d.SourceObject.Annotations), ","), d.Mirror.Namespace)
				require.True(t, !d.Automatic || d.Mirror.Name == cmp.Or(rules.NameOverride.In(d.SourceObject.Annotations), d.Source.Name))
			}
		}
	})
}

// expectedContent works from the annotations' text, as the docs describe them.
func expectedContent(d Decision) map[string][]byte {
	filter, mapping := rules.Keys.In(d.SourceObject.Annotations), rules.KeyMapping.In(d.Current.Annotations)
	if d.Automatic {
		mapping = rules.AutoKeyMapping.In(d.SourceObject.Annotations)
	}
	content := map[string][]byte{}
	for key, value := range d.SourceObject.Body.Content.Bytes {
		if filter != "" && !slices.Contains(strings.Split(filter, ","), key) {
			continue
		}
		renamed := false
		for pair := range strings.SplitSeq(mapping, ",") {
			if name, ok := strings.CutPrefix(pair, key+":"); ok {
				content[name], renamed = value, true
			}
		}
		if !renamed {
			content[key] = value
		}
	}
	return content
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
			w.objects[refOf(victim)] = object(victim, "z", pushed, notes{rules.AllowedSelector: "!env"})
		case "boolean":
			w.objects[refOf(victim)] = object(victim, "z", pushed, notes{rules.Allowed: "yes"})
		case "list":
			w.objects[refOf(victim)] = object(victim, "z", pushed, notes{rules.AllowedNamespaces: "*"})
		case "selector":
			w.objects[refOf(victim)] = object(victim, "z", pushed, notes{rules.AllowedSelector: "a notin ()"})
		}
		converge(t, w, func(d Decision) {
			require.False(t, w.incomplete)
			// A mirror under a name that the source does not give is unwanted, whatever else is unknown.
			require.True(t, d.Source != refOf(victim) || d.Permission.Rule == rules.NameOverride)
		})
	})
}
