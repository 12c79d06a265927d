package rules

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
)

// This file says which annotation lets a namespace in, and which namespaces could get in that are not known yet.

// PassedRules lists the lists and selectors that have let in a namespace which the source allows, or wants.
// It is empty for a source that is open to every namespace.
func (s *Source) PassedRules(ns *Namespace, automatic bool) (passed []annotation.Key) {
	tests := []namespaceSet{s.large().allowedIn}
	if automatic {
		tests = append(tests, s.large().autoIn)
	}
	for _, test := range tests {
		if permission := test.holds(ns); permission.Rule != "" {
			passed = append(passed, permission.Rule)
		}
	}
	return passed
}

// Entrances is all that decides which namespaces a source allows, apart from its exclusions.
type Entrances struct {
	// Everyone is set if there is no list and no selector.
	Everyone bool
	// Names are spelt out, in the list or in a selector on the name. They may include some that are not allowed.
	Names []string
	// Patterns are the entries of the List that match names without end.
	Patterns []string
	List     annotation.Key
	// Selector is empty unless a valid one can match more than the Names.
	Selector annotation.Key
	// ByLabel is set if that selector tests a label that can be changed, which the name's label cannot.
	ByLabel bool
	// PushRules are the list and the selector, of which a namespace must also pass one to get an automatic mirror.
	PushRules []annotation.Key
}

// Entrances goes by the text of the annotations, and knows of no namespace.
func (s *Source) Entrances() Entrances {
	allowed := s.large().allowedIn
	e := Entrances{Everyone: allowed.isUnset(), List: allowed.listKey}
	if allowed.list != nil && !allowed.list.invalid {
		for _, entry := range pattern.Split(allowed.listKey.In(s.annotations)) {
			e.addEntry(entry)
		}
	}
	if allowed.selector != nil && !allowed.selector.invalid {
		e.addSelector(allowed.selectorKey, allowed.selector.selector)
	}
	push := s.large().autoIn
	if push.list != nil {
		e.PushRules = append(e.PushRules, push.listKey)
	}
	if push.selector != nil {
		e.PushRules = append(e.PushRules, push.selectorKey)
	}
	e.Names = slices.DeleteFunc(sets.List(sets.New(e.Names...)), func(name string) bool {
		return validation.IsDNS1123Label(name) != nil
	})
	return e
}

func (e *Entrances) addEntry(entry string) {
	if pattern.IsPlainName(entry) {
		e.Names = append(e.Names, entry)
		return
	}
	globs := pattern.Globs(entry)
	switch {
	case !pattern.IsValid(entry):
	case strings.Contains(strings.Join(globs, ""), pattern.Gap):
		e.Patterns = append(e.Patterns, entry)
	default:
		e.Names = append(e.Names, globs...)
	}
}

func (e *Entrances) addSelector(key annotation.Key, selector labels.Selector) {
	requirements, _ := selector.Requirements()
	equalities := []selection.Operator{selection.Equals, selection.DoubleEquals, selection.In}
	spellsOutNames := false
	for _, r := range requirements {
		switch {
		case r.Key() != corev1.LabelMetadataName:
			e.ByLabel = true
		case slices.Contains(equalities, r.Operator()):
			spellsOutNames = true
			e.Names = append(e.Names, r.ValuesUnsorted()...)
		}
	}
	if e.ByLabel || !spellsOutNames {
		e.Selector = key
	}
}
