package mirror

import (
	"context"
	"errors"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// This file is what a worker does: take a turn, and run the loop.

// maxSteps ends a turn in which the objects change as fast as they are read.
const maxSteps = 16

var errUnsettled = errors.New("the objects keep changing")

// work is one worker. It takes turns from the kind's queue until accepting ends, and works on them under ctx.
func (r *run) work(ctx, accepting context.Context, kind object.Kind) {
	heartbeat := r.newHeartbeat(kind)
	defer heartbeat.Stop()
	ctx = kube.WithHeartbeat(ctx, heartbeat)
	for {
		turn := r.queues[kind].Next(accepting)
		if turn == nil {
			return
		}
		heartbeat.Beat()
		r.takeTurn(ctx, kind, turn)
		heartbeat.Pause()
		turn.Done()
	}
}

func (r *run) takeTurn(ctx context.Context, kind object.Kind, turn *queue.Turn) {
	defer r.confinePanic(kind, turn)
	switch turn.Task {
	case queue.SyncMirror:
		r.syncMirror(ctx, turn)
	case queue.SyncAccount:
		r.syncAccount(ctx, turn)
	case queue.CheckSource, queue.CheckChain:
		r.checkSource(ctx, turn)
	case queue.CheckRollout:
		r.checkRollout(turn)
	case queue.CheckNamespace:
		r.checkNamespace(kind, turn.Ref)
	case queue.CheckAll:
		r.checkAll(kind, turn.Ref.Namespace)
	case queue.CheckAllAccounts:
		r.checkAllAccounts(turn.Ref.Namespace)
	}
}

// syncMirror runs the loop, and records how the mirror then stands.
func (r *run) syncMirror(ctx context.Context, turn *queue.Turn) {
	d, err := r.converge(ctx, turn)
	switch {
	case ctx.Err() != nil:
		// The run is over, so nobody is left to tell.
	case err != nil:
		r.recordFailure(turn, d, err)
	default:
		r.recordDecision(turn, d)
	}
}

// converge is the loop. It decides about a mirror, makes the read or the
// write that the decision names, and decides again, until nothing is left to do.
func (r *run) converge(ctx context.Context, turn *queue.Turn) (d plan.Decision, err error) {
	slot := writeSlot{run: r}
	defer slot.release()
	attempt := plan.Attempt{Began: turn.Began}
	wrote := false

	for range maxSteps {
		turn.CatchUp()
		d = plan.Next(r.world(), turn.Ref, attempt)
		if d.Settled() {
			return d, nil
		}
		if wrote {
			// One write a turn, so that a source which keeps changing does not keep the worker.
			d.RetryAt = time.Now()
			return d, nil
		}

		// The slot comes before the live reads, which would otherwise grow old while the write waited.
		waited := false
		if d.Action == plan.None {
			slot.release()
		} else {
			waited = slot.take(ctx, d.Mirror.Kind, requestSizes(d)...)
		}

		switch {
		case waited:
			attempt = plan.Attempt{Began: time.Now()}
			err = ctx.Err()
		case !d.Read.IsZero():
			var result plan.ReadResult
			result, err = r.storeOf(d.Read.Ref).Read(ctx, d.Read)
			attempt = attempt.After(d, result)
		default:
			wrote, err = r.write(ctx, turn, d)
			slot.release()
		}
		if err != nil {
			return d, err
		}
	}
	return d, errUnsettled
}

// storeOf returns the store of the cluster that holds the object.
func (r *run) storeOf(ref object.Ref) Store {
	if ref.Cluster == "" {
		return r.hub
	}
	return r.cluster
}
