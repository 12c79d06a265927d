package queue

import (
	"cmp"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

const (
	// freeRepairs of one mirror are made at once. After that the mirror is contested: each
	// further repair waits twice as long as the last, from 1 s up to maxRepairDelay.
	freeRepairs    = 3
	maxRepairDelay = 4 * time.Second
	// repairGap is the time between repairs of all contested mirrors together.
	repairGap = time.Second
	// contestWindow is how long without a repair ends a contest.
	contestWindow = 2 * time.Minute
)

// RepairDelay keeps the controller from fighting at full speed with something that
// undoes its writes. A write is a repair if it repeats the last one to that mirror.
// A new value is never delayed. The zero value is ready for use.
type RepairDelay struct {
	mu sync.Mutex
	// writes is keyed by a hash of the mirror, as it has an entry for each one written lately.
	writes           map[uint64]lastWrite
	nextSlot, pruned time.Time
}

type lastWrite struct {
	// goal is a hash of what was written.
	goal uint64
	at   time.Time
	// contest is nil until the first repair.
	contest *contest
}

type contest struct {
	repairs int
	// rival is the field manager that undid the write, if that is known.
	rival string
	// slot is when the next repair may go. It is zero until that repair has waited out its own delay.
	slot time.Time
}

var hashSeed = maphash.MakeSeed()

func hashOf[T comparable](value T) uint64 { return maphash.Comparable(hashSeed, value) }

// repeated returns the last write to the same object, and whether the new write would only repeat it.
func (r *RepairDelay) repeated(write plan.Write) (_ lastWrite, repeats bool) {
	last := r.writes[hashOf(write.Target)]
	return last, last.goal == hashOf(write.Goal) && !last.expired()
}

func (w lastWrite) expired() bool {
	if w.contest != nil && w.contest.slot.After(w.at) {
		return time.Since(w.contest.slot) >= contestWindow
	}
	return time.Since(w.at) >= contestWindow
}

func (w lastWrite) contested() bool {
	return w.contest != nil && w.contest.repairs >= freeRepairs && !w.expired()
}

// RepairDue returns when the write may go, or the zero time if it need not wait.
func (r *RepairDelay) RepairDue(write plan.Write) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, repeats := r.repeated(write)
	if !repeats || !last.contested() {
		return time.Time{}
	}
	c := last.contest
	now := time.Now()
	delay := min(maxRepairDelay, time.Second<<min(c.repairs-freeRepairs, 8))
	if due := last.at.Add(delay); now.Before(due) {
		return due
	}
	if c.slot.IsZero() {
		c.slot = now
		if r.nextSlot.After(now) {
			c.slot = r.nextSlot
		}
		r.nextSlot = c.slot.Add(repairGap)
	}
	if now.Before(c.slot) {
		return c.slot
	}
	return time.Time{}
}

// Wrote records a write that succeeded.
func (r *RepairDelay) Wrote(write plan.Write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	record := lastWrite{goal: hashOf(write.Goal), at: time.Now()}
	if last, repeats := r.repeated(write); repeats {
		before := cmp.Or(last.contest, &contest{})
		record.contest = &contest{repairs: before.repairs + 1, rival: cmp.Or(write.LastWriter, before.rival)}
	}
	if r.writes == nil {
		r.writes = map[uint64]lastWrite{}
	}
	r.writes[hashOf(write.Target)] = record
	if time.Since(r.pruned) > contestWindow {
		r.pruned = time.Now()
		maps.DeleteFunc(r.writes, func(_ uint64, w lastWrite) bool { return w.expired() })
	}
}

// Rival reports whether something keeps undoing the writes to an object, and names its field manager if that is known.
func (r *RepairDelay) Rival(written object.Ref) (fieldManager string, contested bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.writes[hashOf(written)]
	if !last.contested() {
		return "", false
	}
	return last.contest.rival, true
}
