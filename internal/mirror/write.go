package mirror

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// write carries out a decision that live reads have confirmed. If the server shows
// that the caches were behind, it brings them up to date, and reports false with no error.
func (w *worker) write(ctx context.Context, turn *queue.Turn, d plan.Decision) (wrote bool, err error) {
	switch err = w.perform(ctx, turn, d); {
	case err == nil:
		w.repairs.Wrote(d, w.store.Namespace(d.Mirror.Namespace).UID)
		w.reporter.Wrote(d, turn.Began)
		return true, nil
	case refusedByNamespace(err):
		return false, w.recheckNamespace(ctx, d)
	case kube.Outdated(err):
		w.watchdog.Expect(w.stepTimeout())
		err = w.store.Refresh(ctx, d.Mirror)
	}
	return false, err
}

func (w *worker) perform(ctx context.Context, turn *queue.Turn, d plan.Decision) error {
	request := func(ctx context.Context, operation plan.Action, o *plan.Object) (err error) {
		w.watchdog.Expect(w.stepTimeout())
		var stored *plan.Body
		switch operation {
		case plan.Create:
			stored, err = w.store.Create(ctx, o)
		case plan.Update:
			stored, err = w.store.Update(ctx, o)
		default:
			err = w.store.Delete(ctx, o)
		}
		if w.reporter.Count(d.Mirror, operation, err); stored != nil {
			w.altered.note(o, stored)
		}
		return err
	}
	if d.Account != nil {
		err := turn.Write(ctx, func(ctx context.Context) error { return w.store.PatchAccount(ctx, d.Account) })
		w.reporter.Count(d.Mirror, d.Action, err)
		return err
	}
	if d.Action == plan.Delete {
		return turn.Write(ctx, func(ctx context.Context) error { return request(ctx, plan.Delete, d.Current) })
	}

	object := plan.Stamp(w.replacements.inherit(d), time.Now())
	if d.Current != nil && d.Current.Trimmed > 0 {
		if err := w.store.Untrim(ctx, object); err != nil {
			return err
		}
	}
	if d.Action != plan.Replace {
		err := turn.Write(ctx, func(ctx context.Context) error { return request(ctx, d.Action, object) })
		if err == nil {
			w.replacements.forget(d.Mirror)
		}
		return err
	}

	// A mirror is deleted only once a dry run has shown that it can come back. What follows is never abandoned.
	if err := turn.Write(ctx, func(ctx context.Context) error { return w.store.TryCreate(ctx, object) }); err != nil {
		w.reporter.Count(d.Mirror, plan.Create, err)
		return err
	}
	// Kept first, as a delete can succeed and its answer be lost.
	d.Desired = object
	w.replacements.keep(d)
	if err := request(ctx, plan.Delete, d.Current); err != nil || len(d.Current.Finalizers) > 0 {
		return err // With finalizers, it is created once it has gone.
	}
	err := request(ctx, plan.Create, object)
	if err == nil {
		w.replacements.forget(d.Mirror)
	}
	return err
}

func refusedByNamespace(err error) bool {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	missing := ok && apierrors.IsNotFound(err) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Kind == rules.KindNamespace.Resource()
	return missing || apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause)
}

// recheckNamespace finds out who is right about a namespace that we took for active.
// Admission goes by its own cache, which may lag behind one that has been made again.
func (w *worker) recheckNamespace(ctx context.Context, d plan.Decision) error {
	w.watchdog.Expect(w.stepTimeout())
	d.Read = plan.Read{What: plan.ReadNamespace, Ref: d.Mirror.NamespaceRef()}
	if _, err := w.store.Read(ctx, d); err != nil {
		return err
	}
	if plan.Decide(w.world(), d.Mirror).Action != plan.None {
		return errUnsettled
	}
	return nil
}
