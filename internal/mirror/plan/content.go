package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/scan"
)

// Body is what a metadata watch does not tell.
type Body struct {
	// Type is empty for a ConfigMap.
	Type      corev1.SecretType
	Immutable bool
	Digest    Digest
	Size      int
	Leaves    certmanager.Leaves
	// Content is kept only for a source, and for an object about to be written.
	Content *Content
	// Extras is nil but for a mirror with keys that may not be its source's.
	Extras *Extras
	// The object held this content from SeenAt, or earlier, until at least CurrentAt.
	// For a source, the same goes for its annotations.
	SeenAt, CurrentAt time.Time
}

// NewBody describes content, and keeps it.
func NewBody(secretType corev1.SecretType, content *Content) *Body {
	content.sums = make(map[string]Digest, len(content.Text)+len(content.Bytes))
	for key, value := range content.Text {
		content.sums[key] = sha256.Sum256([]byte(value))
	}
	for key, value := range content.Bytes {
		content.sums[key] = sha256.Sum256(value)
	}
	b := &Body{Type: secretType, Content: content}
	if secretType != "" {
		b.Leaves = certmanager.LeavesOf(content.Bytes)
	}
	b.Digest, b.Size = content.digest()
	return b
}

// FindCertificates fills Leaves for a ConfigMap, which is worth it only if that mirrors a Secret.
func (b *Body) FindCertificates() {
	data := maps.Collect(maps.All(b.Content.Bytes))
	for key, text := range b.Content.Text {
		data[key] = []byte(text)
	}
	b.Leaves = certmanager.LeavesOf(data)
}

// Content is a Secret's data, in Bytes, or a ConfigMap's data and binaryData.
type Content struct {
	Text  map[string]string
	Bytes map[string][]byte
	// sums has every key. With it, a selection of the keys is digested without another pass over the values.
	sums map[string]Digest
	// These remember the answers of isPrivate, hasPrivateKeyIn, keysIn and searchValue.
	private      memo[bool]
	privateTexts memo[bool]
	keysByText   memo[[]string]
	searchValues memo[scan.Value]
}

func newContent() *Content {
	return &Content{Text: map[string]string{}, Bytes: map[string][]byte{}, sums: map[string]Digest{}}
}

// Has reports whether the content holds the key.
func (c *Content) Has(key string) bool {
	_, has := c.sums[key]
	return has
}

// Sum is the digest of one value.
func (c *Content) Sum(key string) Digest { return c.sums[key] }

func (c *Content) size(key string) int { return len(c.Text[key]) + len(c.Bytes[key]) }

// Keys lists them in order.
func (c *Content) Keys() []string { return slices.Sorted(maps.Keys(c.sums)) }

// take puts another's value under a key.
func (c *Content) take(key string, from *Content, fromKey string) {
	if text, ok := from.Text[fromKey]; ok {
		c.Text[key] = text
	} else {
		c.Bytes[key] = from.Bytes[fromKey]
	}
	c.sums[key] = from.sums[fromKey]
}

// Digest is equal for equal content. It never leaves the process.
type Digest [sha256.Size]byte

func (c *Content) digest() (_ Digest, size int) {
	var outline []byte
	for _, key := range c.Keys() {
		length, sum := int64(len(key)), c.sums[key]
		if _, isText := c.Text[key]; isText {
			length = -length
		}
		outline = append(append(binary.AppendVarint(outline, length), key...), sum[:]...)
		size += len(key) + c.size(key)
	}
	return sha256.Sum256(outline), size
}
