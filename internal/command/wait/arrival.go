package wait

import (
	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// Arrival is how far a source's present content has spread.
type Arrival struct {
	object.Ref
	Arrived bool `json:"arrived"`
	// Missing is set while the source itself does not exist.
	Missing bool `json:"missing,omitzero"`
	// Wave is 0 unless only the mirrors of one wave count.
	Wave       int         `json:"wave,omitzero"`
	Current    int         `json:"current"`
	Mirrors    int         `json:"mirrors"`
	Stragglers []Straggler `json:"stragglers"`
	// Problems are mistakes that leave open which mirrors there should be, or what those should hold.
	Problems []survey.Problem `json:"problems,omitzero"`
	// Workloads is nil unless the pods have been looked at.
	Workloads []StaleWorkload `json:"workloads,omitzero"`

	// Checked is empty if all copies of the object were. Otherwise the object is a mirror of Source, or may be.
	Checked Extent     `json:"checked,omitzero"`
	Source  object.Ref `json:"source,omitzero"`
	// UnseenSource is the nearest source in that mirror's chain that the user may not read.
	UnseenSource object.Ref `json:"unseenSource,omitzero"`
	command.Coverage

	// timedOut is unset if the wait has ended early, as no time would have helped.
	timedOut bool
}

// Extent is how much a wait has checked, if that is less than all copies.
type Extent string

// The extents.
const (
	// OneMirror is a comparison of one mirror with its source.
	OneMirror Extent = "one mirror"
	// MarksAndEvents is whether one mirror is filled, and not held or frozen, as far as those tell.
	MarksAndEvents Extent = "marks and events"
	// NoMirror is for a source whose mirrors are out of sight.
	NoMirror Extent = "no mirror"
)

func (a *Arrival) addPods(pods *podVerdict) {
	a.Workloads = append([]StaleWorkload{}, pods.stale...)
	a.Arrived = a.Arrived && pods.isClear()
	a.AddNotChecked(pods.gaps.NotChecked()...)
}

// AddNotChecked also takes back the claim that the content has arrived.
func (a *Arrival) AddNotChecked(unchecked ...survey.Unchecked) {
	a.Coverage.AddNotChecked(unchecked...)
	a.Arrived = a.Arrived && a.NotChecked == nil
}

// Straggler is a mirror that does not hold the present content.
type Straggler struct {
	object.Ref
	// State is Blocked, Failing, Frozen, Held, Paused, Pending or Waiting, or else Unknown.
	State plan.State `json:"state"`
	plan.Cause
}
