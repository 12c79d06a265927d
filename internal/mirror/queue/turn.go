package queue

import (
	"context"
	"errors"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Turn is a worker's hold on an item.
type Turn struct {
	Item
	Began time.Time

	queue *Queue
	entry *entry
	// suspect is set if this turn is its retry, and slow if it takes one of the slow suspects' workers.
	suspect *suspect
	slow    bool

	// How the turn went. blamed is set by a request that failed or hung.
	blamed, refused bool
	// retry asks for another turn as soon as the breaker allows, and retryAt for one at that time.
	retry   bool
	retryAt time.Time
	// hung is set by a write that took long to fail.
	hung bool
}

// CatchUp says that the worker is about to look at the caches, so that no change up to now needs another turn.
func (t *Turn) CatchUp() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.entry.again = false
}

// RetryAt asks for another turn. A time that has passed means at once.
func (t *Turn) RetryAt(at time.Time) { t.retryAt = at }

// ErrPreempted is a write that was abandoned, as it hung while other work waited. It gets another turn.
var ErrPreempted = errors.New("the write was put off, as it hung while others waited")

// fewestToPreempt is the fewest workers with which a write is ever abandoned. Whoever
// asks for fewer wants to spare the server, not to have it begin more writes.
const fewestToPreempt = 4

// Write makes a write in the item's namespace, and learns from how long it takes.
// The context that it passes on ends if the write hangs while other work waits.
func (t *Turn) Write(ctx context.Context, write func(context.Context) error) error {
	q := t.queue
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	q.mu.Lock()
	began, slowAfter := time.Now(), q.limit.slowAfter()
	if t.suspect == nil && q.workers >= fewestToPreempt {
		var timer *time.Timer
		timer = time.AfterFunc(slowAfter, func() {
			q.mu.Lock()
			defer q.mu.Unlock()
			if q.lanes.length+len(q.breaker.due) > 0 && !q.breaker.open() && time.Since(began) >= q.limit.slowAfter() {
				cancel(ErrPreempted)
			} else if ctx.Err() == nil {
				timer.Reset(slowFloor / 10)
			}
		})
		defer timer.Stop()
	}
	q.mu.Unlock()

	err := write(ctx)

	q.mu.Lock()
	defer q.mu.Unlock()
	class, namespace := kube.ClassOf(err), t.Ref.NamespaceRef()
	switch t.hung = err != nil && time.Since(began) >= slowAfter; {
	case err != nil && errors.Is(context.Cause(ctx), ErrPreempted):
		t.blamed, t.retry = true, true
		t.entry.culprit, _ = q.breaker.blame(namespace, nil, true)
		return ErrPreempted
	case class.Transient():
		// The caller goes on to Blame.
	case t.hung:
		t.blamed = true
		q.breaker.blame(namespace, nil, true)
	default:
		q.breaker.answered()
		q.breaker.clear(namespace)
		if err == nil {
			q.limit.succeeded(time.Since(began))
		}
	}
	return err
}

// lasting is how long a suspect must have failed before that is worth a Warning.
const lasting = 3 * time.Second

// Blame counts a failure that may be the server's against a namespace or a source, and asks for another
// turn. own reports that it lasts, and that it is the culprit's own, as others succeed or few have failed.
func (t *Turn) Blame(culprit rules.Ref, err error) (own bool, failingFor time.Duration) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	s, isNew := q.breaker.blame(culprit, err, t.hung)
	if isNew && kube.ClassOf(err) == kube.Throttled {
		q.limit.throttled(t.Began)
	}
	t.blamed, t.retry, t.entry.culprit = true, true, s
	return !q.breaker.open() && (t.hung || time.Since(s.since) >= lasting), time.Since(s.since)
}

// Refused takes a failure that is the item's alone. It is retried after 1 s, and then ever later, up to a minute.
func (t *Turn) Refused() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	t.refused, t.retryAt = true, time.Now().Add(min(time.Minute, time.Second<<min(q.refusals[t.Item], 6)))
	q.refusals[t.Item]++
}

// GiveUp takes back any request for another turn, and keeps the item among the Stalled.
func (t *Turn) GiveUp() {
	t.Refused()
	t.retry, t.retryAt = false, time.Time{}
}

// Done ends the turn.
func (t *Turn) Done() {
	q, e := t.queue, t.entry
	q.mu.Lock()
	defer q.mu.Unlock()
	delete(q.turns, t)
	if !t.refused {
		delete(q.refusals, t.Item)
	}
	e.lane.held--
	q.breaker.ended(t)

	switch {
	case t.retry && q.breaker.setAside(e):
		q.metrics.retries.Inc()
	case t.retry, e.again, !t.retryAt.IsZero() && !t.retryAt.After(time.Now()):
		q.enter(e, e.lane.name)
	case !t.retryAt.IsZero():
		q.delay(e, t.retryAt)
	default:
		if delete(q.entries, t.Item); len(q.entries) == 0 {
			q.entries = map[Item]*entry{} // A map never gives back the memory of a fan-out.
		}
	}
	e.again = false
	q.lanes.tidy(e.lane)
	q.metrics.working.Observe(time.Since(t.Began).Seconds())
	q.wake.Signal()
}
