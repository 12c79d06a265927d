package plan

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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

// MirrorName is the name of the object's automatic mirrors.
func (o *Object) MirrorName() string {
	if source := o.Rules.Source; source != nil && source.Name != "" {
		return source.Name
	}
	return o.Key.Name
}

// HasOwnRules reports whether the object has a source's annotations, or a mistake in any.
func (o *Object) HasOwnRules() bool { return o.Rules.Source != nil || len(o.Rules.Problems()) > 0 }
