package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/object"
)

// This file has what a ConfigMap that mirrors a Secret needs beyond the Secret's own offer.
//
// Whoever holds a mirror can annotate it. So where the Secret is itself a mirror,
// every Secret before it in the chain must let a key into ConfigMaps too.

// findPublicKeys reports whether the ConfigMap can be filled. If not, it gives the decision its Reason.
func findPublicKeys(w World, d *Decision) (ok bool) {
	secret := d.SourceObject
	inChain := secret.Rules.Mirror != nil
	if inChain {
		consent := chainConsent(w, secret)
		switch {
		case consent.pending:
			d.Reason = AwaitsEarlierLink
			d.Read = consent.read
			d.RetryAt = consent.retryAt
			return false
		case consent.keys == nil:
			d.refusePull(NoPublicKey)
			return false
		}
		d.chainKeys = consent.keys
	}
	if !d.Automatic {
		d.Problem = secret.Offers.PrivateKeyProblem()
	}

	// A mirror that has keys must lose them once they are off the list.
	mustBeEmptied := !inChain && d.Current != nil && d.Current.Filled()
	switch {
	case d.offer().GivesAnyKey(), mustBeEmptied:
		return true
	case !d.Automatic && d.Problem.IsZero():
		d.refusePull(NoPublicKey)
	default:
		d.Reason = NoPublicKey // The source has a Warning of its own, if it names keys that it cannot give.
	}
	return false
}

// consent is the keys of a Secret that it and all Secrets before it let into a ConfigMap.
type consent struct {
	// keys is nil if the chain is broken, or is pending.
	keys sets.Set[string]
	// pending is set while a link is about to be read or written. read is the read that the link waits for, if any.
	pending bool
	read    Read
	// retryAt is set while that link is expected to settle by itself.
	retryAt time.Time
}

func chainConsent(w World, secret *Object) consent {
	listed := secret.Offers.To(object.KindConfigMap).Keys.Names
	if secret.Rules.Mirror == nil {
		return consent{keys: listed}
	}
	// Only a link that is in sync is known to hold each key under the name that its mapping gives.
	// A link that waits for an update was in sync with an earlier value.
	link := Decide(w, secret.Ref)
	mapping := link.mapping()
	switch {
	case !link.Read.IsZero():
		return consent{pending: true, read: Read{What: ReadMirror, Ref: link.Read.Ref}}
	case link.IsWaiting():
		mapping = link.filledMapping()
	case link.State() == Outdated && !w.Memory.Stalled(secret.Ref):
		return consent{pending: true, retryAt: w.Now.Add(retryInterval)}
	case link.State().Summary() == Pending:
		return consent{pending: true}
	case link.State() != InSync:
		return consent{}
	}

	earlier := chainConsent(w, link.SourceObject)
	if earlier.pending {
		return earlier
	}
	passedOn := sets.New[string]()
	for key := range earlier.keys {
		// Where a listed key is absent, a mapping may have given its name to another key.
		if link.SourceObject.Offers.Content().Has(key) {
			passedOn.Insert(mapping.Apply(key)...)
		}
	}
	for output, inputs := range secret.madeFrom() {
		if earlier.keys.HasAll(inputs...) {
			passedOn.Insert(output)
		}
	}
	return consent{keys: listed.Intersection(passedOn)}
}
