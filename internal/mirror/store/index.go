package store

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Groups sorts keys into sets, and keeps no empty one. The zero value is ready for use.
type Groups[G comparable] struct{ sets map[G]sets.Set[rules.Key] }

// Put adds the key to the group, or takes it out.
func (g *Groups[G]) Put(group G, key rules.Key, member bool) {
	if !member {
		if g.sets[group].Delete(key).Len() == 0 {
			delete(g.sets, group)
		}
		return
	}
	if g.sets == nil {
		g.sets = map[G]sets.Set[rules.Key]{}
	}
	if g.sets[group] == nil {
		g.sets[group] = sets.New[rules.Key]()
	}
	g.sets[group].Insert(key)
}

// Keys lists the group, in no order.
func (g *Groups[G]) Keys(group G) []rules.Key { return g.sets[group].UnsortedList() }

// index finds related objects without a scan. It has a lock of its own, so a
// Listener may use it.
type index struct {
	mu       sync.RWMutex
	bySource Groups[rules.Key]
	// byNamespace holds mirrors, and byName the sources that push that name.
	byNamespace, byName Groups[string]
	// byOwnRules holds, under true, the objects with a source's annotations or a problem.
	byOwnRules Groups[bool]
	missing    map[rules.Key]time.Time
}

func (x *index) reindex(key rules.Key, old, updated *plan.Object) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.put(key, old, false)
	x.put(key, updated, true)
	delete(x.missing, key)
	if old != nil && old.Rules.Mirror != nil && x.bySource.sets[old.Rules.Mirror.Source] == nil {
		delete(x.missing, old.Rules.Mirror.Source)
	}
}

func (x *index) put(key rules.Key, o *plan.Object, member bool) {
	if o == nil || o == plan.Foreign {
		return
	}
	if mirror := o.Rules.Mirror; mirror != nil {
		x.byNamespace.Put(key.Namespace, key, member)
		if mirror.Valid() {
			x.bySource.Put(mirror.Source, key, member)
		}
	}
	if o.Rules.Pushes() {
		x.byName.Put(o.MirrorName(), key, member)
	}
	if o.HasOwnRules() {
		x.byOwnRules.Put(true, key, member)
	}
}

// MirrorsOf lists the objects that reflect the source.
func (x *index) MirrorsOf(source rules.Key) []rules.Key {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.bySource.Keys(source)
}

// MirrorsIn lists the mirrors in a namespace.
func (x *index) MirrorsIn(namespace string) []rules.Key {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byNamespace.Keys(namespace)
}

// Reflected reports whether any object reflects the source.
func (x *index) Reflected(source rules.Key) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.bySource.sets[source] != nil
}

// Pushed reports whether any source's automatic mirrors have the name.
func (x *index) Pushed(name string) bool {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byName.sets[name] != nil
}

// PushedNames lists the names of all sources' automatic mirrors.
func (x *index) PushedNames() []string {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return slices.Collect(maps.Keys(x.byName.sets))
}

func (x *index) pushersOf(name string) []rules.Key {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return x.byName.Keys(name)
}

func (x *index) subjects() sets.Set[rules.Key] {
	x.mu.RLock()
	defer x.mu.RUnlock()
	return sets.KeySet(x.bySource.sets).Union(x.byOwnRules.sets[true])
}

// MissingSince implements plan.World. The first call about a missing source starts its clock.
func (x *index) MissingSince(source rules.Key) time.Time {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.missing == nil {
		x.missing = map[rules.Key]time.Time{}
	}
	if x.missing[source].IsZero() {
		x.missing[source] = time.Now()
	}
	return x.missing[source]
}
