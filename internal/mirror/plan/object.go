package plan

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Object is a Secret or a ConfigMap. Once shared, it is never changed.
type Object struct {
	Ref rules.Ref
	// Foreign is set for an object with no annotation meant for Reflector. Nothing but its Ref is kept.
	Foreign bool
	UID     types.UID
	Version string
	// SeenAt is when this version came into the cache.
	SeenAt time.Time
	Metadata
	// DeletedAt is nil unless the object has been deleted, and only finalizers keep it.
	DeletedAt *time.Time
	// UserApplied is set for a mirror whose reflects a user applies.
	UserApplied bool
	// Issued is set for a mirror that cert-manager has written.
	Issued bool
	// Trimmed is the size of the annotations that the cache has left out, such as kubectl's
	// last-applied-configuration, which holds the data. A write must fetch them first.
	Trimmed int32
	// Applied lists the marks that another manager owns by server-side apply.
	Applied []rules.Annotation
	// Writer is the other field manager that most likely wrote last.
	Writer string

	Rules rules.Rules
	// Body is nil until this version has been read in full.
	Body *Body
	// FormerBody is that of the mirror's last version that was read, while Body is nil.
	FormerBody *Body
}

// Metadata is the part of an object's metadata that a write must keep.
type Metadata struct {
	GenerateName        string
	Labels, Annotations map[string]string
	Finalizers          []string
	Owners              []metav1.OwnerReference
}

// MirrorName is the name of the object's automatic mirrors.
func (o *Object) MirrorName() string {
	if source := o.Rules.Source; source != nil && source.Name != "" {
		return source.Name
	}
	return o.Ref.Name
}

// MirrorsIn lists the names that the object's automatic mirrors would have in a namespace.
func (o *Object) MirrorsIn(namespace string) (refs []rules.Ref) {
	if !o.Rules.Pushes() {
		return nil
	}
	if o.Rules.Source.Auto != rules.No {
		refs = append(refs, o.Ref.At(namespace, o.MirrorName()))
	}
	if name := o.Rules.Source.ConfigMapName; name != "" {
		refs = append(refs, o.Ref.OtherKind().At(namespace, name))
	}
	return refs
}

// NamesAccounts reports whether the object is a source whose mirrors are to be attached to ServiceAccounts.
func (o *Object) NamesAccounts() bool {
	return o.Ref.Kind == rules.KindSecret && o.Rules.Pushes() && rules.ServiceAccounts.In(o.Annotations) != ""
}

// HasOwnRules reports whether the object has a source's annotations, or a mistake in any.
func (o *Object) HasOwnRules() bool { return o.Rules.Source != nil || len(o.Rules.QuickProblems()) > 0 }

// Deleting reports whether only finalizers keep the object.
func (o *Object) Deleting() bool { return o.DeletedAt != nil }

// Automatic reports whether a mirror is the controller's to delete. A stub that a
// user has applied over an automatic mirror still has its mark, but is theirs.
// In another cluster there are no direct mirrors, or a tenant there could pull what was never sent.
func (o *Object) Automatic() bool {
	return o.Rules.Mirror.Automatic && (!o.UserApplied || o.Ref.Cluster != "")
}

// Filled reports whether a controller has ever written the mirror.
func (o *Object) Filled() bool {
	return o.Rules.Mirror.Automatic || rules.ReflectedAt.In(o.Annotations) != ""
}
