package watch

import (
	"maps"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/types"
)

// Key names an object.
type Key = types.NamespacedName

// version is a resourceVersion. Those of one resource are ordered.
type version uint64

func parseVersion(text string) version {
	n, _ := strconv.ParseUint(text, 10, 64)
	return version(n)
}

func (v version) String() string { return strconv.FormatUint(uint64(v), 10) }

// keyVersion is one change of one object. The zero value is none.
type keyVersion struct {
	key     Key
	version version
}

// Change is a new version of an object. Old or New is nil where it does not exist.
type Change[T any] struct {
	Key      Key
	Old, New *T
	// Initial is set for the contents of the first list.
	Initial bool
}

// Cache holds one resource. Watch events, lists and the answers to single
// requests all flow into it, in any order, and the newest wins.
type Cache[T any] struct {
	// onChange runs under the lock, so it must not call back.
	onChange func(Change[T])

	mu     sync.RWMutex
	table  table[T]
	synced bool
	// position is how far the watch, or a list, has come. listed is the version of the last list.
	position, listed version
	// expected is the newest version that a request has seen, and that the watch must reach.
	expected version
	// lastRead is the newest change that came in the answer to a request, and not from the watch.
	lastRead keyVersion
	// tombstones holds the last version of each object that has lately gone, so
	// that a late or replayed event does not bring it back.
	tombstones map[Key]version
	requests   map[*InflightRequest[T]]struct{}
	// moved holds the changes that arrived during the list in progress.
	moved map[Key]version
	// undelivered is what a resync found changed, and no event has yet explained.
	undelivered map[keyHash]struct{}
	// foundGone holds the revision at which a spot check has found an object deleted, until the watch says so too.
	foundGone map[Key]version
	// missed counts the changes that the watch had passed without delivering them.
	missed int
}

func newCache[T any](bare *T, onChange func(Change[T])) *Cache[T] {
	return &Cache[T]{
		onChange:   onChange,
		table:      newTable(bare, 0, 0),
		tombstones: map[Key]version{},
		foundGone:  map[Key]version{},
		requests:   map[*InflightRequest[T]]struct{}{},
	}
}

// Get returns nil for an object that does not exist. Until the first list has
// finished, nothing is known.
func (c *Cache[T]) Get(key Key) (value *T, known bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.table.get(key).value, c.synced
}

// Synced reports whether a list has finished.
func (c *Cache[T]) Synced() bool {
	_, synced := c.Get(Key{})
	return synced
}

// Len counts the objects.
func (c *Cache[T]) Len() int {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return len(c.table.items) + len(c.table.versions)
}

// Values returns every object that is not bare, in no order.
func (c *Cache[T]) Values() []*T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	values := slices.Grow([]*T(nil), len(c.table.items))
	for it := range maps.Values(c.table.items) {
		values = append(values, it.value)
	}
	return values
}

// Enrich swaps in a fuller value, if the cache holds the same version.
func (c *Cache[T]) Enrich(key Key, resourceVersion string, value *T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if it := c.table.get(key); it.value != nil && it.version == parseVersion(resourceVersion) {
		it.value = value
		c.table.put(key, it)
	}
}

// at returns the value if the cache holds exactly that version.
func (c *Cache[T]) at(key Key, v version) *T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if it := c.table.get(key); it.version == v {
		return it.value
	}
	return nil
}

func (c *Cache[T]) progress() (position, expected version) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.position, c.expected
}

// versionOf is zero for an object that does not exist.
func (c *Cache[T]) versionOf(key Key) version {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.table.get(key).version
}

// isBare reports whether nothing but the existence of the object matters.
func (c *Cache[T]) isBare(key Key) bool {
	value, _ := c.Get(key)
	return value != nil && value == c.table.bare
}

// noteGone takes a revision at which the object did not exist. No read will find the version of its deletion.
func (c *Cache[T]) noteGone(key Key, revision version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.table.get(key).value == nil {
		return
	}
	c.foundGone[key] = revision
	if revision > c.lastRead.version {
		c.lastRead = keyVersion{key: key, version: revision}
	}
}

func (c *Cache[T]) newestRead() keyVersion {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.lastRead
}

// set stores an item, or removes one that has no value.
func (c *Cache[T]) set(key Key, it item[T]) {
	old := c.table.get(key).value
	c.table.put(key, it)
	if it.value == nil {
		c.tombstones[key] = it.version
	} else {
		delete(c.tombstones, key)
	}
	if c.moved != nil {
		c.moved[key] = it.version
	}
	for request := range c.requests {
		if request.key == key {
			request.overtake(it.version)
		}
	}
	if old != nil || it.value != nil {
		c.onChange(Change[T]{Key: key, Old: old, New: it.value, Initial: !c.synced})
	}
}

// knows reports whether the cache holds this version of the object, or a later state.
func (c *Cache[T]) knows(key Key, v version) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return v <= max(c.listed, c.table.get(key).version, c.tombstones[key])
}

// event applies a watch event, which may be a replay. shrink makes the value,
// and is called only if that is news. It is nil for a deletion.
func (c *Cache[T]) event(key Key, v version, shrink func() *T) {
	var value *T
	if shrink != nil && !c.knows(key, v) {
		value = shrink()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if shrink == nil {
		delete(c.foundGone, key)
	}
	switch it := c.table.get(key); {
	case v <= c.listed:
		// The list was only quicker than the watch, so the change was not missed.
		delete(c.undelivered, hashOf(key))
	case v == it.version && shrink != nil:
		if it.unwatched && v <= c.position {
			c.missed++
		}
		it.unwatched = false
		c.table.put(key, it)
	case v >= it.version && v > c.tombstones[key] && (value != nil || shrink == nil):
		if v <= c.position && (it.value != nil || value != nil) {
			c.missed++
		}
		c.set(key, item[T]{value: value, version: v})
	}
	c.position = max(c.position, v)
}

func (c *Cache[T]) bookmark(v version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.position = max(c.position, v)
}

// pruneTombstones drops the tombstones that no event after the given version can contradict.
func (c *Cache[T]) pruneTombstones(upTo version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	maps.DeleteFunc(c.tombstones, func(_ Key, v version) bool { return v <= upTo })
}

// takeMissed counts the missed changes that have been made up for since the last call.
func (c *Cache[T]) takeMissed() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, revision := range c.foundGone {
		if revision <= c.position {
			delete(c.foundGone, key)
			c.missed++
		}
	}
	n := c.missed
	c.missed = 0
	return n
}
