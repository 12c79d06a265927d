package mirror

import (
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"

	"github.com/reflector/reflector/internal/mirror/rules"
)

type task uint8

const (
	checkMirror task = iota
	checkSource
	checkNamespace
	checkAll
)

// item is a piece of work. No two workers hold the same one.
type item struct {
	task task
	key  rules.Key
}

// Lanes take turns. Besides these, each source and each namespace has one.
var (
	retries = rules.Key{}
	urgent  = rules.Key{Name: "urgent"}
	routine = rules.Key{Name: "routine"}
)

// queue is client-go's work queue, shared fairly between lanes, so that a
// fan-out to thousands of namespaces holds up nothing else.
type queue struct {
	workqueue.TypedRateLimitingInterface[item]
	lanes *lanes
}

func newQueue(name string, metrics workqueue.MetricsProvider) *queue {
	l := &lanes{waiting: map[rules.Key][]item{}, bound: map[item]rules.Key{}, held: map[item]int{}}
	return &queue{lanes: l, TypedRateLimitingInterface: workqueue.NewTypedRateLimitingQueueWithConfig(
		workqueue.NewTypedItemExponentialFailureRateLimiter[item](time.Second, time.Minute),
		workqueue.TypedRateLimitingQueueConfig[item]{DelayingQueue: workqueue.NewTypedDelayingQueueWithConfig(
			workqueue.TypedDelayingQueueConfig[item]{Name: name, MetricsProvider: metrics, Queue: workqueue.NewTypedWithConfig(
				workqueue.TypedQueueConfig[item]{Name: name, MetricsProvider: metrics, Queue: l},
			)},
		)},
	)}
}

func (q *queue) add(it item, lane rules.Key) {
	q.lanes.bind(it, lane)
	q.Add(it)
}

func (q *queue) addAfter(it item, delay time.Duration) {
	q.lanes.bind(it, retries)
	q.AddAfter(it, delay)
}

// Done ends a worker's hold on the item.
func (q *queue) Done(it item) {
	q.TypedRateLimitingInterface.Done(it)
	q.lanes.mu.Lock()
	defer q.lanes.mu.Unlock()
	if q.lanes.held[it]--; q.lanes.held[it] == 0 {
		delete(q.lanes.held, it)
	}
}

// busy reports whether a worker holds the item.
func (q *queue) busy(it item) bool {
	q.lanes.mu.Lock()
	defer q.lanes.mu.Unlock()
	return q.lanes.held[it] > 0
}

// idle reports whether nothing is queued, held, or due after an addAfter.
func (q *queue) idle() bool {
	q.lanes.mu.Lock()
	defer q.lanes.mu.Unlock()
	return len(q.lanes.bound)+len(q.lanes.held)+q.lanes.length == 0
}

// lanes is a round-robin workqueue.Queue.
type lanes struct {
	mu      sync.Mutex
	turns   []rules.Key
	waiting map[rules.Key][]item
	length  int
	// bound holds the lane of each item, from its adding until a worker takes it.
	bound map[item]rules.Key
	held  map[item]int
}

func (l *lanes) bind(it item, lane rules.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.bound[it] = lane
}

func (l *lanes) Touch(item) {}

func (l *lanes) Push(it item) {
	l.mu.Lock()
	defer l.mu.Unlock()
	lane := l.bound[it]
	if len(l.waiting[lane]) == 0 {
		l.turns = append(l.turns, lane)
	}
	l.waiting[lane] = append(l.waiting[lane], it)
	l.length++
}

func (l *lanes) Len() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.length
}

func (l *lanes) Pop() item {
	l.mu.Lock()
	defer l.mu.Unlock()
	lane := l.turns[0]
	l.turns = l.turns[1:]
	it := l.waiting[lane][0]
	if rest := l.waiting[lane][1:]; len(rest) > 0 {
		l.waiting[lane] = rest
		l.turns = append(l.turns, lane)
	} else {
		delete(l.waiting, lane)
	}
	l.length--
	delete(l.bound, it)
	l.held[it]++
	return it
}
