// Package plan decides what should happen to one mirror. It makes no request, reads no clock and writes
// no log: all that it knows comes from a World. A decision has four steps:
//
//  1. Find the mirror's source, and ask whether that allows the mirror (decide.go).
//  2. Take what the source shares, from the package offer.
//  3. Compare the offer with the mirror, which gives the change to make (diff.go).
//  4. Let the first gate that objects withhold the change (gates.go). A held mirror still gets its upkeep (upkeep.go).
//
// Decide judges by the caches. Next adds the live reads that a write must rest on (reads.go).
// Each decision has a Reason, which reasons.go puts into words.
//
// No decision writes a foreign object, or a source that is not itself a mirror.
// No decision deletes a direct mirror, or writes on an Unknown.
package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Decide judges the object called ref, or its absence.
//
//	What is there    A source wants the name   Then
//	nothing          yes                       the mirror is created
//	a mirror         either way                the mirror is updated, kept, handed over or deleted
//	another object   yes                       NameTaken
func Decide(w World, ref object.Ref) Decision {
	current, known := w.Target.Object(ref)
	d := Decision{Status: Status{Mirror: ref}, namespace: w.Target.Namespace(ref.Namespace)}
	isMirror := current != nil && current.Rules.Mirror != nil
	switch {
	case d.namespace.Terminating:
		d.Reason = NamespaceTerminating
		return d
	case !known:
		return d
	case isMirror && current.Ignored():
		d.Reason = HelmSecret
		return d
	}

	d.Current = current
	candidates := candidatesFor(w, ref, d.namespace)
	switch {
	case isMirror:
		d = decideExisting(w, d, candidates)
	case current == nil && w.Scope.Declared[ref] == nil:
		if !restoreHeld(w, &d) {
			giveName(w, &d, candidates)
		}
	}
	addRivals(&d, candidates)
	if d.Settled() && d.mayFallBehind() {
		d.Read = d.readMirror()
	}
	return d
}

// decideExisting is for an object that names a source.
func decideExisting(w World, d Decision, candidates []candidate) Decision {
	judgeExisting(w, &d)
	if d.Current.IsBackup() {
		return d
	}
	heir, hasHeir := findHeir(w, d, candidates)
	schedule(w, &d)
	passGates(w, &d, always)
	if hasHeir && d.givesWayTo(heir) {
		return heir
	}
	keepUp(w, &d)
	return d
}

// candidate is a source that certainly wants an automatic mirror.
type candidate struct {
	source     *Object
	permission rules.Permission
}

// decision begins the candidate's decision about the name that d is about.
func (c candidate) decision(d Decision) Decision {
	return Decision{
		Status:       Status{Mirror: d.Mirror, Source: c.source.Ref, Automatic: true},
		SourceObject: c.source,
		Permission:   c.permission,
		namespace:    d.namespace,
	}
}

func candidatesFor(w World, mirror object.Ref, ns *rules.Namespace) (found []candidate) {
	if ns.Exists != rules.Yes || !w.Scope.Writes(mirror.Namespace, true) {
		return nil
	}
	for _, source := range w.Source.AutoSources(mirror, ns) {
		if !w.Scope.Reads(source.Ref.Namespace) || source.Ignored() {
			continue
		}
		if permission := Wants(source, mirror, ns); permission.Answer == rules.Yes {
			found = append(found, candidate{source: source, permission: permission})
		}
	}
	return found
}

// Wants tests whether the source should have the automatic mirror.
func Wants(source *Object, mirror object.Ref, ns *rules.Namespace) rules.Permission {
	if own := source.Rules.Mirror; own != nil {
		// A mirror makes no automatic mirrors.
		if !own.Valid() {
			return rules.Permission{Answer: rules.Unknown, Rule: annotation.Reflects}
		}
		return rules.Permission{Answer: rules.No, Rule: annotation.Reflects}
	}
	if mirror == source.Ref {
		return rules.Permission{Answer: rules.No}
	}
	var permission rules.Permission
	if mirror.Kind == source.Ref.Kind {
		permission = source.Rules.Source.Wants(ns, mirror.Name == source.MirrorName())
	} else {
		permission = source.Rules.Source.WantsConfigMap(ns, mirror.Name)
	}
	if mirror.Cluster != source.Ref.Cluster {
		return source.Rules.Source.InCluster(mirror.Cluster, permission)
	}
	return permission
}

