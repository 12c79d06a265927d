// Package queue says whose turn it is, how many are in flight, and how long each
// failure waits. It is built so that nothing which is large, slow or broken can
// hold up the rest:
//
//   - Each source has a lane, and lanes take turns (lanes.go).
//   - A namespace or source whose requests fail or hang is set aside, and retried within a budget (breaker.go).
//   - The number of turns in flight halves on a 429, and rises slowly (limit.go).
//   - A mirror that someone keeps undoing is repaired at a bounded rate (repair.go).
//   - Writes to other clusters share a bound, which dark clusters cannot use up (remotewrites.go).
package queue

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/object"
)

// Task is a sort of work.
type Task uint8

// The tasks.
const (
	// SyncMirror and SyncAccount decide about one object, and write it.
	SyncMirror Task = iota
	SyncAccount
	// The checks queue the work that a change may have made.
	CheckSource
	// CheckChain is CheckSource for the mirrors at every hop.
	CheckChain
	// CheckRollout looks how far a source's update has come through its waves.
	CheckRollout
	CheckNamespace
	CheckAll
	CheckAllAccounts
)

func (t Task) writes() bool { return t == SyncMirror || t == SyncAccount }

// Item is a piece of work. No two workers hold the same one.
type Item struct {
	Task Task
	Ref  object.Ref
}

// RoutineLane is for work that no change has asked for. Every other lane is named after a source or a namespace.
var RoutineLane = object.Ref{}

type state uint8

const (
	ready    state = iota // in its lane
	setAside              // with a suspect
	delayed               // on a timer
	held                  // by a worker
)

// entry is an Item, from its adding until its last turn.
type entry struct {
	Item
	lane  *lane
	state state
	// again is set if the item was added while a worker held it.
	again   bool
	addedAt time.Time
	// timer ends a delay, at dueAt.
	timer *time.Timer
	dueAt time.Time
	// culprit is what its last failure counted against, whose backoff it must wait out.
	culprit *suspect
}

// Queue is the work on one kind.
type Queue struct {
	name    string
	workers int
	metrics queueMetrics

	mu      sync.Mutex
	wake    *sync.Cond
	alarm   *time.Timer
	entries map[Item]*entry
	turns   map[*Turn]struct{}
	// refusals counts each item's refusals in a row.
	refusals map[Item]int
	lanes    lanes
	breaker  breaker
	limit    limit
}

// New returns a queue for that many workers. Close it once they have stopped.
func New(name string, workers int, metrics *Metrics, log *slog.Logger) *Queue {
	q := &Queue{
		name: name, workers: workers, entries: map[Item]*entry{}, turns: map[*Turn]struct{}{}, refusals: map[Item]int{},
		lanes: lanes{byName: map[object.Ref]*lane{}}, limit: limit{most: workers, now: workers},
	}
	q.wake = sync.NewCond(&q.mu)
	q.alarm = time.AfterFunc(time.Hour, q.signal)
	q.breaker = breaker{queue: q, log: log, suspects: map[object.Ref]*suspect{}}
	q.metrics = metrics.add(q)
	return q
}

// Add queues the item, unless it is waiting already. Adding cuts short the item's own delay.
func (q *Queue) Add(item Item, lane object.Ref) {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entries[item]
	switch {
	case e == nil:
		e = &entry{Item: item}
		q.entries[item] = e
	case e.state == held:
		e.again = true
		return
	case e.state == delayed:
		e.timer.Stop()
	case e.state == ready && e.lane.name == RoutineLane && lane != RoutineLane:
		q.lanes.remove(e)
		q.countSkipped()
	default:
		return
	}
	q.enter(e, lane)
}

// enter makes an entry ready.
func (q *Queue) enter(e *entry, lane object.Ref) {
	e.state = ready
	e.addedAt = time.Now()
	q.lanes.push(e, lane)
	q.metrics.adds.Inc()
	q.wake.Signal()
}

// countSkipped accounts for a ready entry that gets no turn, so that each add in the metrics has its end.
func (q *Queue) countSkipped() { q.metrics.working.Observe(0) }

func (q *Queue) delay(e *entry, until time.Time) {
	q.metrics.retries.Inc()
	var timer *time.Timer
	timer = time.AfterFunc(time.Until(until), func() {
		q.mu.Lock()
		defer q.mu.Unlock()
		if e.state == delayed && e.timer == timer {
			q.enter(e, e.lane.name)
		}
	})
	e.state = delayed
	e.timer = timer
	e.dueAt = until
}

// Next waits for a turn, which the caller must end with Done. It returns nil once the context has ended.
func (q *Queue) Next(ctx context.Context) *Turn {
	q.mu.Lock()
	defer q.mu.Unlock()
	for ctx.Err() == nil {
		if turn := q.take(); turn != nil {
			q.wake.Signal() // There may be more.
			return turn
		}
		stop := context.AfterFunc(ctx, q.signalAll)
		q.wake.Wait()
		stop()
	}
	return nil
}

func (q *Queue) take() *Turn {
	if !q.breaker.admits() {
		return nil
	}
	roomLeft := len(q.turns)-q.breaker.slowTurns < q.limit.current()
	e, suspect := q.breaker.nextRetry(roomLeft, q.lanes.length == 0)
	for e == nil && roomLeft {
		// The last eighth of the workers is kept for lanes that have few, so that a new change always finds one.
		reserve := q.workers / 8
		e = q.lanes.pop(func(l *lane) bool { return l.held < reserve || len(q.turns) < q.workers-reserve })
		if e == nil {
			break
		}
		if q.breaker.setAside(e) {
			q.countSkipped()
			e = nil
		}
	}
	if e == nil {
		// What was just set aside may be due at once.
		e, suspect = q.breaker.nextRetry(roomLeft, q.lanes.length == 0)
		if e == nil {
			return nil
		}
	}
	turn := &Turn{Item: e.Item, Began: time.Now(), queue: q, entry: e, suspect: suspect}
	e.state = held
	q.turns[turn] = struct{}{}
	e.lane.held++
	q.breaker.began(turn)
	q.metrics.waiting.Observe(time.Since(e.addedAt).Seconds())
	return turn
}

func (q *Queue) signal() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wake.Signal()
}

func (q *Queue) signalAll() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.wake.Broadcast()
}

// RedoInFlight gives each mirror that a worker holds another turn.
func (q *Queue) RedoInFlight() {
	q.mu.Lock()
	defer q.mu.Unlock()
	for turn := range q.turns {
		turn.entry.again = turn.entry.again || turn.Task == SyncMirror
	}
}

// Stalled reports whether the item's last try failed, or whether it is set aside.
func (q *Queue) Stalled(item Item) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	e := q.entries[item]
	return q.refusals[item] > 0 || e != nil && q.breaker.suspectOf(e) != nil
}

// Idle reports whether nothing is queued, held, or due later.
func (q *Queue) Idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.entries) == 0
}

// PausedFor returns the last failure if the API server has failed every request for that long.
func (q *Queue) PausedFor(d time.Duration) error {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.breaker.openedAt.IsZero() || time.Since(q.breaker.openedAt) < d {
		return nil
	}
	return q.breaker.failure
}

// Close drops what is left.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.alarm.Stop()
	for _, e := range q.entries {
		if e.state == ready {
			q.countSkipped()
		}
		e.state = held
		if e.timer != nil {
			e.timer.Stop()
		}
	}
	for _, s := range q.breaker.suspects {
		s.timer.Stop()
	}
	q.lanes = lanes{byName: map[object.Ref]*lane{}}
	q.breaker.suspects = map[object.Ref]*suspect{}
}
