package rules

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
	"github.com/reflector/reflector/internal/problem"
)

// maxProblems keeps one object from flooding its namespace with Events.
const maxProblems = 10

// parser gathers problems while it reads one object's annotations.
type parser struct {
	annotations map[string]string
	// unknown holds the keys that are meant for Reflector, and that Reflector does not have.
	unknown  []annotation.Key
	problems []problem.Problem
}

func newParser(annotations map[string]string) *parser {
	return &parser{annotations: annotations, unknown: annotation.Unknown(annotations)}
}

func (p *parser) text(key annotation.Key) string { return key.In(p.annotations) }

func (p *parser) has(key annotation.Key) bool { return p.text(key) != "" }

// misspelt reports whether the row's annotation is absent, and an unknown one was likely meant to be it.
func (p *parser) misspelt(row annotation.Row) bool {
	if len(p.unknown) == 0 || p.has(row.Key) {
		return false
	}
	return slices.ContainsFunc(p.unknown, func(key annotation.Key) bool { return key.Resembles(row) })
}

// hasOrMeans reports whether the annotation is present, or misspelt.
func (p *parser) hasOrMeans(key annotation.Key) bool { return p.has(key) || p.misspelt(key.Row()) }

func (p *parser) report(found problem.Problem) {
	if len(p.problems) < maxProblems {
		p.problems = append(p.problems, found)
	}
}

// invalid reports a mistake, and returns the value of an annotation that cannot be read.
func (p *parser) invalid(key annotation.Key, cause, fix string) *value {
	p.report(problem.Invalid(key, cause, fix))
	return &value{invalid: true}
}

func (p *parser) reportUnknown() {
	for _, key := range p.unknown[:min(len(p.unknown), maxProblems)] {
		p.report(problem.UnknownAnnotation(key, p.effectOf(key)))
	}
}

func (p *parser) effectOf(unknown annotation.Key) problem.Misspelling {
	for _, row := range annotation.Table {
		switch {
		case row.Restricts && !p.has(row.Key) && unknown.Resembles(row):
			return problem.Freezes
		case row.HoldsUpdates && (row.Key == annotation.Template || !p.has(row.Key)) && unknown.Resembles(row):
			return problem.HoldsUpdates
		}
	}
	return problem.Harmless
}

// parseAll reads each annotation in the table that the filter picks.
func (p *parser) parseAll(filter func(annotation.Row) bool) values {
	parsed := values{}
	for _, row := range annotation.Table {
		if !filter(row) {
			continue
		}
		if v := p.parse(row); v != nil {
			parsed[row.Key] = v
		}
	}
	return parsed
}

// parse reads one annotation. It returns nil for one that is unset.
func (p *parser) parse(row annotation.Row) *value {
	text := p.text(row.Key)
	_, present := p.annotations[string(row.Key)]
	switch {
	case present && row.Syntax == annotation.KeyFilter && !pattern.HasEntries(text):
		return p.invalid(row.Key, "names no key, so nothing new is shared", "list the keys, or remove it")
	case row.Syntax != annotation.Mapping && p.misspelt(row):
		// Taken as absent, the annotation could share more, or delete mirrors. A mapping does neither.
		return &value{invalid: true, misspelt: true}
	case text == "":
		return nil
	}

	v := p.parseText(row, text)
	switchedOff := row.Syntax == annotation.Boolean && !v.enabled
	if len(row.Needs) > 0 && !v.invalid && !switchedOff && !slices.ContainsFunc(row.Needs, p.hasOrMeans) {
		fix := "add " + row.Needs[0].Name()
		if row.Needs[0].Row().Syntax == annotation.Boolean {
			fix += `: "true"`
		}
		p.invalid(row.Key, "has no effect alone", fix)
	}
	return v
}
