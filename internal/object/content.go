package object

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Content is a Secret's data, in Bytes, or a ConfigMap's data and binaryData.
//
// A Content may know a key without holding its value. That is enough to compare it, but not to write it.
type Content struct {
	Text  map[string]string
	Bytes map[string][]byte
	// entries describes every value, so that a selection of the keys needs no second pass over the values.
	entries map[string]entry
}

type entry struct {
	sum    Digest
	size   int
	isText bool
}

// Digest is equal for equal content. A Digest never leaves the process.
type Digest [sha256.Size]byte

// NewContent returns an empty Content, to be filled with Take.
func NewContent() *Content {
	return &Content{Text: map[string]string{}, Bytes: map[string][]byte{}, entries: map[string]entry{}}
}

func (c *Content) describeValues() {
	c.entries = make(map[string]entry, len(c.Text)+len(c.Bytes))
	for key, value := range c.Text {
		c.entries[key] = entry{sum: sha256.Sum256([]byte(value)), size: len(value), isText: true}
	}
	for key, value := range c.Bytes {
		c.entries[key] = entry{sum: sha256.Sum256(value), size: len(value)}
	}
}

// Len counts the keys.
func (c *Content) Len() int { return len(c.entries) }

// Keys lists the keys in order.
func (c *Content) Keys() []string { return slices.Sorted(maps.Keys(c.entries)) }

// Has reports whether the content has the key.
func (c *Content) Has(key string) bool {
	_, has := c.entries[key]
	return has
}

// Value is one value, whether text or not.
func (c *Content) Value(key string) []byte {
	if text, isText := c.Text[key]; isText {
		return []byte(text)
	}
	return c.Bytes[key]
}

// ValueSize is the length of one value, in bytes.
func (c *Content) ValueSize(key string) int { return c.entries[key].size }

// Sum is the digest of one value.
func (c *Content) Sum(key string) Digest { return c.entries[key].sum }

// Take stores under key what another Content has under fromKey.
func (c *Content) Take(key string, from *Content, fromKey string) {
	if text, isText := from.Text[fromKey]; isText {
		c.Text[key] = text
	} else if value, isBytes := from.Bytes[fromKey]; isBytes {
		c.Bytes[key] = value
	}
	c.entries[key] = from.entries[fromKey]
}

// Filter returns a copy with only the keys to keep.
func (c *Content) Filter(keep func(key string) bool) *Content {
	kept := NewContent()
	for key := range c.entries {
		if keep(key) {
			kept.Take(key, c, key)
		}
	}
	return kept
}

// With returns a copy that also has the other Content's keys. Where both have a key, c wins.
func (c *Content) With(other *Content) *Content {
	merged := other.Filter(func(key string) bool { return !c.Has(key) })
	for key := range c.entries {
		merged.Take(key, c, key)
	}
	return merged
}

// WithoutValues returns a Content that knows the same keys, and holds no value.
func (c *Content) WithoutValues() *Content { return &Content{entries: c.entries} }

// LacksValues reports whether the value of any key is not held.
func (c *Content) LacksValues() bool { return len(c.Text)+len(c.Bytes) < len(c.entries) }

// HoldsValue reports whether the value of the key is held.
func (c *Content) HoldsValue(key string) bool {
	_, isText := c.Text[key]
	_, isBytes := c.Bytes[key]
	return isText || isBytes
}

// WithValuesFrom returns a copy with each lacking value that the other Content holds unchanged.
func (c *Content) WithValuesFrom(other *Content) *Content {
	filled := NewContent()
	for key, wanted := range c.entries {
		if !c.HoldsValue(key) && other.entries[key] == wanted {
			filled.Take(key, other, key)
		} else {
			filled.Take(key, c, key)
		}
	}
	return filled
}

// SplitText moves each value that is valid UTF-8 from Bytes to Text, as a ConfigMap stores such values.
func (c *Content) SplitText() {
	for key, value := range c.Bytes {
		if utf8.Valid(value) {
			c.Text[key] = string(value)
			c.entries[key] = entry{sum: c.Sum(key), size: len(value), isText: true}
			delete(c.Bytes, key)
		}
	}
}

// ChangedKeys lists, in order, the keys that the other Content lacks, adds, or has with another value.
func (c *Content) ChangedKeys(other *Content) []string {
	if maps.Equal(c.entries, other.entries) {
		return nil
	}
	changed := sets.New[string]()
	for _, key := range slices.Concat(c.Keys(), other.Keys()) {
		if c.entries[key] != other.entries[key] {
			changed.Insert(key)
		}
	}
	return sets.List(changed)
}

// digest covers every key and value, and whether each value is text.
func (c *Content) digest() (_ Digest, size int) {
	var encoded []byte
	for _, key := range c.Keys() {
		e := c.entries[key]
		length := int64(len(key))
		if e.isText {
			length = -length
		}
		encoded = binary.AppendVarint(encoded, length)
		encoded = append(encoded, key...)
		encoded = append(encoded, e.sum[:]...)
		size += len(key) + e.size
	}
	return sha256.Sum256(encoded), size
}
