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
	// hidden has a finding for each source whose manifest does not tell its data.
	hidden []manifest.Finding
}

func applyAll(ctx context.Context, hub *clusters.Cluster, c change) (*applied, error) {
	a := &applied{Overlay: overlay.New(hub), hub: hub, unmade: sets.New[object.Ref]()}
	refs := slices.AppendSeq(slices.Collect(maps.Keys(c.after.objects)), maps.Keys(c.before.objects))
	refs = slices.DeleteFunc(object.SortRefs(refs), func(ref object.Ref) bool { return !a.controllerSees(ref) })
	live, err := survey.Map(ctx, refs, hub.GetFull)
	if err != nil {
		return nil, err
	}
	// First, so that a Certificate which is renamed is still there.
	for i, ref := range refs {
		a.prune(c.before.objects[ref], c.after.objects[ref], live[i])
	}
	for i, ref := range refs {
		if m := c.after.objects[ref]; m != nil {
			a.apply(m, c.before.objects[ref], live[i])
		}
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

// apply takes the object's manifest in --base, and the live object. Either may be nil.
func (a *applied) apply(m, base *manifest.Object, live *store.FullObject) {
	isNew := live == nil
	if isNew {
		live = &store.FullObject{Meta: &metav1.ObjectMeta{Namespace: m.Ref.Namespace, Name: m.Ref.Name}}
		a.noteUnmade(m)
	}
	earlier := a.setEarlier(m, live).Union(base.Fields())
	meta := *live.Meta
	meta.Labels = manifest.Merge(meta.Labels, m.Labels, earlier.Labels.Has)
	meta.Annotations = manifest.Merge(meta.Annotations, m.Annotations, earlier.Annotations.Delete(m.Unreadable...).Has)

	if m.Ref.Kind == object.KindNamespace {
		meta.Labels[corev1.LabelMetadataName] = meta.Name
		a.PutNamespace(store.DescribeNamespace(&meta, a.hub.Scope()))
		return
	}
	o := a.hub.Describe(m.Ref.Kind, &store.FullObject{Meta: &meta, Body: m.BodyOver(live.Body, earlier.Keys)})
	isStub := annotation.Reflects.In(m.Annotations) != "" && annotation.AutoReflects.In(m.Annotations) == ""
	o.UserApplied = o.UserApplied || isStub
	o.Version += " applied" // A mirror that has the live version must not seem to have had this one.
	a.Put(m.Ref, o)
	if m.Certificate != nil {
		a.PutCertificate(m.Certificate.Ref, m.Certificate)
	}
	if o.Rules.Shares() && o.Rules.Mirror == nil {
		a.noteHiddenData(m, isNew)
	}
}

// noteHiddenData takes a source. A value that an operator fetches or issues is not the manifest's to tell.
func (a *applied) noteHiddenData(m *manifest.Object, isNew bool) {
	const orCompare = ", or give --base, which shows whether it has changed"
	switch {
	case m.Template == manifest.KindExternalSecret && m.MoreKeys:
		a.hidden = append(a.hidden, notChecked(m, "only the operator knows which keys this source gets",
			"name them under spec.data or the template's data"+orCompare))
	case m.Template == manifest.KindExternalSecret, m.IsIssued(), isNew:
	case len(m.HiddenKeys) > 0:
		a.hidden = append(a.hidden, notChecked(m, "this source's values are encrypted, or are placeholders",
			"decrypt it first"+orCompare))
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

// openedSources lists the sources that the manifests open to every namespace.
func (a *applied) openedSources() []survey.Problem {
	found := []survey.Problem{}
	for _, ref := range slices.SortedFunc(maps.Keys(a.ChangedObjects), object.CompareRefs) {
		before, _ := a.hub.Object(ref)
		if before == nil || a.ChangedObjects[ref] == nil || !a.hub.Scope().Reads(ref.Namespace) {
			continue
		}
		opened := rules.Opened(before.Rules.Source.Openness(), a.ChangedObjects[ref].Rules.Source.Openness())
		if !opened.IsZero() {
			found = append(found, survey.ProblemOf(ref, opened))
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
		if o != nil && o.NamesAccounts() {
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
