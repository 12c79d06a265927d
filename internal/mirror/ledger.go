package mirror

import (
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// ledger holds the latest verdicts on every mirror, for metrics and Events.
type ledger struct {
	mu       sync.Mutex
	verdicts map[rules.Key][]plan.Verdict
	bySource store.Groups[rules.Key]
	counts   map[plan.State]int
	// changed holds when each source's change was noticed, until its mirrors
	// are queued. pending then holds that time for each of them.
	changed, pending map[rules.Key]time.Time
	// touched holds the objects whose problems may have changed.
	touched map[rules.Key]span
}

type span struct{ first, last time.Time }

func newLedger() *ledger {
	return &ledger{
		verdicts: map[rules.Key][]plan.Verdict{}, counts: map[plan.State]int{},
		changed: map[rules.Key]time.Time{}, pending: map[rules.Key]time.Time{}, touched: map[rules.Key]span{},
	}
}

// record replaces the verdicts on the object called key, and returns the reason of the former first.
func (l *ledger) record(key rules.Key, verdicts []plan.Verdict) (before rules.Reason) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if old := l.verdicts[key]; len(old) > 0 {
		before = old[0].Reason
	}
	if len(verdicts) == 0 || verdicts[0].State != plan.Pending {
		delete(l.pending, key)
	}
	l.replace(key, verdicts)
	return before
}

func (l *ledger) replace(key rules.Key, verdicts []plan.Verdict) {
	old := l.verdicts[key]
	if slices.Equal(old, verdicts) {
		return
	}
	for _, v := range old {
		l.counts[v.State]--
		l.bySource.Put(v.Source, key, false)
	}
	for _, v := range verdicts {
		l.counts[v.State]++
		l.bySource.Put(v.Source, key, true)
	}
	for _, v := range slices.Concat(old, verdicts) {
		// A slow pattern shows as a blocked mirror with no problem of its own.
		if v.Reason != "" || v.State == plan.Blocked {
			l.touchLocked(v.Subject())
		}
	}
	if len(verdicts) == 0 {
		delete(l.verdicts, key)
	} else {
		l.verdicts[key] = verdicts
	}
}

// expect marks a mirror as pending. One that is blocked or failed stays so
// until it is judged again, or its Warning would come and go.
func (l *ledger) expect(v plan.Verdict, since time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.pending[v.Mirror]; !ok {
		l.pending[v.Mirror] = since
	}
	switch verdicts := slices.Clone(l.verdicts[v.Mirror]); {
	case len(verdicts) == 0:
		v.State, v.Problem = plan.Pending, rules.Problem{}
		l.replace(v.Mirror, []plan.Verdict{v})
	case verdicts[0].State == plan.Synced:
		verdicts[0].State = plan.Pending
		l.replace(v.Mirror, verdicts)
	}
}

func (l *ledger) noteChange(source rules.Key, at time.Time) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if _, ok := l.changed[source]; !ok {
		l.changed[source] = at
	}
}

// takeChange returns when the source's change was noticed, or else the present.
func (l *ledger) takeChange(source rules.Key) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	at, ok := l.changed[source]
	if !ok {
		return time.Now()
	}
	delete(l.changed, source)
	return at
}

func (l *ledger) pendingSince(key rules.Key, otherwise time.Time) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	if since, ok := l.pending[key]; ok {
		return since
	}
	return otherwise
}

// state is that of the first verdict on key, or "".
func (l *ledger) state(key rules.Key) plan.State {
	l.mu.Lock()
	defer l.mu.Unlock()
	if verdicts := l.verdicts[key]; len(verdicts) > 0 {
		return verdicts[0].State
	}
	return ""
}

func (l *ledger) count(state plan.State) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.counts[state]
}

func (l *ledger) mirrorsOf(source rules.Key) []rules.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.bySource.Keys(source)
}

// concerning lists the verdicts with a problem whose subject is key.
func (l *ledger) concerning(key rules.Key) []plan.Verdict {
	l.mu.Lock()
	defer l.mu.Unlock()
	var found []plan.Verdict
	for _, mirror := range append(l.bySource.Keys(key), key) {
		for _, v := range l.verdicts[mirror] {
			if v.Reason != "" && v.Subject() == key {
				found = append(found, v)
			}
		}
	}
	return found
}

func (l *ledger) touch(key rules.Key) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.touchLocked(key)
}

func (l *ledger) touchLocked(key rules.Key) {
	s, ok := l.touched[key]
	if s.last = time.Now(); !ok {
		s.first = s.last
	}
	l.touched[key] = s
}

// takeTouched returns the objects that have been quiet for the given time, or
// have waited twenty times as long.
func (l *ledger) takeTouched(quiet time.Duration) []rules.Key {
	l.mu.Lock()
	defer l.mu.Unlock()
	var keys []rules.Key
	for key, s := range l.touched {
		if time.Since(s.last) >= quiet || time.Since(s.first) >= 20*quiet {
			keys = append(keys, key)
			delete(l.touched, key)
		}
	}
	return keys
}
