package plan

import (
	"github.com/reflector/reflector/internal/mirror/rules"
)

// judgeExisting decides about an object that has reflects.
func judgeExisting(w World, d Decision, ns *rules.Namespace) Decision {
	mirror := d.Current.Rules.Mirror
	d.Source, d.Automatic = mirror.Source, d.Current.Automatic()
	switch {
	case !w.Scope.Writes(d.Mirror.Namespace, d.Automatic):
		return d
	case !mirror.Valid(), !d.Automatic && mirror.Mapping.Invalid:
		// The mistake in its annotations has a Warning already.
		return d.block(rules.Problem{})
	case d.Source == d.Mirror:
		return d.block(rules.Problem{Reason: rules.Cycle, Cause: "this object reflects itself, and is left alone", Fix: "point reflects at another object"})
	case !w.Scope.Reads(d.Source.Namespace) || !w.Scope.Mirrors(d.Source.Kind):
		if d.Automatic {
			return d
		}
		return sourceUnavailable(d)
	}

	var known bool
	switch d.SourceObject, known = w.Source.Object(d.Source); {
	case !known:
		d.State = Pending
		return d
	case d.Automatic:
		return judgeAutomatic(w, d, ns)
	default:
		return judgeDirect(w, d, ns)
	}
}

func judgeAutomatic(w World, d Decision, ns *rules.Namespace) Decision {
	source := d.SourceObject
	if d.Orphan = source == nil || source.Foreign; source == nil {
		return judgeOrphan(w, d, ns)
	}
	if source.Ignored() {
		return d
	}
	d.Permission = Wants(source, d.Mirror, ns)
	if d.Permission.Rule == rules.Clusters {
		if problem, doubtful := w.doubtAboutClusters(source); doubtful {
			d.Permission.Answer = rules.Unknown
			return d.block(problem)
		}
	}
	switch {
	case d.Permission.Answer == rules.No:
		return remove(w, d)
	case d.Permission.Answer == rules.Unknown && d.Permission.Rule == rules.AutoDisabled && ns.Exists == rules.Yes:
		return d.block(remoteMistake(d.Mirror, "namespace", rules.AutoDisabled))
	case d.Permission.Answer == rules.Unknown:
		// The mistake in the source's annotations has a Warning already.
		return d.block(rules.Problem{})
	case ns.Exists != rules.Yes:
		// The namespace, which may have opted out, is on its way into the cache.
		d.State = Pending
		return d
	default:
		return fill(w, d)
	}
}

// judgeOrphan decides about an automatic mirror whose source does not exist.
func judgeOrphan(w World, d Decision, ns *rules.Namespace) Decision {
	switch d.Permission = templatePermission(w, d, ns); {
	case d.Permission.Answer == rules.Yes:
		d.State, d.Held = Pending, ForCertificate
	case rules.ReflectedKeep.In(d.Current.Annotations) != "" && !d.Current.Deleting():
		d.State, d.Held = Kept, ForKeep
	case d.Permission.Answer == rules.Unknown:
		d.State, d.Held = Pending, ForUnknown
	default:
		return remove(w, d)
	}
	return d
}

func judgeDirect(w World, d Decision, ns *rules.Namespace) Decision {
	if other, _ := w.Source.Object(d.Source.OtherKind()); d.SourceObject == nil && other != nil && other.Rules.Source.Allows(ns).Answer == rules.Yes {
		// As it allows the namespace, its existence is no secret.
		return d.block(WrongKind(d.Mirror, d.Source))
	}
	if d.SourceObject == nil || d.SourceObject.Ignored() {
		return sourceUnavailable(d)
	}
	if d.Permission = d.SourceObject.Rules.Source.Allows(ns); d.fromSecret() {
		d.Permission = d.SourceObject.Rules.Source.AllowsConfigMap(ns)
	}
	switch {
	case d.Permission.Answer == rules.Unknown && d.Permission.ByNamespace && ns.Exists != rules.Yes:
		// The namespace is on its way into the cache.
		d.State = Pending
		return d
	case d.Permission.Answer != rules.Yes:
		return sourceUnavailable(d)
	case inCycle(w, d.Mirror):
		return d.block(rules.Problem{
			Reason: rules.Cycle, Cause: "this object is part of a cycle of mirrors, and is left alone", Fix: "remove reflects from the one that holds the real data",
		})
	default:
		return fill(w, d)
	}
}

// sourceUnavailable reads the same for a missing source as for one that refuses, so
// that a tenant cannot probe for the objects of others.
func sourceUnavailable(d Decision) Decision {
	return d.block(rules.Problem{
		Reason: rules.SourceUnavailable, Cause: "source " + d.Source.Path() + " does not exist, or does not allow this namespace, so the mirror keeps its data",
		Fix: "check the name, or ask the source's owner to allow " + d.Mirror.Namespace,
	})
}

// WrongKind is the problem of a mirror whose source does not exist, while an object of the other kind has its name.
func WrongKind(mirror, source rules.Ref) rules.Problem {
	other := string(source.OtherKind().Kind)
	problem := rules.Problem{
		Reason: rules.SourceUnavailable, Annotation: rules.Reflects, Cause: source.Path() + " is a " + other + ", but this mirror is a " + string(mirror.Kind),
		Fix: "make the mirror a " + other + " too",
	}
	if mirror.Kind != source.Kind {
		problem.Annotation, problem.Cause, problem.Fix = rules.ReflectsSecret, source.Path()+" is a ConfigMap", "write "+rules.Reflects.Name()+" instead"
	} else if mirror.Kind == rules.KindConfigMap {
		problem.Fix += ", or write " + rules.ReflectsSecret.Name() + " for the keys in its " + rules.ConfigMapKeys.Name()
	}
	return problem
}
