package survey

import (
	"context"
	"slices"
	"sync"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// withRollouts is a Memory that surveys the waves of each source once.
type withRollouts struct {
	plan.Memory
	cluster *clusters.Cluster

	mu       sync.Mutex
	bySource map[object.Ref]*plan.Rollout
}

// Rollout keeps no survey that lacks a read, as View.Decide makes those reads and asks again.
func (m *withRollouts) Rollout(source *plan.Object) *plan.Rollout {
	m.mu.Lock()
	defer m.mu.Unlock()
	if known := m.bySource[source.Ref]; known != nil && known.Version == source.Version && known.Unread == nil {
		return known
	}
	m.bySource[source.Ref] = plan.SurveyRollout(source, m.cluster.SyncedWorlds())
	return m.bySource[source.Ref]
}

// Rollout reads a source and its mirrors, and says how its waves stand. It is nil for an object without waves.
func (v *View) Rollout(ctx context.Context, ref object.Ref) (*plan.Rollout, error) {
	for range maxReads {
		source, err := v.Read(ctx, ref)
		if err != nil || !source.HasRollout() {
			return nil, err
		}
		rollout := plan.SurveyRollout(source, v.Hub.SyncedWorlds())
		if rollout.Unread == nil {
			return rollout, nil
		}
		if err := v.readMirrors(ctx, rollout); err != nil {
			return nil, err
		}
	}
	return nil, errUnsettled
}

// readMirrors makes the reads that a survey lacks. Callers take turns, as most want the same ones.
func (v *View) readMirrors(ctx context.Context, rollout *plan.Rollout) error {
	v.readingRollout.Lock()
	defer v.readingRollout.Unlock()
	_, err := Map(ctx, object.SortRefs(slices.Clone(rollout.Unread)), v.Read)
	return err
}
