package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// onceRun is what a run for --once keeps, to decide its exit status.
type onceRun struct {
	// patience is how long the API server may fail before the run gives up.
	patience time.Duration

	mu       sync.Mutex
	failures map[rules.Ref]error
}

func (o *onceRun) failed(mirror rules.Ref, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures[mirror] = err
}

func (o *onceRun) succeeded(mirror rules.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.failures, mirror)
}

func (o *onceRun) result() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, err := range o.failures {
		return fmt.Errorf("%d of the mirrors could not be written, as the warnings above say; one error was: %w", len(o.failures), err)
	}
	return nil
}

// RunOnce works until nothing is left to do, and does not retry a refusal. It
// gives up once the API server has been out of reach for the given time.
func (c *Controller) RunOnce(ctx context.Context, finish <-chan struct{}, patience time.Duration) (err error) {
	r := c.newRun(c.sinks.Begin())
	r.once = &onceRun{patience: patience, failures: map[rules.Ref]error{}}
	r.until(ctx, func() { err = r.awaitIdle(finish) })
	return err
}

func (r *run) awaitIdle(finish <-chan struct{}) error {
	for lastFresh, idleBefore := time.Now(), false; ; {
		select {
		case <-finish:
			return errors.New("stopped before every mirror was checked")
		case <-time.After(20 * time.Millisecond):
		}
		idle, stale := true, slices.Collect(maps.Values(r.store.Unreached()))
		runs := r.withRemotes()
		for _, run := range runs {
			stale = slices.Concat(stale, run.config.Monitor.StaleWatchers(), run.config.Monitor.StaleOptional())
			for _, q := range run.queues {
				if err := q.PausedFor(r.once.patience); err != nil {
					return err
				}
				idle = idle && q.Idle()
			}
		}
		if len(stale) == 0 {
			lastFresh = time.Now()
		} else if time.Since(lastFresh) > r.once.patience {
			return errors.New(stale[0])
		}
		idle = idle && len(stale) == 0 && len(runs) == 1+len(r.store.Reached())
		// It takes two idle passes: after we have checked queue A, a worker of B may add to A, and finish.
		if idle && idleBefore {
			return r.once.result()
		}
		idleBefore = idle
	}
}
