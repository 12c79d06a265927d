package queue

import (
	"context"
	"errors"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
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

// TimedWrite is a write in the item's namespace, from whose duration the queue learns.
type TimedWrite struct {
	turn      *Turn
	began     time.Time
	slowAfter time.Duration

	ctx    context.Context //nolint:containedctx // End needs its cause.
	cancel context.CancelCauseFunc
	// timer is nil for a write that is never abandoned.
	timer *time.Timer
}

// BeginWrite returns the context for a write. The context ends if the write hangs while other work waits.
func (t *Turn) BeginWrite(ctx context.Context) (context.Context, *TimedWrite) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	w := &TimedWrite{turn: t, began: time.Now(), slowAfter: q.limit.slowAfter()}
	w.ctx, w.cancel = context.WithCancelCause(ctx)
	if t.suspect == nil && q.workers >= fewestToPreempt {
		w.timer = time.AfterFunc(w.slowAfter, w.preemptIfOthersWait)
	}
	return w.ctx, w
}

func (w *TimedWrite) preemptIfOthersWait() {
	q := w.turn.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	othersWait := q.lanes.length+len(q.breaker.due) > 0 && !q.breaker.open()
	if othersWait && time.Since(w.began) >= q.limit.slowAfter() {
		w.cancel(ErrPreempted)
	} else if w.ctx.Err() == nil {
		w.timer.Reset(slowFloor / 10)
	}
}

// End takes the write's error. It returns the same, or ErrPreempted.
func (w *TimedWrite) End(err error) error {
	t := w.turn
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	defer w.cancel(nil)
	if w.timer != nil {
		w.timer.Stop()
	}

	namespace := t.Ref.NamespaceRef()
	t.hung = err != nil && time.Since(w.began) >= w.slowAfter
	switch {
	case err != nil && errors.Is(context.Cause(w.ctx), ErrPreempted):
		t.blamed = true
		t.retry = true
		t.entry.culprit, _ = q.breaker.blame(namespace, nil, true)
		return ErrPreempted
	case kube.ClassOf(err).Transient():
		// The caller goes on to Blame.
	case t.hung:
		t.blamed = true
		q.breaker.blame(namespace, nil, true)
	default:
		q.breaker.answered()
		q.breaker.clear(namespace)
		if err == nil {
			q.limit.succeeded(time.Since(w.began))
		}
	}
	return err
}

// lasting is how long a suspect must have failed before that is worth a Warning.
const lasting = 3 * time.Second

// Blame counts a failure that may be the server's against a namespace or a source, and asks for another
// turn. own reports that the failure lasts, and is the culprit's own, as others succeed or few have failed.
func (t *Turn) Blame(culprit object.Ref, err error) (own bool, failingFor time.Duration) {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	s, isNew := q.breaker.blame(culprit, err, t.hung)
	if isNew && kube.ClassOf(err) == kube.Throttled {
		q.limit.throttled(t.Began)
	}
	t.blamed = true
	t.retry = true
	t.entry.culprit = s
	return !q.breaker.open() && (t.hung || time.Since(s.since) >= lasting), time.Since(s.since)
}

// Refused takes a failure that is the item's alone. It is retried after 1 s, and then ever later, up to a minute.
func (t *Turn) Refused() {
	q := t.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	t.refused = true
	t.retryAt = time.Now().Add(min(time.Minute, time.Second<<min(q.refusals[t.Item], 6)))
	q.refusals[t.Item]++
}

// GiveUp takes back any request for another turn, and keeps the item among the Stalled.
func (t *Turn) GiveUp() {
	t.Refused()
	t.retry = false
	t.retryAt = time.Time{}
}

// Done ends the turn.
func (t *Turn) Done() {
	q := t.queue
	e := t.entry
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
		delete(q.entries, t.Item)
		if len(q.entries) == 0 {
			q.entries = map[Item]*entry{} // A map never gives back the memory of a fan-out.
		}
	}
	e.again = false
	q.lanes.tidy(e.lane)
	q.metrics.working.Observe(time.Since(t.Began).Seconds())
	q.wake.Signal()
}
