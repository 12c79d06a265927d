package rules

import (
	"regexp"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
)

// Namespace is what the rules need to know of a namespace.
type Namespace struct {
	Name string
	// Exists is Unknown while the cache of namespaces is incomplete.
	Exists      Answer
	Terminating bool
	// Unreadable is set for one of --watch-namespaces whose Namespace object the role may not read.
	Unreadable bool
	// Labels is nil where they are not known, as under --watch-namespaces.
	Labels labels.Set
	// Version was the server's from SeenAt, or earlier, until at least CurrentAt.
	// CurrentAt is zero until a live read has confirmed it.
	Version           string
	SeenAt, CurrentAt time.Time

	UID          types.UID
	AutoDisabled Answer
	Problems     []Problem
}

// ParseNamespace reads the annotations of a Namespace.
func ParseNamespace(annotations map[string]string) (autoDisabled Answer, problems []Problem) {
	p := newParser(annotations)
	p.checkKeys()
	autoDisabled = p.boolean(AutoDisabled)
	return autoDisabled, p.problems
}

// namespaceSet is a list ORed with a selector. With neither, it holds every namespace.
type namespaceSet struct {
	list     *list
	selector *selector
}

func (p *parser) namespaceSet(list, selector Annotation) namespaceSet {
	return namespaceSet{p.list(list, suspectNamespace), p.selector(selector)}
}

func (s namespaceSet) isUnset() bool { return s.list == nil && s.selector == nil }

func (s namespaceSet) holds(ns *Namespace) Permission {
	if s.isUnset() {
		return Permission{Answer: Yes}
	}
	var byName Permission
	if s.list != nil {
		byName = Permission{Answer: s.list.matches(ns.Name), Rule: s.list.annotation}
	}
	if s.selector == nil || byName.Answer == Yes {
		return byName
	}
	byLabels := Permission{Answer: s.selector.matches(ns.Labels), Rule: s.selector.annotation, ByNamespace: true}
	if byName.Answer > byLabels.Answer {
		return byName
	}
	return byLabels
}

type selector struct {
	annotation Annotation
	// parsed is nil when the selector is invalid.
	parsed labels.Selector
}

// Kubernetes reads "a in ()" as "a has the empty value", and "a notin ()" as
// nearly everything. An empty template variable is the likelier meaning.
var emptyValueSet = regexp.MustCompile(`\([\s,]*\)`)

func (p *parser) selector(a Annotation) *selector {
	value := a.In(p.annotations)
	if p.misspelt(a) {
		return &selector{annotation: a}
	}
	if value == "" {
		return nil
	}
	if !p.fits(a) {
		return &selector{annotation: a}
	}
	parsed, err := labels.Parse(value)
	if err != nil || parsed.Empty() || emptyValueSet.MatchString(value) {
		p.report(InvalidAnnotation, a, Quote(value)+" is not a label selector", `write one such as "env=prod" or "team in (a,b)"`)
		return &selector{annotation: a}
	}
	return &selector{a, parsed}
}

func (s *selector) matches(set labels.Set) Answer {
	if s.parsed == nil || set == nil {
		return Unknown
	}
	return AnswerOf(s.parsed.Matches(set))
}
