package report

import (
	"time"

	"github.com/reflector/reflector/internal/object"
)

// debouncer gathers a T for each object, until that has been quiet for a while. The zero value is ready for use.
type debouncer[T any] struct{ bursts map[object.Ref]*burst[T] }

type burst[T any] struct {
	first, last time.Time
	value       T
}

// touch returns the object's value, to add to.
func (d *debouncer[T]) touch(ref object.Ref) *T {
	if d.bursts == nil {
		d.bursts = map[object.Ref]*burst[T]{}
	}
	if d.bursts[ref] == nil {
		d.bursts[ref] = &burst[T]{first: time.Now()}
	}
	d.bursts[ref].last = time.Now()
	return &d.bursts[ref].value
}

// take removes the objects that have been quiet for the first time, or have waited for the second.
func (d *debouncer[T]) take(quiet, longest time.Duration) map[object.Ref]T {
	taken := map[object.Ref]T{}
	for ref, b := range d.bursts {
		if time.Since(b.last) >= quiet || time.Since(b.first) >= longest {
			taken[ref] = b.value
			delete(d.bursts, ref)
		}
	}
	return taken
}
