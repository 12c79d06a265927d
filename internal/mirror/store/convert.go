package store

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// shrink keeps what the planner needs of an object's metadata.
func (s *Store) shrink(r *resource, meta *metav1.ObjectMeta) *plan.Object {
	ref := r.ref(meta.Namespace, meta.Name)
	if declared := s.Scope().Declared[ref]; declared != nil {
		own := meta.Annotations
		meta = new(*meta)
		meta.Annotations = maps.Clone(declared)
		for key, value := range own {
			if !rules.MeantForUs(key) {
				meta.Annotations[key] = value
			}
		}
	}
	if s.config.ReadOnly {
		s.peers.note(ref, meta.Annotations)
	}
	if !rules.Relevant(meta.Annotations) || s != s.hub && rules.ParseIn(ref, meta.Annotations, s.Scope().ClusterName).Mirror == nil {
		return &plan.Object{Ref: ref, Foreign: true}
	}
	o := &plan.Object{
		Ref: ref, UID: meta.UID, Version: meta.ResourceVersion, SeenAt: time.Now(),
		Metadata: plan.Metadata{
			GenerateName: meta.GenerateName, Labels: meta.Labels, Annotations: meta.Annotations,
			Finalizers: meta.Finalizers, Owners: meta.OwnerReferences,
		},
	}
	if deleted := meta.DeletionTimestamp; deleted != nil {
		o.DeletedAt = &deleted.Time
	}
	o.UserApplied = appliesStub(o.Annotations[corev1.LastAppliedConfigAnnotation])
	s.trim(o)

	previous, _ := s.Object(ref)
	if previous != nil && maps.Equal(previous.Annotations, o.Annotations) {
		o.Annotations, o.Rules = previous.Annotations, previous.Rules
	} else {
		o.Annotations, o.Rules = r.annotations.parse(ref, o.Annotations, s.Scope().ClusterName)
	}
	if o.Rules.Mirror != nil {
		o.Applied, o.Writer = otherManagers(meta.ManagedFields)
		o.UserApplied = o.UserApplied || slices.Contains(o.Applied, rules.Reflects)
		o.Issued = certmanager.Wrote(meta.ManagedFields)
	}
	switch {
	case previous == nil:
	case previous.Version == o.Version:
		o.SeenAt, o.FormerBody = previous.SeenAt, cmp.Or(previous.Body, previous.FormerBody)
	case o.Rules.Mirror != nil && !previous.Rules.Shares() && !o.Rules.Shares():
		o.FormerBody = cmp.Or(previous.Body, previous.FormerBody)
	}
	return o
}

// trimmable lists the annotations that the cache does without: kubectl's copy of the
// object, which holds its data, and a flood of unknown ones where those decide nothing.
func (s *Store) trimmable(ref rules.Ref, annotations map[string]string) (keys []string) {
	if !s.Scope().Reads(ref.Namespace) {
		keys = rules.Surplus(annotations)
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

// describe shrinks an object that a request begun at currentAt has returned in full.
func (s *Store) describe(r *resource, full *Whole, currentAt time.Time) *plan.Object {
	o := s.shrink(r, full.Meta)
	if o.Foreign {
		return o
	}
	body := *full.Body
	if mirror := o.Rules.Mirror; mirror != nil {
		var admitted []string
		if !full.asSent {
			admitted = admittedKeys(full.Meta.ManagedFields, body.Content)
		}
		body.SetExtras(mirror.OwnKeys, admitted)
		if mirror.Valid() && mirror.Source.Kind != o.Ref.Kind {
			body.FindCertificates()
		}
	}
	body.SeenAt, body.CurrentAt = time.Now(), currentAt
	if o.FormerBody != nil && o.FormerBody.Digest == body.Digest {
		body.SeenAt = o.FormerBody.SeenAt
	}
	if !o.Rules.Shares() || !s.Scope().Reads(o.Ref.Namespace) {
		body.Content = nil
	}
	o.Body, o.FormerBody = &body, nil
	return o
}

// fromAPI returns nil for any other kind.
func fromAPI(object runtime.Object) *Whole {
	var full Whole
	var immutable *bool
	switch o := object.(type) {
	case *corev1.Secret:
		full, immutable = Whole{Meta: &o.ObjectMeta, Body: plan.NewBody(o.Type, &plan.Content{Bytes: o.Data})}, o.Immutable
	case *corev1.ConfigMap:
		full, immutable = Whole{Meta: &o.ObjectMeta, Body: plan.NewBody("", &plan.Content{Text: o.Data, Bytes: o.BinaryData})}, o.Immutable
	default:
		return nil
	}
	full.Body.Immutable = immutable != nil && *immutable
	return &full
}

func toAPI(o *plan.Object) runtime.Object {
	meta := metav1.ObjectMeta{
		Namespace: o.Ref.Namespace, Name: o.Ref.Name, UID: o.UID, ResourceVersion: o.Version, GenerateName: o.GenerateName,
		Labels: o.Labels, Annotations: o.Annotations, Finalizers: o.Finalizers, OwnerReferences: o.Owners,
	}
	var immutable *bool
	if o.Body.Immutable {
		immutable = new(true)
	}
	content := o.Body.Content
	if o.Ref.Kind == rules.KindSecret {
		return &corev1.Secret{ObjectMeta: meta, Type: o.Body.Type, Immutable: immutable, Data: content.Bytes}
	}
	return &corev1.ConfigMap{ObjectMeta: meta, Immutable: immutable, Data: content.Text, BinaryData: content.Bytes}
}
