package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// State is how a mirror stands. Metrics and all commands draw on these words. The zero State is for no mirror at all.
type State string

// The states that a Reason can have.
const (
	InSync State = "in sync"
	// Missing, Outdated and Unwanted mirrors are about to be created, written and deleted.
	Missing  State = "missing"
	Outdated State = "outdated"
	Unwanted State = "unwanted"
	// Held mirrors are unwanted, but their deletion is put off.
	Held State = "held"
	// Waiting and Paused mirrors have an update that their source's waves, or its pause, hold back.
	Waiting State = "waiting"
	Paused  State = "paused"
	// InUse mirrors are past their deadline, and stay because something needs them.
	InUse State = "in use"
	// Kept mirrors have outlived their source, as the source asked.
	Kept State = "kept"
	// Blocked mirrors wait for a user to change something.
	Blocked State = "blocked"
	// Failing mirrors have a write that the API server refuses.
	Failing State = "failing"
	// Frozen mirrors are outside what the controller looks after.
	Frozen State = "frozen"
)

// The states that no Reason has.
const (
	// Pending sums up Missing, Outdated, Unwanted and Held.
	Pending State = "pending"
	// Differs is Outdated or Blocked, for a mirror that is known to hold other content than its source gives.
	Differs State = "other content"
	// NotMirrored is for a namespace in which a source neither has nor wants a mirror.
	NotMirrored State = "not mirrored"
	// Filled is for a mirror that has been written, and whose source a command was not able to see.
	Filled State = "filled"
	// Unknown is for what a command was not able to see.
	Unknown State = "unknown"
)

// Summary is Pending for the states that pass with no help from a user,
// Waiting for Paused, Blocked for InUse, and else the state itself.
func (s State) Summary() State {
	switch s {
	case Missing, Outdated, Unwanted, Held:
		return Pending
	case Paused:
		return Waiting
	case InUse:
		return Blocked
	default:
		return s
	}
}

// Counts reports whether a mirror in the state is the controller's concern, and so shows in metrics and in status.
func (s State) Counts() bool { return s != "" && s != Frozen }

// Status is how one mirror of one source stands.
type Status struct {
	Mirror, Source object.Ref
	Automatic      bool
	// Orphan is set for an automatic mirror whose source is gone, or has lost all its annotations.
	Orphan bool
	Reason Reason
	// Problem is zero when there is nothing to warn of. A Problem does not name the
	// mirror's namespace, so that equal Problems can be merged into one Warning.
	Problem problem.Problem
	// KeptBy names the users, or the own keys, because of which an unwanted mirror stays.
	KeptBy string
}

// State is the state of the Reason.
func (s Status) State() State { return reasons[s.Reason].state }

// Subject is the object whose owner should hear of the problem.
func (s Status) Subject() object.Ref {
	if slices.Contains(forSourceOwners, s.Problem.Reason) || s.Automatic && (!s.Orphan || s.Mirror.Cluster != "") {
		return s.Source
	}
	return s.Mirror
}

// forSourceOwners are the problems that only the source's owner can mend, even in a direct mirror.
var forSourceOwners = []problem.Reason{
	problem.ReasonBrokenValue, problem.ReasonUpdatesPaused, problem.ReasonWaveStalled, problem.ReasonWaveEmpty,
}

// Failed returns the status of the same mirror once a request for it has failed.
func (s Status) Failed(failure problem.Problem) Status {
	s.Reason = WriteFailed
	s.Problem = failure
	return s
}
