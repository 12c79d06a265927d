package object

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Metadata is the part of an object's metadata that a write must keep. A backup stores it as JSON.
type Metadata struct {
	GenerateName string                  `json:"generateName,omitzero"`
	Labels       map[string]string       `json:"labels,omitzero"`
	Annotations  map[string]string       `json:"annotations,omitzero"`
	Finalizers   []string                `json:"-"`
	Owners       []metav1.OwnerReference `json:"ownerReferences,omitzero"`
}

// Body is the part of an object that a watch of metadata does not tell.
type Body struct {
	// Type is empty for a ConfigMap.
	Type      corev1.SecretType
	Immutable bool
	Digest    Digest
	Size      int
	Leaves    Leaves
	// Content is kept only for a source, and for an object about to be written.
	Content *Content
	// Extras is nil unless the object is a mirror with keys that someone else has added.
	Extras *Extras
	// The object held this content from SeenAt, or earlier, until at least CurrentAt.
	// For a source, the same goes for the annotations.
	SeenAt, CurrentAt time.Time
}

// Extras names the keys of a mirror that its managed fields show to be someone else's.
type Extras struct {
	// Added names the keys that only another field manager has set.
	Added sets.Set[string]
	// Admitted names the keys that a mutating webhook added, and would add again if they were removed.
	Admitted []string
	// Edited names the keys that another field manager has set since the controller's last write.
	Edited sets.Set[string]
	// withoutAdmitted is the digest of all other keys.
	withoutAdmitted Digest
}

// NewBody describes the content, and keeps it.
func NewBody(secretType corev1.SecretType, content *Content) *Body {
	content.describeValues()
	b := &Body{Type: secretType}
	b.SetContent(content)
	if secretType != "" {
		b.FindCertificates()
	}
	return b
}

// SetContent replaces the Content, and with it the Digest and the Size.
func (b *Body) SetContent(content *Content) {
	b.Content = content
	b.Digest, b.Size = content.digest()
}

// With returns a copy of a body that has its Content, with some more values.
// In a ConfigMap, each value goes where its bytes belong.
func (b *Body) With(values map[string][]byte) *Body {
	added := NewBody(b.Type, &Content{Text: map[string]string{}, Bytes: values})
	if b.Type == "" {
		added.Content.SplitText()
	}
	merged := *b
	merged.SetContent(b.Content.With(added.Content))
	merged.Leaves = slices.Concat(b.Leaves, added.Leaves)
	return &merged
}

// SetExtras notes a mirror's added and admitted keys. The body must still have its Content.
func (b *Body) SetExtras(added, admitted []string) {
	if len(added)+len(admitted) == 0 {
		return
	}
	b.Extras = &Extras{Added: sets.New(added...), Admitted: slices.Sorted(slices.Values(admitted))}
	notAdmitted := b.Content.Filter(func(key string) bool { return !slices.Contains(admitted, key) })
	b.Extras.withoutAdmitted, _ = notAdmitted.digest()
}

// SetEdited notes a mirror's edited keys, after any SetExtras.
func (b *Body) SetEdited(keys []string) {
	if len(keys) == 0 {
		return
	}
	if b.Extras == nil {
		b.Extras = &Extras{withoutAdmitted: b.Digest}
	}
	b.Extras.Edited = sets.New(keys...)
}

// Holds reports whether b has the wanted content, and nothing more than a webhook has added.
func (b *Body) Holds(want *Body) bool {
	return b.Digest == want.Digest || b.Extras != nil && b.Extras.withoutAdmitted == want.Digest
}
