// Package reach matches sources with namespaces, in either direction, without trying each pair.
// Both indexes go by rules.Hint, so they may find too much, and never too little.
package reach

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/group"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Sources finds, within a group G, the members M that may reach a namespace. The zero value is ready for use.
type Sources[G, M comparable] struct {
	byClue group.Sets[clueIn[G], M]
	// textLengths has the length of each Text that has been filed, so that no other is looked up.
	textLengths sets.Set[int]
}

type clueIn[G comparable] struct {
	group G
	clue  rules.Clue
}

// Put adds a member, or takes it out. Both need the same hints.
func (s *Sources[G, M]) Put(g G, member M, hints []rules.Hint, add bool) {
	for _, hint := range hints {
		if len(hint) == 0 {
			hint = rules.Hint{{}}
		}
		if add {
			s.file(g, member, hint)
			continue
		}
		for _, clue := range hint {
			s.byClue.Put(clueIn[G]{g, clue}, member, false)
		}
	}
}

// file picks the clue that the fewest others have, as any one will do.
func (s *Sources[G, M]) file(g G, member M, hint rules.Hint) {
	rarest := slices.MinFunc(hint, func(a, b rules.Clue) int {
		return cmp.Compare(s.byClue.Len(clueIn[G]{g, a}), s.byClue.Len(clueIn[G]{g, b}))
	})
	s.byClue.Put(clueIn[G]{g, rarest}, member, true)
	if rarest.Text == "" {
		return
	}
	if s.textLengths == nil {
		s.textLengths = sets.New[int]()
	}
	s.textLengths.Insert(len(rarest.Text))
}

// Reaching lists the members in no order. A member may occur twice.
func (s *Sources[G, M]) Reaching(g G, ns *rules.Namespace) (members []M) {
	for _, clue := range s.cluesOf(ns) {
		members = slices.AppendSeq(members, s.byClue.Members(clueIn[G]{g, clue}))
	}
	return members
}

func (s *Sources[G, M]) cluesOf(ns *rules.Namespace) []rules.Clue {
	clues := []rules.Clue{{}, {Name: ns.Name}}
	for label, value := range ns.Labels {
		clues = append(clues, rules.Clue{Label: label}, rules.Clue{Label: label, Value: value})
	}
	name := rules.Delimited(ns.Name)
	for length := range s.textLengths {
		for start := 0; start+length <= len(name); start++ {
			clues = append(clues, rules.Clue{Text: name[start : start+length]})
		}
	}
	return clues
}
