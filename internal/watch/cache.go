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

// Change is a new version of an object. Old or New is nil where it does not exist.
type Change[T any] struct {
	Key      Key
	Old, New *T
	// Initial is set for the contents of the first list.
	Initial bool
}

type item[T any] struct {
	value   *T
	version version
	// unwatched is set while only a Ticket has told of this version.
	unwatched bool
}

// Cache holds one resource. Watch events, lists and the results of single
// requests all flow into it, in any order, and the newest wins.
type Cache[T any] struct {
	// onChange runs under the lock, so it must not call back.
	onChange func(Change[T])

	mu      sync.RWMutex
	items   map[Key]item[T]
	version version
	synced  bool
	tickets map[*Ticket[T]]struct{}
	// moved holds the changes that arrived during the list in progress.
	moved map[Key]version
	// suspects are what a resync found changed, and no event has yet explained.
	suspects map[Key]struct{}
}

func newCache[T any](onChange func(Change[T])) *Cache[T] {
	return &Cache[T]{onChange: onChange, items: map[Key]item[T]{}, tickets: map[*Ticket[T]]struct{}{}}
}

// Get returns nil for an object that does not exist. Until the first list has
// finished, nothing is known.
func (c *Cache[T]) Get(key Key) (value *T, known bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.items[key].value, c.synced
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
	return len(c.items)
}

// Values returns every object, in no order.
func (c *Cache[T]) Values() []*T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	values := slices.Grow([]*T(nil), len(c.items))
	for it := range maps.Values(c.items) {
		values = append(values, it.value)
	}
	return values
}

// Enrich swaps in a fuller value, if the cache holds the same version.
func (c *Cache[T]) Enrich(key Key, resourceVersion string, value *T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if it, ok := c.items[key]; ok && it.version == parseVersion(resourceVersion) {
		it.value = value
		c.items[key] = it
	}
}

// at returns the value if the cache holds exactly that version.
func (c *Cache[T]) at(key Key, v version) *T {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if it := c.items[key]; it.version == v {
		return it.value
	}
	return nil
}

func (c *Cache[T]) resumeFrom() version {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.version
}

// set stores an item, or removes one that has no value.
func (c *Cache[T]) set(key Key, it item[T]) {
	old := c.items[key].value
	if it.value == nil {
		delete(c.items, key)
	} else {
		c.items[key] = it
	}
	if c.moved != nil {
		c.moved[key] = it.version
	}
	for ticket := range c.tickets {
		if ticket.key == key {
			ticket.overtake(it.version)
		}
	}
	if old != nil || it.value != nil {
		c.onChange(Change[T]{Key: key, Old: old, New: it.value, Initial: !c.synced})
	}
}

// event applies a watch event. A nil value is a deletion.
func (c *Cache[T]) event(key Key, v version, value *T) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if v <= c.version {
		// A list has overtaken this event. A later one, such as the echo of a repair, explains nothing.
		delete(c.suspects, key)
		return
	}
	c.version = v
	switch it := c.items[key]; {
	case it.version < v, it.version == v && value == nil:
		c.set(key, item[T]{value: value, version: v})
	case it.version == v:
		it.unwatched = false
		c.items[key] = it
	}
}

func (c *Cache[T]) bookmark(v version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version = max(c.version, v)
}
