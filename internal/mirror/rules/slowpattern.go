package rules

import (
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
)

const (
	matchTimeout = 100 * time.Millisecond
	// A list may take this long per name. Time above it is debt, and a list
	// that runs up maxDebt answers Unknown, unevaluated, for slowPenalty.
	allowancePerName = time.Millisecond
	maxDebt          = 3 * matchTimeout
	slowPenalty      = 10 * time.Minute
)

// budget is the time that a list has run over. It is the only state, and the only clock, in this package.
type budget struct {
	mu        sync.Mutex
	debt      time.Duration
	timedOut  bool
	slowUntil time.Time
}

func (l *list) matchPatterns(name string) Answer {
	answer, allowance := No, allowancePerName/time.Duration(len(l.patterns))
	for _, pattern := range l.patterns {
		if pattern.rulesOut(name) {
			continue
		}
		if pattern.regexp == nil {
			return Yes
		}
		compiled, err := pattern.regexp()
		if err != nil || l.budget.suspended() {
			answer = Unknown
			continue
		}
		matched, took := timedMatch(compiled, name, allowance)
		l.budget.charge(took-allowance, matched == Unknown)
		if answer = max(answer, matched); answer == Yes {
			break
		}
	}
	return answer
}

// timedMatch returns the least time of a few tries. The clock also runs while
// the goroutine does not, so one slow match proves nothing.
func timedMatch(pattern *regexp2.Regexp, name string, allowance time.Duration) (answer Answer, least time.Duration) {
	answer, least = Unknown, 2*matchTimeout
	for try := 0; try < 3 && least > allowance; try++ {
		start := time.Now()
		matched, err := pattern.MatchString(name)
		least = min(least, time.Since(start))
		if err == nil {
			answer = AnswerOf(matched)
		}
	}
	return answer, least
}

func (b *budget) suspended() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return time.Now().Before(b.slowUntil)
}

func (b *budget) charge(excess time.Duration, timedOut bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timedOut = b.timedOut || timedOut
	if b.debt = max(0, b.debt+excess); b.debt >= maxDebt {
		b.debt, b.timedOut, b.slowUntil = 0, true, time.Now().Add(slowPenalty)
	}
}

func (l *list) slowness() []Problem {
	if l == nil {
		return nil
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if !l.budget.timedOut {
		return nil
	}
	return []Problem{{
		PatternTooSlow, l.annotation, "a pattern ran out of time, so it grants and removes nothing",
		`simplify it, for example by removing nested repeats such as "(a+)+"`,
	}}
}
