package mirror

import (
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// massDeletions keeps the clocks of --mass-delete-grace. plan.MassDeletion says which mirrors get a clock.
type massDeletions struct {
	// mu is held for the length of a count, so that no deletion slips past the count.
	mu sync.Mutex
	// deadlines has the held mirrors of each source.
	deadlines map[object.Ref]map[object.Ref]time.Time
	// upToDate has the sources whose deadlines need no new count.
	// It is not under mu, because the store's listener, which must not wait, takes sources out.
	upToDate sync.Map
}

func (m *massDeletions) invalidate(source object.Ref) { m.upToDate.Delete(source) }

func (m *massDeletions) invalidateAll() { m.upToDate.Clear() }

// massDeletionDeadline takes a mirror that is due to go. The deadline is zero unless the mirror is one of many.
func (r *run) massDeletionDeadline(source, mirror object.Ref) time.Time {
	m := r.massDeletions
	m.mu.Lock()
	defer m.mu.Unlock()
	deadline, held := m.deadlines[source][mirror]
	if held && time.Now().After(deadline) {
		return deadline
	}
	_, upToDate := m.upToDate.LoadOrStore(source, true)
	if !upToDate || !held {
		r.refreshDeadlines(source)
	}
	return m.deadlines[source][mirror]
}

// refreshDeadlines starts the clocks of the mirrors that have joined a mass deletion, and
// wakes the ones that have left.
func (r *run) refreshDeadlines(source object.Ref) {
	m := r.massDeletions
	w := r.cluster.World()
	due := plan.MassDeletion(w, source)
	newDeadline := w.Now.Add(w.Scope.MassDeleteGrace)

	before := m.deadlines[source]
	after := map[object.Ref]time.Time{}
	joined := false
	for _, mirror := range due {
		deadline, held := before[mirror]
		if !held {
			deadline = newDeadline
			joined = true
		}
		after[mirror] = deadline
	}
	for mirror := range before {
		if _, held := after[mirror]; !held {
			r.add(queue.SyncMirror, mirror, source)
		}
	}
	m.setDeadlines(source, after)
	if joined {
		why := plan.Decide(w, due[0]).WhyChanged()
		r.reporter.Held(w.TargetName, source, problem.DeletionHeld(source, w.TargetName, len(due), why, newDeadline))
	}
}

func (m *massDeletions) setDeadlines(source object.Ref, deadlines map[object.Ref]time.Time) {
	if len(deadlines) == 0 {
		delete(m.deadlines, source)
		m.invalidate(source)
		return
	}
	if m.deadlines == nil {
		m.deadlines = map[object.Ref]map[object.Ref]time.Time{}
	}
	m.deadlines[source] = deadlines
}

// leaveMassDeletion drops the deadline of a mirror that has gone, or is wanted again.
// The other mirrors may now be too few to hold, so one of them gets a turn, and counts.
func (r *run) leaveMassDeletion(mirror object.Ref) {
	m := r.massDeletions
	m.mu.Lock()
	defer m.mu.Unlock()
	for source, deadlines := range m.deadlines {
		if _, held := deadlines[mirror]; !held {
			continue
		}
		delete(deadlines, mirror)
		m.invalidate(source)
		m.setDeadlines(source, deadlines)
		for other := range deadlines {
			r.add(queue.SyncMirror, other, source)
			break
		}
	}
}
