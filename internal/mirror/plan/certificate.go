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
	return d.Current.leaf(d.mapping().Apply(key)[0])
}

// Expiry is that of the mirror. It is zero for one whose certificate never came from the source.
func (d Decision) Expiry() time.Time {
	if d.Unrelated() {
		return time.Time{}
	}
	return d.mirrorLeaf(corev1.TLSCertKey).NotAfter
}

// Earliest returns the earlier of two times. A zero one stands for none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}

// claimed tests whether the name belongs to a Certificate in its own namespace.
// While the Certificates are unknown, it answers Unknown only for an object that
// names one, so that trouble with them stops no ordinary mirror.
func claimed(w World, ref rules.Ref, current *Object) rules.Answer {
	switch certificates, known := w.Target.Certificates(ref); {
	case len(certificates) > 0, current != nil && current.Issued:
		return rules.Yes
	case !known && current != nil && certmanager.NamesCertificate(current.Annotations):
		return rules.Unknown
	default:
		return rules.No
	}
}

// leaveClaimed cancels a decision about a name that is, or may be, cert-manager's.
func leaveClaimed(w World, d Decision) Decision {
	claim := claimed(w, d.Mirror, d.Current)
	if claim == rules.No || d.State == "" {
		return d
	}
	unwanted := d.Action == Delete || d.Held != "" || d.Current != nil && d.Current.Deleting()
	d.Action, d.Read, d.Held, d.Desired, d.RetryAt = None, Read{}, "", nil, time.Time{}
	switch {
	case claim == rules.Unknown:
		d.State = Pending
	case unwanted:
		d.State, d.Problem = "", rules.Problem{}
	default:
		d = d.block(rules.Problem{
			Reason: rules.Claimed, Cause: "a cert-manager Certificate has claimed the name " + d.Mirror.Name + ", so it is left alone",
			Fix: "give that Certificate another secretName and delete the Secret, or stop mirroring there",
		})
	}
	return d
}

// templatePermission is what the Certificates that name a missing source say of its mirror.
func templatePermission(w World, d Decision, ns *rules.Namespace) rules.Permission {
	certificates, known := w.Source.Certificates(d.Source)
	if !known {
		return rules.Permission{Answer: rules.Unknown}
	}
	var best rules.Permission
	for _, c := range certificates {
		issued := &Object{Ref: d.Source, Rules: c.Template}
		if declared := w.Scope.Declared[d.Source]; declared != nil {
			issued.Rules = rules.Parse(d.Source, declared)
		}
		permission := Wants(issued, d.Mirror, ns)
		if permission.Rule == rules.Clusters && len(w.clusterProblems(issued)) > 0 {
			permission.Answer = rules.Unknown
		}
		if permission.Answer > best.Answer || permission.Answer == best.Answer && permission.ByNamespace {
			best = permission
		}
	}
	return best
}

// keepRealCertificate keeps a temporary certificate from a mirror whose real one is still good.
func keepRealCertificate(w World, d Decision) (_ Decision, kept bool) {
	if !d.SourceObject.leaf(corev1.TLSCertKey).Temporary {
		return d, false
	}
	// A temporary certificate comes without its CA, which may be all that a mirror gets.
	key := corev1.TLSCertKey
	if !d.filter().Admits(key) {
		key = certmanager.CAKey
	}
	if leaf := d.mirrorLeaf(key); !leaf.Temporary && w.Now.Before(leaf.NotAfter) {
		d.RetryAt = leaf.NotAfter
		return d.block(temporary("the source holds cert-manager's temporary certificate, so the mirror keeps its real one")), true
	}
	if key == corev1.TLSCertKey {
		d.Problem = temporary("the mirror gets cert-manager's temporary certificate, as it has no valid one")
	}
	return d, false
}

func temporary(cause string) rules.Problem {
	return rules.Problem{Reason: rules.Temporary, Cause: cause, Fix: "if this lasts, see why the Certificate is not issued"}
}

// EarliestExpiry is the earliest among the source called ref and its mirrors. It
// is zero unless that is a TLS source, or a missing one whose mirrors are held.
func EarliestExpiry(w World, ref rules.Ref) time.Time {
	source, _ := w.Source.Object(ref)
	expiry := source.Expiry()
	if ref.Kind != rules.KindSecret || !w.Scope.Reads(ref.Namespace) || source != nil && (expiry.IsZero() || !source.Rules.Shares()) {
		return time.Time{}
	}
	for _, mirror := range w.Target.MirrorsOf(ref) {
		if d := Decide(w, mirror); d.State != "" && (source != nil || d.Held != "") {
			expiry = Earliest(expiry, d.Expiry())
		}
	}
	return expiry
}
