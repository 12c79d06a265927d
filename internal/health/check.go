package health

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/kube"
)

// Role says which probes a check counts for.
type Role int

// The roles of a check.
const (
	// Watcher checks count for readiness and for liveness.
	Watcher Role = iota
	// OptionalWatcher checks show in metrics and logs alone.
	OptionalWatcher
	// Lease checks count for readiness.
	Lease
)

// Check is the health of one watcher, or of the Lease. It logs one
// line when it fails in a new way, one when it goes stale, and one when it recovers.
type Check struct {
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
	proof    Proof
}

// Proof is a kind of evidence that a watcher is fresh. It is also a metric label.
type Proof string

// The kinds of proof.
const (
	// ProofRevision means that the watch has reached a revision that was read from etcd.
	ProofRevision Proof = "revision"
	// ProofContact means that etcd answers, that watches end on time, and that no read has contradicted them.
	ProofContact Proof = "contact"
	// ProofNotNeeded is for a check that reads its object from etcd each time. It has no series in the metric.
	ProofNotNeeded Proof = ""
)

// SetProof records which kind of proof is in force.
func (c *Check) SetProof(proof Proof) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.proof = proof
}

// Proof returns the kind of proof that is in force.
func (c *Check) Proof() Proof {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.proof
}

// Check adds a check, which is not fresh until its first Contact.
func (m *Monitor) Check(role Role, resource, name string) *Check {
	c := &Check{
		monitor:  m,
		role:     role,
		resource: resource,
		name:     name,
		created:  time.Now(),
		logged:   map[kube.Class]bool{},
		proof:    ProofContact,
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.checks = append(m.checks, c)
	return c
}

// Contact records proof that the check sees the cluster as it is.
func (c *Check) Contact() { c.ContactAt(time.Now()) }

// ContactAt records proof that the check has seen the cluster as it was at that time.
func (c *Check) ContactAt(at time.Time) {
	c.mu.Lock()
	if at.Before(c.contact) {
		at = c.contact
	}
	recovered := c.failure != nil || c.loggedStale || c.dormancy != nil
	c.contact = at
	c.failure = nil
	c.loggedStale = false
	c.dormancy = nil
	clear(c.logged)
	c.mu.Unlock()
	if recovered {
		c.monitor.log.Info("recovered", "part", c.name)
	}
}

// Fail records a failed attempt.
func (c *Check) Fail(err error) {
	class := kube.ClassOf(err)
	c.mu.Lock()
	repeat := c.logged[class]
	c.failure = err
	c.logged[class] = true
	c.mu.Unlock()
	if !repeat {
		c.monitor.log.Warn("failing, and will keep trying", "part", c.name, "error", err)
	}
}

// SetDormant records why the check has nothing to watch, until its next Contact.
func (c *Check) SetDormant(why error) {
	c.mu.Lock()
	news := kube.ClassOf(why) != kube.ClassOf(c.dormancy)
	c.dormancy = why
	c.failure = nil
	c.loggedStale = false
	c.mu.Unlock()
	if news {
		c.monitor.log.Info("idle until its resource is installed and may be watched", "part", c.name, "cause", why)
	}
}

// Dormancy returns nil unless the check is dormant.
func (c *Check) Dormancy() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dormancy
}

// Fresh reports whether the check has had contact lately. Neither a missing right nor
// a server's wrong cache passes by itself, so those count at once.
func (c *Check) Fresh() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	lasting := kube.ClassOf(c.failure) == kube.Forbidden || errors.Is(c.failure, kube.ErrCacheWrong)
	return !c.contact.IsZero() && time.Since(c.contact) < c.monitor.staleAfter && !lasting
}

func (c *Check) needsRestart() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch kube.ClassOf(c.failure) {
	case kube.Forbidden, kube.Throttled, kube.Unavailable, kube.ServerError, kube.ConnRefused, kube.Behind,
		kube.NotAPIServer:
		return false
	default:
		return c.role == Watcher && !c.contact.IsZero() && time.Since(c.contact) >= restartFactor*c.monitor.staleAfter
	}
}

func (c *Check) logStaleness() {
	c.mu.Lock()
	since := c.contact
	if since.IsZero() {
		since = c.created
	}
	// A missing right was reported in full when it was found.
	stale := c.dormancy == nil && time.Since(since) >= c.monitor.staleAfter
	news := stale && !c.loggedStale && kube.ClassOf(c.failure) != kube.Forbidden
	c.loggedStale = c.loggedStale || news
	c.mu.Unlock()
	if news {
		c.monitor.log.Error("stale", "part", c.name, "for", c.monitor.staleAfter)
	}
}

// String gives the check's name, last contact and last error.
func (c *Check) String() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	contact := "never"
	failure := "none"
	if !c.contact.IsZero() {
		contact = fmt.Sprintf("%s (%s ago)", c.contact.UTC().Format(time.RFC3339), time.Since(c.contact).Round(time.Second))
	}
	if c.failure != nil {
		failure = c.failure.Error()
	}
	return fmt.Sprintf("%s: last contact: %s; last error: %s", c.name, contact, failure)
}
