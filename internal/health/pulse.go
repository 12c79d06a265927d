package health

import (
	"sync/atomic"
	"time"
)

// Pulse is a goroutine's promise to be back by a certain time. Every wait in
// the process has a deadline, so a broken promise means a wedge.
type Pulse struct {
	name    string
	monitor *Monitor
	due     atomic.Pointer[time.Time]
}

// Pulse starts watching a goroutine, which must Stop it on its way out.
func (m *Monitor) Pulse(name string) *Pulse {
	p := &Pulse{name: name, monitor: m}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.pulses[p] = struct{}{}
	return p
}

// Expect promises another call to Expect or Rest within d.
func (p *Pulse) Expect(d time.Duration) { p.due.Store(new(time.Now().Add(d))) }

// Rest withdraws the promise, for a wait that may rightly last for ever.
func (p *Pulse) Rest() { p.due.Store(nil) }

// Stop ends the watch on the goroutine.
func (p *Pulse) Stop() {
	p.monitor.mu.Lock()
	defer p.monitor.mu.Unlock()
	delete(p.monitor.pulses, p)
}

func (p *Pulse) overdue() time.Duration {
	if due := p.due.Load(); due != nil {
		return time.Since(*due)
	}
	return 0
}
