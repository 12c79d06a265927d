package rules

import (
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
)

// Hint stands for a set of namespaces that an index can find without trying each one.
// The zero Hint stands for them all.
type Hint struct {
	// Name is a namespace's whole name, and Prefix the start of one.
	Name, Prefix string
	// Label is one that has the Value.
	Label, Value string
}

// maxHintedBytes bounds the work of Reach, which runs for each change that a watch delivers.
const maxHintedBytes = 4 << 10

// Reach returns hints that cover every namespace in which the source wants an
// automatic mirror. The hints may cover more.
func (s *Source) Reach() []Hint {
	if hints, ok := s.hints(annotation.AutoNamespaces, annotation.AutoSelector); ok {
		return hints
	}
	if hints, ok := s.hints(annotation.AllowedNamespaces, annotation.AllowedSelector); ok {
		return hints
	}
	return []Hint{{}}
}

// hints reports false where the list and the selector may pass any namespace.
func (s *Source) hints(listKey, selectorKey annotation.Key) (hints []Hint, ok bool) {
	list := listKey.In(s.annotations)
	selector := selectorKey.In(s.annotations)
	if size := len(list) + len(selector); size == 0 || size > maxHintedBytes {
		return nil, false
	}
	for _, entry := range pattern.Split(list) {
		if pattern.IsPlainName(entry) {
			hints = append(hints, Hint{Name: entry})
		} else if prefix, _ := pattern.RequiredText(entry); prefix != "" {
			hints = append(hints, Hint{Prefix: prefix})
		} else {
			return nil, false
		}
	}
	if selector == "" {
		return hints, true
	}
	// An invalid selector has no requirements.
	requirements, _ := labels.ParseToRequirements(selector)
	for _, r := range requirements {
		if op := r.Operator(); op == selection.Equals || op == selection.DoubleEquals || op == selection.In {
			for _, value := range r.ValuesUnsorted() {
				hints = append(hints, Hint{Label: r.Key(), Value: value})
			}
			return hints, true
		}
	}
	return nil, false
}

// Hints lists every hint that covers the namespace.
func (ns *Namespace) Hints() []Hint {
	hints := make([]Hint, 0, 2+len(ns.Name)+len(ns.Labels))
	hints = append(hints, Hint{}, Hint{Name: ns.Name})
	for i := range len(ns.Name) {
		hints = append(hints, Hint{Prefix: ns.Name[:i+1]})
	}
	for label, value := range ns.Labels {
		hints = append(hints, Hint{Label: label, Value: value})
	}
	return hints
}
