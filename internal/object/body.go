package object

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Metadata is the part of an object's metadata that a write must keep.
type Metadata struct {
	GenerateName        string
	Labels, Annotations map[string]string
	Finalizers          []string
	Owners              []metav1.OwnerReference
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
	// Extras is nil unless the object is a mirror with keys that may not be its source's.
	Extras *Extras
	// The object held this content from SeenAt, or earlier, until at least CurrentAt.
	// For a source, the same goes for the annotations.
	SeenAt, CurrentAt time.Time
}

// Extras describes the keys of a mirror that may not be its source's.
type Extras struct {
	// Own holds the keys that reflection-own-keys names.
	Own *Content
	// Admitted names the keys that a mutating webhook added, and would add again if they were removed.
	Admitted []string
	// withoutAdmitted is the digest of all other keys.
	withoutAdmitted Digest
}

// NewBody describes the content, and keeps it.
func NewBody(secretType corev1.SecretType, content *Content) *Body {
	content.sumValues()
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

// SetExtras notes a mirror's own and admitted keys. The body must still have its Content.
func (b *Body) SetExtras(own sets.Set[string], admitted []string) {
	admitted = slices.DeleteFunc(admitted, own.Has)
	if own == nil && len(admitted) == 0 {
		return
	}
	slices.Sort(admitted)
	notAdmitted := b.Content.filter(func(key string) bool { return !slices.Contains(admitted, key) })
	b.Extras = &Extras{Own: b.Content.filter(own.Has), Admitted: admitted}
	b.Extras.withoutAdmitted, _ = notAdmitted.digest()
}

// KeepOwnKeys adds the own keys of a mirror's present body. Where both have a key, b's value wins.
func (b *Body) KeepOwnKeys(present *Body) {
	if present.Extras == nil {
		return
	}
	own := present.Extras.Own
	merged := b.Content.filter(func(string) bool { return true })
	for key := range own.sums {
		if !merged.Has(key) {
			merged.Take(key, own, key)
		}
	}
	b.SetContent(merged)
}

// Holds reports whether b has the wanted content, and nothing more than a webhook has added.
func (b *Body) Holds(want *Body) bool {
	return b.Digest == want.Digest || b.Extras != nil && b.Extras.withoutAdmitted == want.Digest
}
