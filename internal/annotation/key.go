package annotation

import (
	"iter"
	"slices"
	"strings"
)

// Prefix starts the key of every annotation.
const Prefix = "reflector.v1.k8s.emberstack.com/"

// Key is the full key of an annotation.
type Key string

// Row returns the zero Row for a key that Reflector does not have.
func (k Key) Row() Row {
	if k.IsTemplate() {
		k = Template
	}
	for _, row := range Table {
		if row.Key == k {
			return row
		}
	}
	return Row{}
}

// Known reports whether Reflector has the annotation.
func (k Key) Known() bool { return k.Row().Key != "" }

// Name is the key without its prefix.
func (k Key) Name() string { return strings.TrimPrefix(string(k), Prefix) }

// In returns the trimmed value. A blank value is the same as an absent one.
func (k Key) In(annotations map[string]string) string {
	return strings.TrimSpace(annotations[string(k)])
}

// MeantForUs reports whether a key has Reflector's prefix, or a misspelling of the prefix.
func MeantForUs(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return strings.Contains(domain, "emberstack.") ||
		strings.HasPrefix(domain, "reflector.v1.k8s") ||
		strings.HasSuffix(domain, "mberstack.com")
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

// Unknown lists, in order, the keys that are meant for Reflector and are not in the Table.
func Unknown(annotations map[string]string) (keys []Key) {
	for key := range Ours(annotations) {
		if !Key(key).Known() {
			keys = append(keys, Key(key))
		}
	}
	slices.Sort(keys)
	return keys
}
