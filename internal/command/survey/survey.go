package survey

import (
	"cmp"
	"context"
	"errors"

	"golang.org/x/sync/errgroup"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

const (
	// maxReads ends a decision during which the objects change as fast as they are read.
	maxReads = 8
	// maxRetries is how often a request is made again while the server or the objects are busy.
	maxRetries  = 3
	concurrency = 16
)

var errUnsettled = errors.New("the objects keep changing")

// Decide asks the planner about a mirror, and reads the content that the planner needs.
// A subcommand writes nothing, so it skips the live reads that only confirm a write.
func (v *View) Decide(ctx context.Context, w plan.World, ref object.Ref) (plan.Decision, error) {
	for range maxReads {
		d := plan.Decide(w, ref)
		var err error
		switch {
		case !d.Read.IsZero():
			_, err = v.Named(d.Read.Ref.Cluster).Read(ctx, d.Read)
		case d.Schedule != nil && d.Schedule.Rollout != nil && d.Schedule.Rollout.Unread != nil:
			err = v.readMirrors(ctx, d.Schedule.Rollout)
		default:
			return d, nil
		}
		if err != nil {
			return d, err
		}
	}
	return plan.Decision{}, errUnsettled
}

// Survey decides about every mirror in the World's Target that the objects have, want or are.
// The decisions are in the order of their Refs.
func (v *View) Survey(ctx context.Context, w plan.World, objects []object.Ref) ([]plan.Decision, error) {
	cluster := v.Named(w.TargetName)
	_, err := Map(ctx, objects, func(ctx context.Context, ref object.Ref) (struct{}, error) {
		return struct{}{}, cluster.Prefetch(ctx, ref)
	})
	if err != nil {
		return nil, err
	}
	return Map(ctx, plan.Targets(w, objects...), func(ctx context.Context, mirror object.Ref) (plan.Decision, error) {
		return v.Decide(ctx, w, mirror)
	})
}

// SurveyAll is Survey in each cluster.
func (v *View) SurveyAll(ctx context.Context, objects []object.Ref) (decisions []plan.Decision, err error) {
	for _, cluster := range v.All() {
		more, err := v.Survey(ctx, World(cluster), objects)
		if err != nil {
			return nil, err
		}
		decisions = append(decisions, more...)
	}
	return decisions, nil
}

// States gives each mirror's state. A mirror that matches its source is not in sync if an earlier link is behind.
func States(w plan.World, decisions []plan.Decision) map[object.Ref]plan.State {
	states := map[object.Ref]plan.State{}
	for _, d := range decisions {
		states[d.Mirror] = cmp.Or(d.DetailedState(), plan.Frozen)
	}
	var behind []object.Ref
	for mirror, state := range states {
		if (state == plan.Differs || state.Summary() == plan.Waiting) && mirror.Cluster == "" {
			behind = append(behind, mirror)
		}
	}
	for _, mirror := range plan.Copies(w, behind...) {
		if states[mirror] == plan.InSync {
			states[mirror] = plan.Differs
		}
	}
	return states
}

// Map calls do for each Ref, several at a time, and returns the results in the same order.
func Map[T any](ctx context.Context, refs []object.Ref, do func(context.Context, object.Ref) (T, error)) ([]T, error) {
	results := make([]T, len(refs))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(concurrency)
	for i, ref := range refs {
		group.Go(func() error {
			return RetryIfBusy(ctx, func(ctx context.Context) (err error) {
				results[i], err = do(ctx, ref)
				return err
			})
		})
	}
	return results, group.Wait()
}

// RetryIfBusy tries again, a few times, while the server or the objects are busy.
func RetryIfBusy(ctx context.Context, do func(context.Context) error) error {
	for failures := 0; ; failures++ {
		err := do(ctx)
		busy := kube.ClassOf(err) == kube.Throttled || errors.Is(err, errUnsettled)
		if !busy || failures == maxRetries || !kube.Sleep(ctx, kube.Backoff(failures, err)) {
			return err
		}
	}
}
