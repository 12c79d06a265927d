package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/object"
)

func (o *Object) leaf(key string) object.Leaf {
	if o == nil || o.Body == nil {
		return object.Leaf{}
	}
	return o.Body.Leaves.Under(key)
}

// Expiry is when the object's TLS certificate ends. It is zero if the object is nil, has none, or has not been read.
func (o *Object) Expiry() time.Time { return o.leaf(corev1.TLSCertKey).NotAfter }

// mirrorLeaf is the mirror's copy of the certificate under one of the source's keys.
func (d Decision) mirrorLeaf(key string) object.Leaf {
	return d.Current.leaf(d.mapping().Apply(key)[0])
}

// Expiry is when the mirror's certificate ends. It is zero if the certificate never came from the source.
func (d Decision) Expiry() time.Time {
	if d.Unrelated() {
		return time.Time{}
	}
	return d.mirrorLeaf(corev1.TLSCertKey).NotAfter
}

// EarliestExpiry is the earliest Expiry among the source called ref and its mirrors.
// It is zero unless ref names a TLS source, or a missing source whose mirrors are held or kept.
func EarliestExpiry(w World, ref object.Ref) time.Time {
	if ref.Kind != object.KindSecret || !w.Scope.Reads(ref.Namespace) {
		return time.Time{}
	}
	source, _ := w.Source.Object(ref)
	expiry := source.Expiry()
	if source != nil && (expiry.IsZero() || !source.Rules.Shares()) {
		return time.Time{}
	}
	for _, mirror := range w.Target.MirrorsOf(ref) {
		d := Decide(w, mirror)
		state := d.State()
		if source != nil && state.Counts() || state == Held || state == Kept || state == InUse {
			expiry = Earliest(expiry, d.Expiry())
		}
	}
	return expiry
}

// Earliest returns the earlier of two times. A zero time stands for none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