// giveName gives a free name to the first candidate that can use it.
func giveName(w World, d *Decision, candidates []candidate) {
	for _, c := range candidates {
		rivals := d.Statuses()
		*d = c.decision(*d)
		d.Rivals = rivals
		fill(w, d)
		schedule(w, d)
		passGates(w, d, always)
		if d.State() != Blocked || d.Reason == NameClaimed {
			return
		}
	}
}

// addRivals adds a status for each candidate that has neither got the name nor been judged.
func addRivals(d *Decision, candidates []candidate) {
	for _, c := range candidates {
		source := c.source.Ref
		judged := slices.ContainsFunc(d.Rivals, func(s Status) bool { return s.Source == source })
		if source == d.Source || judged {
			continue
		}
		taken := problem.NameTakenByMirror(d.Mirror)
		if d.Source.IsZero() {
			taken = problem.NameTakenByForeignObject(d.Mirror, source)
		}
		rival := Status{Mirror: d.Mirror, Source: source, Automatic: true, Reason: NameTaken, Problem: taken}
		d.Rivals = append(d.Rivals, rival)
	}
}

// judgeExisting finds the change that an existing mirror needs.
func judgeExisting(w World, d *Decision) {
	mirror := d.Current.Rules.Mirror
	d.Source = mirror.Source
	d.Automatic = d.Current.Automatic()
	d.BarredBy = w.Scope.BarsWrites(d.Mirror.Namespace, d.Automatic)
	switch {
	case d.BarredBy != "":
		d.Reason = MirrorOutOfScope
	case !mirror.Valid():
		d.Reason = InvalidReflects
	case !d.Automatic && mirror.Mapping.Invalid:
		d.Reason = InvalidKeyMapping
	case d.Source == d.Mirror:
		d.warn(InCycle, problem.ReflectsItself())
	default:
		judgeSource(w, d)
	}
}

// judgeSource looks up the source of an existing mirror, and judges by that.
func judgeSource(w World, d *Decision) {
	d.BarredBy = w.Scope.BarsReads(d.Source.Namespace)
	if d.BarredBy == "" && !w.Scope.Mirrors(d.Source.Kind) {
		d.BarredBy = config.Kinds
	}
	if d.BarredBy != "" {
		if d.Automatic {
			d.Reason = SourceOutOfScope
		} else {
			d.refusePull(PullsOutOfScope)
		}
		return
	}

	var known bool
	d.SourceObject, known = w.Source.Object(d.Source)
	switch {
	case !known:
		d.Reason = AwaitsCache
	case d.Current.IsBackup():
		judgeBackup(w, d)
	case d.Automatic:
		judgeAutomatic(w, d)
	default:
		judgeDirect(w, d)
	}
	if d.Action == Delete && d.Current.Copied {
		judgeCopy(w, d)
	}
}

// judgeCopy is for what looks like an unwanted automatic mirror, and may be a user's copy of one.
func judgeCopy(w World, d *Decision) {
	d.Action = None
	d.Orphan = false
	if annotation.Reflects.In(d.Current.Annotations) == "" {
		d.Reason = UsersCopy // Only reflects makes a direct mirror of its source's kind.
		return
	}
	d.Automatic = false
	d.BarredBy = w.Scope.BarsWrites(d.Mirror.Namespace, false)
	if d.BarredBy != "" {
		d.Reason = MirrorOutOfScope
		return
	}
	judgeDirect(w, d)
}

