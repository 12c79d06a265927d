package mirror

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// massHolds keeps the clocks of --mass-delete-grace. plan.MassDeletion says which mirrors they are for.
type massHolds struct {
	// counting is held for the length of a count, so that no deletion slips past one.
	counting sync.Mutex
	// deadlines has the held mirrors of each source. It is under counting.
	deadlines map[rules.Ref]map[rules.Ref]time.Time
	// counted has the sources whose last count is still valid. The store's listener takes them out.
	counted sync.Map
}

// recount has the next deletion count the source's mirrors again.
func (h *massHolds) recount(source rules.Ref) { h.counted.Delete(source) }

func (h *massHolds) recountAll() { h.counted.Clear() }

// holdDeletion puts off a deletion that is one of many.
func (r *run) holdDeletion(d plan.Decision) plan.Decision {
	if r.store.Scope().MassDeleteGrace == 0 {
		return d
	}
	if d.DueToGo() && !r.store.Synced() {
		// At a start, mirrors that have yet to be listed would be missing from the count.
		d.Action, d.Read, d.RetryAt = plan.None, plan.Read{}, time.Now().Add(transientRetry)
		return d
	}

	h := r.holds
	h.counting.Lock()
	defer h.counting.Unlock()
	deadline, held := h.deadlines[d.Source][d.Mirror]
	if held && d.DueToGo() && time.Now().After(deadline) || !held && !d.DueToGo() {
		return d
	}
	if _, valid := h.counted.LoadOrStore(d.Source, true); !valid || held != d.DueToGo() {
		r.count(d)
	}
	if deadline, held = h.deadlines[d.Source][d.Mirror]; held && d.DueToGo() {
		return d.HoldUntil(deadline)
	}
	return d
}

// count starts the clocks of the mirrors that have joined a mass deletion, and wakes those that have left it.
func (r *run) count(d plan.Decision) {
	h, before, after := r.holds, r.holds.deadlines[d.Source], map[rules.Ref]time.Time{}
	deadline, joined := time.Now().Add(r.store.Scope().MassDeleteGrace), false
	for _, mirror := range plan.MassDeletion(r.world(), d.Source) {
		old, held := before[mirror]
		if after[mirror] = old; !held {
			after[mirror], joined = deadline, true
		}
	}
	for mirror := range before {
		if _, held := after[mirror]; !held {
			r.add(queue.SyncMirror, mirror, d.Source)
		}
	}
	if h.deadlines == nil {
		h.deadlines = map[rules.Ref]map[rules.Ref]time.Time{}
	}
	if h.deadlines[d.Source] = after; len(after) == 0 {
		delete(h.deadlines, d.Source)
		h.recount(d.Source)
	}
	if joined {
		first := plan.Decide(r.world(), slices.MinFunc(slices.Collect(maps.Keys(after)), rules.CompareRefs))
		r.reporter.Held(r.store.Name(), d.Source, len(after), first.WhyUnwanted(), deadline)
	}
}

// forgetHold drops the deadline of a mirror that has gone. The others may now be too few to hold, so one of them gets a turn to count.
func (r *run) forgetHold(mirror rules.Ref) {
	h := r.holds
	h.counting.Lock()
	defer h.counting.Unlock()
	for source, deadlines := range h.deadlines {
		if _, held := deadlines[mirror]; !held {
			continue
		}
		h.recount(source)
		if delete(deadlines, mirror); len(deadlines) == 0 {
			delete(h.deadlines, source)
		}
		for other := range deadlines {
			r.add(queue.SyncMirror, other, source)
			break
		}
	}
}
