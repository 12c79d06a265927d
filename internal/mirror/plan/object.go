package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Object is a Secret or a ConfigMap, with the rules in its annotations. Once shared, an Object is never changed.
type Object struct {
	Ref     object.Ref
	UID     types.UID
	Version string
	// SeenAt is when this version came into the cache.
	SeenAt, CreatedAt time.Time
	object.Metadata
	// DeletedAt is nil unless the object has been deleted, and only finalizers keep it.
	DeletedAt *time.Time
	// Foreign is set for an object with no annotation meant for Reflector. Nothing but its Ref
	// is kept, and after a read of the object also its UID, CreatedAt and SeenAt.
	Foreign bool
	// Declared is set for a source whose annotations come from --sources-file.
	Declared bool
	// UserApplied is set for a mirror whose reflects a user applies.
	UserApplied bool
	// Issued is set for a mirror that cert-manager has written.
	Issued bool
	// Copied is set for an automatic mirror with no reflected-in that kubectl or a backup tool has made.
	// It may be a copy from another namespace.
	Copied bool
	// Tracking is known only for a mirror.
	Tracking Tracking
	// Trimmed is the size of the annotations that the cache has left out, such as kubectl's
	// last-applied-configuration, which holds the data. A write must fetch those annotations first.
	Trimmed int32
	// Applied lists the marks that another field manager owns by server-side apply.
	Applied []annotation.Key
	// Writer is the other field manager that most likely wrote last. It is empty only if there is no other.
	Writer string

	Rules rules.Rules
	// Body is nil until this version has been read in full. Offers is nil unless the Body has its Content.
	Body   *object.Body
	Offers *offer.Offers
	// offerProblems stands in for the Offers of a source that is Unloaded, and is otherwise nil.
	offerProblems *[]problem.Problem
	// Outline is nil unless the object is a mirror, and has its Body.
	Outline *outline.Outline
	// FormerBody is the body of the mirror's last version that was read, while Body is nil.
	FormerBody *object.Body
}

// SetBody takes the body that was read together with the object's Metadata and Rules.
func (o *Object) SetBody(body *object.Body) {
	o.Body = body
	o.Offers = nil
	o.offerProblems = nil
	o.Outline = nil
	o.FormerBody = nil
	if body == nil || body.Content == nil {
		return
	}
	o.Offers = offer.New(offer.Source{Ref: o.Ref, Metadata: o.Metadata, Rules: o.Rules, Body: body})
	if mirror := o.Rules.Mirror; mirror != nil {
		o.Outline = outline.Of(body, mirror.Valid() && mirror.Source.Kind != o.Ref.Kind)
	}
}

// DropContent forgets the values of an object that shares none. A mirror keeps its Outline.
func (o *Object) DropContent() {
	o.Body.Content = nil
	o.Offers = nil
}

// WorthUnloading picks a source whose values take much more memory than its rules, and that is no link of a chain.
func (o *Object) WorthUnloading() bool {
	const smallest = 16 << 10
	return o.Offers != nil && o.Body.Size >= smallest && o.Rules.Mirror == nil
}

// Unload returns a copy of a source that has all that is known of its values, but not the values.
func (o *Object) Unload() *Object {
	unloaded := *o
	unloaded.Body = new(*o.Body)
	unloaded.offerProblems = new(o.Offers.Problems())
	unloaded.DropContent()
	return &unloaded
}

// Unloaded reports whether the object is such a copy.
func (o *Object) Unloaded() bool { return o.offerProblems != nil }

// needsRead reports whether a source must be read before it can give anything.
func (o *Object) needsRead() bool { return o.Body == nil || o.Unloaded() }

// MirrorName is the name of the object's automatic mirrors.
func (o *Object) MirrorName() string {
	if source := o.Rules.Source; source != nil && source.Name != "" {
		return source.Name
	}
	return o.Ref.Name
}

// MirrorsIn lists the names that the object's automatic mirrors would have in a namespace.
func (o *Object) MirrorsIn(namespace string) (refs []object.Ref) {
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
	return o.Ref.Kind == object.KindSecret && o.Rules.Pushes() && annotation.ServiceAccounts.In(o.Annotations) != ""
}

// HasOwnRules reports whether the object has a source's annotations, or a mistake in any annotation.
func (o *Object) HasOwnRules() bool { return o.Rules.Source != nil || len(o.Rules.QuickProblems()) > 0 }

// Ignored reports whether the object is one of Helm's, which are never mirrored.
func (o *Object) Ignored() bool { return o.Body != nil && o.Body.BelongsToHelm() }

// Deleting reports whether only finalizers keep the object.
func (o *Object) Deleting() bool { return o.DeletedAt != nil }

// Automatic reports whether a mirror is the controller's to delete. A stub that a user
// has applied over an automatic mirror still has the mark, but belongs to the user.
// Another cluster has no direct mirrors, or a tenant there could pull what was never sent.
func (o *Object) Automatic() bool {
	return o.Rules.Mirror.Automatic && (!o.UserApplied || o.Ref.Cluster != "")
}

// IsBackup reports whether the object is the backup of a mirror that is being replaced.
func (o *Object) IsBackup() bool {
	return o != nil && o.Rules.Mirror != nil && o.Rules.Mirror.BackupOf != ""
}

// Filled reports whether a controller has ever written the mirror.
func (o *Object) Filled() bool {
	return o.Rules.Mirror.Automatic || annotation.ReflectedAt.In(o.Annotations) != ""
}

// WrittenAt is when a controller last wrote the mirror, to the second. It is zero if no mark says so.
func (o *Object) WrittenAt() time.Time {
	at, _ := time.Parse(time.RFC3339, annotation.ReflectedAt.In(o.Annotations))
	return at.UTC().Truncate(time.Second)
}
