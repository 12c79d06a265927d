package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// maxSteps ends a turn in which the objects change as fast as they are read.
const maxSteps = 16

var errUnsettled = errors.New("the objects keep changing")

// syncMirror is one turn for a mirror: it runs the loop, and records how the mirror then stands.
func (w *worker) syncMirror(ctx context.Context, turn *queue.Turn) {
	d, err := w.converge(ctx, turn)
	switch {
	case ctx.Err() != nil:
	case err != nil:
		w.fail(turn, d, err)
	default:
		w.record(turn, d)
	}
}

// converge is the controller's one loop. It decides about a mirror, makes the read
// or the write that the decision names, and decides again, until nothing is left to do.
func (w *worker) converge(ctx context.Context, turn *queue.Turn) (d plan.Decision, err error) {
	attempt, slot, wrote := plan.Attempt{Began: turn.Began}, writeSlot{run: w.run}, false
	defer slot.release()

	for step := 0; step < maxSteps && err == nil; step++ {
		w.watchdog.Expect(w.stepTimeout())
		turn.CatchUp()
		d = w.decide(turn.Ref, attempt)
		if d.Action == plan.None {
			slot.release()
		}

		switch {
		case d.Settled():
			return d, nil

		case wrote:
			// One write a turn, so that a source which keeps changing does not keep the worker.
			d.RetryAt = time.Now()
			return d, nil

		case d.Action != plan.None && slot.waitFor(ctx, d, w.watchdog):
			// The slot comes before the live reads, which would otherwise grow old while the write waited.
			attempt, err = plan.Attempt{Began: time.Now()}, ctx.Err()

		case !d.Read.IsZero():
			var result plan.ReadResult
			result, err = w.store.Read(ctx, d)
			attempt = attempt.After(d, result)

		default:
			wrote, err = w.write(ctx, turn, d)
			slot.release()
		}
	}
	if err == nil {
		err = errUnsettled
	}
	return d, err
}

// decide asks the planner, and then applies the two clocks that the controller keeps. Each can only postpone a write.
func (r *run) decide(mirror rules.Ref, attempt plan.Attempt) plan.Decision {
	return r.delayRepair(r.holdDeletion(plan.Next(r.world(), mirror, attempt)))
}

// delayRepair postpones a write that would only repeat one which someone keeps undoing.
func (r *run) delayRepair(d plan.Decision) plan.Decision {
	if d.Action == plan.None {
		return d
	}
	if until := r.repairs.Until(d, r.store.Namespace(d.Mirror.Namespace).UID); !until.IsZero() {
		d.Action, d.Read, d.RetryAt = plan.None, plan.Read{}, until
		d.State, d.Problem = plan.Blocked, r.repairs.Contest(d.Mirror)
	}
	return d
}
