package plan

import (
	"cmp"
	"time"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// A gate is one reason to withhold the change that the diff has found. Nothing else may withhold that change.
type gate struct {
	stage stage
	// check returns the zero Hold to let the decision pass.
	check func(World, Decision) Hold
}

// stage says who asks a gate.
type stage uint8

const (
	// always is for the controller and the commands.
	always stage = iota
	// beforeWrite is for the controller alone. These gates are about a moment, which a command has no use for.
	beforeWrite
)

// gates is every gate, in the order in which they are asked. The first Hold decides.
// It is filled in init, because some gates themselves call Decide.
var gates []gate

func init() {
	gates = []gate{
		// The object is not ours to touch.
		{always, claimedName},
		{always, unreadableNamespace},
		{always, protectedName},
		{always, invalidOwnKeys},

		// The value should not go out, or the mirror cannot take it.
		{always, temporaryCertificate},
		{always, liveCredential},
		{always, brokenValue},
		{always, oversizedData},
		{always, missingRequiredKey},
		{always, immutableStub},
		{always, backupInTheWay},

		// The mirror is to stay.
		{always, unidentifiedCluster},
		{always, awaitedCertificate},
		{always, keepOnDelete},
		{always, possibleCertificate},

		// The write would achieve nothing.
		{always, finalizers},
		{always, alteredWrite},
		{always, oversizedAnnotations},

		// The write must wait.
		{always, awaitedWave},
		{always, deleteGrace},
		{always, holdsOwnKeys},
		{always, inUse},
		{beforeWrite, earlierLink},
		{beforeWrite, staleWatcher},
		{beforeWrite, contestedMirror},
	}
}

// Hold is a gate's objection. The zero Hold is none.
type Hold struct {
	Reason Reason
	// Until is when to ask again, or zero if only a change in the cluster can end the hold.
	Until time.Time
	// Problem is the Warning to give, if any.
	Problem problem.Problem
	// Read is set by a gate that cannot answer without one.
	Read Read
	// Deadline is set for a deletion that waits out a grace, and KeptBy for a mirror that is in use.
	Deadline Deadline
	KeptBy   string
}

// passGates asks the gates of one stage, and applies the first Hold.
func passGates(w World, d *Decision, stage stage) {
	if !d.State().Counts() {
		return
	}
	for _, g := range gates {
		if g.stage != stage {
			continue
		}
		hold := g.check(w, *d)
		if hold.Reason == 0 {
			continue
		}
		if !d.upkeep {
			d.Withheld = Change{Action: d.Action, Reason: d.Reason}
			d.Deadline = hold.Deadline
			d.KeptBy = hold.KeptBy
		}
		d.Action = None
		d.Read = hold.Read
		d.Reason = hold.Reason
		d.RetryAt = hold.Until
		// A mirror that only waits keeps the Warning that it had.
		switch d.State().Summary() {
		case Pending:
		case Waiting:
			d.Problem = cmp.Or(hold.Problem, d.Problem)
		default:
			d.Problem = hold.Problem
		}
		return
	}
}

const (
	// retryInterval is how often a change looks whether the caches are fresh again, or an earlier link has settled.
	retryInterval = time.Second
	// linksAhead is how far up its chain a mirror looks for a link that is about to be written.
	linksAhead = 8
	// finalizerPatience is how long another controller has to let a deleted mirror go, before a Warning.
	finalizerPatience = 5 * time.Second
	// rootCA is published in every namespace by Kubernetes, which undoes any change.
	rootCA = "kube-root-ca.crt"
)

// claimedName leaves a name to the cert-manager Certificate that uses it.
func claimedName(w World, d Decision) Hold {
	certificates, known := w.Target.Certificates(d.Mirror)
	exists := d.Current != nil
	claimed := len(certificates) > 0 || exists && d.Current.Issued
	switch {
	case claimed && (d.Action == Delete || exists && d.Current.Deleting()):
		return Hold{Reason: MaintainedByOthers}
	case claimed:
		return Hold{Reason: NameClaimed, Problem: problem.Claimed(d.Mirror.Name)}
	case !known && exists && certmanager.NamesCertificate(d.Current.Annotations):
		// Only a mirror that names a Certificate waits for their list, so trouble with the list stops no other.
		return Hold{Reason: NameMayBeClaimed}
	default:
		return Hold{}
	}
}

// unreadableNamespace creates nothing in a namespace that may have opted out.
func unreadableNamespace(_ World, d Decision) Hold {
	if d.Current != nil || !d.namespace.Unreadable {
		return Hold{}
	}
	return Hold{Reason: NamespaceUnreadable, Problem: problem.NamespaceUnreadable()}
}

func protectedName(_ World, d Decision) Hold {
	switch {
	case !isRootCA(d.Mirror):
		return Hold{}
	case d.Action == Delete:
		return Hold{Reason: MaintainedByOthers}
	case d.permitted:
		return Hold{Reason: Protected, Problem: problem.ProtectedName(rootCA)}
	default:
		return Hold{}
	}
}

func isRootCA(ref object.Ref) bool { return ref.Kind == object.KindConfigMap && ref.Name == rootCA }

// invalidOwnKeys holds every write, as any write might drop a key that was meant to stay.
func invalidOwnKeys(_ World, d Decision) Hold {
	if !d.permitted || d.Current == nil || !d.Current.Rules.Mirror.OwnKeys.Invalid {
		return Hold{}
	}
	return Hold{Reason: InvalidOwnKeys, Problem: invalidInOtherCluster(d.Mirror, "mirror", annotation.OwnKeys)}
}

// temporaryCertificate keeps cert-manager's temporary certificate from a mirror whose real one is still good.
func temporaryCertificate(w World, d Decision) Hold {
	if !d.permitted || !d.SourceObject.leaf(corev1.TLSCertKey).Temporary {
		return Hold{}
	}
	given := d.offer()
	if given == nil {
		return Hold{}
	}
	// A temporary certificate comes without its CA, which may be all that a mirror gets.
	key := given.CarrierOf(corev1.TLSCertKey)
	if !given.Keys.Admits(key) {
		key = certmanager.CAKey
	}
	leaf := d.mirrorLeaf(key)
	if leaf.Temporary || !w.Now.Before(leaf.NotAfter) {
		return Hold{}
	}
	return Hold{Reason: TemporaryCertificate, Until: leaf.NotAfter, Problem: problem.KeepsRealCertificate()}
}

// brokenValue keeps a good value in a mirror, unless the source or an earlier link of its chain skips the checks.
func brokenValue(w World, d Decision) Hold {
	if d.Desired == nil || d.Current == nil || d.Current.Body.Holds(d.Desired.Body) {
		return Hold{}
	}
	regression := d.offer().Check(d.forChecks(w), d.given, w.Now)
	if regression.Problem.IsZero() || skipsChecks(w, d.SourceObject) {
		return Hold{}
	}
	return Hold{Reason: BrokenValue, Until: regression.Until, Problem: regression.Problem}
}

// liveCredential neither makes nor changes a Secret that would itself grant access to the cluster.
func liveCredential(_ World, d Decision) Hold {
	if d.Desired == nil {
		return Hold{}
	}
	for _, o := range []*Object{d.Desired, d.Current} {
		if o != nil && o.Body.IsLiveCredential() {
			return Hold{Reason: Protected, Problem: problem.ProtectedType(o.Body.Type)}
		}
	}
	return Hold{}
}

// ProtectedProblem is the problem of a mirror that is never written, whatever its source. Its Body must be set.
func ProtectedProblem(mirror *Object) problem.Problem {
	d := Decision{Status: Status{Mirror: mirror.Ref}, Desired: mirror, permitted: true}
	return cmp.Or(protectedName(World{}, d).Problem, liveCredential(World{}, d).Problem)
}

// oversizedData adds the mirror's own keys to the offer, which has checked the rest.
func oversizedData(_ World, d Decision) Hold {
	if d.Desired == nil || d.Desired.Body.Content == d.given {
		return Hold{}
	}
	content := d.Desired.Body.Content
	if tooLarge := offer.CheckSize(content, content.Keys(), rules.Mapping{}); !tooLarge.IsZero() {
		return Hold{Reason: TooLarge, Problem: tooLarge}
	}
	return Hold{}
}

// missingRequiredKey does not count a stub's own placeholder as the key that the stub's type requires.
func missingRequiredKey(_ World, d Decision) Hold {
	if d.Desired == nil || d.Current == nil {
		return Hold{}
	}
	body := *d.Desired.Body
	if content := body.Content; content != d.given {
		body.Content = content.Filter(func(key string) bool {
			return d.given.Has(key) || content.Sum(key) != object.Placeholder(key).Sum(key)
		})
	}
	if key := body.MissingRequiredKey(); key != "" {
		return Hold{Reason: TypeNeedsKey, Problem: problem.TypeNeedsKey(body.Type, key)}
	}
	return Hold{}
}

// immutableStub never replaces a direct mirror, which is not ours to delete.
func immutableStub(_ World, d Decision) Hold {
	if d.Action != Replace || d.Automatic {
		return Hold{}
	}
	return Hold{Reason: Immutable, Problem: problem.Immutable()}
}

// finalizers does not delete a mirror twice.
func finalizers(w World, d Decision) Hold {
	if !d.Action.Deletes() || !d.Current.Deleting() {
		return Hold{}
	}
	// The server's clock may be ahead of ours.
	deleted := Earliest(*d.Current.DeletedAt, d.Current.SeenAt)
	if due := deleted.Add(finalizerPatience); w.Now.Before(due) {
		return Hold{Reason: AwaitsFinalizer, Until: due}
	}
	return Hold{Reason: FinalizerBlocks, Problem: problem.FinalizerBlocks(d.Current.Finalizers)}
}

// alteredWrite does not repeat a write that a mutating webhook has changed, as the result would be the same.
func alteredWrite(w World, d Decision) Hold {
	if d.Reason != ContentDiffers && d.Reason != ImmutableDiffers || d.changesMetadata {
		return Hold{}
	}
	last, altered := w.Memory.AlteredWrite(d.Mirror)
	if !altered || last.Sent != d.Desired.Body.Digest || last.Stored != d.Current.Body.Digest {
		return Hold{}
	}
	return Hold{Reason: AlteredByAdmission, Problem: problem.KeysAltered(last.Keys)}
}

// oversizedAnnotations adds up the mirror's own annotations, the copied ones, and the marks.
func oversizedAnnotations(w World, d Decision) Hold {
	const limit = apivalidation.TotalAnnotationSizeLimitB
	if d.Action == None || d.Action == Delete {
		return Hold{}
	}
	size := func(o *Object) (bytes int) {
		if d.Current != nil {
			bytes = int(d.Current.Trimmed)
		}
		for key, value := range o.Annotations {
			bytes += len(key) + len(value)
		}
		return bytes
	}
	// The marks are small, so nearly every mirror is spared the exact sum.
	if size(d.Desired) < limit/2 || size(Stamp(d, w.Now)) <= limit {
		return Hold{}
	}
	return Hold{Reason: TooLarge, Problem: problem.AnnotationsTooLarge(limit)}
}

// earlierLink has a chain written from its far end. So each link is written
// once, and not with a value that is about to be replaced.
func earlierLink(w World, d Decision) Hold {
	if d.Automatic || d.upkeep {
		return Hold{}
	}
	looked := 0
	for ref := range EarlierLinks(w, d.Mirror) {
		link := Decide(w, ref)
		looked++
		switch {
		case link.State() == InSync && looked == linksAhead:
			return Hold{}
		case link.State() == InSync:
			continue
		case w.Memory.Stalled(ref):
			return Hold{}
		case link.DueToGo():
			return Hold{Reason: AwaitsEarlierLink, Until: latest(link.Deadline.At, w.Now.Add(retryInterval))}
		case link.Settled(), link.State() == Blocked:
			return Hold{} // Nothing passes this link, so the links beyond it do not matter.
		default:
			return Hold{Reason: AwaitsEarlierLink, Until: w.Now.Add(retryInterval)}
		}
	}
	return Hold{}
}

// staleWatcher neither deletes a mirror, nor hands it over, nor sets or clears its
// deadline, unless every watcher that this rests on sees the cluster as it is.
func staleWatcher(w World, d Decision) Hold {
	var hold Hold
	if d.HandsOver() {
		hold = unlessAllFresh(w, *d.former)
	}
	if d.Action.Deletes() || d.MarksOnly() {
		hold = cmp.Or(hold, unlessAllFresh(w, d))
	}
	return hold
}

func unlessAllFresh(w World, d Decision) Hold {
	hold := cmp.Or(UnlessFresh(w, w.Target, d.Mirror), UnlessFresh(w, w.Source, d.Source))
	if d.Permission.ByNamespace {
		hold = cmp.Or(hold, UnlessFresh(w, w.Target, d.Mirror.NamespaceRef()))
	}
	return hold
}

// UnlessFresh is the Hold for a removal that rests on an object whose watcher may be stale.
func UnlessFresh(w World, cluster Cluster, ref object.Ref) Hold {
	if cluster.Fresh(ref) {
		return Hold{}
	}
	return Hold{Reason: WatcherStale, Until: w.Now.Add(retryInterval)}
}

func contestedMirror(w World, d Decision) Hold { return WhileContested(w, d.Write()) }

// WhileContested is the Hold for a write that would only repeat one which something keeps undoing.
func WhileContested(w World, write Write) Hold {
	due := w.Memory.RepairDue(write)
	if due.IsZero() {
		return Hold{}
	}
	return Hold{Reason: Contested, Until: due, Problem: ContestProblem(w, write.Target)}
}

// ContestProblem is the problem of an object whose writes something keeps undoing, or zero.
func ContestProblem(w World, written object.Ref) problem.Problem {
	rival, contested := w.Memory.Rival(written)
	if !contested {
		return problem.Problem{}
	}
	return problem.Contested(written, rival)
}
