package report

import (
	"iter"
	"maps"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// heldChanges has the mirrors whose deletion waits out a grace, and those that a broken value is kept from.
type heldChanges struct {
	mu        sync.Mutex
	deletions map[object.Ref]heldDeletion
	bySource  group.Sets[sourceIn, object.Ref]
	updates   sets.Set[object.Ref]
}

type heldDeletion struct {
	source   sourceIn
	deadline time.Time
	why      string
}

func newHeldChanges() *heldChanges {
	return &heldChanges{deletions: map[object.Ref]heldDeletion{}, updates: sets.New[object.Ref]()}
}

// record reports whether the mirror's deletion has a deadline that users have not heard of.
func (h *heldChanges) record(d plan.Decision) (isNews bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	old := h.deletions[d.Mirror]
	h.forget(d.Mirror)
	if d.Problem.Reason == problem.ReasonBrokenValue {
		h.updates.Insert(d.Mirror)
	}
	if d.Deadline.At.IsZero() {
		return false
	}
	held := heldDeletion{source: sourceIn{d.Mirror.Cluster, d.Source}, deadline: d.Deadline.At, why: d.WhyChanged()}
	h.deletions[d.Mirror] = held
	h.bySource.Put(held.source, d.Mirror, true)
	return !old.deadline.Equal(held.deadline)
}

func (h *heldChanges) forget(mirror object.Ref) {
	if old, held := h.deletions[mirror]; held {
		h.bySource.Put(old.source, mirror, false)
		delete(h.deletions, mirror)
	}
	h.updates.Delete(mirror)
}

func (h *heldChanges) forgetCluster(cluster string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for mirror := range sets.KeySet(h.deletions).Union(h.updates) {
		if mirror.Cluster == cluster {
			h.forget(mirror)
		}
	}
}

// count is for one kind of mirror, in all clusters.
func (h *heldChanges) count(kind object.Kind) (deletions, updates int64) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return countKind(maps.Keys(h.deletions), kind), countKind(maps.Keys(h.updates), kind)
}

func countKind(refs iter.Seq[object.Ref], kind object.Kind) (n int64) {
	for ref := range refs {
		if ref.Kind == kind {
			n++
		}
	}
	return n
}

// deletionHeld is the Warning about a source's held mirrors in one cluster, or zero if none is left.
func (h *heldChanges) deletionHeld(in sourceIn) problem.Problem {
	h.mu.Lock()
	defer h.mu.Unlock()
	var earliest time.Time
	causes := sets.New[string]()
	for mirror := range h.bySource.Members(in) {
		earliest = plan.Earliest(earliest, h.deletions[mirror].deadline)
		causes.Insert(h.deletions[mirror].why)
	}
	if earliest.IsZero() {
		return problem.Problem{}
	}
	why := strings.Join(sets.List(causes), ", or ")
	return problem.DeletionHeld(in.source, in.cluster, h.bySource.Len(in), why, earliest)
}
