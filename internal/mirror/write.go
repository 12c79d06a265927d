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
	"github.com/reflector/reflector/internal/object"
)

// This file carries out a write: it takes a slot, sends the requests, and deals with the answer.

// negligibleWait is too short to make a live read old.
const negligibleWait = 20 * time.Millisecond

// writeSlot is the right to send a write at once. It covers all that a write may have
// to wait for: --concurrency, --kube-api-qps, and the bounds on memory and on writes to all other clusters.
type writeSlot struct {
	run *run
	// releases is nil while the slot is not held.
	releases []func()
}

// take waits for the slot, unless the slot is held. sizes has the bytes of each request of the write.
// take reports whether the caller must decide again, as the wait was long or the context has ended.
func (s *writeSlot) take(ctx context.Context, kind object.Kind, sizes ...int) (waited bool) {
	if s.releases != nil {
		return false
	}
	began := time.Now()
	for _, size := range sizes {
		release, err := s.run.cluster.Reserve(ctx, kind, size)
		if err != nil {
			return true
		}
		s.releases = append(s.releases, release)
	}
	done := kube.Waiting(ctx)
	defer done()
	if s.run.writes.Acquire(ctx, 1) != nil {
		return true
	}
	s.releases = append(s.releases, func() { s.run.writes.Release(1) })
	if s.run.remoteWrites != nil {
		release, err := s.run.remoteWrites.Take(ctx)
		if err != nil {
			return true
		}
		s.releases = append(s.releases, release)
	}
	return time.Since(began) > negligibleWait
}

func (s *writeSlot) release() {
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
}

func requestSizes(d plan.Decision) []int {
	switch d.Action {
	case plan.Delete:
		return []int{0}
	case plan.Replace:
		// A dry run, perhaps a backup, a delete and a create, one after the other.
		if d.NeedsBackup() {
			return []int{d.Desired.Body.Size, 0, 0, 0}
		}
		return []int{d.Desired.Body.Size, 0, 0}
	default:
		return []int{d.Desired.Body.Size}
	}
}

// write carries out a decision that live reads have confirmed. If the server shows that the
// caches were behind, write brings them up to date, and reports false with no error.
func (r *run) write(ctx context.Context, turn *queue.Turn, d plan.Decision) (wrote bool, err error) {
	err = r.send(ctx, turn, d)
	switch {
	case err == nil:
		r.memory.Wrote(d.Write())
		// By the turn's next decision, the mirror may be unwanted again, or another object.
		if d.EndsHoldOnceWritten() {
			r.memory.holds.forget(d.Mirror)
		}
		r.recordWaveWrite(d)
		r.reporter.Wrote(d, turn.Began)
		return true, nil
	case refusedByNamespace(err):
		return false, r.recheckNamespace(ctx, d.Mirror)
	case kube.Outdated(err):
		_, err = r.cluster.Read(ctx, plan.Read{What: plan.ReadMirror, Ref: d.Mirror})
	}
	return false, err
}

func (r *run) send(ctx context.Context, turn *queue.Turn, d plan.Decision) error {
	target := d.Current
	if d.Action != plan.Delete {
		target = plan.Stamp(d, time.Now())
		if target.Body.Content.LacksValues() || target.Trimmed > 0 || d.Current != nil && d.Current.Trimmed > 0 {
			if err := r.cluster.Complete(ctx, target, d.Donor()); err != nil {
				return err
			}
		}
	}
	if d.Action == plan.Replace {
		return r.replace(ctx, turn, d, target)
	}
	ctx, timed := turn.BeginWrite(ctx)
	return timed.End(r.request(ctx, d.Action, target))
}

// replace deletes a mirror only once a dry run has shown that the mirror can come back.
// The queue may abandon the dry run, but not the requests after it. Only the end of the run cuts those short.
func (r *run) replace(ctx context.Context, turn *queue.Turn, d plan.Decision, successor *plan.Object) error {
	dryRun, timed := turn.BeginWrite(ctx)
	if err := timed.End(r.cluster.TryCreate(dryRun, successor)); err != nil {
		r.reporter.Count(d.Mirror, plan.Create, err)
		return err
	}
	if d.NeedsBackup() {
		if err := r.backUp(ctx, plan.Backup(r.world(), d, successor)); err != nil {
			return err
		}
	}
	if err := r.request(ctx, plan.Delete, d.Current); err != nil {
		return err
	}
	if len(d.Current.Finalizers) > 0 {
		return nil // A later turn creates the mirror, once the old one has gone.
	}
	return r.request(ctx, plan.Create, successor)
}

func (r *run) backUp(ctx context.Context, backup *plan.Object) error {
	if backup.Version == "" {
		return r.request(ctx, plan.Create, backup)
	}
	return r.request(ctx, plan.Update, backup)
}

// request makes one create, update or delete, and notes what came of it.
func (r *run) request(ctx context.Context, operation plan.Action, o *plan.Object) (err error) {
	var stored *object.Body
	switch operation {
	case plan.Create:
		stored, err = r.cluster.Create(ctx, o)
	case plan.Update:
		stored, err = r.cluster.Update(ctx, o)
	default:
		err = r.cluster.Delete(ctx, o)
	}
	r.reporter.Count(o.Ref, operation, err)
	if stored != nil {
		r.memory.noteStored(o, stored)
	}
	return err
}

func refusedByNamespace(err error) bool {
	if apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return true
	}
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || status.ErrStatus.Details == nil {
		return false
	}
	return status.ErrStatus.Details.Kind == object.KindNamespace.Resource()
}

// recheckNamespace finds out who is right about a namespace that we took for active.
// Admission goes by its own cache, which may lag behind a namespace that has been made again.
func (r *run) recheckNamespace(ctx context.Context, mirror object.Ref) error {
	if _, err := r.cluster.Read(ctx, plan.NamespaceRead(mirror, time.Time{})); err != nil {
		return err
	}
	if plan.Decide(r.world(), mirror).Action != plan.None {
		return errUnsettled
	}
	return nil
}
