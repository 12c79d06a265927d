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

func (p *parser) keyFilter() KeyFilter {
	if _, present := p.annotations[string(Keys)]; !present {
		return KeyFilter{}
	}
	names := splitNames(Keys.In(p.annotations))
	if len(names) == 0 {
		p.report(InvalidAnnotation, Keys, "names no key, so nothing new is shared; list the keys, or remove it to share them all")
		return KeyFilter{Invalid: true}
	}
	if !p.fits(Keys) || !p.validKeys(Keys, names...) {
		return KeyFilter{Invalid: true}
	}
	return KeyFilter{Names: sets.New(names...)}
}

func (p *parser) validKeys(a Annotation, keys ...string) bool {
	valid := true
	for _, key := range keys {
		if validation.IsConfigMapKey(key) != nil {
			p.report(InvalidAnnotation, a, Quote(key)+" is not a valid key; write a plain name of letters, digits, -, _ and .")
			valid = false
		}
	}
	return valid
}

// Mapping renames keys. The zero value renames none.
type Mapping struct {
	// To holds the new names of each key that has any.
	To      map[string][]string
	Invalid bool
}

// Apply returns the names that a key has in a mirror.
func (m Mapping) Apply(key string) []string {
	if names := m.To[key]; names != nil {
		return names
	}
	return []string{key}
}

func (p *parser) mapping(a Annotation) Mapping {
	value := a.In(p.annotations)
	if value == "" {
		return Mapping{}
	}
	if !p.fits(a) {
		return Mapping{Invalid: true}
	}
	// Space around a colon separates nothing.
	parts := strings.Split(value, ":")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	m, origins := Mapping{To: map[string][]string{}}, map[string]string{}
	for _, entry := range splitNames(strings.Join(parts, ":")) {
		switch from, to, _ := strings.Cut(entry, ":"); {
		case from == "" || to == "":
			p.report(InvalidAnnotation, a, Quote(entry)+` is not a pair of keys; write "from:to"`)
			m.Invalid = true
		case !p.validKeys(a, from, to):
			m.Invalid = true
		case origins[to] == "":
			origins[to], m.To[from] = from, append(m.To[from], to)
		case origins[to] != from:
			p.report(KeyConflict, a, Collision(origins[to], from, to))
			m.Invalid = true
		}
	}
	if m.Invalid {
		return Mapping{Invalid: true}
	}
	return m
}

// Collision words the problem of two keys that would have one name.
func Collision(a, b, name string) string {
	keys := []string{a, b}
	slices.Sort(keys)
	return fmt.Sprintf("the keys %s and %s would both be %s; map one of them to another name", Quote(keys[0]), Quote(keys[1]), Quote(name))
}
