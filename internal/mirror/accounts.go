package mirror

import (
	"context"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/mirror/queue"
)

// This file has the turns for ServiceAccounts. The package pullsecret decides about them.

// checkAllAccounts takes one of --watch-namespaces, or "" for all.
func (r *run) checkAllAccounts(namespace string) {
	accounts := r.accounts.In(namespace)
	if namespace == "" {
		accounts = r.accounts.All()
	}
	for _, account := range accounts {
		r.add(queue.SyncAccount, account, queue.RoutineLane)
	}
}

func (r *run) syncAccount(ctx context.Context, turn *queue.Turn) {
	d, err := r.convergeAccount(ctx, turn)
	switch {
	case ctx.Err() != nil:
		return
	case err == nil:
		r.scheduleNext(turn, d.Status, d.RetryAt)
	case r.scheduleRetry(turn, turn.Ref.NamespaceRef(), err):
		d.Status = d.Failed(writeFailed(err))
	default:
		r.reporter.Retrying(turn.Ref)
		return
	}
	var statuses []plan.Status
	if d.State().Counts() {
		statuses = append(statuses, d.Status)
	}
	r.reporter.Record(turn.Ref, statuses)
}

// convergeAccount is converge for an account, whose patch needs no live read.
func (r *run) convergeAccount(ctx context.Context, turn *queue.Turn) (d pullsecret.Decision, err error) {
	slot := writeSlot{run: r}
	defer slot.release()
	wrote := false

	for range maxSteps {
		turn.CatchUp()
		d = pullsecret.Next(r.world(), r.accounts, turn.Ref)
		if d.Patch == nil {
			return d, nil
		}
		if wrote {
			d.RetryAt = time.Now()
			return d, nil
		}
		if waited := slot.take(ctx, turn.Ref.Kind, 0); waited {
			err = ctx.Err()
		} else {
			wrote, err = r.patchAccount(ctx, turn, d)
			slot.release()
		}
		if err != nil {
			return d, err
		}
	}
	return d, errUnsettled
}

// patchAccount reports false with no error if the account had changed, and has been read again.
func (r *run) patchAccount(ctx context.Context, turn *queue.Turn, d pullsecret.Decision) (wrote bool, err error) {
	writing, timed := turn.BeginWrite(ctx)
	err = timed.End(r.accounts.Patch(writing, d.Patch))
	r.reporter.Count(turn.Ref, plan.Update, err)
	switch {
	case err == nil:
		r.memory.Wrote(d.Write())
		r.reporter.Patched(d.Status)
		return true, nil
	case kube.Outdated(err):
		return false, r.accounts.Refresh(ctx, turn.Ref)
	default:
		return false, err
	}
}
