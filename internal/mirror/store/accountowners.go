package store

import (
	"encoding/json"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"
)

// A ServiceAccount's imagePullSecrets is one field with one owner, and a patch takes it from that owner. A tool
// that applies server-side, as Helm 4 does, would then fail with a conflict. This file gives the field back.

const pullSecretsField = "imagePullSecrets"

var pullSecretsPath = fieldpath.MakePathOrDie(pullSecretsField)

// pullSecretOwners lists the managers that apply the field, and reports whether the controller is in the way of one.
func pullSecretOwners(managers []*manager) (appliers []string, blocksApply bool) {
	var ours, isApplied bool
	for _, m := range managers {
		owns := m.fields.Has(pullSecretsPath)
		ours = ours || owns && m.Manager == FieldManager
		isApplied = isApplied || m.appliesOrIsHelm() // A release of Helm 3 may be upgraded by Helm 4.
		if owns && m.applies() {
			appliers = append(appliers, m.Manager)
		}
	}
	return appliers, ours && isApplied
}

// handBackPatch is a merge patch that moves the field from the controller to the appliers, if there are any.
func handBackPatch(account *corev1.ServiceAccount, appliers []string) ([]byte, error) {
	var patch struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
	}
	patch.Metadata.ResourceVersion = account.ResourceVersion
	managers := parseManagers(account.ManagedFields, true)
	for _, applier := range appliers {
		// The server has dropped an applier that owned nothing else.
		if !slices.ContainsFunc(managers, func(m *manager) bool { return m.applies() && m.Manager == applier }) {
			managers = append(managers, newApplier(applier))
		}
	}

	field := fieldpath.NewSet(pullSecretsPath)
	for _, m := range managers {
		fields := &m.fields
		switch {
		case m.Manager == FieldManager:
			fields = fields.Difference(field)
		case m.applies() && slices.Contains(appliers, m.Manager):
			fields = fields.Union(field)
		}
		encoded, err := fields.ToJSON()
		if err != nil {
			return nil, err
		}
		m.FieldsV1 = metav1.NewFieldsV1(string(encoded))
		patch.Metadata.ManagedFields = append(patch.Metadata.ManagedFields, m.ManagedFieldsEntry)
	}
	return json.Marshal(patch)
}

func newApplier(name string) *manager {
	return &manager{ManagedFieldsEntry: metav1.ManagedFieldsEntry{
		Manager:    name,
		Operation:  metav1.ManagedFieldsOperationApply,
		APIVersion: corev1.SchemeGroupVersion.String(),
		FieldsType: "FieldsV1",
	}}
}
