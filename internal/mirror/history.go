package mirror

import (
	"cmp"
	"fmt"
	"maps"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

const (
	// freeRepairs of one mirror are made at once. Each further one waits twice
	// as long as the last, up to maxRestraint, until contestWindow passes without one.
	freeRepairs   = 3
	maxRestraint  = time.Minute
	contestWindow = 2 * maxRestraint
)

// history remembers the last write to each mirror: whether someone keeps
// undoing it, and what a replacement has yet to carry over.
type history struct {
	mu      sync.Mutex
	writes  map[rules.Key]lastWrite
	carried map[rules.Key]carryOver
}

type lastWrite struct {
	// goal identifies what was written, so that writing it again is a repair.
	goal    goal
	at      time.Time
	repairs int
	rival   string
}

type goal struct {
	source  rules.Key
	version string
	digest  plan.Digest
	deleted bool
}

type carryOver struct {
	source   rules.Key
	metadata plan.Metadata
}

func newHistory() *history {
	return &history{writes: map[rules.Key]lastWrite{}, carried: map[rules.Key]carryOver{}}
}

func goalOf(d plan.Decision) goal {
	if d.Action == plan.Delete {
		return goal{source: d.Source, deleted: true}
	}
	return goal{source: d.Source, version: d.From.Version, digest: d.Desired.Body.Digest}
}

// repairOf returns the last write if the decision would only repeat it.
func (h *history) repairOf(d plan.Decision) (last lastWrite, repeats bool) {
	last = h.writes[d.Mirror]
	if d.Present != nil {
		last.rival = cmp.Or(d.Present.Writer, last.rival)
	}
	return last, last.goal == goalOf(d) && time.Since(last.at) < contestWindow
}

// restraint is how long the write should wait. A new value never does.
func (h *history) restraint(d plan.Decision) time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	last, repeats := h.repairOf(d)
	if !repeats || last.repairs < freeRepairs {
		return 0
	}
	return time.Until(last.at.Add(min(maxRestraint, time.Second<<min(last.repairs-freeRepairs, 8))))
}

func (h *history) wrote(d plan.Decision) {
	h.mu.Lock()
	defer h.mu.Unlock()
	write := lastWrite{goal: goalOf(d), at: time.Now()}
	if last, repeats := h.repairOf(d); repeats {
		write.repairs, write.rival = last.repairs+1, last.rival
	}
	h.writes[d.Mirror] = write
	if d.Action != plan.Replace || len(d.Present.Finalizers) == 0 {
		delete(h.carried, d.Mirror)
	}
}

// contest is the warning about a mirror that someone keeps undoing, or zero.
func (h *history) contest(key rules.Key) rules.Problem {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := h.writes[key]
	if last.repairs < freeRepairs || time.Since(last.at) >= contestWindow {
		return rules.Problem{}
	}
	who := "something"
	if last.rival != "" {
		who = fmt.Sprintf("the field manager %q", last.rival)
	}
	return rules.Problem{Reason: rules.Contested, Message: who +
		" keeps undoing the mirror, so it is repaired ever more slowly; make that tool leave the mirror's data alone"}
}

func (h *history) keepForCreate(d plan.Decision, metadata plan.Metadata) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.carried[d.Mirror] = carryOver{d.Source, metadata}
}

// carryOver returns what a create should carry over, or nil.
func (h *history) carryOver(d plan.Decision) *plan.Metadata {
	h.mu.Lock()
	defer h.mu.Unlock()
	if kept, ok := h.carried[d.Mirror]; ok && d.Action == plan.Create && kept.source == d.Source {
		return &kept.metadata
	}
	return nil
}

// forget drops what waited for a mirror that is no longer wanted.
func (h *history) forget(key rules.Key) {
	h.mu.Lock()
	defer h.mu.Unlock()
	delete(h.carried, key)
}

// prune drops the writes that no longer count.
func (h *history) prune() {
	h.mu.Lock()
	defer h.mu.Unlock()
	maps.DeleteFunc(h.writes, func(_ rules.Key, last lastWrite) bool { return time.Since(last.at) >= contestWindow })
}
