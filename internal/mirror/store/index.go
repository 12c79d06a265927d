package store

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"
	"unique"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/reach"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// index finds related objects without a scan. It has a lock of its own, so a
// Listener may use it.
type index struct {
	clusterName string
	scope       config.Scope

	mu sync.RWMutex
	// bySource and byNamespace hold the mirrors.
	bySource    group.Sets[object.Ref, place]
	byNamespace group.Sets[string, unique.Handle[kindAndName]]
	// By namespace, named holds the keys of bySource, and ownRules the objects with a source's annotations or a mistake.
	named, ownRules group.Sets[string, object.Ref]
	// The next three hold the sources in scope that push, by their mirrors' name and by where the mirrors may go.
	byName         group.Sets[kindAndName, object.Ref]
	byNameAndReach reach.Sources[kindAndName, object.Ref]
	byReach        reach.Sources[struct{}, push]
	// pullSecrets holds the sources that name ServiceAccounts, by what their mirrors are called.
	pullSecrets group.Sets[string, object.Ref]
	// chains is replaced whenever a mirror comes, goes, or names another source.
	chains atomic.Pointer[plan.Chains]
	// missingSince has each source that a mirror names: when it was last deleted,
	// lost its annotations or came back without them, or else when a mirror first named it.
	missingSince map[object.Ref]time.Time
}

type kindAndName struct {
	kind object.Kind
	name string
}

// place is a mirror's Ref, in a third of the memory.
type place struct {
	namespace string
	name      unique.Handle[kindAndName]
}

type push struct {
	source object.Ref
	mirror kindAndName
}

func (x *index) reindex(ref object.Ref, old, updated *plan.Object) {
	if !tracked(old) && !tracked(updated) && (old != nil || !x.HasMirrors(ref)) {
		return
	}
	if !plan.SameLink(old, updated) {
		x.chains.Store(nil)
	}
	if isPlainMirror(old) && isPlainMirror(updated) && old.Rules.Mirror.Source == updated.Rules.Mirror.Source {
		return // A routine update of a mirror.
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.missingSince == nil {
		x.missingSince = map[object.Ref]time.Time{}
	}
	x.put(old, false)
	x.put(updated, true)
	if !tracked(updated) && x.bySource.Len(ref) > 0 {
		x.missingSince[ref] = time.Now()
	}
	if old != nil && old.Rules.Mirror != nil && x.bySource.Len(old.Rules.Mirror.Source) == 0 {
		delete(x.missingSince, old.Rules.Mirror.Source)
	}
}

// NoteMissing takes the news that a source in another cluster has gone, or has lost its annotations.
func (x *index) NoteMissing(source object.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.bySource.Len(source) > 0 {
		x.missingSince[source] = time.Now()
	}
}

func tracked(o *plan.Object) bool { return o != nil && !o.Foreign }

func isPlainMirror(o *plan.Object) bool {
	return tracked(o) && o.Rules.Mirror != nil && !o.HasOwnRules()
}

func (x *index) put(o *plan.Object, add bool) {
	if !tracked(o) {
		return
	}
	if mirror := o.Rules.Mirror; mirror != nil {
		name := unique.Make(kindAndName{o.Ref.Kind, o.Ref.Name})
		x.byNamespace.Put(o.Ref.Namespace, name, add)
		if mirror.Valid() {
			x.bySource.Put(mirror.Source, place{o.Ref.Namespace, name}, add)
			x.named.Put(mirror.Source.Namespace, mirror.Source, x.bySource.Len(mirror.Source) > 0)
			if x.missingSince[mirror.Source].IsZero() {
				x.missingSince[mirror.Source] = time.Now()
			}
		}
	}
	if x.scope.Reads(o.Ref.Namespace) {
		for _, mirror := range o.MirrorsIn("") {
			name := kindAndName{mirror.Kind, mirror.Name}
			x.byName.Put(name, o.Ref, add)
			hints := o.Rules.Source.Reach()
			x.byNameAndReach.Put(name, o.Ref, hints, add)
			x.byReach.Put(struct{}{}, push{o.Ref, name}, hints, add)
		}
		if o.NamesAccounts() {
			x.pullSecrets.Put(o.MirrorName(), o.Ref, add)
		}
	}
	x.ownRules.Put(o.Ref.Namespace, o.Ref, add && o.HasOwnRules())
}

// Chains implements plan.Cluster.
func (x *index) Chains() *plan.Chains {
	for {
		if chains := x.chains.Load(); chains != nil {
			return chains
		}
		x.chains.CompareAndSwap(nil, &plan.Chains{})
	}
}

// MirrorsOf implements plan.Cluster.
func (x *index) MirrorsOf(source object.Ref) []object.Ref {
	x.mu.RLock()
	defer x.mu.RUnlock()
	mirrors := slices.Grow([]object.Ref(nil), x.bySource.Len(source))
	for p := range x.bySource.Members(source) {
		mirrors = append(mirrors, x.refOf(p.namespace, p.name.Value()))
	}
	return mirrors
}

// HasMirrors reports whether any object reflects the source.
func (x *index) HasMirrors(source object.Ref) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.bySource.Len(source) > 0
}

// IsAutoMirrorName reports whether any source gives its automatic mirrors the object's kind and name.
func (x *index) IsAutoMirrorName(ref object.Ref) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byName.Len(kindAndName{ref.Kind, ref.Name}) > 0
}

func (x *index) pullSecretNames() []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(x.pullSecrets.Keys())
}

// MirrorsIn lists, in no order, the mirrors in a namespace.
func (x *index) MirrorsIn(namespace string) (mirrors []object.Ref) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for name := range x.byNamespace.Members(namespace) {
		mirrors = append(mirrors, x.refOf(namespace, name.Value()))
	}
	return mirrors
}

// PushesInto lists, in no order, the names that sources may want in a namespace. A name may occur twice.
func (x *index) PushesInto(ns *rules.Namespace) (names []object.Ref) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, push := range x.byReach.Reaching(struct{}{}, ns) {
		names = append(names, x.refOf(ns.Name, push.mirror))
	}
	return names
}

func (x *index) refOf(namespace string, n kindAndName) object.Ref {
	return object.Ref{Cluster: x.clusterName, Kind: n.kind, Namespace: namespace, Name: n.name}
}

// fewSources are quicker to try than to look up by namespace.
const fewSources = 4

func (x *index) sourcesReaching(mirror object.Ref, ns *rules.Namespace) (sources []object.Ref) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	name := kindAndName{mirror.Kind, mirror.Name}
	if x.byName.Len(name) <= fewSources {
		return object.SortRefs(x.byName.List(name))
	}
	return object.SortRefs(x.byNameAndReach.Reaching(name, ns))
}

// annotated lists, in no order, the sources that mirrors name, and the objects with rules of their own.
func (x *index) annotated() (refs []object.Ref) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for namespace := range x.ownRules.Keys() {
		refs = slices.AppendSeq(refs, x.ownRules.Members(namespace))
	}
	return slices.AppendSeq(refs, x.bySource.Keys())
}

func (x *index) annotatedIn(namespace string) []object.Ref {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return append(x.named.List(namespace), x.ownRules.List(namespace)...)
}

// MissingSince implements plan.Cluster.
func (x *index) MissingSince(source object.Ref) time.Time {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.missingSince[source]
}
