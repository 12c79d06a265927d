package wait

import (
	"slices"
	"time"

	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file judges pods by when their containers started. It makes no request.

// StaleWorkload has those of a workload's pods that have, or may have, an old value of one object.
type StaleWorkload struct {
	workloads.Workload
	Uses  object.Ref `json:"uses"`
	State PodState   `json:"state"`
	Why   string     `json:"why"`
	Fix   string     `json:"fix"`
}

// PodState is what is known of a pod's value. It is empty if the pod has the present one.
type PodState string

// The states.
const (
	OldValue     PodState = "old value"
	UnknownValue PodState = "unknown"
)

// staleAmong takes the users of an object, and the age of its data.
func staleAmong(users []*workloads.Workload, used object.Ref, age plan.DataAge, immutable bool) []StaleWorkload {
	var stale []StaleWorkload
	for _, user := range users {
		for _, state := range []PodState{OldValue, UnknownValue} {
			s := StaleWorkload{Workload: *user, Uses: used, State: state, Why: why(state, used, age)}
			s.Pods = slices.DeleteFunc(slices.Clone(user.Pods), func(pod workloads.Pod) bool {
				return judgePod(pod, age, immutable) != state
			})
			if len(s.Pods) > 0 {
				stale = append(stale, s)
			}
		}
	}
	return stale
}

func judgePod(pod workloads.Pod, age plan.DataAge, immutable bool) (state PodState) {
	for _, reader := range pod.Readers {
		if !workloads.IsReadOnce(reader.Via, immutable) {
			continue
		}
		// The data was read at the start of the container, or some time after the pod was created.
		isExact := !reader.Started.IsZero() && (reader.Via == usage.Environment || reader.Via == usage.SubPath)
		earliest := pod.Created
		if isExact {
			earliest = reader.Started
		}
		switch {
		case earliest.After(age.Latest):
			// The container has the present value.
		case !reader.Started.IsZero() && reader.Started.Before(age.Changed):
			return OldValue
		default:
			state = UnknownValue
		}
	}
	return state
}

func why(state PodState, used object.Ref, age plan.DataAge) string {
	if state == OldValue {
		return "started before the data of " + used.String() + " changed, at " + display.Time(age.Changed)
	}
	return "cannot know whether the start came before the data of " + used.String() +
		" last changed, which was no later than " + display.Time(age.Latest)
}

// oldestFullCopy picks, of the mirrors that hold each of a source's values, the one that has done so for longest.
// The controller puts no mark on a source, so such a mirror's mark is the best record of the source's last change.
func oldestFullCopy(source *plan.Object, family []*plan.Object) (oldest *plan.Object) {
	if source.Rules.Mirror != nil || source.Offers == nil {
		return nil
	}
	for _, o := range family {
		since := o.MarkedDataAge().Latest
		switch {
		case o.Outline == nil, since.IsZero(), oldest != nil && !since.Before(oldest.MarkedDataAge().Latest):
		case holdsAll(o.Outline.Content, source.Body.Content):
			oldest = o
		}
	}
	return oldest
}

// holdsAll reports whether the copy has a key of its own for each of the source's values, under any name.
func holdsAll(copied, source *object.Content) bool {
	spare := map[object.Digest]int{}
	for _, key := range copied.Keys() {
		spare[copied.Sum(key)]++
	}
	for _, key := range source.Keys() {
		spare[source.Sum(key)]--
		if spare[source.Sum(key)] < 0 {
			return false
		}
	}
	return true
}

// sourceAge takes what a source's managed fields tell, and the age and the creation of its oldestFullCopy.
// A later time in the managed fields counts as a change of metadata, as the copy did not change with it.
func sourceAge(own, copied plan.DataAge, copyCreated time.Time) plan.DataAge {
	if !copied.Changed.After(copyCreated) {
		// The copy has had no update, and may be much younger than the source's data.
		return plan.DataAge{Latest: plan.Earliest(own.Latest, copied.Latest)}
	}
	// The managed fields show no time for the removal of a key, which that update may have been for.
	return plan.DataAge{Changed: plan.Earliest(own.Latest, copied.Changed), Latest: copied.Latest}
}
