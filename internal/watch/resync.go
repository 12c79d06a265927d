package watch

import (
	"context"
	"time"

	"github.com/reflector/reflector/internal/kube"
)

// eventGrace is how long the watch has to deliver a change that a resync saw
// first, before that counts as a repair.
const eventGrace = 2 * time.Second

// resyncLoop relists on a period. Nothing else heals a lost event.
func (w *Watcher[T]) resyncLoop(ctx context.Context) {
	pulse := w.settings.Monitor.Pulse(w.name + " resync")
	defer pulse.Stop()

	for failures, pause := 0, w.settings.ResyncPeriod; kube.Sleep(ctx, pause); {
		pause = w.settings.ResyncPeriod
		if !w.Synced() || w.Absence() != nil {
			continue
		}
		err := w.relist(ctx, true, func() { pulse.Expect(3 * w.source.Conn.Timeout()) })
		pulse.Rest()
		if ctx.Err() != nil {
			return
		}
		w.resyncFailed.Store(err != nil)
		if err != nil {
			w.part.Fail(err)
			pause = kube.Backoff(failures, err)
			failures++
			continue
		}
		failures = 0
		w.settings.Metrics.resyncs.WithLabelValues(w.source.Resource).Inc()

		grace := min(eventGrace, pause)
		if kube.Sleep(ctx, grace) {
			w.countRepairs()
		}
		pause -= grace
	}
}

func (w *Watcher[T]) countRepairs() {
	if repairs := w.takeSuspects(); repairs > 0 {
		w.settings.Metrics.repairs.WithLabelValues(w.source.Resource).Add(float64(repairs))
		w.settings.Log.Warn("a resync found changes that the watch had missed", "part", w.name, "changes", repairs)
	}
}
