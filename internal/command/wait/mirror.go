package wait

import (
	"context"
	"fmt"
	"time"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/tenant"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// This file waits for one mirror, which needs no right outside the mirror's namespace.

// pollInterval is the pause between reads of the mirror.
const pollInterval = 500 * time.Millisecond

// waitForMirror returns once the mirror is in sync, or as near to that as can be seen, or else at the timeout.
func (w waiter) waitForMirror(ctx context.Context) (*Arrival, error) {
	for {
		a, hopeless, err := w.lookAtMirror(ctx)
		timedOut := !time.Now().Before(w.deadline)
		switch {
		case err != nil && (timedOut || !kube.ClassOf(err).Transient()):
			return nil, err
		case err != nil:
			// The next look may succeed.
		case a.Arrived, hopeless, timedOut:
			a.timedOut = !a.Arrived && !hopeless
			return a, nil
		default:
			w.view.ShowProgress(a.progress())
		}
		if !kube.Sleep(ctx, w.pause(pollInterval)) {
			return nil, fmt.Errorf("stopped before %s was filled", w.source)
		}
	}
}

// lookAtMirror also reports whether no amount of waiting would help.
func (w waiter) lookAtMirror(ctx context.Context) (_ *Arrival, hopeless bool, _ error) {
	seen, err := tenant.NewInspector(w.view).Inspect(ctx, w.source)
	if err != nil {
		return nil, false, err
	}
	a := &Arrival{Ref: w.source, Mirrors: 1, Stragglers: []Straggler{}, Checked: OneMirror}
	mirror := seen.Object
	switch {
	case mirror == nil:
		a.Missing = true
		return a, false, nil
	case mirror.Rules.Mirror == nil && !mirror.Rules.Shares():
		return nil, false, fmt.Errorf("%s is neither a source nor a mirror; check the name, and -n", w.source)
	case mirror.Rules.Mirror == nil:
		a = &Arrival{Ref: w.source, Stragglers: []Straggler{}, Checked: NoMirror}
		a.AddNotChecked(tenant.Outside(w.source.Namespace))
		return a, true, nil
	}

	a.Source = mirror.Rules.Mirror.Source
	a.UnseenSource = seen.UnseenSource
	state, cause := seen.MirrorState()
	if state != plan.InSync && state != plan.Filled {
		a.Stragglers = append(a.Stragglers, Straggler{Ref: w.source, State: stragglerState(state), Cause: cause})
		a.Problems = seen.Problems()
		return a, false, nil
	}
	a.Current = 1
	a.Arrived = true
	if state == plan.Filled {
		a.Checked = MarksAndEvents
		if seen.EventsError != nil {
			a.AddNotChecked(seen.EventsNotChecked())
			return a, kube.ClassOf(seen.EventsError) == kube.Forbidden, nil
		}
	}
	if !w.checkPods {
		return a, false, nil
	}
	pods, err := w.pods.check(ctx, []*plan.Object{mirror})
	if err != nil {
		return nil, false, err
	}
	a.addPods(pods)
	return a, !pods.isClear() && !pods.mayClear(), nil
}

// stragglerState is the word that wait has for the state of a mirror that is behind.
func stragglerState(state plan.State) plan.State {
	switch state {
	case plan.Held, plan.Kept, plan.InUse, plan.Unwanted:
		return plan.Held
	case plan.Missing, plan.Outdated, plan.Differs:
		return plan.Pending
	default:
		return state
	}
}

// isLastInChain reports whether the object is, or is about to be, a mirror that has no copies and can get none.
// The hub must have been listed.
func isLastInChain(view *survey.View, ref object.Ref) bool {
	o, _ := view.Hub.Object(ref)
	switch {
	case view.HasMirrors(ref):
		return false
	case o == nil:
		return plan.Decide(view.Hub.World(), ref).Automatic
	default:
		return o.Rules.Mirror != nil && !o.Rules.Shares()
	}
}
