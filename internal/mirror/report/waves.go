package report

import (
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// waveNews gathers the updates of one fan-out that waves or a pause applied to. The zero value is ready for use.
type waveNews struct {
	// updated counts the mirrors by the name of their wave.
	updated map[string]int
	// cutShort has the places that did not wait in full, by the cause.
	cutShort map[problem.Problem]sets.Set[string]
}

// add takes a write that has succeeded.
func (n *waveNews) add(d plan.Decision) {
	if !d.EndsWait() {
		return
	}
	s := d.Schedule
	if n.updated == nil {
		n.updated = map[string]int{}
		n.cutShort = map[problem.Problem]sets.Set[string]{}
	}
	if s.Wave > 0 {
		n.updated[d.Waves().Name(s.Wave)]++
	}
	if s.CutShort.IsZero() {
		return
	}
	if n.cutShort[s.CutShort] == nil {
		n.cutShort[s.CutShort] = sets.New[string]()
	}
	n.cutShort[s.CutShort].Insert(d.Mirror.Place())
}

func (n *waveNews) events() (events []problem.Problem) {
	for _, wave := range slices.Sorted(maps.Keys(n.updated)) {
		events = append(events, problem.WaveStarted(wave, n.updated[wave]))
	}
	for found, places := range n.cutShort {
		found.Cause = "in " + display.Enumerate(places.UnsortedList()) + ": " + found.Cause
		events = append(events, found)
	}
	return events
}

// waitingMirrors has the mirrors that wait for their wave.
type waitingMirrors struct {
	mu       sync.Mutex
	byMirror map[object.Ref]waitingMirror
}

type waitingMirror struct {
	wave  sourceWave
	start time.Time
}

type sourceWave struct {
	source object.Ref
	number int
}

// record takes the last decision of a turn.
func (w *waitingMirrors) record(d plan.Decision) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if d.Reason != plan.AwaitsWave || d.Schedule.Start.IsZero() {
		delete(w.byMirror, d.Mirror)
		return
	}
	if w.byMirror == nil {
		w.byMirror = map[object.Ref]waitingMirror{}
	}
	w.byMirror[d.Mirror] = waitingMirror{wave: sourceWave{d.Source, d.Schedule.Wave}, start: d.Schedule.Start}
}

func (w *waitingMirrors) forgetCluster(cluster string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	maps.DeleteFunc(w.byMirror, func(mirror object.Ref, _ waitingMirror) bool { return mirror.Cluster == cluster })
}

// starts has when the first mirror of each waiting wave goes, where that is known.
func (w *waitingMirrors) starts() map[sourceWave]time.Time {
	w.mu.Lock()
	defer w.mu.Unlock()
	starts := map[sourceWave]time.Time{}
	for _, mirror := range w.byMirror {
		starts[mirror.wave] = plan.Earliest(starts[mirror.wave], mirror.start)
	}
	return starts
}
