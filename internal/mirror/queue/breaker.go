package queue

import (
	"errors"
	"log/slog"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

const (
	// serverWide is how many namespaces or sources must fail, with no write answered
	// in between, for the failure to count as the server's.
	serverWide = 16
	// probeGap is the time between turns while it does.
	probeGap = 1500 * time.Millisecond
	// retryGap is the time between retries of all suspects together, beyond the retries that successes earn.
	retryGap = time.Second
	// suspectMemory is how long a suspect with no work is remembered.
	suspectMemory = 2 * time.Minute
)

// breaker is a circuit breaker for each namespace and each source, and one for the server.
//
// Whatever fails becomes a suspect. Its items are set aside, and go one at a time,
// after a backoff, until one succeeds. Everything else carries on at full speed.
// Only when many have become suspects in a row does the whole queue slow down.
//
// It is used under the queue's lock.
type breaker struct {
	queue    *Queue
	log      *slog.Logger
	suspects map[object.Ref]*suspect
	// due and dueSlow hold the suspects whose backoff has passed, and that have items.
	due, dueSlow []*suspect
	slowTurns    int

	// retryAt is when the next retry is free. credit counts the retries that successes have earned.
	retryAt time.Time
	credit  int

	// inARow counts the new suspects since a write was last answered.
	inARow int
	// openedAt is zero unless the failure is the server's. The next turn is then at probeAt.
	openedAt, probeAt time.Time
	failure           error
}

// suspect is a namespace or a source whose last request failed or hung.
type suspect struct {
	name     object.Ref
	since    time.Time
	failures int
	// slow suspects hold a worker for long, so they share a quarter of the workers, and go last.
	slow  bool
	aside []*entry
	// backingOff is set until timer fires, busy while one of its items has a turn, and listed while it is due.
	backingOff, busy, listed bool
	timer                    *time.Timer
	dueAt                    time.Time
}

func (b *breaker) open() bool { return !b.openedAt.IsZero() }

// admits reports whether any turn may begin now.
func (b *breaker) admits() bool {
	if wait := time.Until(b.probeAt); b.open() && wait > 0 {
		b.queue.alarm.Reset(wait)
		return false
	}
	return true
}

func (b *breaker) suspectOf(e *entry) *suspect {
	switch {
	case len(b.suspects) == 0:
		return nil
	case e.culprit != nil && b.suspects[e.culprit.name] == e.culprit:
		return e.culprit
	case e.Task == CheckSource, e.Task == CheckChain:
		return b.suspects[e.Ref]
	case !e.Task.writes():
		return nil
	case b.suspects[e.Ref.NamespaceRef()] != nil:
		return b.suspects[e.Ref.NamespaceRef()]
	default:
		return b.suspects[e.lane.name]
	}
}

// setAside takes an entry that belongs to a suspect.
func (b *breaker) setAside(e *entry) bool {
	s := b.suspectOf(e)
	if s == nil {
		return false
	}
	e.state = setAside
	s.aside = append(s.aside, e)
	b.queue.lanes.tidy(e.lane)
	b.listIfDue(s)
	return true
}

func (b *breaker) listIfDue(s *suspect) {
	if s.backingOff || s.busy || s.listed || len(s.aside) == 0 {
		return
	}
	s.listed = true
	if s.slow {
		b.dueSlow = append(b.dueSlow, s)
	} else {
		b.due = append(b.due, s)
	}
	b.queue.wake.Signal()
}

// nextRetry returns a suspect's entry that may have a turn now, or nil.
func (b *breaker) nextRetry(roomLeft, lanesEmpty bool) (*entry, *suspect) {
	for {
		var from *[]*suspect
		switch {
		case len(b.due) > 0 && roomLeft && b.mayRetry(lanesEmpty):
			from = &b.due
		case len(b.dueSlow) > 0 && lanesEmpty && b.slowTurns < max(1, b.queue.workers/4):
			from = &b.dueSlow
		default:
			return nil, nil
		}
		s := (*from)[0]
		*from = (*from)[1:]
		s.listed = false
		if len(s.aside) == 0 || s.backingOff {
			continue // It was cleared, or blamed again, while it was listed.
		}
		e := s.aside[0]
		s.aside = s.aside[1:]
		e.addedAt = time.Now()
		e.lane = b.queue.lanes.lane(e.lane.name)
		b.queue.metrics.adds.Inc()
		return e, s
	}
}

func (b *breaker) mayRetry(lanesEmpty bool) bool {
	switch wait := time.Until(b.retryAt); {
	case b.open() && !lanesEmpty:
		// What has not been tried yet is the better probe.
		return false
	case b.credit > 0 || wait <= 0:
		return true
	default:
		b.queue.alarm.Reset(wait)
		return false
	}
}

func (b *breaker) began(t *Turn) {
	if b.open() {
		b.probeAt = time.Now().Add(probeGap)
	}
	switch s := t.suspect; {
	case s == nil:
	case s.slow:
		s.busy = true
		t.slow = true
		b.slowTurns++
	case b.credit > 0:
		s.busy = true
		b.credit--
	default:
		s.busy = true
		b.retryAt = time.Now().Add(retryGap)
	}
}

// ended runs at the end of every turn, after any blame.
func (b *breaker) ended(t *Turn) {
	if t.slow {
		b.slowTurns--
	}
	if !t.blamed {
		b.probeAt = time.Time{}
	}
	s := t.suspect
	if s == nil {
		return
	}
	s.busy = false
	if !t.blamed {
		// A turn that made no failed request costs the server nothing. It shows that a source can be
		// read, but it says nothing of a namespace unless it wrote there.
		b.earn(1)
		if s.name.Kind != object.KindNamespace {
			b.clear(s.name)
		}
	}
	b.listIfDue(s)
}

func (b *breaker) earn(retries int) { b.credit = min(b.credit+retries, b.queue.workers) }

// blame makes or keeps a suspect. err is nil for a write that only hung.
func (b *breaker) blame(name object.Ref, err error, slow bool) (s *suspect, isNew bool) {
	s = b.suspects[name]
	if s == nil {
		s = &suspect{name: name, since: time.Now()}
		isNew = true
		b.suspects[name] = s
	}
	// Turns that were in flight together are one failure.
	s.slow = slow
	if !s.backingOff {
		b.backOff(s, kube.Backoff(s.failures, err))
		s.failures++
	}
	if slow && kube.ClassOf(err) != kube.Timeout {
		return s, isNew
	}
	b.failure = err
	if isNew {
		b.inARow++
	}
	if b.inARow >= serverWide && !b.open() {
		b.openedAt = time.Now()
		b.probeAt = time.Now().Add(probeGap)
		b.credit = 0
		b.log.Warn("pausing writes", "error", err)
	}
	if e, ok := errors.AsType[*kube.Error](err); ok && b.open() && time.Until(b.probeAt) < e.RetryAfter {
		b.probeAt = time.Now().Add(e.RetryAfter)
	}
	return s, isNew
}

func (b *breaker) backOff(s *suspect, pause time.Duration) {
	s.backingOff = true
	if s.timer != nil {
		s.timer.Stop()
	}
	var timer *time.Timer
	timer = time.AfterFunc(pause, func() {
		b.queue.mu.Lock()
		defer b.queue.mu.Unlock()
		switch {
		case b.suspects[s.name] != s || s.timer != timer:
		case s.backingOff || s.busy || len(s.aside) > 0:
			s.backingOff = false
			b.listIfDue(s)
			timer.Reset(suspectMemory)
		default:
			b.clear(s.name)
			b.inARow = max(0, b.inARow-1)
		}
	})
	s.timer = timer
	s.dueAt = time.Now().Add(pause)
}

// answered takes the news that the server has dealt with a write, whether or not it accepted it.
func (b *breaker) answered() {
	if b.open() {
		b.log.Info("resuming writes")
	}
	b.inARow = 0
	b.openedAt = time.Time{}
	b.earn(2)
}

// clear ends a suspicion, and sends its items back to their lanes.
func (b *breaker) clear(name object.Ref) {
	s := b.suspects[name]
	if s == nil {
		return
	}
	s.timer.Stop()
	delete(b.suspects, name)
	for _, e := range s.aside {
		b.queue.enter(e, e.lane.name)
	}
	s.aside = nil
}
