package store

import (
	"context"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
)

// FieldManager is the name under which every write is made.
const FieldManager = "reflector"

// Create makes the object, and returns its body as the server stored it. Like every write, it must follow a Reserve.
func (s *Store) Create(ctx context.Context, o *plan.Object) (*plan.Body, error) {
	_, stored, err := s.exchange(ctx, "create", o.Ref, o.Body, post(o))
	return stored, err
}

// TryCreate returns nil if nothing but the present object would refuse the create.
func (s *Store) TryCreate(ctx context.Context, o *plan.Object) error {
	_, err := s.fetch(ctx, "create", o.Ref, func(c rest.Interface) *rest.Request { return post(o)(c).Param("dryRun", metav1.DryRunAll) })
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func post(o *plan.Object) builder {
	return func(c rest.Interface) *rest.Request {
		return c.Post().UseProtobufAsDefault().Param("fieldManager", FieldManager).Body(toAPI(o))
	}
}

// Update overwrites the version of the object that o names, and no other.
func (s *Store) Update(ctx context.Context, o *plan.Object) (*plan.Body, error) {
	_, stored, err := s.exchange(ctx, "update", o.Ref, o.Body, func(c rest.Interface) *rest.Request {
		return c.Put().UseProtobufAsDefault().Name(o.Ref.Name).Param("fieldManager", FieldManager).Body(toAPI(o))
	})
	return stored, err
}

// Delete removes that version of the object, and no other. One that is already gone is no error.
func (s *Store) Delete(ctx context.Context, o *plan.Object) error {
	inflight := s.watcherOf(o.Ref).Begin(keyOf(o.Ref))
	defer inflight.Close()
	request := kube.Request{Verb: "delete", Resource: o.Ref.Kind.Resource(), Name: o.Ref.Name}
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &o.UID, ResourceVersion: &o.Version}}
	result, err := s.resources[o.Ref.Kind].send(ctx, request, func(c rest.Interface) *rest.Request {
		return c.Delete().UseProtobufAsDefault().Namespace(o.Ref.Namespace).Name(o.Ref.Name).Body(options)
	})
	if status, ok := result.(*metav1.Status); ok && (status.Details == nil || status.Details.Name != o.Ref.Name) {
		return request.Explain(kube.ErrWrongAnswer)
	}
	if err != nil && kube.ClassOf(err) != kube.NotFound {
		return err
	}
	if len(o.Finalizers) == 0 {
		inflight.Deleted(o.Version)
		return nil
	}
	_, err = s.Get(ctx, o.Ref)
	return err
}

// Untrim gives o the annotations that the cache dropped from
// the object of its name. If that has changed since, the write's precondition fails.
func (s *Store) Untrim(ctx context.Context, o *plan.Object) error {
	if err := s.limiter.Wait(ctx); err != nil {
		return err
	}
	full, err := s.fetch(ctx, "get", o.Ref, func(c rest.Interface) *rest.Request { return c.Get().Name(o.Ref.Name) })
	if err != nil {
		return err
	}
	for _, key := range s.trimmable(o.Ref, full.Meta.Annotations) {
		o.Annotations[key] = full.Meta.Annotations[key]
	}
	return nil
}
