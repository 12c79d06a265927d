package plan

import (
	"cmp"
	"fmt"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// fill works out what a mirror that its source permits should hold.
func fill(w World, d Decision) Decision {
	switch {
	case isRootCA(d.Mirror):
		return d.block(protectedName)
	case d.Current != nil && d.Current.Rules.Mirror.OwnKeys.Invalid:
		// Any write might drop a key that was meant to stay.
		return d.block(remoteMistake(d.Mirror, "mirror", rules.OwnKeys))
	case d.SourceObject.Body == nil:
		d.State, d.Read = Pending, Read{What: ReadSource, Ref: d.Source}
		return d
	case d.Current != nil && d.Current.Body == nil:
		d.State, d.Read = Pending, d.readMirror()
		return d
	}

	gives := true
	if d.fromSecret() {
		if d, gives = limitToPublic(w, d); d.State == Pending {
			return d
		}
	}
	d, kept := keepRealCertificate(w, d)
	if kept || !gives {
		return d
	}
	want, problem := d.shape()
	if !problem.IsZero() {
		return d.block(problem)
	}
	if !d.Automatic {
		// The type of a direct mirror is its owner's choice.
		d.Problem = cmp.Or(d.Problem, unmappable(rules.KeyMapping, d.mapping(), d.SourceObject, d.filter()), typeMismatch(d.Current.Body.Type, want.Type, d.SourceObject.Body.Type))
		want.Type = d.Current.Body.Type
	}
	if liveCredential(want.Type) {
		return d.block(protectedType(want.Type))
	}
	if d.Desired = (&Object{Ref: d.Mirror, Body: &want}); d.Mirror.Cluster != d.Source.Cluster {
		d.Hub = w.Scope.ClusterName
	}
	if d.Current == nil {
		d.Desired.Metadata, _ = desiredMetadata(Metadata{}, d)
		d = d.write(Create)
	} else {
		d = skipAlteredRepeat(w, compare(w, d))
	}
	if problem := annotationsTooLarge(d); !problem.IsZero() {
		d.Action = None
		return d.block(problem)
	}
	return d
}

// AutomaticProblems lists what would be wrong with a source's automatic mirrors, in whatever namespace. Some may be zero.
func AutomaticProblems(w World, source *Object) (problems []rules.Problem) {
	for _, mirror := range source.MirrorsIn("") {
		problems = append(problems, fill(w, Decision{Status: Status{Mirror: mirror, Source: source.Ref, Automatic: true}, SourceObject: source}).Problem)
	}
	return problems
}

// compare finds the write, if any, that turns the current mirror into the desired one.
func compare(w World, d Decision) Decision {
	have, want := d.Current.Body, d.Desired.Body
	if liveCredential(have.Type) {
		return d.block(protectedType(have.Type))
	}
	if keepOwnKeys(want, have); have.Extras != nil {
		if problem := dataTooLarge(want.Content, want.Content.Keys(), rules.Mapping{}); !problem.IsZero() {
			return d.block(problem)
		}
	}
	if key := missingRequiredKey(want.Type, want.Content); key != "" {
		return d.block(rules.Problem{
			Reason: rules.TypeMismatch, Cause: fmt.Sprintf("this mirror's type %s requires the key %s, which its source does not give", want.Type, key),
			Fix: "create it again with type Opaque",
		})
	}

	d.Desired.Metadata, d.ChangesMetadata = desiredMetadata(d.Current.Metadata, d)
	d.Problem = cmp.Or(d.Problem, addedByAdmission(have, want))
	sameContent := have.holds(want)
	switch updatable := have.Type == want.Type && (sameContent || !have.Immutable); {
	case updatable && sameContent && !d.ChangesMetadata:
		d.State = Synced
		return d
	case updatable:
		d.Desired.UID, d.Desired.Version, want.Immutable = d.Current.UID, d.Current.Version, have.Immutable
		return d.write(Update)
	case !d.Automatic:
		return d.block(rules.Problem{Reason: rules.Immutable, Cause: "this mirror is immutable and differs from its source", Fix: "create it again without immutable"})
	case d.Current.Deleting():
		return awaitFinalizers(w, d)
	default:
		d.Desired.Finalizers = nil
		return d.write(Replace)
	}
}

// typeMismatch takes the types of a direct mirror, of what its source gives it, and of the source.
func typeMismatch(mirror, given, source corev1.SecretType) rules.Problem {
	if mirror == given || mirror == source {
		return rules.Problem{}
	}
	return rules.Problem{
		Reason: rules.TypeMismatch, Cause: fmt.Sprintf("this mirror has type %s but its source has type %s, and it is filled all the same", mirror, source),
		Fix: "to match, create the mirror again, as a type cannot change",
	}
}
