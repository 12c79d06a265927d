package rules

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
)

// This file says where a source may have mirrors, in terms that the indexes in the package reach can look up.

// Clue is one fact about a namespace. It has a Name, a Text, or a Label.
type Clue struct {
	Name string
	// Text is a part of the namespace's Delimited name.
	Text string
	// Label is one that the namespace has, with the Value unless that is empty.
	Label, Value string
}

// Hint stands for the namespaces of which all its clues are true. The empty Hint stands for them all.
type Hint []Clue

// Delimited marks where a name starts and ends, so that a prefix or a suffix is a Text like any other.
func Delimited(name string) string { return "^" + name + "$" }

const (
	// maxHintedBytes bounds the work of Reach, which runs for each change that a watch delivers.
	maxHintedBytes = 4 << 10
	// maxCombined bounds the hints that two rules give together.
	maxCombined = 64
)

// Reach returns hints that cover every namespace in which the source wants an automatic mirror. They may cover more.
func (s *Source) Reach() []Hint {
	return both(s.hints(annotation.AutoNamespaces, annotation.AutoSelector), s.AllowedReach())
}

// AllowedReach is Reach for the namespaces that may hold any mirror.
func (s *Source) AllowedReach() []Hint {
	return s.hints(annotation.AllowedNamespaces, annotation.AllowedSelector)
}

// both covers the namespaces that each of the two covers.
func both(first, second []Hint) (hints []Hint) {
	coversAll := func(hint Hint) bool { return len(hint) == 0 }
	switch {
	case slices.ContainsFunc(first, coversAll):
		return second
	case len(first)*len(second) > maxCombined:
		return first
	}
	for _, a := range first {
		for _, b := range second {
			hints = append(hints, slices.Concat(a, b))
		}
	}
	return hints
}

// hints covers what passes the list or the selector.
func (s *Source) hints(listKey, selectorKey annotation.Key) (hints []Hint) {
	list := listKey.In(s.annotations)
	selector := selectorKey.In(s.annotations)
	if size := len(list) + len(selector); size == 0 || size > maxHintedBytes {
		return []Hint{{}}
	}
	for _, entry := range pattern.Split(list) {
		hints = append(hints, entryHints(entry)...)
	}
	if selector != "" {
		hints = append(hints, selectorHints(selector)...)
	}
	return hints
}

func entryHints(entry string) (hints []Hint) {
	if pattern.IsPlainName(entry) {
		return []Hint{{{Name: entry}}}
	}
	for _, glob := range pattern.Globs(entry) {
		var hint Hint
		for text := range strings.SplitSeq(Delimited(glob), pattern.Gap) {
			if strings.Trim(text, Delimited("")) != "" {
				hint = append(hint, Clue{Text: text})
			}
		}
		hints = append(hints, hint)
	}
	return hints
}

func selectorHints(selector string) []Hint {
	hints := []Hint{{}}
	// An invalid selector has no requirements.
	requirements, _ := labels.ParseToRequirements(selector)
	for _, r := range requirements {
		var either []Hint
		switch r.Operator() {
		case selection.Equals, selection.DoubleEquals, selection.In:
			for _, value := range r.Values().List() {
				either = append(either, Hint{{Label: r.Key(), Value: value}})
			}
		case selection.Exists:
			either = []Hint{{{Label: r.Key()}}}
		default:
			continue
		}
		hints = both(hints, either)
	}
	return hints
}
