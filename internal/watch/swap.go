package watch

import (
	"cmp"
	"iter"
)

// listing is the result of a whole list.
type listing[T any] struct {
	table   table[T]
	version version
	// rewound is set when etcd was restored. Versions are then handed out a
	// second time, so an equal one proves nothing.
	rewound bool
	// audit is set when the watch should have delivered whatever the list changes.
	audit bool
}

// beginList returns an empty listing, and the cache's position. From now on, the
// cache notes each change, so that swap does not undo it.
func (c *Cache[T]) beginList() (listing[T], version) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moved = map[Key]version{}
	return listing[T]{table: newTable(c.table.bare, len(c.table.items), len(c.table.versions))}, c.position
}

func (c *Cache[T]) endList() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.moved = nil
}

// swap makes the cache match a list, and reports whether it was the first. A bare
// object has no key to tell onChange of, so unnamed says whether any bare object changed.
func (c *Cache[T]) swap(l listing[T]) (first, unnamed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, v := range c.moved {
		if v > l.version {
			l.table.put(key, c.table.get(key))
		}
	}
	c.moved = nil
	if l.audit {
		c.undelivered = map[keyHash]struct{}{}
	}
	noteChanged := func(key keyHash) {
		if l.audit {
			c.undelivered[key] = struct{}{}
		}
	}

	for key, old := range c.table.items {
		if _, listed := l.table.items[key]; !listed {
			// The watch may never show an unwatched object: a field selector can hide it.
			if !old.unwatched {
				noteChanged(hashOf(key))
			}
			it := l.table.get(key)
			c.set(key, item[T]{value: it.value, version: cmp.Or(it.version, l.version)})
		}
	}
	for key, it := range l.table.items {
		if held := c.table.get(key).version; held != it.version {
			noteChanged(hashOf(key))
			c.set(key, it)
		} else if l.rewound {
			c.set(key, it)
		}
	}
	for key := range changedKeys(c.table.versions, l.table.versions) {
		unnamed = true
		if _, listed := l.table.versions[key]; listed || c.table.versions[key]&unwatchedBit == 0 {
			noteChanged(key)
		}
	}
	c.table.versions = l.table.versions

	for request := range c.requests {
		request.minVersion = max(request.minVersion, l.version)
		request.overtaken = request.overtaken || unnamed
	}
	if l.rewound {
		c.position = 0
		c.expected = 0
		c.lastRead = keyVersion{}
		clear(c.tombstones)
	}
	c.position = max(c.position, l.version)
	c.listed = l.version
	first = !c.synced
	c.synced = true
	return first, unnamed
}

func changedKeys(before, after map[keyHash]version) iter.Seq[keyHash] {
	return func(yield func(keyHash) bool) {
		for key := range before {
			if _, kept := after[key]; !kept && !yield(key) {
				return
			}
		}
		for key, v := range after {
			if before[key]&^unwatchedBit != v&^unwatchedBit && !yield(key) {
				return
			}
		}
	}
}

// countUndelivered counts as missed what the last resync found, and the watch has not delivered since.
func (c *Cache[T]) countUndelivered() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.missed += len(c.undelivered)
	c.undelivered = nil
}
