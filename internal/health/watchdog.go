package health

import (
	"sync/atomic"
	"time"
)

// Watchdog fails the liveness probe if a goroutine is not back by the time that it
// named. Every request has a deadline, so a goroutine that is late is wedged.
type Watchdog struct {
	name    string
	monitor *Monitor
	due     atomic.Pointer[time.Time]
}

// Watchdog starts watching a goroutine, which must Stop it on its way out.
func (m *Monitor) Watchdog(name string) *Watchdog {
	w := &Watchdog{name: name, monitor: m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.watchdogs[w] = struct{}{}
	return w
}

// Expect says that the goroutine will call Expect or Pause again within d.
func (w *Watchdog) Expect(d time.Duration) { w.due.Store(new(time.Now().Add(d))) }

// Pause turns the watchdog off, for a wait that may rightly last for ever.
func (w *Watchdog) Pause() { w.due.Store(nil) }

// Stop ends the watch on the goroutine.
func (w *Watchdog) Stop() {
	w.monitor.mu.Lock()
	defer w.monitor.mu.Unlock()
	delete(w.monitor.watchdogs, w)
}

func (w *Watchdog) overdue() time.Duration {
	if due := w.due.Load(); due != nil {
		return time.Since(*due)
	}
	return 0
}
