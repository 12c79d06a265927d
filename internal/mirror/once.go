package mirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/object"
)

// idlePoll is how often --once looks whether its work is done.
const idlePoll = 20 * time.Millisecond

// RunOnce works until nothing is left to do, and does not retry a refusal.
// It gives up once an API server has been out of reach for the given time.
func (c *Controller) RunOnce(ctx context.Context, finish <-chan struct{}, patience time.Duration) (err error) {
	t := c.newTerm(&onceResult{patience: patience, failures: map[object.Ref]error{}})
	t.runUntil(ctx, func() { err = t.awaitIdle(finish) })
	return err
}

func (t *term) awaitIdle(finish <-chan struct{}) error {
	lastFresh := time.Now()
	idleBefore := false
	for {
		select {
		case <-finish:
			return errors.New("stopped before every mirror was checked")
		case <-time.After(idlePoll):
		}
		runs := t.runs()
		idle := len(runs) == len(t.clusters.All())
		stale := slices.Collect(maps.Values(t.clusters.Unreached()))
		for _, r := range runs {
			stale = slices.Concat(stale, r.monitor.StaleWatchers(), r.monitor.StaleOptional())
			for _, q := range r.queues {
				if err := q.PausedFor(t.once.patience); err != nil {
					return err
				}
				idle = idle && q.Idle()
			}
		}
		if len(stale) == 0 {
			lastFresh = time.Now()
		} else if t.once.outOfPatience(time.Since(lastFresh)) {
			return errors.New(stale[0])
		}
		idle = idle && len(stale) == 0
		// It takes two idle passes: after we have checked queue A, a worker of B may add to A, and finish.
		if idle && idleBefore {
			return t.once.err()
		}
		idleBefore = idle
	}
}

// onceResult gathers what decides the exit status of --once.
type onceResult struct {
	// patience is how long an API server may fail before --once gives up.
	patience time.Duration

	mu       sync.Mutex
	failures map[object.Ref]error
}

// outOfPatience is false for a nil onceResult, as the controller never gives up.
func (o *onceResult) outOfPatience(failingFor time.Duration) bool {
	return o != nil && failingFor > o.patience
}

func (o *onceResult) failed(mirror object.Ref, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.failures[mirror] = err
}

func (o *onceResult) succeeded(mirror object.Ref) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.failures, mirror)
}

func (o *onceResult) err() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, err := range o.failures {
		return fmt.Errorf("%d of the mirrors could not be written, as the warnings above say; one error was: %w",
			len(o.failures), err)
	}
	return nil
}
