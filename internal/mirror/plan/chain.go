package plan

import (
	"iter"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Upstream lists the mirrors through which data reaches a mirror, nearest first.
// In a cycle, the last is the mirror itself. Only the hub has chains.
func Upstream(w World, mirror object.Ref) []object.Ref {
	return slices.Collect(EarlierLinks(w, mirror))
}

// EarlierLinks is Upstream for a caller that may stop early.
func EarlierLinks(w World, mirror object.Ref) iter.Seq[object.Ref] {
	return func(yield func(object.Ref) bool) {
		passed := sets.New[object.Ref]()
		link := linkBefore(w, mirror)
		for !link.IsZero() && !passed.Has(link) && yield(link) {
			passed.Insert(link)
			link = linkBefore(w, link)
		}
	}
}

// linkBefore is the mirror's source if that is a mirror too, and otherwise zero.
func linkBefore(w World, mirror object.Ref) object.Ref {
	o, _ := w.Source.Object(mirror)
	if o == nil || o.Rules.Mirror == nil {
		return object.Ref{}
	}
	source, _ := w.Source.Object(o.Rules.Mirror.Source)
	if source == nil || source.Rules.Mirror == nil {
		return object.Ref{}
	}
	return source.Ref
}

// SameLink reports whether two versions of an object, either of which may be nil, name the same source or none.
func SameLink(a, b *Object) bool {
	link := func(o *Object) (isMirror bool, source object.Ref) {
		if o == nil || o.Rules.Mirror == nil {
			return false, object.Ref{}
		}
		return true, o.Rules.Mirror.Source
	}
	wasMirror, oldSource := link(a)
	isMirror, source := link(b)
	return wasMirror == isMirror && oldSource == source
}

// Chains remembers where each link stands in its chain, so that no chain is walked once for each of its links.
// A Cluster hands out the same Chains for as long as each of its objects keeps the SameLink.
type Chains struct {
	mu     sync.Mutex
	places map[object.Ref]chainPlace
}

type chainPlace struct {
	// depth is the length of Upstream.
	depth   int
	inCycle bool
}

// Depth is the length of Upstream.
func Depth(w World, mirror object.Ref) int { return placeInChain(w, mirror).depth }

func inCycle(w World, mirror object.Ref) bool { return placeInChain(w, mirror).inCycle }

func placeInChain(w World, mirror object.Ref) chainPlace {
	if linkBefore(w, mirror).IsZero() {
		return chainPlace{}
	}
	c := w.Source.Chains()
	c.mu.Lock()
	defer c.mu.Unlock()
	if _, known := c.places[mirror]; !known {
		c.learn(w, mirror)
	}
	return c.places[mirror]
}

// learn walks from the mirror to a link whose place is known, to the start of the chain, or once round a cycle.
func (c *Chains) learn(w World, mirror object.Ref) {
	if c.places == nil {
		c.places = map[object.Ref]chainPlace{}
	}
	var path []object.Ref
	onPath := map[object.Ref]int{}
	depth := 0
	for link := mirror; !link.IsZero(); link = linkBefore(w, link) {
		if start, again := onPath[link]; again {
			for _, member := range path[start:] {
				c.places[member] = chainPlace{depth: len(path) - start, inCycle: true}
			}
			path = path[:start]
		}
		if place, known := c.places[link]; known {
			depth = place.depth
			if !place.inCycle {
				depth++
			}
			break
		}
		onPath[link] = len(path)
		path = append(path, link)
	}
	for i, link := range slices.Backward(path) {
		c.places[link] = chainPlace{depth: depth + len(path) - 1 - i}
	}
}

// withheldFrom reports whether an earlier source in a link's chain keeps back
// what would be the link's key, or what that key would be made from.
func withheldFrom(w World, link *Object, key string) bool {
	passed := sets.New[object.Ref]()
	keys := sets.New(key)
	for link.Rules.Mirror != nil && !passed.Has(link.Ref) {
		passed.Insert(link.Ref)
		keys = link.OriginsOf(keys.UnsortedList()...)
		source, _ := w.Source.Object(link.Rules.Mirror.Source)
		if source == nil || source.Offers == nil {
			return false
		}
		filter := source.Offers.To(link.Ref.Kind).Keys
		if !filter.Invalid && !filter.All() && !filter.Names.IsSuperset(keys) {
			return true
		}
		link = source
	}
	return false
}

// skipsChecks reports whether the source, or an earlier one in its chain, has reflection-skip-checks.
func skipsChecks(w World, source *Object) bool {
	passed := sets.New[object.Ref]()
	for source != nil && source.Rules.Source != nil && !passed.Has(source.Ref) {
		if source.Rules.Source.Enabled(annotation.SkipChecks) == rules.Yes {
			return true
		}
		if source.Rules.Mirror == nil {
			return false
		}
		passed.Insert(source.Ref)
		source, _ = w.Source.Object(source.Rules.Mirror.Source)
	}
	return false
}
