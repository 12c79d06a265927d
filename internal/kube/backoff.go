package kube

import (
	"context"
	"errors"
	"math/rand/v2"
	"time"
)

// MaxBackoff is the longest pause that the server did not ask for.
const MaxBackoff = 4 * time.Second

// Backoff is how long to wait after the given number of failures in a row, the last being err.
func Backoff(failures int, err error) time.Duration {
	limit := MaxBackoff
	if ClassOf(err) == Unauthorized {
		// A new token can appear at any moment, and a 401 costs the server little.
		limit = time.Second
	}
	pause := min(limit, 100*time.Millisecond<<min(failures, 8))
	pause -= rand.N(pause / 4) //nolint:gosec // Jitter needs no secrecy.
	if e, ok := errors.AsType[*Error](err); ok {
		pause = max(pause, e.RetryAfter)
	}
	return pause
}

// Sleep waits, and reports whether the context is still alive.
func Sleep(ctx context.Context, d time.Duration) bool {
	// No timer: in testing/synctest, two timers that are due as they start can crash Go's race detector.
	if d <= 0 {
		return ctx.Err() == nil
	}
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err() == nil
}
