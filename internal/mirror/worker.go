package mirror

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// worker is one goroutine that takes turns from the queue of one kind.
type worker struct {
	*run
	kind     rules.Kind
	watchdog *health.Watchdog
}

// stepTimeout is longer than any one request may take, so a worker that outlasts it is wedged.
func (r *run) stepTimeout() time.Duration { return 3 * r.config.CallTimeout }

// work takes turns until accepting ends, and works on them under ctx.
func (r *run) work(ctx, accepting context.Context, kind rules.Kind) {
	w := &worker{run: r, kind: kind, watchdog: r.config.Monitor.Watchdog(kind.Resource() + " worker")}
	defer w.watchdog.Stop()
	for turn := r.queues[kind].Next(accepting); turn != nil; turn = r.queues[kind].Next(accepting) {
		w.watchdog.Expect(w.stepTimeout())
		w.process(ctx, turn)
		w.watchdog.Pause()
		turn.Done()
	}
}

func (w *worker) process(ctx context.Context, turn *queue.Turn) {
	defer w.confinePanic(turn)
	switch turn.Task {
	case queue.SyncMirror:
		w.syncMirror(ctx, turn)
	case queue.CheckSource:
		w.checkSource(ctx, turn)
	case queue.CheckNamespace:
		w.checkNamespace(turn.Ref)
	case queue.CheckAll:
		w.checkAll()
	}
}

// confinePanic makes a panic cost only its item. It must be deferred.
func (w *worker) confinePanic(turn *queue.Turn) {
	value := recover()
	if value == nil {
		return
	}
	// Only the runtime's own messages are known to hold no data.
	what := fmt.Sprintf("%T", value)
	if e, ok := value.(runtime.Error); ok {
		what = e.Error()
	}
	w.config.Log.Error("a work item panicked; please report this", "kind", w.kind.Singular(), "object", turn.Ref.Path(), "panic", what, "stack", string(debug.Stack()))
	if turn.Refused(); w.once != nil {
		turn.GiveUp()
		w.once.failed(turn.Ref, errors.New("a work item panicked"))
	}
}
