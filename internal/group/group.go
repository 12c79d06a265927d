// Package group has one container, which the indexes of several packages share.
package group

import (
	"iter"
	"maps"
	"slices"
)

// Sets holds a set of members for each key, and keeps no empty set. The zero value is ready for use.
type Sets[K, M comparable] struct{ sets map[K]map[M]struct{} }

// Put adds the member to the key's set, or takes it out.
func (s *Sets[K, M]) Put(key K, member M, add bool) {
	if !add {
		delete(s.sets[key], member)
		if len(s.sets[key]) == 0 {
			delete(s.sets, key)
		}
		return
	}
	if s.sets == nil {
		s.sets = map[K]map[M]struct{}{}
	}
	if s.sets[key] == nil {
		s.sets[key] = map[M]struct{}{}
	}
	s.sets[key][member] = struct{}{}
}

// Len counts the key's members.
func (s *Sets[K, M]) Len(key K) int { return len(s.sets[key]) }

// Members yields the key's members, in no order.
func (s *Sets[K, M]) Members(key K) iter.Seq[M] { return maps.Keys(s.sets[key]) }

// List returns the key's members, in no order.
func (s *Sets[K, M]) List(key K) []M {
	return slices.AppendSeq(slices.Grow([]M(nil), s.Len(key)), s.Members(key))
}

// Keys yields the keys that have members, in no order.
func (s *Sets[K, M]) Keys() iter.Seq[K] { return maps.Keys(s.sets) }
