package reach

import (
	"index/suffixarray"
	"slices"
	"strings"
	"sync"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Namespaces finds, in a set that does not change, the namespaces that hints cover. It is safe for concurrent use.
type Namespaces struct {
	sorted []*rules.Namespace
	// names is built when a hint first has a Text.
	names func() nameIndex

	mu sync.Mutex
	// byLabel is filled for a label when a hint first names it. The empty value has all that have the label.
	byLabel map[string]map[string][]*rules.Namespace
}

// nameIndex holds the delimited names, one after the other. starts has the offset of each.
type nameIndex struct {
	texts  *suffixarray.Index
	starts []int
}

// NewNamespaces keeps the slice, and sorts it.
func NewNamespaces(all []*rules.Namespace) *Namespaces {
	slices.SortFunc(all, func(a, b *rules.Namespace) int { return strings.Compare(a.Name, b.Name) })
	n := &Namespaces{sorted: all, byLabel: map[string]map[string][]*rules.Namespace{}}
	n.names = sync.OnceValue(n.indexNames)
	return n
}

func (n *Namespaces) indexNames() (index nameIndex) {
	var joined []byte
	for _, ns := range n.sorted {
		index.starts = append(index.starts, len(joined))
		joined = append(joined, rules.Delimited(ns.Name)...)
	}
	index.texts = suffixarray.New(joined)
	return index
}

// Covered may list a namespace twice. For the empty hint, it lists all by name.
func (n *Namespaces) Covered(hints []rules.Hint) (found []*rules.Namespace) {
	for _, hint := range hints {
		if len(hint) == 0 {
			return slices.Clone(n.sorted)
		}
		found = append(found, n.withRarestClue(hint)...)
	}
	return found
}

// withRarestClue raises its limit in steps, so that a clue which most namespaces share costs little.
func (n *Namespaces) withRarestClue(hint rules.Hint) []*rules.Namespace {
	const step = 8
	for limit := step; ; limit *= step {
		for _, clue := range hint {
			if found := n.with(clue, limit); len(found) < limit {
				return found
			}
		}
	}
}

// with may stop at the limit.
func (n *Namespaces) with(clue rules.Clue, limit int) (found []*rules.Namespace) {
	if clue.Label != "" {
		return n.withLabel(clue.Label)[clue.Value]
	}
	if clue.Name != "" {
		byName := func(ns *rules.Namespace, name string) int { return strings.Compare(ns.Name, name) }
		if i, exists := slices.BinarySearchFunc(n.sorted, clue.Name, byName); exists {
			return n.sorted[i : i+1]
		}
		return nil
	}
	index := n.names()
	for _, offset := range index.texts.Lookup([]byte(clue.Text), limit) {
		after, _ := slices.BinarySearch(index.starts, offset+1)
		found = append(found, n.sorted[after-1])
	}
	return found
}

func (n *Namespaces) withLabel(label string) map[string][]*rules.Namespace {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.byLabel[label] != nil {
		return n.byLabel[label]
	}
	byValue := map[string][]*rules.Namespace{}
	for _, ns := range n.sorted {
		value, has := ns.Labels[label]
		if has {
			byValue[""] = append(byValue[""], ns)
		}
		if value != "" {
			byValue[value] = append(byValue[value], ns)
		}
	}
	n.byLabel[label] = byValue
	return byValue
}
