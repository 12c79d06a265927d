package store

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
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

// appliableMarks are the marks that the manifest of a stub may declare.
var appliableMarks = []annotation.Key{
	annotation.Reflects, annotation.AutoReflects, annotation.ReflectedVersion, annotation.ReflectedAt,
	annotation.ReflectedDataAt,
}

// otherManagers finds the marks that others own by server-side apply, and the manager
// likeliest to have changed the data.
func otherManagers(entries []metav1.ManagedFieldsEntry) (applied []annotation.Key, writer string) {
	others := parseManagers(entries, false)
	if others == nil {
		return nil, ""
	}
	for _, mark := range appliableMarks {
		applies := func(m *manager) bool { return m.applies() && m.ownsMark(mark) }
		if slices.ContainsFunc(others, applies) {
			applied = append(applied, mark)
		}
	}
	return applied, cmp.Or(likeliestWriter(others, dataFields...), "unknown")
}

// appliesWriteTimes reports whether a stub's own tool sets a mark that tells the time of a controller's write.
func appliesWriteTimes(entries []metav1.ManagedFieldsEntry) bool {
	applied, _ := otherManagers(entries)
	return slices.Contains(applied, annotation.ReflectedAt) || slices.Contains(applied, annotation.ReflectedDataAt)
}

// likeliestWriter is the latest manager that owns any of the fields, or else the latest.
func likeliestWriter(managers []*manager, fields ...string) string {
	owners := slices.DeleteFunc(slices.Clone(managers), func(m *manager) bool { return !m.ownsAny(fields) })
	if len(owners) > 0 {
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

// admittedKeys lists the keys that a mutating webhook added to a mirror that we wrote. The API
// server records who owns what before it calls its webhooks, so nobody owns such a key.
func admittedKeys(entries []metav1.ManagedFieldsEntry, content *object.Content) []string {
	managers := parseManagers(entries, true)
	ours := func(m *manager) bool { return m.Manager == FieldManager && m.ownsAny(dataFields) }
	if !slices.ContainsFunc(managers, ours) {
		return nil
	}
	return slices.DeleteFunc(content.Keys(), func(key string) bool {
		return slices.ContainsFunc(managers, func(m *manager) bool { return m.ownsKey(key) })
	})
}

// addedKeys lists the keys that others have set on a mirror, and not the controller that last filled it.
func addedKeys(entries []metav1.ManagedFieldsEntry, content *object.Content) []string {
	managers := parseManagers(entries, true)
	isFiller := func(m *manager) bool { return m.Manager == FieldManager || m.ownsMark(annotation.ReflectedAt) }
	return slices.DeleteFunc(content.Keys(), func(key string) bool {
		owners := slices.DeleteFunc(slices.Clone(managers), func(m *manager) bool { return !m.ownsKey(key) })
		return len(owners) == 0 || slices.ContainsFunc(owners, isFiller)
	})
}

// editedKeys lists the keys that others have set on a mirror since our last write, and that we no longer own.
// Times have whole seconds. A stub is often filled in the second of its creation, so there that second does not count.
func editedKeys(entries []metav1.ManagedFieldsEntry, content *object.Content, automatic bool) []string {
	managers := parseManagers(entries, true)
	i := slices.IndexFunc(managers, func(m *manager) bool { return m.Manager == FieldManager })
	if i < 0 {
		return nil
	}
	ours := managers[i]
	later := slices.DeleteFunc(managers, func(m *manager) bool {
		order := m.wroteAt().Compare(ours.wroteAt().Time)
		// A manager's time moves with any of its fields, and a stub's own tool may well have applied only a label.
		appliesStub := m.applies() && m.ownsMark(annotation.Reflects)
		return m == ours || appliesStub || order < 0 || order == 0 && !automatic
	})
	return slices.DeleteFunc(content.Keys(), func(key string) bool {
		return ours.ownsKey(key) || !slices.ContainsFunc(later, func(m *manager) bool { return m.ownsKey(key) })
	})
}

// managedFieldsFor returns the managed fields that a write must send. With none, the server keeps its own.
func managedFieldsFor(o *plan.Object) []metav1.ManagedFieldsEntry {
	switch o.Tracking {
	case plan.Untracked:
		return []metav1.ManagedFieldsEntry{{}}
	case plan.TrackedAgain:
		return []metav1.ManagedFieldsEntry{ourEntry(o)}
	default:
		return nil
	}
}

// ourEntry claims the keys of a write, as the server credits a write only with what that changes.
func ourEntry(o *plan.Object) metav1.ManagedFieldsEntry {
	fields := fieldpath.NewSet(fieldpath.MakePathOrDie("metadata", "annotations", string(annotation.AutoReflects)))
	content := o.Body.Content
	for _, key := range content.Keys() {
		field := "data"
		if _, binary := content.Bytes[key]; binary && o.Ref.Kind == object.KindConfigMap {
			field = "binaryData"
		}
		fields.Insert(fieldpath.MakePathOrDie(field, key))
	}
	encoded, _ := fields.ToJSON() // A set of plain names always encodes.
	return metav1.ManagedFieldsEntry{
		Manager:    FieldManager,
		Operation:  metav1.ManagedFieldsOperationUpdate,
		APIVersion: "v1",
		FieldsType: "FieldsV1",
		FieldsV1:   metav1.NewFieldsV1(string(encoded)),
	}
}

// copyingManagers are the field managers of the tools that copy an object, marks and all.
var copyingManagers = []string{"kubectl", "kubectl-create", "kubectl-client-side-apply", "velero", "velero-server"}

// madeByCopying reports whether such a tool, and no controller, has marked a mirror as automatic.
func madeByCopying(entries []metav1.ManagedFieldsEntry) bool {
	if slices.ContainsFunc(entries, func(entry metav1.ManagedFieldsEntry) bool { return entry.Manager == FieldManager }) {
		return false
	}
	return slices.ContainsFunc(parseManagers(entries, false), func(m *manager) bool {
		return slices.Contains(copyingManagers, m.Manager) && m.ownsMark(annotation.AutoReflects)
	})
}

// NamesPullSecretsItself reports whether a pod's creator has set its imagePullSecrets. Nobody owns what admission adds.
func NamesPullSecretsItself(pod *metav1.ObjectMeta) bool {
	field := "spec"
	return slices.ContainsFunc(parseManagers(pod.ManagedFields, true), func(m *manager) bool {
		spec, ownsPart := m.fields.Children.Get(fieldpath.PathElement{FieldName: &field})
		return ownsPart && (&manager{fields: *spec}).ownsAny([]string{pullSecretsField})
	})
}

func (m *manager) applies() bool { return m.Operation == metav1.ManagedFieldsOperationApply }

// appliesOrIsHelm also counts Helm 3, which keeps its own record of what it has applied.
func (m *manager) appliesOrIsHelm() bool { return m.applies() || m.Manager == "helm" }

func (m *manager) ownsKey(key string) bool {
	return slices.ContainsFunc(dataFields, func(field string) bool {
		return m.fields.Has(fieldpath.MakePathOrDie(field, key))
	})
}

func (m *manager) ownsMark(mark annotation.Key) bool {
	return m.fields.Has(fieldpath.MakePathOrDie("metadata", "annotations", string(mark)))
}

// appliesStub reports whether kubectl's last-applied-configuration is that of a direct mirror.
// One that also has our mark is a whole copy of an automatic mirror, as from a backup.
func appliesStub(lastApplied string) bool {
	return strings.Contains(lastApplied, `"`+string(annotation.Reflects)+`"`) &&
		!strings.Contains(lastApplied, string(annotation.AutoReflects))
}
