package plan

import "github.com/reflector/reflector/internal/mirror/rules"

// State is how a mirror stands. The zero State means that there is no mirror to speak of.
type State string

// The states of a mirror.
const (
	// Synced mirrors hold what they should.
	Synced State = "synced"
	// Pending mirrors wait for a read or a write that is on its way.
	Pending State = "pending"
	// Blocked mirrors wait for a user to change something.
	Blocked State = "blocked"
	// Kept mirrors have outlived their source, as it asked.
	Kept State = "kept"
	// Failed mirrors were refused by the API server, and are retried.
	Failed State = "failed"
)

// States lists every state.
var States = []State{Synced, Pending, Blocked, Kept, Failed}

// Status is how one mirror of one source stands.
type Status struct {
	Mirror, Source rules.Ref
	Automatic      bool
	// Orphan is set for an automatic mirror whose source is gone, or has lost all its annotations.
	Orphan bool
	State  State
	// Problem is zero when there is nothing to warn of. It does not name the
	// mirror's namespace, so that equal ones can be merged into one Warning.
	Problem rules.Problem
}

// Subject is the object whose owner should hear of the problem.
func (s Status) Subject() rules.Ref {
	if s.Automatic && (!s.Orphan || s.Mirror.Cluster != "") {
		return s.Source
	}
	return s.Mirror
}
