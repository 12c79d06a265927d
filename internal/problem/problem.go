// Package problem has everything that Reflector warns users of. Events, the log and the commands all
// show these Problems, and warnings.go and the files beside it word them.
package problem

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
)

// Reason is the reason of a Warning Event.
type Reason string

// Problem is something that a user should fix. A Problem never holds a value from an object's data.
// The zero Problem is none.
type Problem struct {
	Reason Reason
	// Annotation is the one at fault, if any. Entry is the entry at fault, if the annotation is a list of patterns.
	Annotation annotation.Key
	Entry      string
	Cause, Fix string
}

// IsZero reports whether there is no problem.
func (p Problem) IsZero() bool { return p.Reason == "" }

// Why is the cause, after the name of the annotation at fault.
func (p Problem) Why() string {
	if p.Annotation == "" {
		return p.Cause
	}
	return p.Annotation.Name() + ": " + p.Cause
}

// Message is the cause and the fix as one line.
func (p Problem) Message() string {
	if p.Fix == "" {
		return p.Why()
	}
	return p.Why() + "; " + p.Fix
}

// Of returns the problem with the annotation that is at fault.
func (p Problem) Of(key annotation.Key) Problem {
	p.Annotation = key
	return p
}

// NonZero lists the arguments that are problems.
func NonZero(problems ...Problem) []Problem { return slices.DeleteFunc(problems, Problem.IsZero) }
