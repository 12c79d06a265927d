package queue

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"maps"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

const (
	// freeRepairs of one mirror are made at once. After that it is contested: each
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
	// slot is when the next repair may go. It is zero until that has waited out its own delay.
	slot time.Time
}

var hashSeed = maphash.MakeSeed()

// goalOf includes the namespace's UID, as filling a namespace that has been made again is no repair.
func goalOf(d plan.Decision, namespace types.UID) uint64 {
	goal := struct {
		namespace types.UID
		source    rules.Ref
		version   string
		digest    plan.Digest
	}{namespace: namespace, source: d.Source}
	if d.Account != nil {
		goal.version = fmt.Sprint(d.Account.UID, d.Account.Attached)
	} else if d.Action != plan.Delete {
		goal.version, goal.digest = d.SourceObject.Version, d.Desired.Body.Digest
	}
	return maphash.Comparable(hashSeed, goal)
}

// repeated returns the mirror's last write, and whether the decision would only repeat it.
func (r *RepairDelay) repeated(d plan.Decision, namespace types.UID) (lastWrite, bool) {
	last := r.writes[maphash.Comparable(hashSeed, d.Mirror)]
	return last, last.goal == goalOf(d, namespace) && !last.expired()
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

// Until returns when the decision's write may go. That is the zero time if it need not wait.
func (r *RepairDelay) Until(d plan.Decision, namespace types.UID) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, repeats := r.repeated(d, namespace)
	if !repeats || !last.contested() {
		return time.Time{}
	}
	c, now := last.contest, time.Now()
	if due := last.at.Add(min(maxRepairDelay, time.Second<<min(c.repairs-freeRepairs, 8))); now.Before(due) {
		return due
	}
	if c.slot.IsZero() {
		if c.slot = now; r.nextSlot.After(now) {
			c.slot = r.nextSlot
		}
		r.nextSlot = c.slot.Add(repairGap)
	}
	if now.Before(c.slot) {
		return c.slot
	}
	return time.Time{}
}

// Wrote records the decision's write.
func (r *RepairDelay) Wrote(d plan.Decision, namespace types.UID) {
	r.mu.Lock()
	defer r.mu.Unlock()
	write := lastWrite{goal: goalOf(d, namespace), at: time.Now()}
	if last, repeats := r.repeated(d, namespace); repeats {
		before := cmp.Or(last.contest, &contest{})
		write.contest = &contest{repairs: before.repairs + 1, rival: before.rival}
		if d.Current != nil {
			write.contest.rival = cmp.Or(d.Current.Writer, before.rival)
		} else if d.Account != nil {
			write.contest.rival = cmp.Or(d.Account.Writer, before.rival)
		}
	}
	if r.writes == nil {
		r.writes = map[uint64]lastWrite{}
	}
	r.writes[maphash.Comparable(hashSeed, d.Mirror)] = write
	if time.Since(r.pruned) > contestWindow {
		r.pruned = time.Now()
		maps.DeleteFunc(r.writes, func(_ uint64, w lastWrite) bool { return w.expired() })
	}
}

// Contest is the problem of a mirror that someone keeps undoing, or zero.
func (r *RepairDelay) Contest(mirror rules.Ref) rules.Problem {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.writes[maphash.Comparable(hashSeed, mirror)]
	if !last.contested() {
		return rules.Problem{}
	}
	who := "something"
	if last.contest.rival != "" {
		who = fmt.Sprintf("the field manager %q", last.contest.rival)
	}
	if mirror.Kind == rules.KindServiceAccount {
		return rules.Problem{
			Reason: rules.Contested, Cause: who + " keeps undoing the imagePullSecrets of the ServiceAccount " + mirror.Name + ", so its repairs are slowed",
			Fix: "list the pull secret in that tool's manifest, or take the account out of " + rules.ServiceAccounts.Name(),
		}
	}
	return rules.Problem{
		Reason: rules.Contested, Cause: who + " keeps undoing the mirror, so its repairs are slowed",
		Fix: "make that tool leave the mirror's data alone, or if it only adds keys, list them in " + rules.OwnKeys.Name() + " on the mirror",
	}
}
