package store

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// FullObject is an object with all that the caches leave out.
type FullObject struct {
	Meta *metav1.ObjectMeta
	// Body is nil for a Namespace.
	Body *object.Body
	// asSent is set for the answer to a write whose content no webhook has changed.
	asSent bool
}

// fromAPI returns nil for anything but a Secret or a ConfigMap.
func fromAPI(answer runtime.Object) *FullObject {
	var full FullObject
	var immutable *bool
	switch o := answer.(type) {
	case *corev1.Secret:
		full.Meta = &o.ObjectMeta
		full.Body = object.NewBody(o.Type, &object.Content{Bytes: o.Data})
		immutable = o.Immutable
	case *corev1.ConfigMap:
		full.Meta = &o.ObjectMeta
		full.Body = object.NewBody("", &object.Content{Text: o.Data, Bytes: o.BinaryData})
		immutable = o.Immutable
	default:
		return nil
	}
	full.Body.Immutable = immutable != nil && *immutable
	return &full
}

func toAPI(o *plan.Object) runtime.Object {
	meta := metav1.ObjectMeta{
		Namespace:       o.Ref.Namespace,
		Name:            o.Ref.Name,
		UID:             o.UID,
		ResourceVersion: o.Version,
		GenerateName:    o.GenerateName,
		Labels:          o.Labels,
		Annotations:     o.Annotations,
		Finalizers:      o.Finalizers,
		OwnerReferences: o.Owners,
		ManagedFields:   managedFieldsFor(o),
	}
	var immutable *bool
	if o.Body.Immutable {
		immutable = new(true)
	}
	content := o.Body.Content
	if o.Ref.Kind == object.KindSecret {
		return &corev1.Secret{ObjectMeta: meta, Type: o.Body.Type, Immutable: immutable, Data: content.Bytes}
	}
	return &corev1.ConfigMap{ObjectMeta: meta, Immutable: immutable, Data: content.Text, BinaryData: content.Bytes}
}

// GetFull reads a Secret, a ConfigMap or a Namespace past the caches. It returns nil if there is none.
func (s *Store) GetFull(ctx context.Context, ref object.Ref) (*FullObject, error) {
	if ref.Kind == object.KindNamespace {
		return s.getFullNamespace(ctx, ref.Name)
	}
	full, err := s.fetch(ctx, "get", ref, get(ref))
	if kube.ClassOf(err) == kube.NotFound {
		err = nil
	}
	return full, err
}

func (s *Store) getFullNamespace(ctx context.Context, name string) (_ *FullObject, err error) {
	var meta *metav1.ObjectMeta
	if poller := s.namespaces.pollers[name]; poller != nil {
		meta, err = poller.fetch(ctx, s.anyResource())
	} else {
		meta, err = s.listOneNamespace(ctx, s.anyResource(), name)
	}
	if kube.ClassOf(err) == kube.Forbidden {
		meta, err = s.getNamespace(ctx, s.anyResource(), name) // A Role can grant only this.
	}
	if meta == nil {
		return nil, err
	}
	return &FullObject{Meta: meta}, nil
}

// Describe returns what the cache would hold of the object, and its content too.
func (s *Store) Describe(kind object.Kind, full *FullObject) *plan.Object {
	o := s.describe(s.resources[kind], full, time.Now())
	if !o.Foreign {
		o.Body.Content = full.Body.Content
		o.SetBody(o.Body)
	}
	return o
}

// DescribeNamespace is Describe for a Namespace.
func DescribeNamespace(meta *metav1.ObjectMeta, scope *config.Scope) *rules.Namespace {
	ns := shrinkNamespace(meta)
	if scope.Watched != nil {
		ns.Labels = nil // No watch follows the labels, so a selector grants nothing.
	}
	return ns
}
