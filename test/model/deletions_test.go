//go:build chart

package model

import (
	"maps"
	"time"
)

// useSlack is how old the look at a mirror's users may be.
const useSlack = time.Second

// checkDeletion also judges a handover, by which a mirror loses its value just the same.
func (r *run) checkDeletion(write *version) {
	old := write.previous
	if old.object == nil || write.object != nil && write.link() == old.link() {
		return
	}
	if write.object == nil && r.isReplacement(write) {
		r.checked[replacements]++
		return
	}
	r.checked[deletions]++

	keepsValue := write.object != nil && maps.Equal(old.object.Data, write.object.Data)
	unwanted, stillUnwanted := r.unwantedSince(write, keepsValue)
	if !stillUnwanted {
		r.broke(noEarlyDeletion, write, "the mirror was wanted or kept", r.hub.newest(old.link().source))
	}
	if !stillUnwanted || keepsValue {
		return
	}

	deadline := unwanted.Add(deleteGrace)
	// Without an election, each replica keeps a deadline of its own, and the mark may be the other's.
	if marked, err := time.Parse(time.RFC3339, old.object.Annotation("reflected-delete-at")); err == nil && r.elects {
		deadline = later(deadline, marked)
	}
	if write.latest.Before(deadline) {
		r.broke(noEarlyDeletion, write, "the deadline was "+deadline.UTC().Format(time.StampMilli))
	}
	if write.object == nil && write.site.users[write.ref] != nil {
		r.checked[usedDeletions]++
		if write.site.wasInUse(write.ref, deadline.Add(-useSlack), write.latest) {
			r.broke(noDeletionInUse, write, "it has been in use since before its deadline")
		}
	}
}

// isReplacement reports whether a mirror was deleted to be made again, as no update could change it.
func (r *run) isReplacement(write *version) bool {
	old := write.previous
	l := old.link()
	if backup := r.backupAt(write).object; backup != nil && old.object.Immutable != nil {
		return true
	}
	isRecent := func(source *version) bool { return source.object != nil && source.mayOutlast(old) }
	return exists(r.moments(write, l.source, isRecent), func(m moment) bool {
		return l.wanted(m.source.object, m.place().welcoming(), write.name()) == yes &&
			l.mayNeedReplacing(m.source.object, old.object)
	})
}

// unwantedSince returns the earliest time from which the controller may have counted the grace, and whether
// the mirror was unwanted at any time between its last write and this one.
func (r *run) unwantedSince(write *version, evenIfKept bool) (since time.Time, stillUnwanted bool) {
	old := write.previous
	l := old.link()
	// The mirror was wanted when it last got a value, which a fresh controller knows within staleAfter.
	horizon := lastFill(old).earliest.Add(-staleAfter)
	for m := range r.moments(write, l.source, func(source *version) bool { return source.mayLastUntil(horizon) }) {
		source := m.source.object
		if !m.mayLastUntil(horizon) || l.wanted(source, m.place(), write.name()) != no {
			continue
		}
		if since.IsZero() || m.began().Before(since) {
			since = m.began()
		}
		isRecent := m.source.mayOutlast(old) && m.namespace.mayOutlast(old)
		stillUnwanted = stillUnwanted || isRecent && (evenIfKept || !isKept(old.object, source))
	}
	return since, stillUnwanted
}

// lastFill is the controller's last write that brought the mirror a new value. It is a zero version if there was none.
func lastFill(mirror *version) *version {
	for v := range mirror.lifetime() {
		isRestored := v.previous.object == nil && v.object.Annotation("reflected-delete-at") != ""
		if v.byController && !isRestored && !v.previous.dataTokens.IsSuperset(v.dataTokens) {
			return v
		}
	}
	return &version{}
}

func later(a, b time.Time) time.Time { return pick2(a.After(b), a, b) }
