package plan

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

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

	d, kept := keepRealCertificate(w, d)
	if kept {
		return d
	}
	want, conflict := d.shape()
	if conflict.Reason != "" {
		return d.block(conflict.Reason, conflict.Message)
	}
	given := want.Type
	if !d.Automatic {
		want.Type = d.Present.Body.Type
	}
	if liveCredential(want.Type) {
		return protected(d, &want)
	}
	d.Desired = &Object{Key: d.Mirror, Body: &want}
	if d.Present == nil {
		d.Desired.Metadata, _ = copyMetadata(Metadata{}, d.From)
		return d.do(Create)
	}

	have := d.Present.Body
	var outdated bool
	d.Desired.Metadata, outdated = copyMetadata(d.Present.Metadata, d.From)
	if liveCredential(have.Type) {
		return protected(d, have)
	}
	if key := lacking(want.Type, want.Content); key != "" {
		return d.block(rules.TypeMismatch, fmt.Sprintf(
			"this mirror's type %s requires the key %s, which its source does not give; create it again with type Opaque", want.Type, key))
	}
	if !d.Automatic {
		d.Problem = cmp.Or(ungiven(rules.KeyMapping, d.mapping(), d.From), mismatch(want.Type, given, d.From.Body.Type), d.Problem)
	}

	sameContent := have.Digest == want.Digest
	switch updatable := have.Type == want.Type && (sameContent || !have.Immutable); {
	case updatable && sameContent && !outdated:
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

func mismatch(mirror, given, source corev1.SecretType) rules.Problem {
	if mirror == given || mirror == source {
		return rules.Problem{}
	}
	return rules.Problem{Reason: rules.TypeMismatch, Message: fmt.Sprintf(
		"this mirror has type %s but its source has type %s, and it is filled all the same; to match, create the mirror again, as a type cannot change", mirror, source)}
}

func protected(d Decision, b *Body) Decision {
	return d.block(rules.Protected, fmt.Sprintf(
		"a Secret of type %s is a live credential, so it is never written; pull from it with a direct mirror of type Opaque", b.Type))
}
