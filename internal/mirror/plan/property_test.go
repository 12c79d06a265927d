package plan_test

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

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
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
	lists    = []string{"", "", "app", "app,ops", "o.*", "*", ",", "none"}
	mappings = []string{"", "", "value:renamed", "value:extra,extra:value", "value:one,value:two", "value:extra"}
	choices  = map[annotation.Key][]string{
		annotation.Allowed:            {"true", "true", "true", "", "false", "yes"},
		annotation.AutoEnabled:        {"true", "true", "", "yes"},
		annotation.AllowedNamespaces:  lists,
		annotation.AutoNamespaces:     lists,
		annotation.AllowedSelector:    {"", "", "env=prod", ","},
		annotation.Reflects:           append([]string{"", "", "", "", "", "a/b/c"}, allKeys...),
		annotation.ExcludedNamespaces: {"", "", "", "ops", "x-*"},
		annotation.Keys:               {absent, absent, "value", "value,extra", "other"},
		annotation.AutoKeyMapping:     mappings,
		annotation.KeyMapping:         mappings,
		annotation.NameOverride:       {"", "", "", "a", "b"},
		annotation.ReflectedAs:        {"", "a", "b"},
		annotation.AutoReflects:       {"True", "False", ""},
	}
)

func pick[T any](t *rapid.T, from ...T) T { return rapid.SampledFrom(from).Draw(t, "pick") }

func anyWorld(t *rapid.T) *Cluster {
	w := NewCluster()
	for _, name := range []string{"app", "ops"} {
		w.NamespacesByName[name].Labels["env"] = pick(t, "prod", "dev")
	}
	for _, key := range allKeys {
		switch pick(t, "annotated", "annotated", "absent", "foreign") {
		case "foreign":
			w.Objects[Ref(key)] = Foreign(key)
		case "annotated":
			n := Notes{}
			for _, annotation := range slices.Sorted(maps.Keys(choices)) {
				if value := pick(t, choices[annotation]...); value != absent {
					n[annotation] = value
				}
			}
			o := Secret(key, "", n)
			o.SetBody(object.NewBody("", &object.Content{
				Bytes: map[string][]byte{"value": []byte(pick(t, "x", "y")), "extra": []byte("of " + key)},
			}))
			o.Body.Type = pick(t, corev1.SecretTypeOpaque, "other")
			o.Body.Immutable = pick(t, false, false, true)
			w.Objects[o.Ref] = o
		}
	}
	return w
}

// converge applies decisions until a whole round has none, and shows each to check first.
func converge(t *rapid.T, w *Cluster, check func(plan.Decision)) {
	for round := 0; ; round++ {
		require.Less(t, round, len(allKeys)+3, "the plan never ends")
		wrote := false
		for _, key := range allKeys {
			if d := plan.Decide(w.World(), Ref(key)); d.Action != plan.None {
				check(d)
				w.Apply(d)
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
		before := maps.Clone(w.Objects)
		converge(t, w, func(plan.Decision) {})
		for _, key := range allKeys {
			d := plan.Decide(w.World(), Ref(key))
			require.NotEmpty(t, d.Explain().Why)
			require.NotEqual(t, plan.Pending, d.State().Summary())
			if d.State() == plan.InSync {
				require.Equal(t, expectedContent(d, before[d.Mirror]), d.Current.Body.Content.Bytes)
				require.NotContains(t, strings.Split(annotation.ExcludedNamespaces.In(d.SourceObject.Annotations), ","),
					d.Mirror.Namespace)
				require.True(t,
					!d.Automatic || d.Mirror.Name == cmp.Or(annotation.NameOverride.In(d.SourceObject.Annotations), d.Source.Name))
			}
		}
	})
}

// expectedContent works from the annotations' text, as the docs describe them.
func expectedContent(d plan.Decision, before *plan.Object) map[string][]byte {
	filter := annotation.Keys.In(d.SourceObject.Annotations)
	mapping := annotation.KeyMapping.In(d.Current.Annotations)
	if d.Automatic {
		mapping = annotation.AutoKeyMapping.In(d.SourceObject.Annotations)
	}
	content := map[string][]byte{}
	if !d.Automatic {
		// Of the keys that it began with, it may keep any that the source does not give.
		for key, value := range before.Body.Content.Bytes {
			if d.Current.Body.Content.Has(key) {
				content[key] = value
			}
		}
	}
	for key, value := range d.SourceObject.Body.Content.Bytes {
		if filter != "" && !slices.Contains(strings.Split(filter, ","), key) {
			continue
		}
		renamed := false
		for pair := range strings.SplitSeq(mapping, ",") {
			if name, ok := strings.CutPrefix(pair, key+":"); ok {
				content[name] = value
				renamed = true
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
		converge(t, w, func(d plan.Decision) {
			present := w.Objects[d.Mirror]
			require.Equal(t, present == nil, d.Action == plan.Create)
			if present != nil {
				require.NotEmpty(t, annotation.Reflects.In(present.Annotations))
			}
			if d.Action.Deletes() {
				require.Equal(t, "True", annotation.AutoReflects.In(present.Annotations))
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
			w.Incomplete = true
		case "namespaces":
			clear(w.NamespacesByName)
			w.Objects[Ref(victim)] = Secret(victim, "z", Pushed, Notes{annotation.AllowedSelector: "!env"})
		case "boolean":
			w.Objects[Ref(victim)] = Secret(victim, "z", Pushed, Notes{annotation.Allowed: "yes"})
		case "list":
			w.Objects[Ref(victim)] = Secret(victim, "z", Pushed, Notes{annotation.AllowedNamespaces: "*"})
		case "selector":
			w.Objects[Ref(victim)] = Secret(victim, "z", Pushed, Notes{annotation.AllowedSelector: "a notin ()"})
		}
		converge(t, w, func(d plan.Decision) {
			require.False(t, w.Incomplete)
			// A mirror under a name that the source does not give is unwanted, whatever else is unknown.
			require.True(t, d.Source != Ref(victim) || d.Permission.Rule == annotation.NameOverride)
		})
	})
}
