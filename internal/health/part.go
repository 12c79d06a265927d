package health

import (
	"fmt"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/kube"
)

// Role says which probes a part counts for.
type Role int

// The roles of a part.
const (
	// Watcher parts count for readiness and for liveness.
	Watcher Role = iota
	// OptionalWatcher parts show in metrics and logs alone.
	OptionalWatcher
	// Lease parts count for readiness.
	Lease
)

// Part is something that must keep in touch with the API server. It logs one
// line when it fails in a new way, one when it goes stale, and one when it recovers.
type Part struct {
	monitor        *Monitor
	role           Role
	resource, name string
	created        time.Time

	mu          sync.Mutex
	contact     time.Time
	failure     error
	logged      map[kube.Class]bool
	loggedStale bool
	// dormancy says why an optional watcher has nothing to watch.
	dormancy error
}

// Part adds a part, which is not fresh until its first Contact.
func (m *Monitor) Part(role Role, resource, name string) *Part {
	p := &Part{monitor: m, role: role, resource: resource, name: name, created: time.Now(), logged: map[kube.Class]bool{}}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.parts = append(m.parts, p)
	return p
}

// Contact records proof that the part sees the cluster as it is.
func (p *Part) Contact() {
	p.mu.Lock()
	recovered := p.failure != nil || p.loggedStale || p.dormancy != nil
	p.contact, p.failure, p.loggedStale, p.dormancy = time.Now(), nil, false, nil
	clear(p.logged)
	p.mu.Unlock()
	if recovered {
		p.monitor.log.Info("recovered", "part", p.name)
	}
}

// Fail records a failed attempt.
func (p *Part) Fail(err error) {
	class := kube.ClassOf(err)
	p.mu.Lock()
	repeat := p.logged[class]
	p.failure, p.logged[class] = err, true
	p.mu.Unlock()
	if !repeat {
		p.monitor.log.Warn("failing, and will keep trying", "part", p.name, "error", err)
	}
}

// SetDormant records why the part has nothing to watch, until its next Contact.
func (p *Part) SetDormant(why error) {
	p.mu.Lock()
	news := kube.ClassOf(why) != kube.ClassOf(p.dormancy)
	p.dormancy, p.failure, p.loggedStale = why, nil, false
	p.mu.Unlock()
	if news {
		p.monitor.log.Info("idle until its resource is installed and may be watched", "part", p.name, "cause", why)
	}
}

// Dormancy returns nil unless the part is dormant.
func (p *Part) Dormancy() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.dormancy
}

// Fresh reports whether the part has had contact lately. A missing right does
// not pass by itself, so it counts at once.
func (p *Part) Fresh() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return !p.contact.IsZero() && time.Since(p.contact) < p.monitor.staleAfter && kube.ClassOf(p.failure) != kube.Forbidden
}

func (p *Part) hopeless() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch kube.ClassOf(p.failure) {
	case kube.Forbidden, kube.Throttled, kube.Unavailable, kube.ServerError, kube.Refused:
		return false
	default:
		return p.role == Watcher && !p.contact.IsZero() && time.Since(p.contact) >= hopelessFactor*p.monitor.staleAfter
	}
}

func (p *Part) logStaleness() {
	p.mu.Lock()
	since := p.contact
	if since.IsZero() {
		since = p.created
	}
	// A missing right was reported in full when it was found.
	news := !p.loggedStale && p.dormancy == nil && time.Since(since) >= p.monitor.staleAfter && kube.ClassOf(p.failure) != kube.Forbidden
	p.loggedStale = p.loggedStale || news
	p.mu.Unlock()
	if news {
		p.monitor.log.Error("stale", "part", p.name, "for", p.monitor.staleAfter)
	}
}

// String gives the part's name, last contact and last error.
func (p *Part) String() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	contact, failure := "never", "none"
	if !p.contact.IsZero() {
		contact = fmt.Sprintf("%s (%s ago)", p.contact.UTC().Format(time.RFC3339), time.Since(p.contact).Round(time.Second))
	}
	if p.failure != nil {
		failure = p.failure.Error()
	}
	return fmt.Sprintf("%s: last contact: %s; last error: %s", p.name, contact, failure)
}
