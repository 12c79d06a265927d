package watch

import (
	"time"

	"github.com/reflector/reflector/internal/kube"
)

// absent reports whether the failure means that an optional resource is not
// installed, or is not ours to see.
func (w *Watcher[T]) absent(err error) bool {
	class := kube.ClassOf(err)
	return w.source.Optional && (class == kube.NotFound || class == kube.Forbidden)
}

// listAbsent stands in for a list. A resource that has gone is empty. One that
// may no longer be listed is not, so it stays as it was last seen.
func (w *Watcher[T]) listAbsent(began time.Time, absence error) {
	if kube.ClassOf(absence) == kube.NotFound || !w.Synced() {
		if first, _ := w.swap(listing[T]{table: newTable(w.source.Bare, 0, 0)}); first {
			w.source.OnList(true)
		}
	}
	w.listBegan.Store(&began)
	w.unlisted.Store(true)
	w.setDormant(absence)
}

// setDormant forgets a failed resync, as no resync runs to succeed until the watcher has woken.
func (w *Watcher[T]) setDormant(absence error) {
	w.check.SetDormant(absence)
	w.resyncFailed.Store(false)
}

// Absence says why an optional resource is not being watched, or is nil.
func (w *Watcher[T]) Absence() error { return w.check.Dormancy() }

// AwaitingFirstList reports whether an optional watcher has yet to learn what there is.
func (w *Watcher[T]) AwaitingFirstList() bool { return w.source.Optional && !w.Synced() }

// pollInterval is the time between looks for an absent resource. A missing
// right is rarely granted, and each refusal is a line in the audit log.
func (w *Watcher[T]) pollInterval(absence error) time.Duration {
	if kube.ClassOf(absence) == kube.Forbidden {
		return min(9*w.settings.WatchTimeout, time.Minute)
	}
	return min(3*w.settings.WatchTimeout/2, 10*time.Second)
}
