package rules

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

// KeyFilter is the keys that may leave a source. The zero value lets all through.
type KeyFilter struct {
	// Names is nil without a filter.
	Names   sets.Set[string]
	Invalid bool
}

// All reports whether there is no filter.
func (f KeyFilter) All() bool { return !f.Invalid && f.Names == nil }

// Admits reports whether the key may leave the source.
func (f KeyFilter) Admits(key string) bool { return f.All() || f.Names.Has(key) }

// keyFilter takes an annotation for which blank is a mistake.
func (p *parser) keyFilter(a Annotation) KeyFilter {
	if _, present := p.annotations[string(a)]; present && len(splitNames(a.In(p.annotations))) == 0 {
		p.report(InvalidAnnotation, a, "names no key, so nothing new is shared", "list the keys, or remove it")
		return KeyFilter{Invalid: true}
	}
	return p.keyNames(a)
}

// keyNames is zero for a blank annotation.
func (p *parser) keyNames(a Annotation) KeyFilter {
	switch names := splitNames(a.In(p.annotations)); {
	case len(names) == 0:
		return KeyFilter{Invalid: p.misspelt(a)}
	case a == OwnKeys && len(names) > MaxOwnKeys:
		p.report(InvalidAnnotation, a, fmt.Sprintf("has more than %d keys", MaxOwnKeys), "list fewer")
		return KeyFilter{Invalid: true}
	case !p.fits(a) || !p.validKeys(a, names...):
		return KeyFilter{Invalid: true}
	default:
		return KeyFilter{Names: sets.New(names...)}
	}
}

func (p *parser) validKeys(a Annotation, keys ...string) bool {
	valid := true
	for _, key := range keys {
		if validation.IsConfigMapKey(key) != nil {
			p.report(InvalidAnnotation, a, Quote(key)+" is not a valid key", "write a plain name of letters, digits, -, _ and .")
			valid = false
		}
	}
	return valid
}

// Mapping renames keys. The zero value renames none.
type Mapping struct {
	// Pairs are ordered by From. A key may be in several.
	Pairs   []Pair
	Invalid bool
}

// Pair gives a source's key a name in the mirror.
type Pair struct{ From, To string }

// Apply returns the names that a key has in a mirror.
func (m Mapping) Apply(key string) (names []string) {
	i, _ := slices.BinarySearchFunc(m.Pairs, key, func(p Pair, key string) int { return strings.Compare(p.From, key) })
	for ; i < len(m.Pairs) && m.Pairs[i].From == key; i++ {
		names = append(names, m.Pairs[i].To)
	}
	if names == nil {
		return []string{key}
	}
	return names
}

func (p *parser) mapping(a Annotation) Mapping {
	value := a.In(p.annotations)
	if value == "" {
		return Mapping{}
	}
	if !p.fits(a) {
		return Mapping{Invalid: true}
	}
	if strings.Count(value, ":") > MaxMappings {
		p.report(InvalidAnnotation, a, fmt.Sprintf("has more than %d pairs", MaxMappings), "map fewer keys")
		return Mapping{Invalid: true}
	}
	// Space around a colon separates nothing.
	parts := strings.Split(value, ":")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	var m Mapping
	origins := map[string]string{}
	for _, entry := range splitNames(strings.Join(parts, ":")) {
		switch from, to, _ := strings.Cut(entry, ":"); {
		case from == "" || to == "":
			p.report(InvalidAnnotation, a, Quote(entry)+" is not a pair of keys", `write "from:to"`)
			m.Invalid = true
		case !p.validKeys(a, from, to):
			m.Invalid = true
		case origins[to] == "":
			origins[to], m.Pairs = from, append(m.Pairs, Pair{from, to})
		case origins[to] != from:
			collision := Collision(origins[to], from, to)
			p.report(collision.Reason, a, collision.Cause, collision.Fix)
			m.Invalid = true
		}
		if m.Invalid && p.full() {
			break
		}
	}
	if m.Invalid {
		return Mapping{Invalid: true}
	}
	slices.SortStableFunc(m.Pairs, func(a, b Pair) int { return strings.Compare(a.From, b.From) })
	return m
}

// Collision is the problem of two keys that would have one name.
func Collision(a, b, name string) Problem {
	return Problem{
		Reason: KeyConflict, Cause: fmt.Sprintf("the keys %s and %s would both be %s", Quote(min(a, b)), Quote(max(a, b)), Quote(name)),
		Fix: "map one of them to another name",
	}
}
