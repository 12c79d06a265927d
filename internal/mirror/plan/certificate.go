package plan

import (
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

func (o *Object) leaf(key string) certmanager.Leaf {
	if o == nil || o.Body == nil {
		return certmanager.Leaf{}
	}
	return o.Body.Leaves.Under(key)
}

// Expiry is when the object's TLS certificate ends. It is zero if the object
// is nil, has none, or has not been read.
func (o *Object) Expiry() time.Time { return o.leaf(corev1.TLSCertKey).NotAfter }

// mirrorLeaf is the mirror's copy of the certificate under one of the source's keys.
func (d Decision) mirrorLeaf(key string) certmanager.Leaf {
	return d.Present.leaf(d.mapping().Apply(key)[0])
}

// Expiry is that of the mirror. It is zero for one whose certificate never came from the source.
func (d Decision) Expiry() time.Time {
	if d.Unrelated() {
		return time.Time{}
	}
	return d.mirrorLeaf(corev1.TLSCertKey).NotAfter
}

// Earliest returns the earlier of two expiries, of which a zero one is none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// claimed tests whether the name belongs to a Certificate in its own namespace.
// Without the Certificates it doubts only an object that looks like one's, so
// that trouble with them stops no ordinary mirror.
func claimed(w World, key rules.Key, present *Object) rules.Answer {
	switch certificates, known := w.Certificates(key); {
	case len(certificates) > 0, present != nil && present.Issued:
		return rules.Yes
	case !known && present != nil && certmanager.Labelled(present.Annotations):
		return rules.Unknown
	default:
		return rules.No
	}
}

// leaveClaimed takes back a decision about a name that is, or may be, cert-manager's.
func leaveClaimed(w World, d Decision) Decision {
	claim := claimed(w, d.Mirror, d.Present)
	if claim == rules.No || d.State == "" {
		return d
	}
	unwanted := d.Action == Delete || d.Held != ""
	d.Action, d.Held, d.Desired, d.RetryAt = None, "", nil, time.Time{}
	switch {
	case claim == rules.Unknown:
		d.State = Pending
	case unwanted:
		d.State = ""
	default:
		d = d.block(rules.Claimed, "a cert-manager Certificate has claimed the name "+d.Mirror.Name+
			", so it is left alone; give that Certificate another secretName and delete the Secret, or stop mirroring there")
	}
	return d
}

// templateRuling is what the Certificates that name a missing source say of its mirror.
func templateRuling(w World, d Decision, ns *rules.Namespace) rules.Ruling {
	certificates, known := w.Certificates(d.Source)
	if !known {
		return rules.Ruling{Answer: rules.Unknown}
	}
	var best rules.Ruling
	for _, c := range certificates {
		ruling := Wants(&Object{Key: d.Source, Rules: c.Template}, d.Mirror, ns)
		if ruling.Answer > best.Answer || ruling.Answer == best.Answer && ruling.ByNamespace {
			best = ruling
		}
	}
	return best
}

// keepRealCertificate keeps a temporary certificate from a mirror whose real one is still good.
func keepRealCertificate(w World, d Decision) (_ Decision, kept bool) {
	if !d.From.leaf(corev1.TLSCertKey).Temporary {
		return d, false
	}
	// A temporary certificate comes without its CA, which may be all that a mirror gets.
	key := corev1.TLSCertKey
	if !d.filter().Admits(key) {
		key = certmanager.CAKey
	}
	if leaf := d.mirrorLeaf(key); !leaf.Temporary && w.Now().Before(leaf.NotAfter) {
		d.RetryAt = leaf.NotAfter
		return d.block(rules.Temporary, "the source holds cert-manager's temporary certificate, so the mirror keeps its real one; "+
			"if this lasts, see why the Certificate is not issued"), true
	}
	if key == corev1.TLSCertKey {
		d.Problem = rules.Problem{Reason: rules.Temporary, Message: "the mirror gets cert-manager's temporary certificate, as it has no valid one; " +
			"if this lasts, see why the Certificate is not issued"}
	}
	return d, false
}
