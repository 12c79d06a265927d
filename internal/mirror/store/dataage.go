package store

import (
	"context"
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// DataAge reads an object, and adds up what its mark and its managed fields tell of the last change of its data.
// The result is zero for an object that has neither, or does not exist.
func (s *Store) DataAge(ctx context.Context, ref object.Ref) (plan.DataAge, error) {
	full, err := s.GetFull(ctx, ref)
	if full == nil {
		return plan.DataAge{}, err
	}
	managers := parseManagers(full.Meta.ManagedFields, true)
	keys := full.Body.Content.Keys()
	o := s.Describe(ref.Kind, full)

	var age plan.DataAge
	if o.Rules.Mirror != nil {
		keys = o.MirroredKeys()
		setsMark := func(m *manager) bool { return m.Manager != FieldManager && m.ownsMark(annotation.ReflectedDataAt) }
		if !slices.ContainsFunc(managers, setsMark) {
			age = o.MarkedDataAge()
		}
	}
	marked := !age.Latest.IsZero()
	if !marked && o.Rules.Mirror != nil {
		age.Latest = o.WrittenAt()
	}
	// A manager's time moves with each of its writes, also with one of labels alone. So the time is only a bound.
	for _, m := range managers {
		coveredByMark := marked && m.Manager == FieldManager
		if !coveredByMark && m.wroteAt().After(age.Latest) && slices.ContainsFunc(keys, m.ownsKey) {
			age.Latest = m.wroteAt().Time
		}
	}
	if created := full.Meta.CreationTimestamp.Time; !age.Latest.IsZero() && created.After(age.Latest) {
		age.Latest = created
	}
	return age, nil
}
