package store

import (
	"context"
	"errors"
	"maps"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file keeps large annotations out of the cache, and puts back for a write all that the cache leaves out.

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

// Complete gives o, which is about to be written, what the cache has left out:
// the values that stay as they are, and the trimmed annotations. donor is the object that has those.
func (s *Store) Complete(ctx context.Context, o *plan.Object, donor object.Ref) error {
	if err := s.awaitLimiter(ctx); err != nil {
		return err
	}
	full, err := s.fetch(ctx, "get", donor, get(donor))
	if err != nil {
		return err
	}
	// If the donor has changed in any other way, the precondition of the write fails.
	body := *o.Body
	body.Content = body.Content.WithValuesFrom(full.Body.Content)
	if body.Content.LacksValues() {
		return apierrors.NewConflict(corev1.Resource(donor.Kind.Resource()), donor.Name, errValueChanged)
	}
	o.Body = &body
	for _, key := range s.trimmable(o.Ref, full.Meta.Annotations) {
		o.Annotations[key] = full.Meta.Annotations[key]
	}
	return nil
}

var errValueChanged = errors.New("a value has changed since it was compared")
