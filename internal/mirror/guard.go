package mirror

import (
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// This file keeps one broken turn from harming the rest, and from going unnoticed.

// heartbeat is a worker's kube.Heartbeat. A worker that misses a beat is wedged, and fails the liveness probe.
type heartbeat struct {
	*health.Watchdog
	// patience is longer than any one request may take.
	patience time.Duration
}

func (r *run) newHeartbeat(kind object.Kind) heartbeat {
	return heartbeat{Watchdog: r.monitor.Watchdog(kind.Resource() + " worker"), patience: 3 * r.config.CallTimeout}
}

func (h heartbeat) Beat() { h.Expect(h.patience) }

// confinePanic makes a panic cost only its turn. It must be deferred.
func (r *run) confinePanic(kind object.Kind, turn *queue.Turn) {
	value := recover()
	if value == nil {
		return
	}
	// Only the runtime's own messages are known to hold no data.
	what := fmt.Sprintf("%T", value)
	if e, ok := value.(runtime.Error); ok {
		what = e.Error()
	}
	r.config.Log.Error("a work item panicked; please report this",
		"kind", kind.Singular(), "object", turn.Ref.Path(), "panic", what, "stack", string(debug.Stack()))
	turn.Refused()
	if r.once != nil {
		turn.GiveUp()
		r.once.failed(turn.Ref, errors.New("a work item panicked"))
	}
}
