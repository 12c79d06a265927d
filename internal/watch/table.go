package watch

import "hash/maphash"

// item is what the cache holds of an object. It has no value if the object does not exist.
type item[T any] struct {
	value   *T
	version version
	// unwatched is set while the answer to a request is ahead of the watch.
	unwatched bool
}

// table maps keys to items. Most objects in a cluster are of no interest but for
// their existence. Each such object takes only a hash of its key, and its version.
type table[T any] struct {
	// bare is the value that stands for any such object. It is nil if there are none.
	bare  *T
	items map[Key]item[T]
	// versions holds the bare objects, with unwatchedBit.
	versions map[keyHash]version
}

type keyHash uint64

const unwatchedBit version = 1 << 63

// Among a million keys, two have the same hash once in 36 million processes. A
// mirror would then wait for a name that seems taken, until the next restart.
var seed = maphash.MakeSeed()

func hashOf(key Key) keyHash { return keyHash(maphash.Comparable(seed, key)) }

func newTable[T any](bare *T, items, versions int) table[T] {
	return table[T]{bare, make(map[Key]item[T], items), make(map[keyHash]version, versions)}
}

func (t table[T]) get(key Key) item[T] {
	if it, ok := t.items[key]; ok || t.bare == nil {
		return it
	}
	if v, ok := t.versions[hashOf(key)]; ok {
		return item[T]{t.bare, v &^ unwatchedBit, v&unwatchedBit != 0}
	}
	return item[T]{}
}

// put removes the key if the item has no value.
func (t table[T]) put(key Key, it item[T]) {
	delete(t.items, key)
	delete(t.versions, hashOf(key))
	switch {
	case it.value == nil:
	case it.value != t.bare:
		t.items[key] = it
	case it.unwatched:
		t.versions[hashOf(key)] = it.version | unwatchedBit
	default:
		t.versions[hashOf(key)] = it.version
	}
}
