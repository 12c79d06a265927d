package plan

import (
	"context"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/command/overlay"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
)

// applied is the hub just after the manifests are applied, and before the controller has acted.
type applied struct {
	*overlay.Overlay
	hub *clusters.Cluster
	// unmade holds the objects whose keys are not known, as an operator has yet to make them.
	unmade sets.Set[object.Ref]
}

func applyAll(ctx context.Context, hub *clusters.Cluster, manifests []*manifest.Object) (*applied, error) {
	a := &applied{Overlay: overlay.New(hub), hub: hub, unmade: sets.New[object.Ref]()}
	byRef := map[object.Ref]*manifest.Object{}
	for _, m := range manifests {
		if a.controllerSees(m.Ref) && m.Template != manifest.Declared {
			byRef[m.Ref] = combine(byRef[m.Ref], m)
		}
	}
	refs := slices.SortedFunc(maps.Keys(byRef), object.CompareRefs)
	live, err := survey.Map(ctx, refs, hub.GetFull)
	if err != nil {
		return nil, err
	}
	for i, ref := range refs {
		a.apply(byRef[ref], live[i])
	}
	return a, nil
}

func (a *applied) controllerSees(ref object.Ref) bool {
	scope := a.hub.Scope()
	if ref.Kind == object.KindNamespace {
		return scope.Watches(ref.Name) && !a.hub.Namespace(ref.Name).Unreadable
	}
	return scope.Mirrors(ref.Kind) && scope.Watches(ref.Namespace)
}

// combine returns the later of two manifests of one object. But a template adds to a plain manifest, in either order.
func combine(earlier, later *manifest.Object) *manifest.Object {
	switch {
	case earlier == nil, (earlier.Template == "") == (later.Template == ""):
		return later
	case later.Template == "":
		return combine(later, earlier)
	}
	dropNone := func(string) bool { return false }
	later.Labels = manifest.Merge(earlier.Labels, later.Labels, dropNone)
	later.Annotations = manifest.Merge(earlier.Annotations, later.Annotations, dropNone)
	return later
}

// apply takes the live object, which is nil for a new one.
func (a *applied) apply(m *manifest.Object, live *store.FullObject) {
	if live == nil {
		live = &store.FullObject{Meta: &metav1.ObjectMeta{Namespace: m.Ref.Namespace, Name: m.Ref.Name}}
		a.noteUnmade(m)
	}
	wasApplied := live.Applied()
	meta := *live.Meta
	meta.Labels = manifest.Merge(meta.Labels, m.Labels, func(key string) bool {
		return wasApplied("metadata", "labels", key)
	})
	meta.Annotations = a.mergeAnnotations(m, meta.Annotations, wasApplied)

	if m.Ref.Kind == object.KindNamespace {
		meta.Labels[corev1.LabelMetadataName] = meta.Name
		a.ChangedNamespaces[meta.Name] = store.DescribeNamespace(&meta, a.hub.Scope())
		return
	}
	o := a.hub.Describe(m.Ref.Kind, &store.FullObject{Meta: &meta, Body: m.BodyOver(live.Body, wasApplied)})
	isStub := annotation.Reflects.In(m.Annotations) != "" && annotation.AutoReflects.In(m.Annotations) == ""
	o.UserApplied = o.UserApplied || isStub
	a.Put(m.Ref, o)
	if m.Certificate != nil {
		a.PutCertificate(m.Certificate)
	}
}

func (a *applied) noteUnmade(m *manifest.Object) {
	if !m.MoreKeys || m.Template == "" {
		return
	}
	a.unmade.Insert(m.Ref)
	if m.HiddenKeys == nil {
		m.HiddenKeys = []string{"(keys not yet known)"}
	}
}

// mergeAnnotations lets the manifest's Reflector annotations replace the live ones, but keeps the controller's marks.
func (a *applied) mergeAnnotations(
	m *manifest.Object, live map[string]string, wasApplied func(path ...string) bool,
) map[string]string {
	mirror := rules.Parse(m.Ref, live).Mirror
	isAutomatic := mirror != nil && mirror.Automatic
	keepAll := a.leavesAnnotations(m)
	return manifest.Merge(live, m.Annotations, func(key string) (drop bool) {
		if keepAll || slices.Contains(m.Unreadable, key) {
			return false
		}
		isMark := annotation.Key(key).Row().On == annotation.Mark || isAutomatic && key == string(annotation.Reflects)
		return annotation.MeantForUs(key) && !isMark || wasApplied("metadata", "annotations", key)
	})
}

// leavesAnnotations reports whether the manifest is a Certificate that neither has nor had Reflector annotations.
// The annotations on its Secret are then someone else's, and stay.
func (a *applied) leavesAnnotations(m *manifest.Object) bool {
	live, _ := a.hub.Certificates(m.Ref)
	return m.Certificate != nil && !annotation.Relevant(m.Annotations) && len(live) > 0 && live[0].Template.Source == nil
}

// openedSources lists the sources that the manifests open to every namespace.
func (a *applied) openedSources() []survey.Problem {
	found := []survey.Problem{}
	for _, ref := range slices.SortedFunc(maps.Keys(a.ChangedObjects), object.CompareRefs) {
		before, _ := a.hub.Object(ref)
		if before == nil || !a.hub.Scope().Reads(ref.Namespace) {
			continue
		}
		opened := rules.Opened(before.Rules.Source.Openness(), a.ChangedObjects[ref].Rules.Source.Openness())
		if !opened.IsZero() {
			found = append(found, survey.Problem{Ref: ref, Reason: opened.Reason, Message: opened.Message()})
		}
	}
	return found
}

// accounts adds the manifests' pull secrets to the live accounts, which may be nil.
func (a *applied) accounts(live survey.Accounts) survey.Accounts {
	if live == nil {
		return nil
	}
	names := live.PullSecretNames()
	for _, o := range a.ChangedObjects {
		if o.NamesAccounts() {
			names = append(names, o.MirrorName())
		}
	}
	return withPullSecrets{Accounts: live, names: names}
}

type withPullSecrets struct {
	survey.Accounts
	names []string
}

func (w withPullSecrets) PullSecretNames() []string { return w.names }
