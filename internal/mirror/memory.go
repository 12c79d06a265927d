package mirror

import (
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// memory is what a run remembers of its own writes. It is the planner's plan.Memory.
type memory struct {
	run *run
	queue.RepairDelay
	// altered has each write whose data a mutating webhook changed. The planner sees for itself a key that was
	// only added. A changed or removed key looks like anyone's edit, and only the answer to the write tells.
	altered byMirror[plan.AlteredWrite]
	holds   holds
	// waves has each mirror whose source has waves or a pause.
	waves byMirror[waveRecord]
	// stuckLinks has each link of a chain that is not known to be in sync, so that the chain hears when it is.
	stuckLinks byMirror[struct{}]
}

func (m *memory) AlteredWrite(mirror object.Ref) (plan.AlteredWrite, bool) {
	return m.altered.get(mirror)
}

func (m *memory) Stalled(mirror object.Ref) bool {
	_, contested := m.Rival(mirror)
	return contested || m.run.queues[mirror.Kind].Stalled(queue.Item{Task: queue.SyncMirror, Ref: mirror})
}

func (m *memory) Deadline(mirror object.Ref) plan.Deadline { return m.holds.deadline(mirror) }

func (m *memory) Rollout(source *plan.Object) *plan.Rollout { return m.run.rollouts.of(source) }

func (m *memory) Began() time.Time { return m.run.rollouts.began }

func (m *memory) WaveRecord(mirror object.Ref) plan.WaveRecord {
	record, _ := m.waves.get(mirror)
	return record.WaveRecord
}

func (m *memory) IsOneOfMany(source, mirror object.Ref) (many, known bool) {
	if !m.run.cluster.Synced() {
		return false, false // Mirrors that have yet to be listed would be missing from the count.
	}
	w := m.run.world()
	// Once many are held, no other has to look at them all.
	if m.holds.largestGroup(source, mirror) >= w.Scope.MassDeleteThreshold {
		return true, true
	}
	return plan.ManyAreDue(w, w.Target.MirrorsOf(source)) || plan.ManyAreDue(w, w.Target.MirrorsIn(mirror.Namespace)), true
}

// noteStored takes the answer to a create or an update.
func (m *memory) noteStored(sent *plan.Object, stored *object.Body) {
	keys := sent.Body.Content.ChangedKeys(stored.Content)
	if keys == nil {
		m.altered.forget(sent.Ref)
		return
	}
	m.altered.put(sent.Ref, plan.AlteredWrite{Sent: sent.Body.Digest, Stored: stored.Digest, Keys: keys})
}

// noteLink takes the last decision of a turn. It reports whether the mirror has begun or ceased to hold up a chain.
func (m *memory) noteLink(d plan.Decision) (news bool) {
	_, wasStuck := m.stuckLinks.get(d.Mirror)
	switch {
	case d.Current == nil, d.Current.Rules.Mirror == nil, !d.Current.Rules.Shares():
		m.stuckLinks.forget(d.Mirror)
		return false
	case d.State() == plan.InSync:
		m.stuckLinks.forget(d.Mirror)
		return wasStuck
	case d.Reason == plan.AwaitsEarlierLink:
		return false // That link has told the whole chain, if it is stuck.
	default:
		m.stuckLinks.put(d.Mirror, struct{}{})
		return !wasStuck
	}
}

// suspectLinks takes the links before a ConfigMap that has found its chain broken. One of those may have
// been out of sync for so short a time that it had no turn. suspectLinks reports whether any was not yet stuck.
func (m *memory) suspectLinks(links []object.Ref) (news bool) {
	for _, link := range links {
		_, stuck := m.stuckLinks.get(link)
		news = news || !stuck
		m.stuckLinks.put(link, struct{}{})
	}
	return news
}

// forgetFinished drops what no later decision about the mirror will need.
func (m *memory) forgetFinished(d plan.Decision) {
	if d.Current == nil && !d.State().Counts() {
		m.altered.forget(d.Mirror)
	}
}

// byMirror is a map that workers share. The zero value is ready for use.
type byMirror[T any] struct {
	mu     sync.Mutex
	values map[object.Ref]T
}

func (b *byMirror[T]) get(mirror object.Ref) (T, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	value, ok := b.values[mirror]
	return value, ok
}

func (b *byMirror[T]) put(mirror object.Ref, value T) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.values == nil {
		b.values = map[object.Ref]T{}
	}
	b.values[mirror] = value
}

func (b *byMirror[T]) forget(mirror object.Ref) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.values, mirror)
}
