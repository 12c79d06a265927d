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

// hopelessFactor times the stale limit is how long a watcher may stay stale,
// for no reason that lies with the server, before a restart is worth a try.
const hopelessFactor = 10

// Monitor holds the parts and the pulses of one process.
type Monitor struct {
	staleAfter time.Duration
	log        *slog.Logger

	mu     sync.Mutex
	parts  []*Part
	pulses map[*Pulse]struct{}
}

// NewMonitor calls a part stale once it has had no contact for staleAfter.
func NewMonitor(staleAfter time.Duration, log *slog.Logger) *Monitor {
	return &Monitor{staleAfter: staleAfter, log: log, pulses: map[*Pulse]struct{}{}}
}

// Run logs each part that goes stale, until the context ends.
func (m *Monitor) Run(ctx context.Context) {
	for tick := time.Tick(min(time.Second, m.staleAfter/10)); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
			for _, part := range m.allParts() {
				part.logStaleness()
			}
		}
	}
}

func (m *Monitor) allParts() []*Part {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.parts)
}

func (m *Monitor) describe(matches func(*Part) bool) []string {
	var lines []string
	for _, part := range m.allParts() {
		if matches(part) {
			lines = append(lines, part.String())
		}
	}
	return lines
}

// StaleWatchers describes each required watcher that is not fresh.
func (m *Monitor) StaleWatchers() []string {
	return m.describe(func(p *Part) bool { return p.role == Watcher && !p.Fresh() })
}

// StaleOptional describes each optional watcher that has something to watch, and is not fresh.
func (m *Monitor) StaleOptional() []string {
	return m.describe(func(p *Part) bool { return p.role == OptionalWatcher && p.Dormancy() == nil && !p.Fresh() })
}

// Unready describes each required part that is not fresh.
func (m *Monitor) Unready() []string {
	return m.describe(func(p *Part) bool { return p.role != OptionalWatcher && !p.Fresh() })
}

// Dead describes what only a restart might mend.
func (m *Monitor) Dead() []string {
	lines := m.describe((*Part).hopeless)
	m.mu.Lock()
	defer m.mu.Unlock()
	for pulse := range maps.Keys(m.pulses) {
		if late := pulse.overdue(); late > 0 {
			lines = append(lines, fmt.Sprintf("%s: wedged, %s overdue", pulse.name, late.Round(time.Second)))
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
