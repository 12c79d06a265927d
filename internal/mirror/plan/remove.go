package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// finalizerPatience is how long another controller has to let a deleted mirror go, before that is worth a Warning.
const finalizerPatience = 5 * time.Second

// remove decides about an automatic mirror that nothing wants.
func remove(w World, d Decision) Decision {
	switch due := w.missingSince(d.Source).Add(w.Scope.DeleteGrace); {
	case isRootCA(d.Mirror):
		return d
	case d.Current.Deleting():
		return awaitFinalizers(w, d)
	case d.Orphan && w.Scope.DeleteGrace > 0 && w.Now.Before(due):
		d.Held = ForGrace
		return d.wait(due)
	default:
		return d.write(Delete)
	}
}

// awaitFinalizers decides about a mirror that has been deleted, and whose data can still be read.
func awaitFinalizers(w World, d Decision) Decision {
	// The server's clock may be ahead of ours.
	if due := Earliest(*d.Current.DeletedAt, d.Current.SeenAt).Add(finalizerPatience); w.Now.Before(due) {
		return d.wait(due)
	}
	return d.block(rules.Problem{
		Reason: rules.FinalizerBlocks, Cause: "the mirror must go, but its old data stays readable, as it has the finalizer " + Enumerate(d.Current.Finalizers),
		Fix: "see why that finalizer's controller keeps it, or remove the finalizer",
	})
}

// DueToGo reports whether the mirror is to be deleted, now or after --delete-grace.
func (d Decision) DueToGo() bool {
	return d.Action == Delete || d.Held == ForGrace || d.Held == ForMassDelete
}

// WhyUnwanted is the cause of a deletion.
func (d Decision) WhyUnwanted() string {
	switch {
	case d.SourceObject == nil:
		return "its source is gone"
	case d.SourceObject.Foreign:
		return "its source has lost its annotations"
	default:
		return cmp.Or(d.Permission.Rule, rules.AutoEnabled).Name() + " no longer wants it"
	}
}

// MassDeletion lists, in order, the source's mirrors that are due to go, if they are so many that they must first be held.
func MassDeletion(w World, source rules.Ref) []rules.Ref {
	if w.Scope.MassDeleteGrace == 0 {
		return nil
	}
	due := slices.DeleteFunc(w.Target.MirrorsOf(source), func(mirror rules.Ref) bool { return !Decide(w, mirror).DueToGo() })
	if len(due) < w.Scope.MassDeleteThreshold {
		return nil
	}
	return rules.SortRefs(due)
}

// HoldUntil puts off the deletion of a mirror that is part of a MassDeletion.
func (d Decision) HoldUntil(deadline time.Time) Decision {
	d.Held, d.Read = ForMassDelete, Read{}
	return d.wait(latest(deadline, d.RetryAt))
}
