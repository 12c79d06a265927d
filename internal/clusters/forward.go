package clusters

import (
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// forwarder listens to the hub's store, and passes on each change that may matter to a mirror elsewhere.
type forwarder struct{ set *Set }

func (f forwarder) ObjectChanged(ref object.Ref, old, updated *plan.Object) {
	annotated := func(o *plan.Object) bool { return o != nil && !o.Foreign }
	// The source has gone, has lost its annotations, or has come back without them.
	missing := !annotated(updated) && (annotated(old) || old == nil)
	for name, c := range f.set.Contexts() {
		if c.Cluster == nil {
			continue
		}
		if missing {
			c.Cluster.NoteMissing(ref)
		}
		pushedHere := func(o *plan.Object) bool { return o != nil && o.Rules.PushesTo(name) }
		if c.Cluster.HasMirrors(ref) || pushedHere(old) || pushedHere(updated) {
			c.Cluster.tellSourceChanged(ref)
		}
	}
}

func (f forwarder) CertificateChanged(secret object.Ref) {
	for _, cluster := range f.set.Others() {
		if cluster.HasMirrors(secret) {
			cluster.tellSourceChanged(secret)
		}
	}
}

func (f forwarder) Relisted(kind object.Kind, _ string) {
	for _, cluster := range f.set.Others() {
		if cluster.Scope().Mirrors(kind) {
			cluster.tellRelisted(kind)
		}
	}
}

// The hub's Namespaces and ServiceAccounts concern no other cluster.

func (forwarder) NamespaceChanged(object.Ref) {}
func (forwarder) AccountChanged(object.Ref)   {}
