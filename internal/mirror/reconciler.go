package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/watch"
)

// reconciler is the work on one kind, for the length of one run.
type reconciler struct {
	*Controller
	store *store.Store
	log   *slog.Logger
	// once is set where a refusal is final.
	once bool

	queue   *queue
	gate    *gate
	ledger  *ledger
	history *history
	panics  atomic.Int64
}

func newReconciler(c *Controller, s *store.Store, once bool) *reconciler {
	log := c.config.Log.With("kind", s.Kind().Singular())
	return &reconciler{
		Controller: c, store: s, log: log, once: once,
		queue: newQueue(s.Kind().Resource(), c.metrics.queues), gate: newGate(log), ledger: newLedger(), history: newHistory(),
	}
}

// run takes items until taking ends, and works on them under ctx.
func (r *reconciler) run(ctx, taking context.Context) {
	reporter := newReporter(r.store, r.ledger, r.events, r.config.Log)
	var group sync.WaitGroup
	for range r.workersPerKind() {
		group.Go(func() { r.work(ctx, taking) })
	}
	reporter.run(taking, r.config.EventRenewal)
	r.queue.ShutDown()
	group.Wait()
	if r.once {
		reporter.flush(ctx, 0)
	}
}

func (r *reconciler) work(ctx, taking context.Context) {
	pulse := r.config.Monitor.Pulse(r.store.Kind().Resource() + " worker")
	defer pulse.Stop()
	for {
		it, shutDown := r.queue.Get()
		if shutDown {
			return
		}
		if !r.gate.wait(taking) {
			r.queue.Done(it)
			return
		}
		pulse.Expect(3 * r.config.CallTimeout)
		err := r.process(ctx, it)
		pulse.Rest()
		if ctx.Err() == nil {
			r.gate.report(err)
			r.retry(it, err)
		}
		r.queue.Done(it)
	}
}

var errPanic = errors.New("panic")

// process confines a panic to its item.
func (r *reconciler) process(ctx context.Context, it item) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*r.config.CallTimeout)
	defer cancel()
	defer func() {
		if value := recover(); value != nil {
			// Only the runtime's own messages are known to hold no data.
			what := fmt.Sprintf("%T", value)
			if e, ok := value.(runtime.Error); ok {
				what = e.Error()
			}
			r.log.Error("a work item panicked; please report this", "object", it.key.String(), "panic", what, "stack", string(debug.Stack()))
			r.panics.Add(1)
			err = errPanic
		}
	}()
	injectFault(it)
	switch it.task {
	case checkAll:
		r.checkAll()
	case checkNamespace:
		r.checkNamespace(it.key.Namespace)
	case checkSource:
		return r.checkSource(ctx, it.key)
	case checkMirror:
		return r.checkMirror(ctx, it.key)
	}
	return nil
}

// passing reports whether the error will go away without anyone's help.
func passing(err error) bool {
	return errors.Is(err, store.ErrUnsettled) || errors.Is(err, store.ErrStale) || errors.Is(err, watch.ErrListSlow)
}

func (r *reconciler) retry(it item, err error) {
	switch {
	case err == nil:
		r.queue.Forget(it)
	case kube.ClassOf(err).General():
		r.queue.addAfter(it, 0) // The gate does the waiting.
	case passing(err):
		r.queue.addAfter(it, time.Second)
	case !r.once:
		r.queue.AddRateLimited(it)
	}
	if err != nil {
		r.log.Debug("an attempt failed", "object", it.key.String(), "error", err)
	}
}
