package mirror

import (
	"sync"
	"time"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// holds remembers the deadline of each unwanted mirror, so that whoever can edit the mirror's
// mark gains nothing by that. It also counts the held mirrors, for --mass-delete-grace.
type holds struct {
	mu       sync.Mutex
	byMirror map[object.Ref]hold
	// waiting has the mirrors that wait out a grace, under their source and under their namespace.
	// ordinary has those of them that are not yet one of many.
	waiting, ordinary group.Sets[object.Ref, object.Ref]
}

type hold struct {
	source   object.Ref
	deadline plan.Deadline
}

// groupsOf names the two groups that a held mirror counts in.
func groupsOf(source, mirror object.Ref) []object.Ref {
	return []object.Ref{source, mirror.NamespaceRef()}
}

// record takes the last decision of a turn. It returns the mirrors that have just become one of many.
func (h *holds) record(d plan.Decision, scope *config.Scope) (lengthened []object.Ref) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopCounting(d.Mirror)
	if d.EndsHold() {
		delete(h.byMirror, d.Mirror)
	}
	if h.byMirror == nil {
		h.byMirror = map[object.Ref]hold{}
	}
	if _, held := h.byMirror[d.Mirror]; !held && d.State() == plan.InUse {
		h.byMirror[d.Mirror] = hold{source: d.Source, deadline: d.PassedDeadline(time.Now())}
	}
	if d.Deadline.At.IsZero() {
		return nil
	}

	h.byMirror[d.Mirror] = hold{source: d.Source, deadline: d.Deadline}
	if !scope.HoldsManyLonger() {
		return nil
	}
	for _, key := range groupsOf(d.Source, d.Mirror) {
		h.waiting.Put(key, d.Mirror, true)
		h.ordinary.Put(key, d.Mirror, d.Reason == plan.DeleteGrace && !d.Deadline.Many)
		if h.waiting.Len(key) >= scope.MassDeleteThreshold {
			lengthened = append(lengthened, h.ordinary.List(key)...)
		}
	}
	return lengthened
}

func (h *holds) forget(mirror object.Ref) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.stopCounting(mirror)
	delete(h.byMirror, mirror)
}

func (h *holds) stopCounting(mirror object.Ref) {
	if old, held := h.byMirror[mirror]; held {
		for _, key := range groupsOf(old.source, mirror) {
			h.waiting.Put(key, mirror, false)
			h.ordinary.Put(key, mirror, false)
		}
	}
}

func (h *holds) deadline(mirror object.Ref) plan.Deadline {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.byMirror[mirror].deadline
}

// largestGroup counts the mirrors that wait in the larger of the mirror's two groups.
func (h *holds) largestGroup(source, mirror object.Ref) (size int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, key := range groupsOf(source, mirror) {
		size = max(size, h.waiting.Len(key))
	}
	return size
}
