package rules

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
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
)

// Annotations that users put on a direct mirror, or on a namespace.
const (
	Reflects     Annotation = Prefix + "reflects"
	KeyMapping   Annotation = Prefix + "reflection-key-mapping"
	AutoDisabled Annotation = Prefix + "reflection-auto-disabled"
)

// Marks, which the controller writes on a mirror.
const (
	AutoReflects         Annotation = Prefix + "auto-reflects"
	ReflectedVersion     Annotation = Prefix + "reflected-version"
	ReflectedAt          Annotation = Prefix + "reflected-at"
	ReflectedAs          Annotation = Prefix + "reflected-as"
	ReflectedLabels      Annotation = Prefix + "reflected-labels"
	ReflectedAnnotations Annotation = Prefix + "reflected-annotations"
)

var (
	sourceAnnotations = []Annotation{
		Allowed, AllowedNamespaces, AllowedSelector, AutoEnabled, AutoNamespaces, AutoSelector,
		ExcludedNamespaces, Keys, AutoKeyMapping, NameOverride, CopyLabels, IncludedLabels, CopyAnnotations, IncludedAnnotations,
	}
	marks = []Annotation{AutoReflects, ReflectedVersion, ReflectedAt, ReflectedAs, ReflectedLabels, ReflectedAnnotations}

	// Annotations lists every annotation.
	Annotations = slices.Concat(sourceAnnotations, []Annotation{Reflects, KeyMapping, AutoDisabled}, marks)
)

// Name is the key without its prefix.
func (a Annotation) Name() string { return strings.TrimPrefix(string(a), Prefix) }

// In returns the trimmed value. Blank is the same as absent.
func (a Annotation) In(annotations map[string]string) string {
	return strings.TrimSpace(annotations[string(a)])
}

// meantForUs also catches a misspelt prefix.
func meantForUs(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.Contains(domain, "emberstack.") || strings.HasPrefix(domain, "reflector.v1.k8s.")
}

// Ours yields the annotations that are meant for Reflector.
func Ours(annotations map[string]string) iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for key, value := range annotations {
			if meantForUs(key) && !yield(key, value) {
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

// nearest returns the annotation that key was most likely meant to be: one a
// typo away, or else the one that shares the most words with it.
func nearest(key string) Annotation {
	name := key[strings.LastIndex(key, "/")+1:]
	words := strings.Split(name, "-")
	cost := func(a Annotation) int {
		distance := levenshtein.ComputeDistance(name, a.Name())
		if distance <= 2 {
			return distance - 10_000
		}
		for word := range strings.SplitSeq(a.Name(), "-") {
			if slices.Contains(words, word) {
				distance -= 100
			}
		}
		return distance
	}
	return slices.MinFunc(Annotations, func(a, b Annotation) int { return cmp.Compare(cost(a), cost(b)) })
}
