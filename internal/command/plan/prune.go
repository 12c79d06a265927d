package plan

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
)

// This file has what becomes of an object that only --base declares.

// prune takes an object's manifests before and after the change, and the live object. Any may be nil.
func (a *applied) prune(before, after *manifest.Object, live *store.FullObject) {
	if before == nil {
		return
	}
	if before.Certificate != nil {
		a.PutCertificate(before.Certificate.Ref, nil)
	}
	switch {
	case after != nil, live == nil, outlivesItsManifest(before, live):
	case before.Ref.Kind == object.KindNamespace:
		a.pruneNamespace(before.Ref.Name)
	default:
		a.Put(before.Ref, nil)
	}
}

// keptBy has the annotations that tell Helm and Flux to leave an object.
var keptBy = map[string]string{
	"helm.sh/resource-policy":           "keep",
	"kustomize.toolkit.fluxcd.io/prune": "disabled",
}

func outlivesItsManifest(m *manifest.Object, live *store.FullObject) bool {
	if m.IsIssued() {
		// cert-manager leaves the Secret, unless it runs with --enable-certificate-owner-ref.
		return !slices.ContainsFunc(live.Meta.OwnerReferences, func(owner metav1.OwnerReference) bool {
			return owner.Kind == manifest.KindCertificate
		})
	}
	for key, value := range keptBy {
		if m.Template == "" && live.Meta.Annotations[key] == value {
			return true
		}
	}
	return false
}

func (a *applied) pruneNamespace(name string) {
	terminating := *a.hub.Namespace(name)
	terminating.Terminating = true
	a.PutNamespace(&terminating)
	for _, ref := range append(a.hub.ObjectsToCheckIn(name), a.hub.MirrorsIn(name)...) {
		if ref.Kind != object.KindNamespace {
			a.Put(ref, nil)
		}
	}
}
