// Package inspect answers the commands that only read, such as status, plan and lint.
//
// It asks the controller's own planner, so it cannot disagree with it. It
// writes nothing, and nothing that it returns holds an object's data.
package inspect

import (
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// worldOf leaves out the default --delete-grace, which is over before anyone has read about it.
func worldOf(s *store.Store) plan.World {
	w := s.World()
	if w.Scope.DeleteGrace <= rules.DefaultDeleteGrace {
		w.Scope.DeleteGrace = 0
	}
	return w
}

// holdMassDeletions marks the deletions that the controller would first hold.
func holdMassDeletions(w plan.World, decisions []plan.Decision) {
	held := map[rules.Ref]bool{}
	for i, d := range decisions {
		if !d.DueToGo() || d.Mirror.Cluster != w.TargetName {
			continue
		}
		if _, counted := held[d.Source]; !counted {
			held[d.Source] = plan.MassDeletion(w, d.Source) != nil
		}
		if held[d.Source] {
			decisions[i] = d.HoldUntil(w.Now)
		}
	}
}

var errUnsettled = errors.New("the objects keep changing")

// decide asks the planner about a mirror, and reads the content that it needs for that.
// The commands write nothing, so they skip the live reads that only confirm a write.
func decide(ctx context.Context, s *store.Store, w plan.World, ref rules.Ref) (plan.Decision, error) {
	for range 8 {
		d := plan.Decide(w, ref)
		if d.Read.IsZero() {
			return d, nil
		}
		if _, err := s.Read(ctx, d); err != nil {
			return d, err
		}
	}
	return plan.Decision{}, errUnsettled
}

// survey decides about every mirror that the subjects have, want or are, in the order of their Refs.
func survey(ctx context.Context, s *store.Store, w plan.World, subjects []rules.Ref) ([]plan.Decision, error) {
	if err := each(ctx, subjects, func(ctx context.Context, _ int, ref rules.Ref) error { return s.Prefetch(ctx, ref) }); err != nil {
		return nil, err
	}
	var refs []rules.Ref
	for _, subject := range subjects {
		refs = append(refs, plan.Targets(w, subject)...)
	}
	refs = rules.SortRefs(refs)

	decisions := make([]plan.Decision, len(refs))
	err := each(ctx, refs, func(ctx context.Context, i int, ref rules.Ref) (err error) {
		decisions[i], err = decide(ctx, s, w, ref)
		return err
	})
	holdMassDeletions(w, decisions)
	return decisions, err
}

func each(ctx context.Context, refs []rules.Ref, do func(context.Context, int, rules.Ref) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(16)
	for i, ref := range refs {
		group.Go(func() error {
			return retryIfBusy(ctx, func(ctx context.Context) error { return do(ctx, i, ref) })
		})
	}
	return group.Wait()
}

// retryIfBusy tries again, a few times, where the server or the objects are busy.
func retryIfBusy(ctx context.Context, do func(context.Context) error) error {
	for failures := 0; ; failures++ {
		err := do(ctx)
		busy := kube.ClassOf(err) == kube.Throttled || errors.Is(err, errUnsettled)
		if !busy || failures == 3 || !kube.Sleep(ctx, kube.Backoff(failures, err)) {
			return err
		}
	}
}
