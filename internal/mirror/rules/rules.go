// Package rules turns an object's annotations into rules and problems, by the table in the package annotation.
//
// It does no I/O. Bad input is never an error: the tests that depend on the
// input answer Unknown, and a Problem says how to fix it.
package rules

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Rules is what an object's annotations say. An object in the middle of a chain is both a Source and a Mirror.
type Rules struct {
	// Source is nil without any of a source's annotations.
	Source *Source
	// Mirror is nil unless an annotation names a source.
	Mirror   *Mirror
	problems []problem.Problem
}

// Parse reads the annotations of an object.
func Parse(ref object.Ref, annotations map[string]string) Rules {
	p := newParser(annotations)
	p.reportUnknown()
	for _, row := range annotation.Table {
		if row.On == annotation.Namespace && p.has(row.Key) {
			p.invalid(row.Key, "has no effect here", "put it on a Namespace")
		}
	}
	mirror := p.mirror(ref)
	source := p.source(ref.Kind, mirror != nil)
	return Rules{Source: source, Mirror: mirror, problems: p.problems}
}

// ParseIn is Parse for an object that may be in another cluster than the hub.
// There, only the hub's own automatic mirrors count, and all other objects get empty Rules.
func ParseIn(ref object.Ref, annotations map[string]string, hub string) Rules {
	if ref.Cluster == "" {
		return Parse(ref, annotations)
	}
	p := newParser(annotations)
	if p.has(annotation.Reflects) || p.has(annotation.ReflectsSecret) {
		return Rules{}
	}
	return Rules{Mirror: p.markedMirror(ref, hub)}
}

// Shares reports whether the object permits mirrors, or may be meant to.
func (r Rules) Shares() bool { return r.Source != nil && r.Source.Allowed != No }

// Pushes reports whether the object makes automatic mirrors, of either kind, or may be meant to.
func (r Rules) Pushes() bool {
	return r.Shares() && r.Mirror == nil && (r.Source.Auto != No || r.Source.AutoConfigMap != No)
}

// PushesTo reports whether the object Pushes, and names the other cluster.
func (r Rules) PushesTo(cluster string) bool { return r.Pushes() && r.Source.NamesCluster(cluster) }

// Problems lists the mistakes in the annotations.
func (r Rules) Problems() []problem.Problem {
	if r.Source == nil {
		return r.problems
	}
	problems := slices.Concat(r.problems, r.Source.largeProblems())
	return problems[:min(len(problems), maxProblems)]
}

// QuickProblems is Problems without the mistakes in a source's lists, selectors and mappings, which stay unparsed.
func (r Rules) QuickProblems() []problem.Problem { return r.problems }

// Surplus lists the unknown annotations beyond the few that get a Warning.
func Surplus(annotations map[string]string) []annotation.Key {
	if len(annotations) <= maxProblems {
		return nil
	}
	unknown := annotation.Unknown(annotations)
	return unknown[min(len(unknown), maxProblems):]
}
