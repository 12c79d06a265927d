package rules

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
	"github.com/reflector/reflector/internal/problem"
)

// Limits on the annotations that name keys.
const (
	MaxOwnKeys  = 100
	MaxMappings = 1000
)

// KeyFilter is the keys that may leave a source. The zero KeyFilter lets all through.
type KeyFilter struct {
	// Names is nil without a filter.
	Names   sets.Set[string]
	Invalid bool
}

// All reports whether there is no filter.
func (f KeyFilter) All() bool { return !f.Invalid && f.Names == nil }

// Admits reports whether the key may leave the source.
func (f KeyFilter) Admits(key string) bool { return f.All() || f.Names.Has(key) }

func (v *value) keyFilter() KeyFilter {
	if v == nil {
		return KeyFilter{}
	}
	return KeyFilter{Names: v.keys, Invalid: v.invalid}
}

func (p *parser) keyList(row annotation.Row, text string) *value {
	names := pattern.SplitNames(text)
	if row.Syntax == annotation.OwnKeyList && len(names) > MaxOwnKeys {
		return p.invalid(row.Key, fmt.Sprintf("has more than %d keys", MaxOwnKeys), "list fewer")
	}
	if !p.validKeys(row.Key, names...) {
		return &value{invalid: true}
	}
	return &value{keys: sets.New(names...)}
}

func (p *parser) validKeys(key annotation.Key, names ...string) bool {
	valid := true
	for _, name := range names {
		if validation.IsConfigMapKey(name) != nil {
			p.invalid(key, display.Quote(name)+" is not a valid key", "write a plain name of letters, digits, -, _ and .")
			valid = false
		}
	}
	return valid
}

// Mapping renames keys. The zero Mapping renames none.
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

// Origin returns the source's key that a pair renames to the name, if there is one.
func (m Mapping) Origin(name string) (key string, mapped bool) {
	for _, pair := range m.Pairs {
		if pair.To == name {
			return pair.From, true
		}
	}
	return name, false
}

// Keys lists, in order, the source's keys that the mapping names.
func (m Mapping) Keys() (keys []string) {
	for _, pair := range m.Pairs {
		keys = append(keys, pair.From)
	}
	return slices.Compact(keys)
}

// String is the mapping as an annotation has it.
func (m Mapping) String() string {
	pairs := make([]string, len(m.Pairs))
	for i, pair := range m.Pairs {
		pairs[i] = pair.From + ":" + pair.To
	}
	return strings.Join(pairs, ",")
}

// ParseMapping is the reverse of String.
func ParseMapping(text string) Mapping {
	return newParser(nil).mapping(annotation.KeyMapping, text).mapping()
}

func (v *value) mapping() Mapping {
	if v == nil {
		return Mapping{}
	}
	return Mapping{Pairs: v.pairs, Invalid: v.invalid}
}

func (p *parser) mapping(key annotation.Key, text string) *value {
	if strings.Count(text, ":") > MaxMappings {
		return p.invalid(key, fmt.Sprintf("has more than %d pairs", MaxMappings), "map fewer keys")
	}
	var pairs []Pair
	valid := true
	origins := map[string]string{}
	for _, entry := range splitPairs(text) {
		from, to, _ := strings.Cut(entry, ":")
		switch {
		case from == "" || to == "":
			p.invalid(key, display.Quote(entry)+" is not a pair of keys", `write "from:to"`)
			valid = false
		case !p.validKeys(key, from, to):
			valid = false
		case origins[to] == "":
			origins[to] = from
			pairs = append(pairs, Pair{From: from, To: to})
		case origins[to] != from:
			p.report(problem.KeyConflict(origins[to], from, to).Of(key))
			valid = false
		}
		if !valid && len(p.problems) == maxProblems {
			break
		}
	}
	if !valid {
		return &value{invalid: true}
	}
	slices.SortStableFunc(pairs, func(a, b Pair) int { return strings.Compare(a.From, b.From) })
	return &value{pairs: pairs}
}

// splitPairs cuts a mapping into its entries. Space around a colon separates nothing.
func splitPairs(text string) []string {
	parts := strings.Split(text, ":")
	for i := range parts {
		parts[i] = strings.TrimSpace(parts[i])
	}
	return pattern.SplitNames(strings.Join(parts, ":"))
}
