package mirror

import (
	"errors"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file ends a turn: it says when the next one is due, and passes on how the mirror stands.

// transientRetry is the wait after a failure that goes away without anyone's help.
const transientRetry = time.Second

// recordDecision ends a turn that came to a decision.
func (r *run) recordDecision(turn *queue.Turn, d plan.Decision) {
	r.scheduleNext(turn, d.Status, d.RetryAt)
	r.memory.forgetFinished(d)
	r.publish(d)
}

// recordFailure ends a turn in which a request failed.
func (r *run) recordFailure(turn *queue.Turn, d plan.Decision, err error) {
	culprit := d.Mirror.NamespaceRef()
	if d.Read.What == plan.ReadSource {
		culprit = d.Source
	}
	if failed := r.scheduleRetry(turn, culprit, err); !failed {
		r.queueLaterLinks(d)
		r.recordHold(d)
		r.reporter.Retrying(d.Mirror)
		return
	}
	d.Status = d.Failed(writeFailed(err))
	r.publish(d)
}

func (r *run) publish(d plan.Decision) {
	r.queueDependents(d)
	r.unmet.update(d)
	r.recordHold(d)
	r.reporter.Record(d.Mirror, d.Statuses())
}

// recordHold remembers the decision's deadline or its wait, even if the marks could not be written.
func (r *run) recordHold(d plan.Decision) {
	r.recordWave(d)
	scope := r.cluster.World().Scope
	for _, mirror := range r.memory.holds.record(d, &scope) {
		r.add(queue.SyncMirror, mirror, d.Source)
	}
	r.reporter.Decided(d)
}

// scheduleNext asks for the turn that a decision wants at retryAt, if any.
func (r *run) scheduleNext(turn *queue.Turn, status plan.Status, retryAt time.Time) {
	// --once leaves a distant deadline to a later run, which finds it in the mirror's mark.
	endsByItself := status.State().Summary() == plan.Pending || status.State() == plan.Waiting
	if r.once == nil || endsByItself && time.Until(retryAt) <= r.once.patience {
		turn.RetryAt(retryAt)
	}
	switch {
	case r.once == nil:
	case status.Reason == plan.Contested:
		r.once.failed(turn.Ref, errors.New(status.Problem.Message()))
	case status.State().Summary() != plan.Blocked:
		r.once.succeeded(turn.Ref)
	}
}

// scheduleRetry asks for another turn after an error, which counts against the culprit if it may be the server's.
// It reports whether the object counts as failed, so that users are told.
func (r *run) scheduleRetry(turn *queue.Turn, culprit object.Ref, err error) (failed bool) {
	r.config.Log.Debug("an attempt failed", "kind", turn.Ref.Kind.Singular(), "object", turn.Ref.Path(), "error", err)
	var giveUp bool
	switch {
	case errors.Is(err, queue.ErrPreempted):
		// The queue has asked for another turn itself.
	case errors.Is(err, errUnsettled), errors.Is(err, store.ErrCertificatesUnknown):
		turn.RetryAt(time.Now().Add(transientRetry))
	case kube.ClassOf(err).Transient():
		var failingFor time.Duration
		failed, failingFor = turn.Blame(culprit, err)
		giveUp = r.once.outOfPatience(failingFor)
	default:
		turn.Refused()
		failed = true
		giveUp = r.once != nil
	}
	if giveUp {
		turn.GiveUp()
		r.once.failed(turn.Ref, err)
	}
	return failed || giveUp
}

func writeFailed(err error) problem.Problem {
	if e, ok := errors.AsType[*kube.Error](err); ok {
		return problem.WriteFailed(e.What, e.Fix)
	}
	return problem.WriteFailed(err.Error(), "")
}
