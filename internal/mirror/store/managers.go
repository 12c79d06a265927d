package store

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// manager is an entry of an object's managed fields.
type manager struct {
	metav1.ManagedFieldsEntry
	fields fieldpath.Set
}

func parseManagers(entries []metav1.ManagedFieldsEntry, withOurs bool) (managers []*manager) {
	for _, entry := range entries {
		if entry.FieldsV1 != nil && (withOurs || entry.Manager != FieldManager) {
			m := &manager{ManagedFieldsEntry: entry}
			_ = m.fields.FromJSON(bytes.NewReader(entry.FieldsV1.GetRawBytes())) // Fields that cannot be read are not owned.
			managers = append(managers, m)
		}
	}
	return managers
}

// A server-side apply of stringData owns the keys there, though they are stored in data.
var dataFields = []string{"data", "binaryData", "stringData"}

// otherManagers finds the marks that others own by server-side apply, and the manager likeliest to have changed the data.
func otherManagers(entries []metav1.ManagedFieldsEntry) (applied []rules.Annotation, writer string) {
	others := parseManagers(entries, false)
	if others == nil {
		return nil, ""
	}
	for _, mark := range []rules.Annotation{rules.Reflects, rules.AutoReflects, rules.ReflectedVersion, rules.ReflectedAt} {
		path := fieldpath.MakePathOrDie("metadata", "annotations", string(mark))
		if slices.ContainsFunc(others, func(m *manager) bool { return m.Operation == metav1.ManagedFieldsOperationApply && m.fields.Has(path) }) {
			applied = append(applied, mark)
		}
	}
	return applied, likeliestWriter(others, dataFields...)
}

// likeliestWriter is the latest manager that owns any of the fields, or else the latest.
func likeliestWriter(managers []*manager, fields ...string) string {
	if owners := slices.DeleteFunc(slices.Clone(managers), func(m *manager) bool { return !m.ownsAny(fields) }); len(owners) > 0 {
		managers = owners
	}
	if len(managers) == 0 {
		return ""
	}
	return slices.MaxFunc(managers, func(a, b *manager) int { return a.wroteAt().Compare(b.wroteAt().Time) }).Manager
}

func (m *manager) ownsAny(fields []string) bool {
	return slices.ContainsFunc(fields, func(field string) bool {
		_, ownsPart := m.fields.Children.Get(fieldpath.PathElement{FieldName: &field})
		return ownsPart || m.fields.Members.Has(fieldpath.PathElement{FieldName: &field})
	})
}

func (m *manager) wroteAt() *metav1.Time { return cmp.Or(m.Time, &metav1.Time{}) }

// admittedKeys lists those that a mutating webhook added to a mirror that we wrote. The API
// server records who owns what before it calls its webhooks, so nobody owns such a key.
func admittedKeys(entries []metav1.ManagedFieldsEntry, content *plan.Content) []string {
	managers := parseManagers(entries, true)
	if !slices.ContainsFunc(managers, func(m *manager) bool { return m.Manager == FieldManager && m.ownsAny(dataFields) }) {
		return nil
	}
	return slices.DeleteFunc(content.Keys(), func(key string) bool {
		return slices.ContainsFunc(managers, func(m *manager) bool {
			return slices.ContainsFunc(dataFields, func(field string) bool { return m.fields.Has(fieldpath.MakePathOrDie(field, key)) })
		})
	})
}

// appliesStub reports whether kubectl's last-applied-configuration is that of a direct mirror.
// One that also has our mark is a whole copy of an automatic mirror, as from a backup.
func appliesStub(lastApplied string) bool {
	return strings.Contains(lastApplied, `"`+string(rules.Reflects)+`"`) && !strings.Contains(lastApplied, string(rules.AutoReflects))
}
