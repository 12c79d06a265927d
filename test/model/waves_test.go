//go:build chart

package model

import (
	"fmt"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

const (
	waveWait = 2 * time.Second
	// shortestLimit is how long a wave waits for an earlier one that does not get the value.
	shortestLimit = 30 * time.Second
)

// waveOf counts from 1. It is 0 if the source's waves have a mistake.
func waveOf(source *Object, p place) int {
	waves := source.Annotation("reflection-waves")
	if waves == "" {
		return 1
	}
	selectors := strings.Split(waves, ";")
	if slices.ContainsFunc(selectors, func(selector string) bool { return !strings.Contains(selector, "=") }) {
		return 0
	}
	if i := slices.IndexFunc(selectors, p.matches); i >= 0 {
		return i + 1
	}
	return len(selectors) + 1
}

// holdsUpdates reports whether no update may go out, in any wave.
func holdsUpdates(source *Object) bool {
	return boolean(source, "reflection-paused") != no || waveOf(source, place{}) == 0
}

// checkWaves asks of each new value in an update whether its turn had come.
func (r *run) checkWaves(write *version) {
	if !isPlainUpdate(write) {
		return
	}
	l := write.link()
	behind := r.behindSince(write)
	for t := range write.dataTokens.Difference(write.previous.dataTokens) {
		mayGo := func(source *version) bool { return source.dataTokens.Has(t) && !holdsUpdates(source.object) }
		isFirst := func(m moment) bool { return waveOf(m.source.object, m.place()) == 1 }
		if exists(r.moments(write, l.source, mayGo), isFirst) {
			continue
		}
		r.checked[laterWaves]++
		hasTurn := func(m moment) bool {
			due := behind.Add(waveWait)
			return write.latest.After(due) && m.source.mayLastUntil(due) && r.followsCanary(write, m, t, behind)
		}
		if !exists(r.moments(write, l.source, mayGo), hasTurn) {
			r.broke(noEarlyWave, write, fmt.Sprint("brought ", t), r.hub.newest(canaryOf(write)))
			return
		}
	}
}

// isPlainUpdate is false for what does not wait: a first value, a repair, and the renewal of an expired certificate.
func isPlainUpdate(write *version) bool {
	old := write.previous
	fill := lastFill(old)
	if fill.object == nil || old.link() != write.link() || len(tokensInValues(old.link().written(old.object))) == 0 {
		return false
	}
	isEdit := func(v *version) bool { return !v.byController && v.revision > fill.revision }
	isRenewal := old.object.Data[corev1.TLSCertKey] != "" && !hasGoodCertificate(old.object.Data)
	return !exists(old.lifetime(), isEdit) && !isRenewal
}

// behindSince is the earliest time at which the source may have had an update for the mirror.
func (r *run) behindSince(write *version) (since time.Time) {
	old := write.previous
	l := write.link()
	fill := lastFill(old)
	filledWith := fill.dataTokens.Difference(fill.previous.dataTokens)
	var filledFrom *version
	for source := range r.hub.before(l.source, fill) {
		if source.dataTokens.IsSuperset(filledWith) {
			filledFrom = source
		}
	}
	for source := filledFrom; source != nil && source.object != nil; source = source.next {
		since = source.earliest
		if given, fits := l.given(source.object, old.object); !fits || !l.holds(old.object, given) {
			break
		}
	}
	return since
}

func canaryOf(mirror *version) ref {
	return ref{mirror.resource, canaryNamespace + "/" + mirror.name()}
}

// followsCanary reports whether the mirror in canaryNamespace has had the value first, if that is in the wave before.
// A wave further back does not count, as the one between may have got the value with a new mirror.
func (r *run) followsCanary(write *version, m moment, t token, behind time.Time) bool {
	l := write.link()
	source := m.source.object
	p := r.hub.newest(namespaceRef(canaryNamespace)).place()
	waited := write.latest.Sub(behind)
	isWaveBefore := waveOf(source, p) == waveOf(source, m.place())-1
	if !l.automatic || l.wanted(source, p, write.name()) != yes || !isWaveBefore || waited >= shortestLimit-time.Second {
		return true
	}
	for _, canary := range r.hub.during(canaryOf(write), behind.Add(-waveWait), write.latest) {
		if canary.object == nil || canary.link() != l {
			return true // Nothing in the earlier wave had the old value.
		}
	}
	var arrived time.Time
	for v := range r.hub.before(l.source, write) {
		if v.dataTokens.Has(t) {
			arrived = v.earliest
		}
	}
	// A source that keeps changing holds a wave for no more than twice the wait.
	hasRested := write.latest.Sub(arrived) >= waveWait || waited >= 2*waveWait
	return hasRested && exists(r.hub.before(canaryOf(write), write), func(v *version) bool { return v.dataTokens.Has(t) })
}