func judgeAutomatic(w World, d *Decision) {
	source := d.SourceObject
	replaced := source != nil && source.Rules.Mirror != nil && source.Automatic()
	d.Orphan = source == nil || source.Foreign || replaced
	if source == nil {
		d.Permission = permissionOnceIssued(w, *d)
		d.propose(Delete, SourceGone)
		return
	}
	if source.Ignored() {
		d.Reason = HelmSecret
		return
	}

	d.Permission = Wants(source, d.Mirror, d.namespace)
	namespaceCached := d.namespace.Exists == rules.Yes
	switch {
	case source.Foreign:
		d.propose(Delete, SourceUnannotated)
	case replaced:
		d.propose(Delete, SourceReplaced)
	case d.Permission.Answer == rules.No:
		d.propose(Delete, NoLongerWanted)
	case d.Permission.Answer == rules.Unknown && d.Permission.Rule == annotation.AutoDisabled && namespaceCached:
		d.warn(InvalidRule, invalidInOtherCluster(d.Mirror, "namespace", annotation.AutoDisabled))
	case d.Permission.Answer == rules.Unknown:
		d.Reason = InvalidRule // The source has a Warning of its own.
	case !namespaceCached:
		d.Reason = AwaitsCache // The namespace may have opted out.
	default:
		fill(w, d)
	}
}

func judgeDirect(w World, d *Decision) {
	source := d.SourceObject
	if source == nil {
		judgeMissingSource(w, d)
		return
	}
	if source.Ignored() {
		d.refusePull(PullsHelmSecret)
		return
	}

	d.Permission = d.permissionToPull()
	switch {
	case d.Permission.Answer == rules.Unknown && d.Permission.ByNamespace && d.namespace.Exists != rules.Yes:
		d.Reason = AwaitsCache
	case d.Permission.Answer != rules.Yes:
		d.refusePull(SourceRefuses)
	case inCycle(w, d.Mirror):
		d.warn(InCycle, problem.Cycle())
	default:
		fill(w, d)
	}
}

func (d Decision) permissionToPull() rules.Permission {
	if d.fromSecret() {
		return d.SourceObject.Rules.Source.AllowsConfigMap(d.namespace)
	}
	return d.SourceObject.Rules.Source.Allows(d.namespace)
}

// judgeMissingSource decides about a direct mirror whose source does not exist.
func judgeMissingSource(w World, d *Decision) {
	other, _ := w.Source.Object(d.Source.OtherKind())
	switch {
	case other == nil:
		d.refusePull(SourceMissing)
	case other.Rules.Source.Allows(d.namespace).Answer == rules.Yes:
		// The other object allows the namespace, so its existence is no secret.
		d.warn(WrongKind, problem.WrongKind(d.Mirror, d.Source))
	default:
		d.refusePull(WrongKindUndisclosed)
	}
}

// refusePull gives every reason the same Warning, so that a tenant cannot probe for the objects of others.
func (d *Decision) refusePull(reason Reason) {
	d.warn(reason, problem.SourceUnavailable(d.Mirror, d.Source))
}

// fill takes the offer for a mirror that its source allows, and compares the two.
func fill(w World, d *Decision) {
	d.permitted = true
	switch {
	case d.SourceObject.needsRead():
		d.await(Read{What: ReadSource, Ref: d.Source})
		return
	case d.Current != nil && d.Current.Body == nil:
		d.await(d.readMirror())
		return
	case d.fromSecret() && !findPublicKeys(w, d):
		return
	case d.templates().Invalid:
		d.Reason = TemplateFails // The mirror has a Warning of its own.
		return
	}

	given := d.offer()
	want := d.data(given)
	switch {
	case want.ByTemplate:
		d.failTemplate(want.Problem)
	case !want.Problem.IsZero():
		d.warn(OfferFails, want.Problem)
	default:
		diff(w, d, given, want.Body)
	}
}

// AutomaticProblems lists what would be wrong with a source's automatic mirrors, in whatever namespace.
func AutomaticProblems(w World, source *Object) (problems []problem.Problem) {
	for _, mirror := range source.MirrorsIn("") {
		d := Decision{Status: Status{Mirror: mirror}, namespace: &rules.Namespace{}}
		giveName(w, &d, []candidate{{source: source}})
		problems = append(problems, d.Problem)
	}
	return problem.NonZero(problems...)
}
