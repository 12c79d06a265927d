package plan

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// fill judges a mirror that its source permits.
func fill(w World, d Decision) Decision {
	switch {
	case w.Kind() == ConfigMap && d.Mirror.Name == rootCA:
		return d.block(rules.Protected, "Kubernetes maintains "+rootCA+" itself, so it is never written; use another name")
	case d.From.Body == nil:
		return d.do(ReadSource)
	case d.Present != nil && d.Present.Body == nil:
		return d.do(ReadMirror)
	}

	d, spared := spare(w, d)
	if spared {
		return d
	}
	want := *d.From.Body
	want.Immutable = false
	if !d.Automatic {
		want.Type = d.Present.Body.Type
	}
	if liveCredential(want.Type) {
		return protected(d, &want)
	}
	d.Desired = &Object{Key: d.Mirror, Body: &want}
	if d.Present == nil {
		return d.do(Create)
	}

	have := d.Present.Body
	d.Desired.Metadata = d.Present.Metadata
	if liveCredential(have.Type) {
		return protected(d, have)
	}
	if key := lacking(want.Type, want.Content); key != "" {
		return d.block(rules.TypeMismatch, fmt.Sprintf(
			"this mirror's type %s requires the key %s, which its source does not give; create it again with type Opaque", want.Type, key))
	}
	if !d.Automatic && want.Type != d.From.Body.Type {
		d.Problem = rules.Problem{Reason: rules.TypeMismatch, Message: fmt.Sprintf(
			"this mirror has type %s but its source has type %s, and it is filled all the same; to match, create the mirror again, as a type cannot change",
			want.Type, d.From.Body.Type)}
	}

	sameContent := have.Digest == want.Digest
	switch updatable := have.Type == want.Type && (sameContent || !have.Immutable); {
	case updatable && sameContent:
		d.State = Synced
		return d
	case updatable:
		d.Desired.UID, d.Desired.Version, want.Immutable = d.Present.UID, d.Present.Version, have.Immutable
		return d.do(Update)
	case !d.Automatic:
		return d.block(rules.Immutable, "this mirror is immutable and differs from its source; create it again without immutable")
	case d.Present.Deleting:
		d.State = Pending
		return d
	default:
		d.Desired.Finalizers = nil
		return d.do(Replace)
	}
}

func protected(d Decision, b *Body) Decision {
	return d.block(rules.Protected, fmt.Sprintf(
		"a Secret of type %s is a live credential, so it is never written; pull from it with a direct mirror of type Opaque", b.Type))
}

// Stamp returns the object to write for a decision: Desired, with its marks.
func Stamp(d Decision, now time.Time) *Object {
	object := *d.Desired
	object.Annotations = make(map[string]string, len(object.Annotations)+4)
	maps.Copy(object.Annotations, d.Desired.Annotations)

	mark := func(a rules.Annotation, value string) {
		// Taking a field from a tool that applies it would make its next apply conflict.
		if d.Automatic || !slices.Contains(d.Present.Applied, a) {
			object.Annotations[string(a)] = value
		}
	}
	if d.Automatic {
		mark(rules.Reflects, d.Source.String())
		mark(rules.AutoReflects, "True")
	} else {
		mark(rules.AutoReflects, "False")
	}
	_, declared := object.Annotations[string(rules.ReflectedVersion)]
	if blank := declared && rules.ReflectedVersion.In(object.Annotations) == ""; d.Automatic || !blank {
		mark(rules.ReflectedVersion, d.From.Version)
	}
	mark(rules.ReflectedAt, now.UTC().Format(time.RFC3339))
	return &object
}

// Inherit gives a create the metadata of the mirror that it replaces.
func Inherit(d Decision, heirloom Metadata) Decision {
	desired := *d.Desired
	desired.Metadata = heirloom
	d.Desired = &desired
	return d
}
