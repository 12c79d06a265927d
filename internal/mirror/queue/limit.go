package queue

import "time"

const (
	// slowFloor is the least that a write must take before it counts as hung.
	slowFloor = 1500 * time.Millisecond
	// limitMemory is how long after the last 429 the limit is lifted, though no write has raised it.
	limitMemory = 30 * time.Second
)

// limit lets the number of turns in flight find the level that the API server's
// Priority and Fairness allows. It also learns how long a write usually takes.
type limit struct {
	most, now int
	cutAt     time.Time
	successes int
	usual     time.Duration
}

func (l *limit) current() int {
	if l.now < l.most && time.Since(l.cutAt) > limitMemory {
		l.now = l.most
	}
	return l.now
}

// throttled halves the limit, once for all the turns that set out together.
func (l *limit) throttled(began time.Time) {
	if !began.Before(l.cutAt) {
		l.now = max(1, l.now/2)
		l.cutAt = time.Now()
		l.successes = 0
	}
}

// succeeded raises the limit slowly, as each step too far costs one mirror a wait of a second.
func (l *limit) succeeded(took time.Duration) {
	l.usual += (min(took, 2*l.slowAfter()) - l.usual) / 32
	l.successes++
	if l.successes >= max(20, 4*l.now) {
		l.now = min(l.now+1, l.most)
		l.successes = 0
	}
}

// slowAfter is when a write counts as hung. On a server that is slow for all, none does.
func (l *limit) slowAfter() time.Duration { return max(slowFloor, 8*l.usual) }
