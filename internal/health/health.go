// Package health knows who last made progress when, and serves the probes.
//
// Readiness says whether the process sees the cluster as it is. Liveness fails
// only where a restart could help.
package health

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// restartFactor times the stale limit is how long a watcher may stay stale,
// for no reason that lies with the server, before a restart is worth a try.
const restartFactor = 10

// Monitor holds the checks and the watchdogs of one process.
type Monitor struct {
	staleAfter time.Duration
	log        *slog.Logger

	mu        sync.Mutex
	checks    []*Check
	watchdogs map[*Watchdog]struct{}
}

// NewMonitor calls a check stale once it has had no contact for staleAfter.
func NewMonitor(staleAfter time.Duration, log *slog.Logger) *Monitor {
	return &Monitor{staleAfter: staleAfter, log: log, watchdogs: map[*Watchdog]struct{}{}}
}

// StaleAfter is how long a check may go without contact.
func (m *Monitor) StaleAfter() time.Duration { return m.staleAfter }

// Run logs each check that goes stale, until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	for tick := time.Tick(min(time.Second, m.staleAfter/10)); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			for _, check := range m.allChecks() {
				check.logStaleness()
			}
		}
	}
}

func (m *Monitor) allChecks() []*Check {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.checks)
}

func (m *Monitor) describe(matches func(*Check) bool) []string {
	var lines []string
	for _, check := range m.allChecks() {
		if matches(check) {
			lines = append(lines, check.String())
		}
	}
	return lines
}

// StaleWatchers describes each required watcher that is not fresh.
func (m *Monitor) StaleWatchers() []string {
	return m.describe(func(c *Check) bool { return c.role == Watcher && !c.Fresh() })
}

// StaleOptional describes each optional watcher that has something to watch, and is not fresh.
func (m *Monitor) StaleOptional() []string {
	return m.describe(func(c *Check) bool { return c.role == OptionalWatcher && c.Dormancy() == nil && !c.Fresh() })
}

// Unready describes each required check that is not fresh.
func (m *Monitor) Unready() []string {
	return m.describe(func(c *Check) bool { return c.role != OptionalWatcher && !c.Fresh() })
}

// Dead describes what only a restart might mend.
func (m *Monitor) Dead() []string {
	lines := m.describe((*Check).needsRestart)
	m.mu.Lock()
	defer m.mu.Unlock()
	for watchdog := range maps.Keys(m.watchdogs) {
		if late := watchdog.overdue(); late > 0 {
			lines = append(lines, fmt.Sprintf("%s: wedged, %s overdue", watchdog.name, late.Round(time.Second)))
		}
	}
	return lines
}

// Register adds the probes, under Kubernetes's usual paths and under emberstack's.
func (m *Monitor) Register(mux *http.ServeMux) {
	for _, path := range []string{"/readyz", "/health/ready"} {
		mux.Handle("GET "+path, probe(m.Unready))
	}
	for _, path := range []string{"/healthz", "/livez", "/health/live"} {
		mux.Handle("GET "+path, probe(m.Dead))
	}
}

func probe(problems func() []string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if lines := problems(); len(lines) > 0 {
			http.Error(w, strings.Join(lines, "\n"), http.StatusServiceUnavailable)
			return
		}
		_, _ = fmt.Fprintln(w, "ok")
	}
}
