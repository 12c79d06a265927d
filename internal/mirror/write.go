package mirror

import (
	"context"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
)

// write carries out a decision that live reads have confirmed.
func (r *reconciler) write(ctx context.Context, d plan.Decision) error {
	if err := r.writes.Acquire(ctx, 1); err != nil {
		return kube.Explain(string(d.Action), r.store.Kind().Resource(), err)
	}
	defer r.writes.Release(1)

	if err := r.perform(ctx, d); err != nil {
		return err
	}
	r.gate.wrote()
	r.history.wrote(d)
	r.log.Info("wrote a mirror", "action", string(d.Action), "mirror", d.Mirror.String(), "source", d.Source.String())
	return nil
}

func (r *reconciler) perform(ctx context.Context, d plan.Decision) error {
	if d.Action == plan.Delete {
		return r.count(plan.Delete, r.store.Delete(ctx, d.Present))
	}
	if carryOver := r.history.carryOver(d); carryOver != nil {
		d = plan.Inherit(d, *carryOver)
	}
	object := plan.Stamp(d, time.Now())
	if d.Present != nil && d.Present.Trimmed {
		if err := r.store.Untrim(ctx, object); err != nil {
			return err
		}
	}
	switch d.Action {
	case plan.Update:
		return r.count(plan.Update, r.store.Update(ctx, object))
	case plan.Replace:
		return r.replace(ctx, d, object)
	default:
		return refusedByNamespace(r.count(plan.Create, r.store.Create(ctx, object)))
	}
}

// replace deletes a mirror only once a dry run has shown that it can come back.
func (r *reconciler) replace(ctx context.Context, d plan.Decision, object *plan.Object) error {
	if err := r.store.TryCreate(ctx, object); err != nil {
		return refusedByNamespace(r.count(plan.Create, err))
	}
	// Kept first, as a delete can succeed and its answer be lost.
	r.history.keepForCreate(d, object.Metadata)
	if err := r.count(plan.Delete, r.store.Delete(ctx, d.Present)); err != nil {
		return err
	}
	if len(d.Present.Finalizers) > 0 {
		return nil // It is created once it has gone.
	}
	return refusedByNamespace(r.count(plan.Create, r.store.Create(ctx, object)))
}

func (r *reconciler) count(operation plan.Action, err error) error {
	result := resultSuccess
	if outdated(err) {
		result = resultConflict
	} else if err != nil {
		result = resultError
	}
	r.metrics.writes.WithLabelValues(r.store.Kind().Singular(), string(operation), result).Inc()
	return err
}
