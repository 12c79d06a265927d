// Package rules turns annotations into rules and problems.
//
// It does no I/O. Bad input is never an error: the tests that depend on it
// answer Unknown, and a Problem says how to fix it.
package rules

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Rules is what an object's annotations say. An object in the middle of a
// chain is both a Source and a Mirror.
type Rules struct {
	// Source is nil without any of a source's annotations.
	Source *Source
	// Mirror is nil unless an annotation names a source.
	Mirror   *Mirror
	problems []Problem
}

// Parse reads the annotations of an object.
func Parse(ref Ref, annotations map[string]string) Rules {
	p := newParser(annotations)
	p.checkKeys()
	if AutoDisabled.In(annotations) != "" {
		p.report(InvalidAnnotation, AutoDisabled, "has no effect here", "put it on a Namespace")
	}
	mirror := p.mirror(ref)
	source := p.source(ref.Kind, mirror != nil)
	return Rules{Source: source, Mirror: mirror, problems: p.problems}
}

// Shares reports whether the object permits mirrors, or may be meant to.
func (r Rules) Shares() bool { return r.Source != nil && r.Source.Allowed != No }

// Pushes reports whether the object makes automatic mirrors, of either kind, or may be meant to.
func (r Rules) Pushes() bool {
	return r.Shares() && r.Mirror == nil && (r.Source.Auto != No || r.Source.AutoConfigMap != No)
}

// Problems lists the mistakes in the annotations.
func (r Rules) Problems() []Problem {
	if r.Source == nil {
		return r.problems
	}
	problems := slices.Concat(r.problems, r.Source.problems())
	return problems[:min(len(problems), maxProblems)]
}

// QuickProblems is Problems without those in a source's lists, selectors and mappings, which it leaves unparsed.
func (r Rules) QuickProblems() []Problem { return r.problems }

// parser gathers problems while it reads one object's annotations.
type parser struct {
	annotations map[string]string
	// unknown holds, in order, the keys that are meant for Reflector and that it does not have.
	unknown  []string
	problems []Problem
}

func newParser(annotations map[string]string) *parser {
	return &parser{annotations: annotations, unknown: slices.Sorted(unknownKeys(annotations))}
}

// maxProblems keeps one object from flooding its namespace with Events.
const maxProblems = 10

func (p *parser) full() bool { return len(p.problems) >= maxProblems }

func (p *parser) report(reason Reason, a Annotation, cause, fix string) {
	if !p.full() {
		p.problems = append(p.problems, Problem{reason, a, cause, fix})
	}
}

// boolean is Unknown for a misspelt name too, as the No of an absent one would delete mirrors.
func (p *parser) boolean(a Annotation) Answer {
	if p.misspelt(a) {
		return Unknown
	}
	switch value := a.In(p.annotations); strings.ToLower(value) {
	case "true":
		return Yes
	case "false", "":
		return No
	default:
		p.report(InvalidAnnotation, a, Quote(value)+" is not a boolean", `write "true" or "false"`)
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
