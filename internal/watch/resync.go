package watch

import (
	"context"
	"time"

	"github.com/reflector/reflector/internal/kube"
)

// eventGrace is how long the watch has to deliver a change that a resync saw
// first, before that counts as a repair.
const eventGrace = 2 * time.Second

// resyncLoop relists on a period. It heals whatever the rounds and the reads of sources have missed.
func (w *Watcher[T]) resyncLoop(ctx context.Context) {
	watchdog := w.settings.Monitor.Watchdog(w.name + " resync")
	defer watchdog.Stop()

	for failures, pause := 0, w.settings.ResyncPeriod; kube.Sleep(ctx, pause); {
		pause = w.settings.ResyncPeriod
		if !w.Synced() || w.Absence() != nil {
			continue
		}
		err := w.relist(ctx, true, func() { watchdog.Expect(3 * w.source.Conn.Timeout()) })
		watchdog.Pause()
		if ctx.Err() != nil {
			return
		}
		w.resyncFailed.Store(err != nil && w.Absence() == nil)
		if err != nil {
			w.check.Fail(err)
			pause = kube.Backoff(failures, err)
			failures++
			continue
		}
		failures = 0
		w.settings.Metrics.resyncs.WithLabelValues(w.source.Resource).Inc()

		grace := min(eventGrace, pause)
		if kube.Sleep(ctx, grace) {
			w.countUndelivered()
			w.countMissed()
		}
		pause -= grace
	}
}
