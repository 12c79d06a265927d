package mirror

import (
	"errors"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// transientRetry is the wait after a failure that goes away without anyone's help.
const transientRetry = time.Second

// record ends a turn that came to a decision.
func (r *run) record(turn *queue.Turn, d plan.Decision) {
	if d.State == plan.Synced && d.Problem.IsZero() {
		d.Problem = r.repairs.Contest(d.Mirror)
	}
	switch {
	case r.once != nil && d.State == plan.Blocked && d.Problem.Reason == rules.Contested:
		r.once.failed(d.Mirror, errors.New(d.Problem.Message()))
	case r.once == nil || d.State == plan.Pending:
		turn.RetryAt(d.RetryAt)
	}
	if r.once != nil && d.State != plan.Blocked {
		r.once.succeeded(d.Mirror)
	}
	gone := d.Current == nil && d.State == ""
	if gone || d.State == plan.Synced {
		r.replacements.forget(d.Mirror)
	}
	if gone {
		r.altered.forget(d.Mirror)
	}
	if d.Current == nil || d.Current.Deleting() || d.Current.Rules.Mirror == nil {
		r.forgetHold(d.Mirror)
	}
	r.queueDependents(d)
	r.unmet.update(d)
	r.reporter.Record(d)
}

// fail ends a turn in which a request failed, and says when to try again.
func (r *run) fail(turn *queue.Turn, d plan.Decision, err error) {
	r.config.Log.Debug("an attempt failed", "kind", d.Mirror.Kind.Singular(), "object", d.Mirror.Path(), "error", err)
	// report says whether the mirror counts as failed, and giveUp whether --once stops trying.
	class, report, giveUp := kube.ClassOf(err), true, true
	switch {
	case errors.Is(err, queue.ErrPreempted):
		report, giveUp = false, false
	case errors.Is(err, errUnsettled), errors.Is(err, store.ErrCertificatesUnknown):
		report, giveUp = false, false
		turn.RetryAt(time.Now().Add(transientRetry))
	case class.Transient():
		culprit := d.Mirror.NamespaceRef()
		if d.Read.What == plan.ReadSource {
			culprit = d.Source
		}
		var failingFor time.Duration
		report, failingFor = turn.Blame(culprit, err)
		giveUp = r.once != nil && failingFor > r.once.patience
	default:
		turn.Refused()
	}

	if giveUp && r.once != nil {
		report = true
		turn.GiveUp()
		r.once.failed(d.Mirror, err)
	}
	if !report {
		r.reporter.Retrying(d.Mirror)
		return
	}
	d.State, d.Problem = plan.Failed, writeFailed(err)
	r.queueDependents(d)
	r.unmet.update(d)
	r.reporter.Record(d)
}

func writeFailed(err error) rules.Problem {
	if e, ok := errors.AsType[*kube.Error](err); ok {
		return rules.Problem{Reason: rules.WriteFailed, Cause: e.What, Fix: e.Fix}
	}
	return rules.Problem{Reason: rules.WriteFailed, Cause: err.Error()}
}
