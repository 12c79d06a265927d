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

// Absence says why an optional resource counts as empty, or is nil.
func (w *Watcher[T]) Absence() error { return w.part.Dormancy() }

// pollInterval is the time between looks for an absent resource. A missing
// right is rarely granted, and each refusal is a line in the audit log.
func (w *Watcher[T]) pollInterval(absence error) time.Duration {
	if kube.ClassOf(absence) == kube.Forbidden {
		return 3 * w.settings.WatchTimeout
	}
	return w.settings.WatchTimeout / 2
}
