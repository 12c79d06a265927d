package mirror

import (
	"context"
	"time"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/mirror/plan"
)

// negligibleWait is too short to make a live read old.
const negligibleWait = 20 * time.Millisecond

// writeSlot is the right to send a write at once. It covers all that one may have
// to wait for: --concurrency, --kube-api-qps, and the bound on memory.
type writeSlot struct {
	run *run
	// releases is nil while the slot is not held.
	releases []func()
}

// waitFor takes the slot, unless it is held. It reports whether the caller must
// decide again, as that took some time or the context has ended.
func (s *writeSlot) waitFor(ctx context.Context, d plan.Decision, watchdog *health.Watchdog) (waited bool) {
	if s.releases != nil {
		return false
	}
	// Waiting for a slot is no hang. A holder that is stuck trips its own watchdog.
	watchdog.Pause()
	defer watchdog.Expect(s.run.stepTimeout())

	began, sizes := time.Now(), []int{0}
	if d.Desired != nil && d.Action != plan.Delete {
		sizes[0] = d.Desired.Body.Size
	}
	if d.Action == plan.Replace {
		sizes = append(sizes, 0, 0) // A dry run, a delete and a create.
	}
	for _, size := range sizes {
		release, err := s.run.store.Reserve(ctx, d.Mirror.Kind, size)
		if err != nil {
			return true
		}
		s.releases = append(s.releases, release)
	}
	if s.run.writes.Acquire(ctx, 1) != nil {
		return true
	}
	s.releases = append(s.releases, func() { s.run.writes.Release(1) })
	return time.Since(began) > negligibleWait
}

func (s *writeSlot) release() {
	for _, release := range s.releases {
		release()
	}
	s.releases = nil
}
