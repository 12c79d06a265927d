package report

import (
	"hash/maphash"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// statusTracker holds how every mirror stands.
type statusTracker struct {
	mu sync.Mutex
	// Nearly every mirror is synced or pending with nothing to warn of, and takes only an
	// entry in plain, under its cluster.
	plain map[string]map[refHash]plainStatus
	// troubled has the statuses of all others, and bySubject finds them by the object that gets their Warning.
	troubled  map[object.Ref][]plan.Status
	bySubject group.Sets[object.Ref, object.Ref]
	counts    map[countKey]int

	// changed holds when each source's change was noticed, until its mirrors are queued.
	changed map[sourceIn]time.Time
	// touched holds the subjects whose Warnings may have changed.
	touched debouncer[struct{}]
}

// sourceIn is a source, for its mirrors in one cluster.
type sourceIn struct {
	cluster string
	source  object.Ref
}

// refHash stands for a Ref in an eighth of the memory. A collision could only miscount a metric by one.
type refHash uint64

var hashSeed = maphash.MakeSeed()

func hashOf(ref object.Ref) refHash { return refHash(maphash.Comparable(hashSeed, ref)) }

// plainStatus is zero for a synced mirror. For a pending mirror, it is when the wait began, in Unix nanoseconds.
type plainStatus int64

func (p plainStatus) state() plan.State {
	if p == 0 {
		return plan.InSync
	}
	return plan.Pending
}

type countKey struct {
	cluster string
	kind    object.Kind
	// state is a summary.
	state plan.State
}

func newStatusTracker() *statusTracker {
	return &statusTracker{
		plain:    map[string]map[refHash]plainStatus{},
		troubled: map[object.Ref][]plan.Status{},
		counts:   map[countKey]int{},
		changed:  map[sourceIn]time.Time{},
	}
}

// record replaces the statuses of the object called ref.
func (t *statusTracker) record(ref object.Ref, statuses []plan.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(statuses) == 1 && statuses[0].Problem.IsZero() {
		switch statuses[0].State().Summary() {
		case plan.InSync:
			t.setTroubled(ref, nil)
			t.setPlain(ref, 0)
			return
		case plan.Pending:
			t.setTroubled(ref, nil)
			t.markPending(ref, time.Now())
			return
		}
	}
	if old, ok := t.plain[ref.Cluster][hashOf(ref)]; ok {
		t.counts[countKey{ref.Cluster, ref.Kind, old.state()}]--
		delete(t.plain[ref.Cluster], hashOf(ref))
	}
	t.setTroubled(ref, statuses)
}

func (t *statusTracker) setPlain(ref object.Ref, status plainStatus) {
	if old, ok := t.plain[ref.Cluster][hashOf(ref)]; ok {
		t.counts[countKey{ref.Cluster, ref.Kind, old.state()}]--
	}
	if t.plain[ref.Cluster] == nil {
		t.plain[ref.Cluster] = map[refHash]plainStatus{}
	}
	t.plain[ref.Cluster][hashOf(ref)] = status
	t.counts[countKey{ref.Cluster, ref.Kind, status.state()}]++
}

func (t *statusTracker) setTroubled(ref object.Ref, statuses []plan.Status) {
	old := t.troubled[ref]
	if slices.Equal(old, statuses) {
		return
	}
	for i, s := range slices.Concat(old, statuses) {
		isNew := i >= len(old)
		t.bySubject.Put(s.Subject(), ref, isNew)
		t.touched.touch(s.Subject())
		if !s.Automatic {
			t.touched.touch(ref) // A direct mirror may have a Warning of its own beside its source's.
		}
		if key := (countKey{ref.Cluster, ref.Kind, s.State().Summary()}); isNew {
			t.counts[key]++
		} else {
			t.counts[key]--
		}
	}
	t.troubled[ref] = statuses
	if len(statuses) == 0 {
		delete(t.troubled, ref)
	}
}

// markPending keeps a troubled mirror's status until the next decision, or its Warning would come and go.
func (t *statusTracker) markPending(ref object.Ref, since time.Time) {
	if t.troubled[ref] == nil && t.plain[ref.Cluster][hashOf(ref)] == 0 {
		t.setPlain(ref, plainStatus(since.UnixNano()))
	}
}

func (t *statusTracker) retrying(ref object.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.markPending(ref, time.Now())
}

func (t *statusTracker) noteChange(source sourceIn) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, ok := t.changed[source]; !ok {
		t.changed[source] = time.Now()
	}
}

// expect counts mirrors as pending from now, as a worker may be long in coming.
// In a routine look at a source, the mirrors that are synced stay so. It reports whether the source has changed.
func (t *statusTracker) expect(subject sourceIn, mirrors []object.Ref) (changed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	since, changed := t.changed[subject]
	delete(t.changed, subject)
	if !changed {
		since = time.Now()
	}
	for _, ref := range mirrors {
		if _, known := t.plain[ref.Cluster][hashOf(ref)]; changed || !known {
			t.markPending(ref, since)
		}
	}
	if changed {
		t.touched.touch(subject.source)
	}
	return changed
}

// touchOnce has the subject's Warnings checked, and does not put off a check that is on its way.
func (t *statusTracker) touchOnce(subject object.Ref) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.touched.bursts[subject] == nil {
		t.touched.touch(subject)
	}
}

func (t *statusTracker) pendingSince(ref object.Ref, otherwise time.Time) time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	if since := t.plain[ref.Cluster][hashOf(ref)]; since != 0 {
		return time.Unix(0, int64(since))
	}
	return otherwise
}

func (t *statusTracker) snapshot() map[countKey]int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return maps.Clone(t.counts)
}

// concerning lists the statuses that have this Subject.
func (t *statusTracker) concerning(subject object.Ref) (found []plan.Status) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for mirror := range t.bySubject.Members(subject) {
		for _, s := range t.troubled[mirror] {
			if s.Subject() == subject {
				found = append(found, s)
			}
		}
	}
	return found
}

func (t *statusTracker) countTouched() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return len(t.touched.bursts)
}

func (t *statusTracker) takeTouched(quiet time.Duration) []object.Ref {
	t.mu.Lock()
	defer t.mu.Unlock()
	return object.SortRefs(slices.Collect(maps.Keys(t.touched.take(quiet, 20*quiet))))
}

func (t *statusTracker) forgetCluster(cluster string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for ref := range t.troubled {
		if ref.Cluster == cluster {
			t.setTroubled(ref, nil)
		}
	}
	delete(t.plain, cluster)
	maps.DeleteFunc(t.counts, func(key countKey, _ int) bool { return key.cluster == cluster })
	maps.DeleteFunc(t.changed, func(key sourceIn, _ time.Time) bool { return key.cluster == cluster })
}
