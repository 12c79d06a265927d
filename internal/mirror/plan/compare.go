package plan

import (
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/problem"
)

// This file answers what the commands ask of a decision: whether the mirror's content is its source's.

// DetailedState is State, with the two details that the metrics leave out.
func (d Decision) DetailedState() State {
	state := d.State()
	deleted := d.Current != nil && d.Current.Deleting()
	switch {
	case state != Outdated && state != Blocked, d.Unrelated():
		return state
	case deleted && (d.Withheld.Action == Delete || d.Permission.Answer == rules.No):
		return Unwanted
	case d.UpToDate() == rules.No:
		return Differs
	default:
		return state
	}
}

// Unrelated reports whether the mirror's content is not meant to be, or never was, its source's.
func (d Decision) Unrelated() bool {
	if d.Reason == NameClaimed || d.Current.IsBackup() {
		return true
	}
	return d.Problem.Reason == problem.ReasonSourceUnavailable && !d.Current.Filled()
}

// UpToDate compares the mirror's content with what its source gives. It answers Unknown unless both have been read.
func (d Decision) UpToDate() rules.Answer {
	if d.SourceObject == nil || d.SourceObject.Body == nil || d.Current == nil || d.Current.Body == nil {
		return rules.Unknown
	}
	have := d.Current.Body
	given := d.offer()
	if given == nil || given.Keys.Invalid || d.mapping().Invalid {
		// What the mirror should get is open, but an exact copy is not behind.
		return max(rules.Unknown, rules.AnswerOf(have.Holds(d.SourceObject.Body)))
	}
	want := d.data(given)
	if !want.Problem.IsZero() || d.Current.Rules.Mirror == nil {
		return rules.Unknown
	}
	d.keepOwnKeys(&want.Body)
	return rules.AnswerOf(have.Holds(&want.Body))
}
