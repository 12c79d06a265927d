// Package rules turns annotations into rules and problems.
//
// It does no I/O. Bad input is never an error: the tests that depend on it
// answer Unknown, and a Problem says how to fix it.
package rules

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"k8s.io/apimachinery/pkg/types"
)

// Key names an object among those of its kind.
type Key = types.NamespacedName

// CompareKeys orders keys by namespace, then name.
func CompareKeys(a, b Key) int {
	if a.Namespace != b.Namespace {
		return strings.Compare(a.Namespace, b.Namespace)
	}
	return strings.Compare(a.Name, b.Name)
}

// Rules is what an object's annotations say. An object in the middle of a
// chain is both a Source and a Mirror.
type Rules struct {
	// Source is nil without any of a source's annotations.
	Source *Source
	// Mirror is nil without a reflects annotation.
	Mirror   *Mirror
	problems []Problem
}

// Parse reads the annotations of the object called key.
func Parse(key Key, annotations map[string]string) Rules {
	p := parser{annotations: annotations}
	p.checkKeys()
	if AutoDisabled.In(annotations) != "" {
		p.report(InvalidAnnotation, AutoDisabled, "has no effect here; put it on a Namespace")
	}
	r := Rules{Mirror: p.mirror(key), Source: p.source()}
	r.problems = p.problems
	return r
}

// Shares reports whether the object permits mirrors, or may be meant to.
func (r Rules) Shares() bool { return r.Source != nil && r.Source.Allowed != No }

// Pushes reports whether the object makes automatic mirrors, or may be meant to.
func (r Rules) Pushes() bool { return r.Shares() && r.Source.Auto != No && r.Mirror == nil }

// Problems lists the mistakes in the annotations, including patterns that have
// since proved too slow.
func (r Rules) Problems() []Problem {
	if r.Source == nil {
		return r.problems
	}
	problems := slices.Clone(r.problems)
	for _, list := range r.Source.lists() {
		problems = append(problems, list.slowness()...)
	}
	return problems
}

// parser gathers problems while it reads one object's annotations.
type parser struct {
	annotations map[string]string
	problems    []Problem
}

// maxProblems keeps one object from flooding its namespace with Events.
const maxProblems = 10

func (p *parser) report(reason Reason, a Annotation, message string) {
	if len(p.problems) < maxProblems {
		p.problems = append(p.problems, Problem{reason, a.Name() + ": " + message})
	}
}

func (p *parser) checkKeys() {
	for _, key := range slices.Sorted(maps.Keys(p.annotations)) {
		if meantForUs(key) && !slices.Contains(Annotations, Annotation(key)) {
			p.report(UnknownAnnotation, Annotation(key),
				fmt.Sprintf("unknown annotation, which has no effect; the nearest real one is %s", nearest(key)))
		}
	}
}

func (p *parser) boolean(a Annotation) Answer {
	switch value := a.In(p.annotations); strings.ToLower(value) {
	case "true":
		return Yes
	case "false", "":
		return No
	default:
		p.report(InvalidAnnotation, a, Quote(value)+` is not a boolean; write "true" or "false"`)
		return Unknown
	}
}

// Quote keeps a user's text short and printable.
func Quote(text string) string {
	const most = 80
	if runes := []rune(text); len(runes) > most {
		text = string(runes[:most]) + "…"
	}
	if strconv.CanBackquote(text) && Printable(text) == text && strings.ContainsAny(text, `"\`) {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// Printable puts a space for each character that could upset a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}
