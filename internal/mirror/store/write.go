package store

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
)

// Create makes the object.
func (s *Store) Create(ctx context.Context, o *plan.Object) error {
	_, err := s.exchange(ctx, "create", o.Key, o.Body.Size, s.post(o))
	return err
}

// TryCreate returns nil if nothing but the present object would refuse the create.
func (s *Store) TryCreate(ctx context.Context, o *plan.Object) error {
	_, err := s.sendFor(ctx, "create", o.Key, o.Body.Size, func(c rest.Interface) *rest.Request {
		return s.post(o)(c).Param("dryRun", metav1.DryRunAll)
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func (s *Store) post(o *plan.Object) func(rest.Interface) *rest.Request {
	return func(c rest.Interface) *rest.Request {
		return c.Post().UseProtobufAsDefault().Param("fieldManager", FieldManager).Body(toAPI(s.kind, o))
	}
}

// Update overwrites the version of the object that o names, and no other.
func (s *Store) Update(ctx context.Context, o *plan.Object) error {
	_, err := s.exchange(ctx, "update", o.Key, o.Body.Size, func(c rest.Interface) *rest.Request {
		return c.Put().UseProtobufAsDefault().Name(o.Key.Name).Param("fieldManager", FieldManager).Body(toAPI(s.kind, o))
	})
	return err
}

// Delete removes that version of the object, and no other. One that is already gone is no error.
func (s *Store) Delete(ctx context.Context, o *plan.Object) error {
	ticket := s.objects.of(o.Key.Namespace).Ticket(o.Key)
	defer ticket.Close()
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &o.UID, ResourceVersion: &o.Version}}
	_, err := s.send(ctx, "delete", s.kind.Resource(), 0, func(c rest.Interface) *rest.Request {
		return c.Delete().UseProtobufAsDefault().Namespace(o.Key.Namespace).Name(o.Key.Name).Body(options)
	})
	if err != nil && kube.ClassOf(err) != kube.NotFound {
		return err
	}
	if len(o.Finalizers) == 0 {
		ticket.Gone()
		return nil
	}
	_, err = s.Read(ctx, o.Key, 0)
	return err
}

// Untrim gives o the last-applied-configuration that the cache dropped from
// the object of its name. If that has changed since, the write's precondition fails.
func (s *Store) Untrim(ctx context.Context, o *plan.Object) error {
	f, err := s.sendFor(ctx, "get", o.Key, o.Body.Size, func(c rest.Interface) *rest.Request { return c.Get().Name(o.Key.Name) })
	if err != nil {
		return err
	}
	if value, ok := f.meta.Annotations[corev1.LastAppliedConfigAnnotation]; ok {
		o.Annotations[corev1.LastAppliedConfigAnnotation] = value
	}
	return nil
}
