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
	if (kube.ClassOf(absence) == kube.NotFound || !w.Synced()) && w.swap(listing[T]{}) {
		w.source.OnList(true)
	}
	w.listBegan.Store(&began)
	w.unlisted.Store(true)
	w.part.SetDormant(absence)
}

// Absence says why an optional resource is not being watched, or is nil.
func (w *Watcher[T]) Absence() error { return w.part.Dormancy() }

// Unheard reports whether an optional watcher has yet to learn what there is.
func (w *Watcher[T]) Unheard() bool { return w.source.Optional && !w.Synced() }

// pollInterval is the time between looks for an absent resource. A missing
// right is rarely granted, and each refusal is a line in the audit log.
func (w *Watcher[T]) pollInterval(absence error) time.Duration {
	if kube.ClassOf(absence) == kube.Forbidden {
		return 3 * w.settings.WatchTimeout
	}
	return w.settings.WatchTimeout / 2
}
