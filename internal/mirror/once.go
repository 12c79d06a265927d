package mirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/object"
)

// idlePoll is how often --once looks whether its work is done.
const idlePoll = 20 * time.Millisecond

// RunOnce works until nothing is left to do, and does not retry a refusal.
// It gives up on a cluster whose API server has been out of reach for the given time, and finishes the others.
func (c *Controller) RunOnce(ctx context.Context, finish <-chan struct{}, patience time.Duration) (err error) {
	t := c.newTerm(&onceResult{patience: patience, failures: map[object.Ref]error{}})
	t.runUntil(ctx, func() { err = t.awaitIdle(finish) })
	return err
}

func (t *term) awaitIdle(finish <-chan struct{}) error {
	// troubledSince has each cluster that cannot be seen now, and lost each that has been given up on. The hub is "".
	troubledSince := map[string]time.Time{}
	lost := map[string]error{}
	for idleBefore := false; ; {
		select {
		case <-finish:
			return errors.New("stopped before every mirror was checked")
		case <-time.After(idlePoll):
		}
		idle := true
		for name, p := range t.progress() {
			if p.trouble == nil || troubledSince[name].IsZero() {
				troubledSince[name] = time.Now()
			}
			if lost[name] == nil && (p.paused || t.once.outOfPatience(time.Since(troubledSince[name]))) {
				lost[name] = p.trouble
			}
			idle = idle && (p.idle || lost[name] != nil)
		}
		if lost[""] != nil {
			return lost[""]
		}
		// It takes two idle passes: after we have checked queue A, a worker of B may add to A, and finish.
		if idle && idleBefore {
			return joinInOneLine(lost, t.once.err())
		}
		idleBefore = idle
	}
}

// progress is how far --once has come in one cluster.
type progress struct {
	idle bool
	// trouble says why the cluster cannot be seen or written.
	trouble error
	// paused is set if a queue has had that trouble for longer than our patience.
	paused bool
}

// progress has each cluster that is not refused, by name.
func (t *term) progress() map[string]progress {
	all := map[string]progress{}
	// In this order, so that a cluster which is reached meanwhile is in one list or the other.
	unreached := t.clusters.Unreached()
	for _, cluster := range t.clusters.All() {
		all[cluster.Name()] = progress{} // Its run may have yet to start.
	}
	for _, r := range t.runs() {
		p := r.progress()
		if r != t.hub && !p.idle {
			p.trouble = cmp.Or(p.trouble, t.clusters.FileError()) // Deletions wait for the file.
		}
		all[r.cluster.Name()] = p
	}
	for name, why := range unreached {
		all[name] = progress{trouble: errors.New(why)}
	}
	return all
}

func (r *run) progress() progress {
	p := progress{idle: true}
	if stale := slices.Concat(r.monitor.StaleWatchers(), r.monitor.StaleOptional()); len(stale) > 0 {
		p = progress{trouble: errors.New(stale[0])}
	}
	for _, q := range r.queues {
		p.idle = p.idle && q.Idle()
		if err := q.PausedFor(r.once.patience); err != nil {
			p = progress{trouble: err, paused: true}
		}
	}
	if name := r.cluster.Name(); name != "" && p.trouble != nil {
		p.trouble = fmt.Errorf("the cluster %s is out of reach: %w", name, p.trouble)
	}
	return p
}

// joinInOneLine returns nil if no cluster was lost, and no write has failed.
func joinInOneLine(lost map[string]error, failedWrites error) error {
	var causes []string
	for _, name := range slices.Sorted(maps.Keys(lost)) {
		causes = append(causes, lost[name].Error())
	}
	if causes == nil {
		return failedWrites
	}
	if failedWrites != nil {
		causes = append(causes, failedWrites.Error())
	}
	return errors.New(strings.Join(causes, "; and "))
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
