package plan

import "slices"

// This file hands an unwanted mirror over to another source that wants its name, as when a source
// moves. The mirror is updated in place, so whatever uses the mirror never finds it missing.

// findHeir returns the decision of the first candidate that can take over a mirror that is to be deleted.
func findHeir(w World, unwanted Decision, candidates []candidate) (heir Decision, found bool) {
	if unwanted.Action != Delete || unwanted.Current.Deleting() {
		return Decision{}, false
	}
	former := unwanted
	for _, c := range candidates {
		heir = c.decision(unwanted)
		heir.Current = unwanted.Current
		heir.former = &former
		fill(w, &heir)
		passGates(w, &heir, always)
		if heir.State() != Blocked && !heir.overwritesOwnKey() {
			return heir, true
		}
	}
	return Decision{}, false
}

// HandsOver reports whether the mirror still belongs to another source than the decision's.
func (d Decision) HandsOver() bool { return d.former != nil }

func (d Decision) overwritesOwnKey() bool {
	if d.given == nil {
		return false
	}
	have := d.Current.Outline
	return slices.ContainsFunc(d.Current.Rules.Mirror.OwnKeys.Names.UnsortedList(), func(key string) bool {
		return have.Has(key) && d.given.Has(key) && have.Sum(key) != d.given.Sum(key)
	})
}

// givesWayTo takes the decision about an unwanted mirror, after its gates.
//
//	The heir needs            It gets the mirror
//	only other marks          at once
//	an update                 at the deadline
//	a replacement             when the mirror would be deleted
func (d Decision) givesWayTo(heir Decision) bool {
	switch state := d.State(); {
	case d.Action == Delete:
		return true
	case d.Reason == AwaitsUsage, state == InUse:
		return heir.Action != Replace
	case state == Held, state == Kept, state == Unwanted:
		return heir.Reason == AwaitsRead || heir.Reason == MetadataDiffers
	default:
		return false
	}
}
