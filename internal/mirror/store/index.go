package store

import (
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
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
	// ownRules holds the objects with a source's annotations, or with a mistake.
	ownRules map[object.Ref]struct{}
	// The next three hold the sources in scope that push, by their mirrors' name and by where the mirrors may go.
	byName        group.Sets[kindAndName, object.Ref]
	byNameAndHint group.Sets[nameAndHint, object.Ref]
	byHint        group.Sets[rules.Hint, push]
	// pullSecrets holds the sources that name ServiceAccounts, by what their mirrors are called.
	pullSecrets group.Sets[string, object.Ref]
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

type nameAndHint struct {
	kindAndName
	hint rules.Hint
}

type push struct {
	source object.Ref
	mirror kindAndName
}

func (x *index) reindex(ref object.Ref, old, updated *plan.Object) {
	if !tracked(old) && !tracked(updated) && (old != nil || !x.HasMirrors(ref)) {
		return
	}
	if isPlainMirror(old) && isPlainMirror(updated) && old.Rules.Mirror.Source == updated.Rules.Mirror.Source {
		return // A routine update of a mirror.
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ownRules == nil {
		x.ownRules = map[object.Ref]struct{}{}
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
			if x.missingSince[mirror.Source].IsZero() {
				x.missingSince[mirror.Source] = time.Now()
			}
		}
	}
	if x.scope.Reads(o.Ref.Namespace) {
		for _, mirror := range o.MirrorsIn("") {
			name := kindAndName{mirror.Kind, mirror.Name}
			x.byName.Put(name, o.Ref, add)
			for _, hint := range o.Rules.Source.Reach() {
				x.byNameAndHint.Put(nameAndHint{name, hint}, o.Ref, add)
				x.byHint.Put(hint, push{o.Ref, name}, add)
			}
		}
		if o.NamesAccounts() {
			x.pullSecrets.Put(o.MirrorName(), o.Ref, add)
		}
	}
	if add && o.HasOwnRules() {
		x.ownRules[o.Ref] = struct{}{}
	} else {
		delete(x.ownRules, o.Ref)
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
	for _, hint := range ns.Hints() {
		for push := range x.byHint.Members(hint) {
			names = append(names, x.refOf(ns.Name, push.mirror))
		}
	}
	return names
}

func (x *index) refOf(namespace string, n kindAndName) object.Ref {
	return object.Ref{Cluster: x.clusterName, Kind: n.kind, Namespace: namespace, Name: n.name}
}

// fewSources are quicker to try than to look up by the hints of a namespace.
const fewSources = 4

func (x *index) sourcesReaching(mirror object.Ref, ns *rules.Namespace) (sources []object.Ref) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	name := kindAndName{mirror.Kind, mirror.Name}
	if x.byName.Len(name) <= fewSources {
		return object.SortRefs(x.byName.List(name))
	}
	for _, hint := range ns.Hints() {
		sources = slices.AppendSeq(sources, x.byNameAndHint.Members(nameAndHint{name, hint}))
	}
	return object.SortRefs(sources)
}

// annotated lists, in no order, the sources that mirrors name, and the objects with rules of their own.
func (x *index) annotated() []object.Ref {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.AppendSeq(slices.Collect(x.bySource.Keys()), maps.Keys(x.ownRules))
}

// MissingSince implements plan.Cluster.
func (x *index) MissingSince(source object.Ref) time.Time {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.missingSince[source]
}
