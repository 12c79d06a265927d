package rules

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/problem"
)

// Namespace is what the rules need to know of a namespace.
type Namespace struct {
	Name string
	// Exists is Unknown while the cache of namespaces is incomplete.
	Exists      Answer
	Terminating bool
	// Unreadable is set for one of --watch-namespaces whose Namespace object the role may not read.
	Unreadable bool
	// Labels is nil where the labels are not known, as under --watch-namespaces.
	Labels labels.Set
	// Version was the server's from SeenAt, or earlier, until at least CurrentAt.
	// CurrentAt is zero until a live read has confirmed the Version.
	Version           string
	SeenAt, CurrentAt time.Time

	UID          types.UID
	AutoDisabled Answer
	Problems     []problem.Problem
}

// ParseNamespace reads the annotations of a Namespace.
func ParseNamespace(annotations map[string]string) (autoDisabled Answer, problems []problem.Problem) {
	p := newParser(annotations)
	p.reportUnknown()
	parsed := p.parseAll(func(row annotation.Row) bool { return row.On == annotation.Namespace })
	return parsed[annotation.AutoDisabled].answer(), p.problems
}

// namespaceSet is a list ORed with a selector. With neither, the set holds every namespace.
type namespaceSet struct {
	listKey, selectorKey annotation.Key
	list, selector       *value
}

func (v values) namespaceSet(listKey, selectorKey annotation.Key) namespaceSet {
	return namespaceSet{listKey: listKey, selectorKey: selectorKey, list: v[listKey], selector: v[selectorKey]}
}

func (s namespaceSet) isUnset() bool { return s.list == nil && s.selector == nil }

func (s namespaceSet) holds(ns *Namespace) Permission {
	if s.isUnset() {
		return Permission{Answer: Yes}
	}
	byName := Permission{Answer: s.list.matches(ns.Name), Rule: s.listKey}
	if s.selector == nil || byName.Answer == Yes {
		return byName
	}
	byLabels := Permission{Answer: s.selector.selects(ns.Labels), Rule: s.selectorKey, ByNamespace: true}
	if byName.Answer > byLabels.Answer {
		return byName
	}
	return byLabels
}

func (s namespaceSet) holdsEverything() bool {
	if s.list == nil {
		return s.selector == nil
	}
	return !s.list.invalid && s.list.list.MatchesEverything()
}
