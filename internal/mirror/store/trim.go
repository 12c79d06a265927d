package store

import (
	"context"
	"maps"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file keeps large annotations out of the cache, and puts them back for a write.

// trimmable lists the annotations that the cache does without: kubectl's copy of the
// object, which holds its data, and a flood of unknown ones that decide nothing.
func (s *Store) trimmable(ref object.Ref, annotations map[string]string) (keys []string) {
	if !s.Scope().Reads(ref.Namespace) {
		for _, key := range rules.Surplus(annotations) {
			keys = append(keys, string(key))
		}
	}
	if _, applied := annotations[corev1.LastAppliedConfigAnnotation]; applied {
		keys = append(keys, corev1.LastAppliedConfigAnnotation)
	}
	return keys
}

func (s *Store) trim(o *plan.Object) {
	for _, key := range s.trimmable(o.Ref, o.Annotations) {
		o.Trimmed += int32(len(key) + len(o.Annotations[key])) //nolint:gosec // Annotations hold 256 KiB at most.
		delete(o.Annotations, key)
	}
	if o.Trimmed > 0 {
		o.Annotations = maps.Collect(maps.All(o.Annotations)) // A map keeps the room that it once needed.
	}
}

// RestoreTrimmed gives o the annotations that the cache dropped from the object of the same name.
// If that object has changed since, the precondition of the write fails.
func (s *Store) RestoreTrimmed(ctx context.Context, o *plan.Object) error {
	if err := s.awaitLimiter(ctx); err != nil {
		return err
	}
	full, err := s.fetch(ctx, "get", o.Ref, get(o.Ref))
	if err != nil {
		return err
	}
	for _, key := range s.trimmable(o.Ref, full.Meta.Annotations) {
		o.Annotations[key] = full.Meta.Annotations[key]
	}
	return nil
}
