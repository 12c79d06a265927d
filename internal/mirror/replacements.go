package mirror

import (
	"sync"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// replacements holds the decision to replace a mirror, from its deletion until its creation.
type replacements struct {
	mu   sync.Mutex
	kept map[rules.Ref]plan.Decision
}

func (r *replacements) keep(replace plan.Decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.kept == nil {
		r.kept = map[rules.Ref]plan.Decision{}
	}
	r.kept[replace.Mirror] = replace
}

// inherit gives a create what others had put on the mirror that it replaces.
func (r *replacements) inherit(d plan.Decision) plan.Decision {
	r.mu.Lock()
	defer r.mu.Unlock()
	if replace, ok := r.kept[d.Mirror]; ok && d.Action == plan.Create && replace.Source == d.Source {
		return d.Finishing(replace)
	}
	return d
}

func (r *replacements) forget(mirror rules.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.kept, mirror)
}
