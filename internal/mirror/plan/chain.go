package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/object"
)

// Upstream lists the mirrors through which data reaches a mirror, nearest first.
// In a cycle, the last is the mirror itself. Only the hub has chains.
func Upstream(w World, mirror object.Ref) (links []object.Ref) {
	o, _ := w.Source.Object(mirror)
	for o != nil && o.Rules.Mirror != nil {
		next := o.Rules.Mirror.Source
		o, _ = w.Source.Object(next)
		if o == nil || o.Rules.Mirror == nil || slices.Contains(links, next) {
			break
		}
		links = append(links, next)
	}
	return links
}

func inCycle(w World, mirror object.Ref) bool { return slices.Contains(Upstream(w, mirror), mirror) }
