package plan

import (
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/problem"
)

// This file answers what the commands ask of a decision: whether the mirror's content is its source's.

// Compare sets a mirror beside the source that it names, which is nil if it does not exist. The result has a
// Permission and can tell whether the mirror is UpToDate, even where Decide would not look that far.
func Compare(w World, mirror, source *Object) Decision {
	d := Decision{
		Status:       Status{Mirror: mirror.Ref, Source: mirror.Rules.Mirror.Source, Automatic: mirror.Automatic()},
		Current:      mirror,
		SourceObject: source,
		Permission:   rules.Permission{Answer: rules.Unknown},
		namespace:    w.Target.Namespace(mirror.Ref.Namespace),
	}
	if source == nil {
		return d
	}
	if d.Automatic {
		d.Permission = Wants(source, d.Mirror, d.namespace)
		// What looks like an unwanted automatic mirror may be a user's copy of one, which is a direct mirror.
		d.Automatic = d.Permission.Answer != rules.No || !mirror.Copied
	}
	if !d.Automatic {
		d.Permission = d.permissionToPull()
	}
	return d
}

// MappingProblem is the problem of a direct mirror whose mapping names a key that its source does not give, or zero.
func (d Decision) MappingProblem() problem.Problem {
	given := d.offer()
	if given == nil || d.Automatic {
		return problem.Problem{}
	}
	return given.MappingProblem(d.mapping())
}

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
	if given == nil || given.Keys.Invalid || d.mapping().Invalid || d.templates().Invalid {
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
