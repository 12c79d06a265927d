package store

import (
	"maps"
	"slices"
	"sync"
	"time"
	"unique"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// index finds related objects without a scan. It has a lock of its own, so a
// Listener may use it.
type index struct {
	clusterName string
	scope       rules.Scope

	mu sync.RWMutex
	// These two hold the mirrors.
	bySource    group.Sets[rules.Ref, place]
	byNamespace group.Sets[string, unique.Handle[kindAndName]]
	// ownRules holds the objects with a source's annotations, or with a mistake.
	ownRules map[rules.Ref]struct{}
	// These three hold the sources in scope that push, by what their mirrors are called and where those may go.
	byName        group.Sets[kindAndName, rules.Ref]
	byNameAndHint group.Sets[nameAndHint, rules.Ref]
	byHint        group.Sets[rules.Hint, push]
	// pullSecrets holds those that name ServiceAccounts, by what their mirrors are called.
	pullSecrets group.Sets[string, rules.Ref]
	// missingSince has each source that a mirror names: when it was last deleted,
	// lost its annotations or came back without them, or else when a mirror first named it.
	missingSince map[rules.Ref]time.Time
}

type kindAndName struct {
	kind rules.Kind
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
	source rules.Ref
	mirror kindAndName
}

func (x *index) reindex(ref rules.Ref, old, updated *plan.Object) {
	if !tracked(old) && !tracked(updated) && (old != nil || !x.Reflected(ref)) {
		return
	}
	if tracked(old) && tracked(updated) && old.Rules.Mirror != nil && updated.Rules.Mirror != nil &&
		old.Rules.Mirror.Source == updated.Rules.Mirror.Source && !old.HasOwnRules() && !updated.HasOwnRules() {
		return // A routine update of a mirror.
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ownRules == nil {
		x.ownRules, x.missingSince = map[rules.Ref]struct{}{}, map[rules.Ref]time.Time{}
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

// noteMissing takes the news that a source in another cluster has gone, or has lost its annotations.
func (x *index) noteMissing(source rules.Ref) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.bySource.Len(source) > 0 {
		x.missingSince[source] = time.Now()
	}
}

func tracked(o *plan.Object) bool { return o != nil && !o.Foreign }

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
func (x *index) MirrorsOf(source rules.Ref) []rules.Ref {
	x.mu.RLock()
	defer x.mu.RUnlock()
	mirrors := slices.Grow([]rules.Ref(nil), x.bySource.Len(source))
	for p := range x.bySource.Members(source) {
		mirrors = append(mirrors, rules.Ref{Cluster: x.clusterName, Kind: p.name.Value().kind, Namespace: p.namespace, Name: p.name.Value().name})
	}
	return mirrors
}

// Reflected reports whether any object reflects the source.
func (x *index) Reflected(source rules.Ref) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.bySource.Len(source) > 0
}

// Pushed reports whether any source's automatic mirrors have the object's kind and name.
func (s *Store) Pushed(ref rules.Ref) bool {
	x := &s.hub.index
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byName.Len(kindAndName{ref.Kind, ref.Name}) > 0
}

// PullSecretNames implements plan.Accounts.
func (x *index) PullSecretNames() []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(x.pullSecrets.Keys())
}

// NamesIn lists, in order, the mirrors in a namespace, and the names that sources may want there.
func (s *Store) NamesIn(ns *rules.Namespace) (refs []rules.Ref) {
	for _, n := range append(s.mirrorsIn(ns.Name), s.hub.pushesInto(ns)...) {
		refs = append(refs, rules.Ref{Cluster: s.name, Kind: n.kind, Namespace: ns.Name, Name: n.name})
	}
	return rules.SortRefs(refs)
}

func (x *index) mirrorsIn(namespace string) (names []kindAndName) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for name := range x.byNamespace.Members(namespace) {
		names = append(names, name.Value())
	}
	return names
}

func (x *index) pushesInto(ns *rules.Namespace) (names []kindAndName) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	for _, hint := range ns.Hints() {
		for push := range x.byHint.Members(hint) {
			names = append(names, push.mirror)
		}
	}
	return names
}

// fewSources are quicker to try than to look up by the hints of a namespace.
const fewSources = 4

func (x *index) sourcesReaching(mirror rules.Ref, ns *rules.Namespace) (sources []rules.Ref) {
	x.mu.RLock()
	defer x.mu.RUnlock()
	name := kindAndName{mirror.Kind, mirror.Name}
	if x.byName.Len(name) <= fewSources {
		return rules.SortRefs(x.byName.List(name))
	}
	for _, hint := range ns.Hints() {
		sources = slices.AppendSeq(sources, x.byNameAndHint.Members(nameAndHint{name, hint}))
	}
	return rules.SortRefs(sources)
}

func (x *index) subjects() []rules.Ref {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.AppendSeq(slices.Collect(x.bySource.Keys()), maps.Keys(x.ownRules))
}

// MissingSince implements plan.Cluster.
func (x *index) MissingSince(source rules.Ref) time.Time {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.missingSince[source]
}
