package rules

import (
	"iter"
	"slices"
	"strings"
)

// Prefix starts the key of every annotation.
const Prefix = "reflector.v1.k8s.emberstack.com/"

// Annotation is the full key of an annotation that Reflector reads or writes.
type Annotation string

// Annotations that users put on a source.
const (
	Allowed           Annotation = Prefix + "reflection-allowed"
	AllowedNamespaces Annotation = Prefix + "reflection-allowed-namespaces"
	AllowedSelector   Annotation = Prefix + "reflection-allowed-namespaces-selector"
	AutoEnabled       Annotation = Prefix + "reflection-auto-enabled"
	AutoNamespaces    Annotation = Prefix + "reflection-auto-namespaces"
	AutoSelector      Annotation = Prefix + "reflection-auto-namespaces-selector"

	ExcludedNamespaces  Annotation = Prefix + "reflection-excluded-namespaces"
	Keys                Annotation = Prefix + "reflection-keys"
	AutoKeyMapping      Annotation = Prefix + "reflection-auto-key-mapping"
	NameOverride        Annotation = Prefix + "reflection-name-override"
	CopyLabels          Annotation = Prefix + "reflection-labels"
	IncludedLabels      Annotation = Prefix + "reflection-labels-included"
	CopyAnnotations     Annotation = Prefix + "reflection-annotations"
	IncludedAnnotations Annotation = Prefix + "reflection-annotations-included"
	KeepOnDelete        Annotation = Prefix + "reflection-keep-on-delete"
	ConfigMapKeys       Annotation = Prefix + "reflection-configmap-keys"
	AutoConfigMap       Annotation = Prefix + "reflection-auto-configmap"
	ServiceAccounts     Annotation = Prefix + "reflection-service-accounts"
	Clusters            Annotation = Prefix + "reflection-clusters"
)

// Annotations that users put on a mirror, or on a namespace.
const (
	Reflects       Annotation = Prefix + "reflects"
	ReflectsSecret Annotation = Prefix + "reflects-secret"
	KeyMapping     Annotation = Prefix + "reflection-key-mapping"
	OwnKeys        Annotation = Prefix + "reflection-own-keys"
	AutoDisabled   Annotation = Prefix + "reflection-auto-disabled"
)

// Marks, which the controller writes on a mirror.
const (
	AutoReflects         Annotation = Prefix + "auto-reflects"
	ReflectedVersion     Annotation = Prefix + "reflected-version"
	ReflectedAt          Annotation = Prefix + "reflected-at"
	ReflectedAs          Annotation = Prefix + "reflected-as"
	ReflectedLabels      Annotation = Prefix + "reflected-labels"
	ReflectedAnnotations Annotation = Prefix + "reflected-annotations"
	ReflectedKeep        Annotation = Prefix + "reflected-keep"
	// ReflectedFrom takes the place of Reflects where other controllers would take that for the name of a missing object.
	ReflectedFrom Annotation = Prefix + "reflected-from"
	// ReflectedPullSecrets is on a ServiceAccount.
	ReflectedPullSecrets Annotation = Prefix + "reflected-pull-secrets"
)

var (
	sourceAnnotations = []Annotation{
		Allowed, AllowedNamespaces, AllowedSelector, AutoEnabled, AutoNamespaces, AutoSelector,
		ExcludedNamespaces, Keys, AutoKeyMapping, NameOverride, CopyLabels, IncludedLabels, CopyAnnotations, IncludedAnnotations,
		KeepOnDelete, ConfigMapKeys, AutoConfigMap, ServiceAccounts, Clusters,
	}
	marks = []Annotation{AutoReflects, ReflectedVersion, ReflectedAt, ReflectedAs, ReflectedLabels, ReflectedAnnotations, ReflectedKeep, ReflectedFrom, ReflectedPullSecrets}

	// Annotations lists every annotation.
	Annotations = slices.Concat(sourceAnnotations, []Annotation{Reflects, ReflectsSecret, KeyMapping, OwnKeys, AutoDisabled}, marks)
)

// IsForSource reports whether users put the annotation on a source.
func (a Annotation) IsForSource() bool { return slices.Contains(sourceAnnotations, a) }

// IsMark reports whether the controller writes the annotation.
func (a Annotation) IsMark() bool { return slices.Contains(marks, a) }

// Name is the key without its prefix.
func (a Annotation) Name() string { return strings.TrimPrefix(string(a), Prefix) }

// In returns the trimmed value. Blank is the same as absent.
func (a Annotation) In(annotations map[string]string) string {
	return strings.TrimSpace(annotations[string(a)])
}

// MeantForUs reports whether a key has our prefix, or a misspelling of it.
func MeantForUs(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.Contains(domain, "emberstack.") || strings.HasPrefix(domain, "reflector.v1.k8s") || strings.HasSuffix(domain, "mberstack.com")
}

// Ours yields the annotations that are meant for Reflector.
func Ours(annotations map[string]string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for key, value := range annotations {
			if MeantForUs(key) && !yield(key, value) {
				return
			}
		}
	}
}

// Relevant reports whether any of the annotations is meant for Reflector.
func Relevant(annotations map[string]string) bool {
	for range Ours(annotations) {
		return true
	}
	return false
}
