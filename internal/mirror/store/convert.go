package store

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// FieldManager is the name under which every write is made.
const FieldManager = "reflector"

// shrink keeps what the planner needs of an object's metadata. previous, if it
// has the same annotations, saves parsing them again.
func shrink(meta *metav1.ObjectMeta, previous *plan.Object) *plan.Object {
	if !rules.Relevant(meta.Annotations) {
		return plan.Foreign
	}
	o := &plan.Object{
		Key: keyOf(meta), UID: meta.UID, Version: meta.ResourceVersion, Deleting: meta.DeletionTimestamp != nil,
		Metadata: plan.Metadata{
			GenerateName: meta.GenerateName, Labels: meta.Labels, Annotations: meta.Annotations,
			Finalizers: meta.Finalizers, Owners: meta.OwnerReferences,
		},
	}
	_, o.Trimmed = o.Annotations[corev1.LastAppliedConfigAnnotation]
	delete(o.Annotations, corev1.LastAppliedConfigAnnotation)

	if previous != nil && maps.Equal(previous.Annotations, o.Annotations) {
		o.Annotations, o.Rules = previous.Annotations, previous.Rules
	} else {
		o.Rules = rules.Parse(o.Key, o.Annotations)
	}
	if o.Rules.Mirror != nil {
		o.Applied, o.Writer = otherManagers(meta.ManagedFields)
		o.Issued = certmanager.Wrote(meta.ManagedFields)
		if previous != nil && !previous.Rules.Shares() && !o.Rules.Shares() {
			o.Former = cmp.Or(previous.Body, previous.Former)
		}
	}
	return o
}

func keyOf(meta *metav1.ObjectMeta) rules.Key {
	return rules.Key{Namespace: meta.Namespace, Name: meta.Name}
}

// otherManagers finds the marks that others apply, and the manager likeliest
// to have changed the data: the latest that owns any, or else the latest.
func otherManagers(entries []metav1.ManagedFieldsEntry) (applied []rules.Annotation, writer string) {
	others := slices.DeleteFunc(slices.Clone(entries), func(e metav1.ManagedFieldsEntry) bool { return e.Manager == FieldManager })
	if len(others) == 0 {
		return nil, ""
	}
	for _, mark := range []rules.Annotation{rules.AutoReflects, rules.ReflectedVersion, rules.ReflectedAt} {
		if slices.ContainsFunc(others, func(e metav1.ManagedFieldsEntry) bool {
			return e.Operation == metav1.ManagedFieldsOperationApply && owns(e, string(mark))
		}) {
			applied = append(applied, mark)
		}
	}
	rank := func(e metav1.ManagedFieldsEntry) (score int64) {
		if e.Time != nil {
			score = e.Time.Unix()
		}
		if owns(e, "data") || owns(e, "binaryData") {
			score += 1 << 40
		}
		return score
	}
	return applied, slices.MaxFunc(others, func(a, b metav1.ManagedFieldsEntry) int { return cmp.Compare(rank(a), rank(b)) }).Manager
}

func owns(entry metav1.ManagedFieldsEntry, field string) bool {
	return entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:`+field+`"`))
}

// full is a Secret or ConfigMap as the API server returns it.
type full struct {
	meta       *metav1.ObjectMeta
	secretType corev1.SecretType
	immutable  bool
	content    plan.Content
}

func fromAPI(object runtime.Object) (f full, ok bool) {
	switch o := object.(type) {
	case *corev1.Secret:
		return full{&o.ObjectMeta, o.Type, o.Immutable != nil && *o.Immutable, plan.Content{Bytes: o.Data}}, true
	case *corev1.ConfigMap:
		return full{&o.ObjectMeta, "", o.Immutable != nil && *o.Immutable, plan.Content{Text: o.Data, Bytes: o.BinaryData}}, true
	default:
		return full{}, false
	}
}

func toAPI(kind plan.Kind, o *plan.Object) runtime.Object {
	meta := metav1.ObjectMeta{
		Namespace: o.Key.Namespace, Name: o.Key.Name, UID: o.UID, ResourceVersion: o.Version, GenerateName: o.GenerateName,
		Labels: o.Labels, Annotations: o.Annotations, Finalizers: o.Finalizers, OwnerReferences: o.Owners,
	}
	var immutable *bool
	if o.Body.Immutable {
		immutable = new(true)
	}
	content := o.Body.Content
	if kind == plan.Secret {
		return &corev1.Secret{ObjectMeta: meta, Type: o.Body.Type, Immutable: immutable, Data: content.Bytes}
	}
	return &corev1.ConfigMap{ObjectMeta: meta, Immutable: immutable, Data: content.Text, BinaryData: content.Bytes}
}
