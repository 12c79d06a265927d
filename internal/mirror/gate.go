package mirror

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/kube"
)

const (
	// probeGap is how long a probe has before the next one is let through.
	probeGap = time.Second
	// calm is how long without a failure opens the gate, where no write has.
	calm = 2 * kube.MaxBackoff
)

// gate pauses all the workers of a kind behind one backoff when the API server
// is in trouble, and then lets items through one by one until a write succeeds.
type gate struct {
	log *slog.Logger

	mu       sync.Mutex
	failure  error // nil while the gate is open
	failures int
	// since is when the gate closed, until is the end of the pause, and next is
	// when a probe may go without waiting for the one before.
	since, until, next time.Time
	changed            chan struct{}
}

func newGate(log *slog.Logger) *gate { return &gate{log: log, changed: make(chan struct{})} }

// wait returns false if the context ends first.
func (g *gate) wait(ctx context.Context) bool {
	for ctx.Err() == nil {
		g.mu.Lock()
		pause, changed := max(time.Until(g.until), time.Until(g.next)), g.changed
		pass := g.failure == nil || pause <= 0
		if pass && g.failure != nil {
			g.next = time.Now().Add(probeGap)
		}
		g.mu.Unlock()
		if pass {
			return true
		}
		select {
		case <-ctx.Done():
		case <-changed:
		case <-time.After(pause):
		}
	}
	return false
}

// report takes the result of an item.
func (g *gate) report(err error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	now := time.Now()
	switch {
	case kube.ClassOf(err).General():
		if g.failure == nil {
			g.since = now
		}
		if kube.ClassOf(g.failure) != kube.ClassOf(err) {
			g.log.Warn("pausing writes", "error", err)
		}
		g.failure = err
		// Items that were already in flight are all one failure.
		if now.After(g.until) {
			g.until = now.Add(kube.Backoff(g.failures, err))
			g.failures++
		}
	case g.failure == nil:
		return
	case now.After(g.until.Add(calm)):
		g.openLocked()
	}
	g.next = time.Time{}
	g.wake()
}

// wrote takes the news of a write that the server accepted.
func (g *gate) wrote() {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.failure != nil && time.Now().After(g.until) {
		g.openLocked()
		g.wake()
	}
}

func (g *gate) openLocked() {
	g.failure, g.failures = nil, 0
	g.log.Info("resuming writes")
}

func (g *gate) wake() {
	close(g.changed)
	g.changed = make(chan struct{})
}

// closedFor returns the last failure if the gate has been closed for that long.
func (g *gate) closedFor(d time.Duration) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.until.Sub(g.since) < d {
		return nil
	}
	return g.failure
}
