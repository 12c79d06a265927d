package report

import (
	"context"
	"maps"
	"slices"
	"sync"

	"golang.org/x/time/rate"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/problem"
)

// Each Event takes one request, or two if it exists already.
const (
	eventsPerSecond = 2
	eventBurst      = 50
)

// maxBacklog is where the outbox begins to drop Events that tell of something once. The log has those too.
const maxBacklog = 2000

// outbox sends Events at a bounded rate. So that no flood buries another Warning,
// reasons take turns, and within a reason namespaces do. The newest goes first, and renewals last.
type outbox struct {
	// send reports false if the Event is worth another try.
	send    func(context.Context, plan.Warning) bool
	limiter *rate.Limiter
	added   chan struct{}

	mu sync.Mutex
	// pending is the truth. The queues may still hold what has been withdrawn.
	pending  map[plan.Warning]struct{}
	news     rotation[problem.Reason, rotation[string, []plan.Warning]]
	renewals []plan.Warning
	// sending is 1 while an Event that has left pending may still come back to it.
	sending int
}

// rotation holds a value for each key. The newest key has the next turn.
type rotation[K comparable, V any] struct {
	// order has the next key last.
	order  []K
	values map[K]*V
}

func (r *rotation[K, V]) at(key K) *V {
	if r.values == nil {
		r.values = map[K]*V{}
	}
	if r.values[key] == nil {
		r.order = append(r.order, key)
		r.values[key] = new(V)
	}
	return r.values[key]
}

// turn shows the next value to take, and take reports whether the value has anything left.
func (r *rotation[K, V]) turn(take func(*V) (left bool)) {
	key := r.order[len(r.order)-1]
	r.order = r.order[:len(r.order)-1]
	if take(r.values[key]) {
		r.order = slices.Insert(r.order, 0, key)
	} else {
		delete(r.values, key)
	}
}

// sweep shows every value to take, as turn does, and leaves the order as it is.
func (r *rotation[K, V]) sweep(take func(*V) (left bool)) {
	maps.DeleteFunc(r.values, func(_ K, value *V) bool { return !take(value) })
	r.order = slices.DeleteFunc(r.order, func(key K) bool { return r.values[key] == nil })
}

func newOutbox(send func(context.Context, plan.Warning) bool) *outbox {
	return &outbox{
		send:    send,
		limiter: rate.NewLimiter(eventsPerSecond, eventBurst),
		added:   make(chan struct{}, 1),
		pending: map[plan.Warning]struct{}{},
	}
}

func (o *outbox) add(w plan.Warning) {
	o.enqueue(w, func() *[]plan.Warning {
		stack := o.news.at(w.Reason).at(w.Ref.Namespace)
		*stack = o.trimmed(*stack)
		return stack
	})
}

// trimmed keeps a stack from growing without end while Events come faster than they may go.
func (o *outbox) trimmed(stack []plan.Warning) []plan.Warning {
	if len(o.pending) < maxBacklog || len(stack) == 0 || stack[0].Occurred.IsZero() {
		return stack
	}
	delete(o.pending, stack[0])
	return stack[1:]
}

// prune withdraws each Event that is of no use any more, and frees the queues of all that have been withdrawn.
// While a flood lasts, nothing else would reach the bottom of a stack, or the renewals.
func (o *outbox) prune(isUseless func(plan.Warning) bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	maps.DeleteFunc(o.pending, func(w plan.Warning, _ struct{}) bool { return isUseless(w) })
	o.renewals = o.stillPending(o.renewals)
	o.news.sweep(func(namespaces *rotation[string, []plan.Warning]) bool {
		namespaces.sweep(func(stack *[]plan.Warning) bool {
			*stack = o.stillPending(*stack)
			return len(*stack) > 0
		})
		return len(namespaces.order) > 0
	})
}

func (o *outbox) stillPending(queue []plan.Warning) []plan.Warning {
	return slices.DeleteFunc(queue, func(w plan.Warning) bool {
		_, isPending := o.pending[w]
		return !isPending
	})
}

func (o *outbox) renew(warnings []plan.Warning) {
	for _, w := range warnings {
		o.enqueue(w, func() *[]plan.Warning { return &o.renewals })
	}
}

func (o *outbox) enqueue(w plan.Warning, queue func() *[]plan.Warning) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if _, queued := o.pending[w]; !queued {
		q := queue()
		o.pending[w] = struct{}{}
		*q = append(*q, w)
	}
	select {
	case o.added <- struct{}{}:
	default:
	}
}

func (o *outbox) withdraw(w plan.Warning) {
	o.mu.Lock()
	defer o.mu.Unlock()
	delete(o.pending, w)
}

func (o *outbox) unsent() int {
	o.mu.Lock()
	defer o.mu.Unlock()
	return len(o.pending) + o.sending
}

// empty is asked between one Event and the next.
func (o *outbox) empty() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sending = 0
	if len(o.pending) == 0 {
		o.news = rotation[problem.Reason, rotation[string, []plan.Warning]]{}
		o.renewals = nil
	}
	return len(o.pending) == 0
}

func (o *outbox) take() (w plan.Warning, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for !ok && len(o.pending) > 0 {
		if len(o.news.order) == 0 {
			w = o.renewals[0]
			o.renewals = o.renewals[1:]
		} else {
			o.news.turn(func(namespaces *rotation[string, []plan.Warning]) bool {
				namespaces.turn(func(stack *[]plan.Warning) bool {
					w = (*stack)[len(*stack)-1]
					*stack = (*stack)[:len(*stack)-1]
					return len(*stack) > 0
				})
				return len(namespaces.order) > 0
			})
		}
		_, ok = o.pending[w]
		delete(o.pending, w)
	}
	o.sending = 1
	return w, ok
}

func (o *outbox) run(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-o.added:
		}
		for !o.drain(ctx) && kube.Sleep(ctx, kube.MaxBackoff) { //nolint:revive // The condition does the work.
		}
	}
}

// drain sends until nothing is left. It reports false if the API server is in trouble, or time runs out.
func (o *outbox) drain(ctx context.Context) bool {
	for !o.empty() {
		if o.limiter.Wait(ctx) != nil {
			return false
		}
		if w, ok := o.take(); ok && !o.send(ctx, w) {
			o.renew([]plan.Warning{w})
			return false
		}
	}
	return true
}
