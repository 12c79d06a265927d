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
type Content struct {
	Text  map[string]string
	Bytes map[string][]byte
	// sums has the digest of every value, so that a selection of the keys needs no second pass over the values.
	sums map[string]Digest
}

// Digest is equal for equal content. A Digest never leaves the process.
type Digest [sha256.Size]byte

// NewContent returns an empty Content, to be filled with Take.
func NewContent() *Content {
	return &Content{Text: map[string]string{}, Bytes: map[string][]byte{}, sums: map[string]Digest{}}
}

func (c *Content) sumValues() {
	c.sums = make(map[string]Digest, len(c.Text)+len(c.Bytes))
	for key, value := range c.Text {
		c.sums[key] = sha256.Sum256([]byte(value))
	}
	for key, value := range c.Bytes {
		c.sums[key] = sha256.Sum256(value)
	}
}

// Len counts the keys.
func (c *Content) Len() int { return len(c.sums) }

// Keys lists the keys in order.
func (c *Content) Keys() []string { return slices.Sorted(maps.Keys(c.sums)) }

// Has reports whether the content holds the key.
func (c *Content) Has(key string) bool {
	_, has := c.sums[key]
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
func (c *Content) ValueSize(key string) int { return len(c.Text[key]) + len(c.Bytes[key]) }

// Sum is the digest of one value.
func (c *Content) Sum(key string) Digest { return c.sums[key] }

// Take stores under key the value that another Content has under fromKey.
func (c *Content) Take(key string, from *Content, fromKey string) {
	if text, isText := from.Text[fromKey]; isText {
		c.Text[key] = text
	} else {
		c.Bytes[key] = from.Bytes[fromKey]
	}
	c.sums[key] = from.sums[fromKey]
}

// filter returns a copy with only the keys to keep.
func (c *Content) filter(keep func(key string) bool) *Content {
	kept := NewContent()
	for key := range c.sums {
		if keep(key) {
			kept.Take(key, c, key)
		}
	}
	return kept
}

// SplitText moves each value that is valid UTF-8 from Bytes to Text, as a ConfigMap stores such values.
func (c *Content) SplitText() {
	for key, value := range c.Bytes {
		if utf8.Valid(value) {
			c.Text[key] = string(value)
			delete(c.Bytes, key)
		}
	}
}

// ChangedKeys lists, in order, the keys that the other Content lacks, adds, or has with another value.
func (c *Content) ChangedKeys(other *Content) []string {
	if maps.Equal(c.sums, other.sums) {
		return nil
	}
	changed := sets.New[string]()
	for _, key := range slices.Concat(c.Keys(), other.Keys()) {
		if c.sums[key] != other.sums[key] {
			changed.Insert(key)
		}
	}
	return sets.List(changed)
}

// digest covers every key and value, and whether each value is text.
func (c *Content) digest() (_ Digest, size int) {
	var outline []byte
	for _, key := range c.Keys() {
		length := int64(len(key))
		if _, isText := c.Text[key]; isText {
			length = -length
		}
		sum := c.sums[key]
		outline = binary.AppendVarint(outline, length)
		outline = append(outline, key...)
		outline = append(outline, sum[:]...)
		size += len(key) + c.ValueSize(key)
	}
	return sha256.Sum256(outline), size
}
