package plan

import (
	"crypto/sha256"
	"encoding/binary"
	"hash"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Kind is Secret or ConfigMap.
type Kind string

// The kinds that can be mirrored.
const (
	Secret    Kind = "Secret"
	ConfigMap Kind = "ConfigMap"
)

// Kinds lists every kind.
var Kinds = []Kind{Secret, ConfigMap}

// Singular is the kind as kubectl and the metrics spell it.
func (k Kind) Singular() string { return strings.ToLower(string(k)) }

// Resource is the kind as URLs and roles spell it.
func (k Kind) Resource() string { return k.Singular() + "s" }

// Object is a Secret or a ConfigMap. Once shared, it is never changed.
type Object struct {
	Key     rules.Key
	UID     types.UID
	Version string
	Metadata
	Deleting bool
	// Issued is set for a mirror that cert-manager has written.
	Issued bool
	// Trimmed is set when Annotations lacks kubectl's last-applied-configuration,
	// which holds the data. A write must fetch it first.
	Trimmed bool
	// Applied lists the marks that another manager owns by server-side apply.
	Applied []rules.Annotation
	// Writer is the other field manager that most likely wrote last.
	Writer string

	Rules rules.Rules
	// Body is nil until this version has been read in full.
	Body *Body
	// Former is a mirror's last known Body, while Body is nil.
	Former *Body
}

// Foreign stands for any object that has no annotation meant for Reflector.
var Foreign = &Object{}

// Metadata is the part of an object's metadata that a write must keep.
type Metadata struct {
	GenerateName        string
	Labels, Annotations map[string]string
	Finalizers          []string
	Owners              []metav1.OwnerReference
}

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
	// SeenAt is when this version of a source, or this content of a mirror, was
	// first in hand. CurrentAt is the latest time at which the version is known
	// to have been the server's.
	SeenAt, CurrentAt time.Time
}

// NewBody describes content.
func NewBody(secretType corev1.SecretType, content *Content) *Body {
	sum := sha256.New()
	size := digest(sum, content.Text) + digest(sum, content.Bytes)
	return &Body{Type: secretType, Digest: Digest(sum.Sum(nil)), Size: size, Leaves: certmanager.LeavesOf(content.Bytes), Content: content}
}

// Content is a Secret's data, in Bytes, or a ConfigMap's data and binaryData.
type Content struct {
	Text  map[string]string
	Bytes map[string][]byte
}

// Has reports whether the content holds the key.
func (c *Content) Has(key string) bool {
	_, text := c.Text[key]
	_, bytes := c.Bytes[key]
	return text || bytes
}

// Digest is equal for equal content. It never leaves the process.
type Digest [sha256.Size]byte

// digest feeds values to sum without ambiguity, and returns their size.
func digest[V string | []byte](sum hash.Hash, values map[string]V) (size int) {
	length := func(n int) { sum.Write(binary.AppendVarint(nil, int64(n))) }
	length(len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		length(len(key))
		sum.Write([]byte(key))
		length(len(values[key]))
		sum.Write([]byte(values[key]))
		size += len(key) + len(values[key])
	}
	return size
}

// MirrorName is the name of the object's automatic mirrors.
func (o *Object) MirrorName() string { return o.Key.Name }

// HasOwnRules reports whether the object has a source's annotations, or a mistake in any.
func (o *Object) HasOwnRules() bool { return o.Rules.Source != nil || len(o.Rules.Problems()) > 0 }
