package pattern

import (
	"sync"
	"time"
)

const (
	matchTimeout = 100 * time.Millisecond
	// A list may take allowancePerName for each name. Time above the allowance is debt,
	// and a list that runs up maxDebt is not evaluated for the length of slowPenalty.
	allowancePerName = time.Millisecond
	maxDebt          = 3 * matchTimeout
	slowPenalty      = 10 * time.Minute
	// maxTries is how often a match that seems slow is timed.
	maxTries = 3
)

// budget is the time that a list has run over. It is the only clock that the planner's answers depend on.
type budget struct {
	mu        sync.Mutex
	debt      time.Duration
	ranOut    bool
	slowUntil time.Time
}

// match charges the least time of a few tries. The clock also runs while the
// goroutine waits for a core, so one slow try proves nothing.
func (b *budget) match(m matcher, name string, allowance time.Duration) (matched, decided bool) {
	if b.suspended() {
		return false, false
	}
	least := 2 * matchTimeout
	for try := 0; try < maxTries && least > allowance; try++ {
		start := time.Now()
		result, err := m.MatchString(name)
		least = min(least, time.Since(start))
		if err == nil {
			matched = result
			decided = true
		}
	}
	b.charge(least-allowance, !decided)
	return matched, decided
}

func (b *budget) charge(excess time.Duration, timedOut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.ranOut = b.ranOut || timedOut
	b.debt = max(0, b.debt+excess)
	if b.debt >= maxDebt {
		b.debt = 0
		b.ranOut = true
		b.slowUntil = time.Now().Add(slowPenalty)
	}
}

func (b *budget) suspended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Before(b.slowUntil)
}

func (b *budget) everRanOut() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.ranOut
}
