package store

import (
	"hash/maphash"
	"maps"
	"sync"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// annotationPool lets objects with equal annotations share one map, and the rules
// parsed from it. The mirrors of a source differ only in the second at which they
// were written, and their annotations would otherwise be half of the controller's memory.
type annotationPool struct {
	mu sync.Mutex
	// recent holds the last annotations that had each hash. It starts afresh once it is full.
	recent map[uint64]*pooled
}

type pooled struct {
	ref         object.Ref
	annotations map[string]string
	rules       rules.Rules
}

const (
	// maxPooled is a mirror's marks, and room for a few copied annotations.
	maxPooled = 16
	poolSize  = 256
)

var poolSeed = maphash.MakeSeed()

// parse returns a map that equals its argument, and the rules in it. Neither map may be changed afterwards.
func (p *annotationPool) parse(
	ref object.Ref, annotations map[string]string, hub string,
) (map[string]string, rules.Rules) {
	if len(annotations) > maxPooled {
		return annotations, rules.ParseIn(ref, annotations, hub)
	}
	var hash uint64
	for _, value := range annotations {
		hash += maphash.String(poolSeed, value)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	slot := p.recent[hash]
	if slot == nil || !maps.Equal(slot.annotations, annotations) {
		if p.recent == nil || len(p.recent) == poolSize {
			p.recent = map[uint64]*pooled{}
		}
		slot = &pooled{annotations: annotations}
		p.recent[hash] = slot
	}
	if !slot.fits(ref) {
		slot.ref = ref
		slot.rules = rules.ParseIn(ref, slot.annotations, hub)
	}
	return slot.annotations, slot.rules
}

// fits reports whether the rules hold for another object too. What reflects means depends on
// the mirror's name, and on its namespace only if that is the source's as well.
func (p *pooled) fits(ref object.Ref) bool {
	mirror := p.rules.Mirror
	return mirror != nil && p.rules.Source == nil && ref.Name == p.ref.Name && mirror.Valid() &&
		mirror.Source.Namespace != p.ref.Namespace && mirror.Source.Namespace != ref.Namespace
}
