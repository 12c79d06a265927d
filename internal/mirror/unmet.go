package mirror

import (
	"sync"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// unmetWants remembers the names that a source wants and does not have, as when
// another object has the name. No object in the cluster tells of such a name. So when
// the source or the namespace changes, only unmetWants finds the names, to end their Warnings.
//
// A turn in progress has not recorded its name yet, so callers also call queue.RedoInFlight.
type unmetWants struct {
	mu sync.Mutex
	// causes has the sources that want each name, and its namespace. byCause is the reverse.
	causes  map[object.Ref][]object.Ref
	byCause group.Sets[object.Ref, object.Ref]
}

func (u *unmetWants) update(d plan.Decision) {
	var causes []object.Ref
	for _, rival := range d.Rivals {
		causes = append(causes, rival.Source)
	}
	if d.Current == nil && d.State().Counts() {
		causes = append(causes, d.Source)
	}

	u.mu.Lock()
	defer u.mu.Unlock()
	for _, cause := range u.causes[d.Mirror] {
		u.byCause.Put(cause, d.Mirror, false)
	}
	delete(u.causes, d.Mirror)
	if causes == nil {
		return
	}
	if u.causes == nil {
		u.causes = map[object.Ref][]object.Ref{}
	}
	u.causes[d.Mirror] = append(causes, d.Mirror.NamespaceRef())
	for _, cause := range u.causes[d.Mirror] {
		u.byCause.Put(cause, d.Mirror, true)
	}
}

// of lists the unmet names of a source, or in a namespace.
func (u *unmetWants) of(cause object.Ref) []object.Ref {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.byCause.List(cause)
}
