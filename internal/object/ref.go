// Package object describes Secrets and ConfigMaps as plain data: their names, their content and their metadata.
// It knows nothing of annotations, and does no I/O.
package object

import (
	"cmp"
	"slices"
	"strings"
)

// Kind is the kind of a Kubernetes object.
type Kind string

// The kinds that Reflector looks at.
const (
	KindSecret         Kind = "Secret"
	KindConfigMap      Kind = "ConfigMap"
	KindNamespace      Kind = "Namespace"
	KindCertificate    Kind = "Certificate"
	KindServiceAccount Kind = "ServiceAccount"
)

// MirroredKinds lists the kinds that can be mirrored.
var MirroredKinds = []Kind{KindSecret, KindConfigMap}

// Singular is the kind as kubectl and the metrics spell it.
func (k Kind) Singular() string { return strings.ToLower(string(k)) }

// Resource is the kind as URLs and roles spell it.
func (k Kind) Resource() string {
	if strings.HasSuffix(string(k), "s") {
		return k.Singular() + "es"
	}
	return k.Singular() + "s"
}

// Ref names an object. The zero Ref names none.
type Ref struct {
	// Cluster is empty for the hub, which is the cluster that holds the sources.
	Cluster string `json:"cluster,omitzero"`
	Kind    Kind   `json:"kind"`
	// Namespace is empty for a Namespace.
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
}

// IsZero reports whether the Ref names no object.
func (r Ref) IsZero() bool { return r == Ref{} }

// Path is "namespace/name", or the name alone for a Namespace. In another cluster it starts with "cluster:".
func (r Ref) Path() string {
	if r.Namespace == "" {
		return r.Place() + r.Name
	}
	return r.Place() + "/" + r.Name
}

// Place is the namespace, after "cluster:" for an object in another cluster.
func (r Ref) Place() string {
	if r.Cluster == "" {
		return r.Namespace
	}
	return r.Cluster + ":" + r.Namespace
}

func (r Ref) String() string { return r.Kind.Singular() + " " + r.Path() }

// NamespaceRef names the Namespace that holds the object.
func (r Ref) NamespaceRef() Ref {
	return Ref{Cluster: r.Cluster, Kind: KindNamespace, Name: r.Namespace}
}

// At names another object of the same kind, in the same cluster.
func (r Ref) At(namespace, name string) Ref {
	r.Namespace = namespace
	r.Name = name
	return r
}

// OtherKind names the ConfigMap with a Secret's name, or the other way round.
func (r Ref) OtherKind() Ref {
	if r.Kind == KindSecret {
		r.Kind = KindConfigMap
	} else {
		r.Kind = KindSecret
	}
	return r
}

// CompareRefs orders by cluster, kind, namespace and name. Secrets come before ConfigMaps.
func CompareRefs(a, b Ref) int {
	if a.Cluster != b.Cluster || a.Kind != b.Kind {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(b.Kind, a.Kind))
	}
	if a.Namespace != b.Namespace {
		return cmp.Compare(a.Namespace, b.Namespace)
	}
	return cmp.Compare(a.Name, b.Name)
}

// SortRefs sorts in place, and drops repeats.
func SortRefs(refs []Ref) []Ref {
	slices.SortFunc(refs, CompareRefs)
	return slices.Compact(refs)
}
