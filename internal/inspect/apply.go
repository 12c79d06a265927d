package inspect

import (
	"cmp"
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// ForecastApply is for the cluster as it would be once the manifests are applied.
func ForecastApply(ctx context.Context, s *store.Store, manifests []*manifest.Object) (*Forecast, error) {
	subjects, err := new(Filter).load(ctx, s)
	if err != nil {
		return nil, err
	}
	a := &application{store: s, overlay: newOverlay(s), unmade: sets.New[rules.Ref]()}
	if err := a.applyAll(ctx, manifests); err != nil {
		return nil, err
	}
	subjects = rules.SortRefs(append(subjects, a.subjects()...))
	without, err := simulateEverywhere(ctx, s, worldOf(s), subjects)
	if err != nil {
		return nil, err
	}
	with, err := simulateEverywhere(ctx, s, a.in(worldOf(s)), subjects)
	if err != nil {
		return nil, err
	}

	f, old := &Forecast{Changes: with.changes(), Warnings: a.opened()}, sets.New(without.problems(subjects)...)
	for _, problem := range with.problems(subjects) {
		if !old.Has(problem) && (problem.Reason != rules.KeyMissing || !a.unmade.Has(problem.Ref)) {
			f.Warnings = append(f.Warnings, problem)
		}
	}
	f.Access, err = accessChanges(ctx, a, with.writes)
	return f, err
}

// application is the cluster just after the manifests are applied, and before the controller has acted.
type application struct {
	store *store.Store
	*overlay
	// unmade holds the objects whose keys are not known, as an operator has yet to make them.
	unmade sets.Set[rules.Ref]
}

func (a *application) applyAll(ctx context.Context, manifests []*manifest.Object) error {
	last := map[rules.Ref]*manifest.Object{}
	for _, m := range manifests {
		if a.sees(m.Ref) && m.Template != manifest.Declared {
			last[m.Ref] = combine(last[m.Ref], m)
		}
	}
	refs := slices.SortedFunc(maps.Keys(last), rules.CompareRefs)
	live := make([]*store.Whole, len(refs))
	if err := each(ctx, refs, func(ctx context.Context, i int, ref rules.Ref) (err error) {
		live[i], err = a.store.GetWhole(ctx, ref)
		return err
	}); err != nil {
		return err
	}
	for i, ref := range refs {
		a.apply(last[ref], live[i])
	}
	return nil
}

// combine returns the later of two manifests of one object, unless one is a template and the other is not. The template then adds to the other.
func combine(earlier, later *manifest.Object) *manifest.Object {
	if earlier == nil || (earlier.Template == "") == (later.Template == "") {
		return later
	}
	template, plain := later, earlier
	if later.Template == "" {
		template, plain = earlier, later
	}
	keep := func(string) bool { return false }
	template.Labels, template.Annotations = merge(plain.Labels, template.Labels, keep), merge(plain.Annotations, template.Annotations, keep)
	return template
}

// leavesAnnotations reports whether the manifest is a Certificate that neither has nor had ours. Those on its Secret are then someone else's, and stay.
func (a *application) leavesAnnotations(m *manifest.Object) bool {
	live, _ := a.store.Certificates(m.Ref)
	return m.Certificate != nil && !rules.Relevant(m.Annotations) && len(live) > 0 && live[0].Template.Source == nil
}

// sees reports whether the controller would see the object.
func (a *application) sees(ref rules.Ref) bool {
	if ref.Kind == rules.KindNamespace {
		return a.store.Scope().Watches(ref.Name) && !a.store.Namespace(ref.Name).Unreadable
	}
	return slices.Contains(a.store.Kinds(), ref.Kind) && a.store.Scope().Watches(ref.Namespace)
}

func (a *application) apply(m *manifest.Object, live *store.Whole) {
	if live == nil {
		live = &store.Whole{Meta: &metav1.ObjectMeta{Namespace: m.Ref.Namespace, Name: m.Ref.Name}}
		if m.MoreKeys && m.Template != "" {
			if a.unmade.Insert(m.Ref); m.HiddenKeys == nil {
				m.HiddenKeys = []string{"(keys not yet known)"}
			}
		}
	}
	declared, meta := live.Declared(), *live.Meta
	meta.Labels = merge(meta.Labels, m.Labels, func(key string) bool { return declared("metadata", "labels", key) })
	automatic := rules.Parse(m.Ref, meta.Annotations).Mirror
	meta.Annotations = merge(meta.Annotations, m.Annotations, func(key string) bool {
		annotation := rules.Annotation(key)
		controllers := annotation.IsMark() || annotation == rules.Reflects && automatic != nil && automatic.Automatic
		return !slices.Contains(m.Unreadable, key) && !a.leavesAnnotations(m) && (rules.MeantForUs(key) && !controllers || declared("metadata", "annotations", key))
	})

	if m.Ref.Kind == rules.KindNamespace {
		meta.Labels[corev1.LabelMetadataName] = meta.Name
		a.namespaces[meta.Name] = store.DescribeNamespace(&store.Whole{Meta: &meta}, a.store.Scope())
		return
	}
	object := a.store.Describe(m.Ref.Kind, &store.Whole{Meta: &meta, Body: bodyOf(m, live.Body, declared)})
	object.UserApplied = object.UserApplied || rules.Reflects.In(m.Annotations) != "" && rules.AutoReflects.In(m.Annotations) == ""
	if a.put(m.Ref, object); m.Certificate != nil {
		a.putCertificate(m.Certificate)
	}
}

// merge lays the applied entries over the live ones, of which it first drops some.
func merge[V any](live, applied map[string]V, drop func(key string) bool) map[string]V {
	merged := map[string]V{}
	for key, value := range live {
		if !drop(key) {
			merged[key] = value
		}
	}
	maps.Copy(merged, applied)
	return merged
}

// bodyOf is the body that a manifest leaves. live is nil for a new object. A value that
// the file hides is taken to be the live one.
func bodyOf(m *manifest.Object, live *plan.Body, declared func(path ...string) bool) *plan.Body {
	if live == nil {
		live = &plan.Body{Content: &plan.Content{}}
	} else if m.Template != "" {
		return live
	}
	dropped := func(key string) bool {
		return !slices.Contains(m.HiddenKeys, key) && (declared("data", key) || declared("binaryData", key))
	}
	content := &plan.Content{Text: merge(live.Content.Text, m.Content.Text, dropped), Bytes: merge(live.Content.Bytes, m.Content.Bytes, dropped)}
	for _, key := range m.HiddenKeys {
		if !live.Content.Has(key) {
			content.Bytes[key] = nil
		}
	}
	secretType := cmp.Or(m.Type, live.Type)
	if m.Ref.Kind == rules.KindSecret {
		secretType = cmp.Or(secretType, corev1.SecretTypeOpaque)
	}
	body := plan.NewBody(secretType, content)
	body.Immutable = m.Immutable || live.Immutable
	return body
}

// opened lists the sources that the manifests open to every namespace.
func (a *application) opened() []Problem {
	found := []Problem{}
	for _, ref := range slices.SortedFunc(maps.Keys(a.objects), rules.CompareRefs) {
		if before, _ := a.store.Object(ref); before != nil && a.store.Scope().Reads(ref.Namespace) {
			if problem := rules.Opened(before.Rules.Source.Openness(), a.objects[ref].Rules.Source.Openness()); !problem.IsZero() {
				found = append(found, Problem{ref, problem.Reason, problem.Message()})
			}
		}
	}
	return found
}
