package tenant

import (
	"slices"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file judges a mirror by what has been seen of it. It makes no request.

// MirrorState takes the inspection of a mirror. The state is plan.Filled if nothing
// is known to be wrong, and the mirror could not be compared with its source.
func (s *Inspection) MirrorState() (plan.State, plan.Cause) {
	mirror := s.Object
	deadline := mirror.MarkedDeadline().At
	switch {
	case mirror.Deleting():
		return plan.Unwanted, plan.Cause{Why: "it has been deleted, and only finalizers keep it"}
	case !deadline.IsZero() && mirror.Automatic():
		return plan.Held, heldUntil(deadline)
	}

	judge := s.byMarksAndEvents
	if s.canCompare() {
		judge = s.byPlanner
	}
	state, cause := judge()
	// Without the source or the namespace's labels, only the mark tells that the mirror waits.
	if since := mirror.WaitingSince(); !since.IsZero() && (state == plan.Filled || cause == labelsUnseen) {
		return plan.Waiting, waitingSince(since)
	}
	return state, cause
}

var labelsUnseen = plan.Cause{
	Why: "it holds other content than its source gives; what the namespace's labels say cannot be read from here",
}

func waitingSince(since time.Time) plan.Cause {
	return plan.Cause{
		Rule: annotation.ReflectedWait.Name(),
		Why:  "its source has a newer value, which waves or a pause have held since " + display.Time(since),
		Fix:  "wait, or ask the source's owner",
	}
}

// canCompare reports whether the planner has all the sources that it would look at.
func (s *Inspection) canCompare() bool {
	source := s.Object.Rules.Mirror.Source
	needsWholeChain := source.Kind != s.Object.Ref.Kind
	return s.UnseenSource.IsZero() || s.UnseenSource != source && !needsWholeChain
}

// heldUntil goes by the mirror's mark, as the cause and the users may be out of sight.
func heldUntil(deadline time.Time) plan.Cause {
	return plan.Cause{
		Rule: annotation.DeleteAt.Name(),
		Why:  "its source no longer wants it, so it is deleted at " + display.Time(deadline) + ", or once it is not in use",
		Fix:  "ask the source's owner to undo the change; or remove reflects, to keep this copy",
	}
}

func (s *Inspection) byPlanner() (plan.State, plan.Cause) {
	d := plan.Decide(s.World, s.Object.Ref)
	state := d.DetailedState()
	cause := d.Explain()
	if d.State().Summary() == plan.Pending && d.Action == plan.None && !d.DueToGo() {
		// The decision waits for what cannot be read from here, such as the Namespace.
		switch d.UpToDate() {
		case rules.No:
			return plan.Differs, labelsUnseen
		case rules.Unknown:
			return s.byMarksAndEvents()
		case rules.Yes:
			if cause, blocked := s.blockingEvent(); blocked {
				return plan.Blocked, cause
			}
			state = plan.InSync
			cause = plan.Cause{Why: "it holds what its source gives"}
		}
	}
	switch {
	case state != plan.InSync:
		return state, cause
	case !d.MappingProblem().IsZero():
		return plan.Blocked, plan.CauseOf(d.MappingProblem())
	case slices.ContainsFunc(plan.Upstream(s.World, d.Mirror), s.isBehind):
		return plan.Differs, plan.LinkBehind(d.Source)
	default:
		return state, cause
	}
}

// isBehind reports whether a link is known to lack what its source gives, or to have lost that source.
func (s *Inspection) isBehind(ref object.Ref) bool {
	link, _ := s.World.Source.Object(ref)
	sourceRef := link.Rules.Mirror.Source
	if sourceRef == s.UnseenSource && !sourceRef.IsZero() {
		return false
	}
	source, _ := s.World.Source.Object(sourceRef)
	return source == nil || plan.Compare(s.World, link, source).UpToDate() != rules.Yes
}

func (s *Inspection) byMarksAndEvents() (plan.State, plan.Cause) {
	mirror := s.Object
	own := mirror.Rules.Mirror
	eventCause, blocked := s.blockingEvent()
	switch {
	case !mirror.Filled():
		return plan.Unknown, plan.Cause{
			Rule: annotation.Reflects.Name(),
			Why:  "it has never been filled, and its source cannot be read from here",
			Fix:  "see any problem below, or ask the source's owner to allow " + mirror.Ref.Namespace,
		}
	case blocked:
		return plan.Blocked, eventCause
	case mirror.FilledFromAnother():
		return plan.Unknown, plan.Cause{
			Rule: annotation.Reflects.Name(),
			Why:  "it has not been filled since it was pointed to this source",
			Fix:  "check that the controller is running",
		}
	case own.OwnKeys.Invalid, (own.Mapping.Invalid || own.Templates.Invalid) && !mirror.Automatic():
		return plan.Blocked, plan.Cause{Why: "a mistake in its annotations has frozen it", Fix: "correct the problem below"}
	case len(mirror.MirroredKeys()) == 0:
		return plan.Unknown, plan.Cause{Why: "it holds no data from its source", Fix: "ask the source's owner why"}
	}
	why := "its source cannot be read from here, so they cannot be compared"
	if at := mirror.WrittenAt(); !at.IsZero() {
		why = "it was last written at " + display.Time(at) + ", but " + why
	}
	return plan.Filled, plan.Cause{Why: why}
}

func (s *Inspection) blockingEvent() (_ plan.Cause, found bool) {
	for _, event := range s.Events {
		if event.Effect == plan.Blocks {
			return plan.Cause{Rule: string(event.Reason), Why: event.Cause}, true
		}
	}
	return plan.Cause{}, false
}

// NotChecked lists what keeps the state of a mirror from being the whole truth.
func (s *Inspection) NotChecked() (unseen []survey.Unchecked) {
	if s.UnseenSource.IsZero() {
		return nil
	}
	unseen = append(unseen, s.SourceNotChecked())
	if s.EventsError != nil {
		unseen = append(unseen, s.EventsNotChecked())
	}
	return unseen
}
