package mirror

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// checkMirror makes at most one write for key, and records how it then stands.
func (r *reconciler) checkMirror(ctx context.Context, key rules.Key) error {
	began := time.Now()
	d, err := r.converge(ctx, key, began)
	switch {
	case err == nil:
	case kube.ClassOf(err).General(), passing(err):
		r.ledger.expect(d.Verdict, began)
		return err
	default:
		d.State, d.Problem = plan.Failed, rules.Problem{Reason: rules.WriteFailed, Message: err.Error()}
	}
	if !d.RetryAt.IsZero() && (!r.once || d.Held == plan.ForGrace) {
		r.queue.addAfter(item{checkMirror, key}, time.Until(d.RetryAt))
	}
	if d.Present == nil && d.State == "" {
		r.history.forget(key)
	}
	if d.State == plan.Synced && d.Reason == "" {
		d.Problem = r.history.contest(key)
	}
	if before := r.ledger.record(key, d.Verdicts()); (before == rules.Cycle) != (d.Reason == rules.Cycle) {
		// Making or breaking a cycle changes no object further along it.
		r.queue.add(item{checkSource, key}, routine)
	}
	return err
}

func (r *reconciler) converge(ctx context.Context, key rules.Key, began time.Time) (d plan.Decision, err error) {
	proof := r.store.Proof()
	for range 12 {
		if d, err = r.store.Judge(ctx, r.store, key); err != nil || !d.Action.Writes() || r.waitsForChain(d) {
			return d, err
		}
		if wait := r.history.restraint(d); wait > 0 {
			return r.restrain(d, wait), nil
		}
		covered, err := proof.Covers(ctx, d)
		if err != nil {
			return d, err
		}
		if !covered {
			continue
		}

		switch err := r.write(ctx, d); {
		case err == nil:
			r.metrics.propagation.Observe(time.Since(r.ledger.pendingSince(key, began)).Seconds())
			if d = plan.Decide(r.store, key); d.Action != plan.None {
				r.queue.add(item{checkMirror, key}, d.Source)
			}
			return d, nil
		case errors.Is(err, errNoNamespace) && r.store.Scope().Watched != nil:
			// No event will tell of its return.
			return plan.Decision{RetryAt: time.Now().Add(r.config.CallTimeout)}, nil
		case errors.Is(err, errNoNamespace):
			return plan.Decision{}, nil
		case !outdated(err):
			return d, err
		}
		if _, err := r.store.Read(ctx, key, 0); err != nil {
			return d, err
		}
	}
	return d, store.ErrUnsettled
}

// waitsForChain holds back a mirror whose source is a mirror that is about to
// change, so that it is written once, and never with the older value.
func (r *reconciler) waitsForChain(d plan.Decision) bool {
	if d.Automatic {
		return false
	}
	for link := d.From; link != nil && link.Rules.Mirror != nil; {
		state := r.ledger.state(link.Key)
		upstream := plan.Decide(r.store, link.Key)
		if upstream.Action != plan.None && state != plan.Failed && state != plan.Blocked {
			r.queue.addAfter(item{checkMirror, d.Mirror}, chainPause)
			return true
		}
		if upstream.State != plan.Synced {
			break
		}
		link = upstream.From
	}
	return false
}

const chainPause = 50 * time.Millisecond

func (r *reconciler) restrain(d plan.Decision, wait time.Duration) plan.Decision {
	d.State, d.Problem = plan.Blocked, r.history.contest(d.Mirror)
	if r.once {
		d.State = plan.Failed
	} else {
		r.queue.addAfter(item{checkMirror, d.Mirror}, wait)
	}
	return d
}

// outdated reports whether a write failed only because the object had changed.
func outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// errNoNamespace means that the namespace is terminating or gone, ahead of the cache.
var errNoNamespace = errors.New("the namespace takes no new objects")

func refusedByNamespace(err error) error {
	if apierrors.IsNotFound(err) || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return errNoNamespace
	}
	return err
}
