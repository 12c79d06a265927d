// Package overlay shows the planner a cluster with changes that have not been made.
package overlay

import (
	"cmp"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/reach"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Overlay is a plan.Cluster that shows another one with some objects changed.
type Overlay struct {
	plan.Cluster
	// ChangedObjects holds nil for a deleted object. Callers read both, and change them with Put and PutNamespace.
	ChangedObjects    map[object.Ref]*plan.Object
	ChangedNamespaces map[string]*rules.Namespace
	certificates      map[object.Ref]*certmanager.Certificate

	// mirrors has the changed mirrors of each source, and mirrorsIn those in each namespace.
	mirrors   group.Sets[object.Ref, object.Ref]
	mirrorsIn group.Sets[string, object.Ref]
	// pushers has the changed sources, by the kind and the name of their automatic mirrors.
	pushers reach.Sources[object.Ref, object.Ref]
	// namespaces indexes ChangedNamespaces when it is first called.
	namespaces func() *reach.Namespaces
	chains     *plan.Chains
	// claimers has the changed Certificates of each Secret.
	claimers group.Sets[object.Ref, object.Ref]
}

// New returns an overlay with no changes yet.
func New(base plan.Cluster) *Overlay {
	o := &Overlay{
		Cluster:           base,
		ChangedObjects:    map[object.Ref]*plan.Object{},
		ChangedNamespaces: map[string]*rules.Namespace{},
		certificates:      map[object.Ref]*certmanager.Certificate{},
		chains:            &plan.Chains{},
	}
	o.namespaces = sync.OnceValue(o.indexNamespaces)
	return o
}

// In returns the world with the overlay as its Target, and also as its Source if the Target is the hub.
func (o *Overlay) In(w plan.World) plan.World {
	w.Target = o
	if w.TargetName == "" {
		w.Source = o
	}
	return w
}

// Put changes an object. A nil one is deleted.
func (o *Overlay) Put(ref object.Ref, changed *plan.Object) {
	if old, _ := o.Object(ref); !plan.SameLink(old, changed) {
		o.chains = &plan.Chains{}
	}
	o.index(o.ChangedObjects[ref], false)
	o.index(changed, true)
	o.ChangedObjects[ref] = changed
}

func (o *Overlay) index(changed *plan.Object, add bool) {
	if changed == nil {
		return
	}
	if mirror := changed.Rules.Mirror; mirror != nil {
		o.mirrors.Put(mirror.Source, changed.Ref, add)
		o.mirrorsIn.Put(changed.Ref.Namespace, changed.Ref, add)
	}
	for _, name := range changed.MirrorsIn("") {
		o.pushers.Put(name, changed.Ref, changed.Rules.Source.Reach(), add)
	}
}

// PutNamespace changes a namespace.
func (o *Overlay) PutNamespace(ns *rules.Namespace) {
	o.ChangedNamespaces[ns.Name] = ns
	o.namespaces = sync.OnceValue(o.indexNamespaces)
}

func (o *Overlay) indexNamespaces() *reach.Namespaces {
	return reach.NewNamespaces(slices.Collect(maps.Values(o.ChangedNamespaces)))
}

// Chains implements plan.Cluster.
func (o *Overlay) Chains() *plan.Chains { return o.chains }

// PutCertificate changes a Certificate. A nil one is deleted.
func (o *Overlay) PutCertificate(ref object.Ref, c *certmanager.Certificate) {
	if old := o.certificates[ref]; old != nil {
		o.claimers.Put(old.Secret, ref, false)
	}
	o.certificates[ref] = c
	if c != nil {
		o.claimers.Put(c.Secret, ref, true)
	}
}

// ObjectsToCheck lists what has changed, and the sources that the changed mirrors name.
func (o *Overlay) ObjectsToCheck() []object.Ref {
	refs := slices.Collect(maps.Keys(o.ChangedObjects))
	refs = slices.AppendSeq(refs, o.mirrors.Keys())
	for name := range o.ChangedNamespaces {
		refs = append(refs, object.Ref{Kind: object.KindNamespace, Name: name})
	}
	return slices.DeleteFunc(refs, object.Ref.IsZero)
}

func (o *Overlay) hides(ref object.Ref) bool {
	_, changed := o.ChangedObjects[ref]
	return changed
}

// Object implements plan.Cluster.
func (o *Overlay) Object(ref object.Ref) (_ *plan.Object, known bool) {
	if o.hides(ref) {
		return o.ChangedObjects[ref], true
	}
	return o.Cluster.Object(ref)
}

// Namespace implements plan.Cluster.
func (o *Overlay) Namespace(name string) *rules.Namespace {
	return cmp.Or(o.ChangedNamespaces[name], o.Cluster.Namespace(name))
}

// Namespaces implements plan.Cluster.
func (o *Overlay) Namespaces(hints []rules.Hint) []*rules.Namespace {
	isChanged := func(ns *rules.Namespace) bool { return o.ChangedNamespaces[ns.Name] != nil }
	unchanged := slices.DeleteFunc(o.Cluster.Namespaces(hints), isChanged)
	return append(unchanged, o.namespaces().Covered(hints)...)
}

// MirrorsOf implements plan.Cluster.
func (o *Overlay) MirrorsOf(source object.Ref) []object.Ref {
	unchanged := slices.DeleteFunc(o.Cluster.MirrorsOf(source), o.hides)
	return append(unchanged, o.mirrors.List(source)...)
}

// MirrorsIn implements plan.Cluster.
func (o *Overlay) MirrorsIn(namespace string) []object.Ref {
	unchanged := slices.DeleteFunc(o.Cluster.MirrorsIn(namespace), o.hides)
	return append(unchanged, o.mirrorsIn.List(namespace)...)
}

// AutoSources implements plan.Cluster.
func (o *Overlay) AutoSources(mirror object.Ref, ns *rules.Namespace) []*plan.Object {
	isChanged := func(source *plan.Object) bool { return o.hides(source.Ref) }
	sources := slices.DeleteFunc(o.Cluster.AutoSources(mirror, ns), isChanged)
	for _, ref := range object.SortRefs(o.pushers.Reaching(object.Ref{Kind: mirror.Kind, Name: mirror.Name}, ns)) {
		sources = append(sources, o.ChangedObjects[ref])
	}
	slices.SortFunc(sources, func(a, b *plan.Object) int { return object.CompareRefs(a.Ref, b.Ref) })
	return sources
}

// Certificates implements plan.Cluster.
func (o *Overlay) Certificates(secret object.Ref) (found []*certmanager.Certificate, known bool) {
	found, known = o.Cluster.Certificates(secret)
	found = slices.DeleteFunc(found, func(c *certmanager.Certificate) bool {
		_, changed := o.certificates[c.Ref]
		return changed
	})
	for _, ref := range object.SortRefs(o.claimers.List(secret)) {
		found = append(found, o.certificates[ref])
	}
	return found, known
}

// Empty returns an overlay that has no cluster below it. It holds no object, and knows nothing of any namespace.
func Empty() *Overlay { return New(noCluster{}) }

type noCluster struct{}

func (noCluster) Object(object.Ref) (*plan.Object, bool)                     { return nil, true }
func (noCluster) Certificates(object.Ref) ([]*certmanager.Certificate, bool) { return nil, true }
func (noCluster) AutoSources(object.Ref, *rules.Namespace) []*plan.Object    { return nil }
func (noCluster) MirrorsOf(object.Ref) []object.Ref                          { return nil }
func (noCluster) MirrorsIn(string) []object.Ref                              { return nil }
func (noCluster) Chains() *plan.Chains                                       { return &plan.Chains{} }
func (noCluster) Usage(object.Ref) plan.Usage                                { return plan.Usage{} }
func (noCluster) Namespaces([]rules.Hint) []*rules.Namespace                 { return nil }
func (noCluster) MissingSince(object.Ref) time.Time                          { return time.Time{} }
func (noCluster) Fresh(object.Ref) bool                                      { return true }

func (noCluster) Namespace(name string) *rules.Namespace {
	return &rules.Namespace{Name: name, Exists: rules.Unknown}
}
