package wait

import (
	"context"
	"fmt"
	"slices"
	"strings"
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
	if w.wave != 0 {
		return nil, noWaves(w.named)
	}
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
			return nil, fmt.Errorf("stopped before %s was filled", w.named)
		}
	}
}

// lookAtMirror also reports whether no amount of waiting would help.
func (w waiter) lookAtMirror(ctx context.Context) (_ *Arrival, hopeless bool, _ error) {
	seen, err := tenant.NewInspector(w.view).Inspect(ctx, w.named)
	if err != nil {
		return nil, false, err
	}
	a, hopeless, err := mirrorArrival(w.named, seen)
	switch {
	case err != nil, !a.Arrived:
		return a, hopeless, err
	case !w.checkPods:
		w.letSecondPass(ctx, seen.Object)
		return a, false, nil
	}
	pods, err := w.pods.check(ctx, []*plan.Object{seen.Object})
	if err != nil {
		return nil, false, err
	}
	a.addPods(pods)
	return a, pods.lacksOnlyRights(), nil
}

// mirrorArrival makes no request.
func mirrorArrival(ref object.Ref, seen *tenant.Inspection) (_ *Arrival, hopeless bool, _ error) {
	a := &Arrival{Ref: ref, Mirrors: 1, Stragglers: []Straggler{}, Checked: OneMirror, UnseenSource: seen.UnseenSource}
	o := seen.Object
	switch {
	case o == nil:
		a.Missing = true
		return a, false, nil
	case o.Rules.Mirror == nil && !o.Rules.Shares():
		return nil, false, tenant.NeitherSourceNorMirror(ref)
	case o.Rules.Mirror == nil:
		a.Mirrors = 0
		a.Checked = NoMirror
		a.AddNotChecked(tenant.CopiesNotChecked(ref))
		return a, true, nil
	}

	a.Source = o.Rules.Mirror.Source
	state, cause := seen.MirrorState()
	if state != plan.InSync && state != plan.Filled {
		a.Stragglers = append(a.Stragglers, Straggler{Ref: ref, State: stragglerState(state), Cause: cause})
		isTheCause := func(found survey.Problem) bool { return strings.HasPrefix(found.Message, cause.Why) }
		a.Problems = slices.DeleteFunc(seen.Problems(), isTheCause)
		return a, false, nil
	}
	a.Current = 1
	a.Arrived = true
	if state == plan.Filled {
		a.Checked = MarksAndEvents
	}
	if state == plan.Filled && seen.EventsError != nil {
		a.AddNotChecked(seen.EventsNotChecked())
		hopeless = kube.ClassOf(seen.EventsError) == kube.Forbidden
	}
	if o.Rules.Shares() {
		a.AddNotChecked(tenant.CopiesNotChecked(ref))
		hopeless = true
	}
	return a, hopeless, nil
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
