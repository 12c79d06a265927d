package access

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file has the mirrors that hold a source's keys now, whether or not they still may. It makes no request.

func (a *audit) addHolders(objects []object.Ref) {
	for _, w := range a.worlds {
		for _, ref := range object.SortRefs(append(plan.Copies(w, objects...), a.filter.Orphans()...)) {
			mirror, _ := w.Target.Object(ref)
			if mirror != nil && mirror.Rules.Mirror != nil && a.asksAbout(ref.Namespace) && ref != a.filter.Object {
				a.addHolder(w, mirror, a.decisions[ref])
			}
		}
	}
	for _, orphan := range a.filter.Unlinked() {
		if orphan.Rules.Mirror == nil {
			entry := newEntry(orphan.Ref, a.filter.Object, formerKeys(orphan.Object), orphan.Cause())
			entry.State = plan.Unknown
			a.Holders = append(a.Holders, entry)
		}
	}
}

func (a *audit) addHolder(w plan.World, mirror *plan.Object, d plan.Decision) {
	keys := a.mirroredKeys(w, mirror, sets.New[object.Ref]())
	if len(keys) == 0 {
		return
	}
	source := mirror.Rules.Mirror.Source
	entry := newEntry(mirror.Ref, source, keys, d.ExplainAccess())
	entry.State = a.states[mirror.Ref]
	if _, known := w.Source.Object(source); !known && d.BarredBy == "" && !source.IsZero() {
		entry = newEntry(mirror.Ref, source, keys, plan.Cause{Why: "its source cannot be read from here"})
		entry.State = plan.Unknown
	}
	if orphan, found := a.filter.Orphan(mirror.Ref); found {
		entry = newEntry(mirror.Ref, source, keys, orphan.Cause())
		entry.State = plan.Unknown
	}
	if origin := annotation.ReflectedOrigin.In(mirror.Annotations); origin != rules.Origin(source, "") {
		entry.Origin = display.Printable(origin)
	}
	a.Holders = append(a.Holders, entry)
}

// keysOfInterest lists all the keys of a source that is asked about. Of a link that is
// further down that source's chain, it lists the keys that have come from there.
func (a *audit) keysOfInterest(w plan.World, source *plan.Object) sets.Set[string] {
	switch {
	case a.isFurtherLink(source):
		return sets.New(a.mirroredKeys(w, source, sets.New[object.Ref]())...)
	case source.Offers == nil:
		return nil
	default:
		return sets.New(source.Offers.Content().Keys()...)
	}
}

// mirroredKeys lists a mirror's keys that have come from a source that is asked about. passed ends a cycle.
func (a *audit) mirroredKeys(w plan.World, mirror *plan.Object, passed sets.Set[object.Ref]) []string {
	switch {
	case mirror.Rules.Mirror == nil:
		return formerKeys(mirror)
	case mirror.Outline == nil, passed.Has(mirror.Ref):
		return nil
	}
	passed.Insert(mirror.Ref)
	keys := mirror.MirroredKeys()
	if _, isOrphan := a.filter.Orphan(mirror.Ref); isOrphan {
		return keys
	}

	source, _ := w.Source.Object(mirror.Rules.Mirror.Source)
	if !mirror.Filled() || a.isAboutOneSource() && mirror.FilledFromAnother() {
		// Such an object may have any data. It counts only where that is its source's.
		keys = slices.DeleteFunc(keys, func(key string) bool { return !holdsValue(source, mirror.Outline.Sum(key)) })
	}
	isFirstHop := !a.isAboutOneSource() || mirror.Rules.Mirror.Source == a.filter.Object
	if isFirstHop || source == nil || source.Outline == nil {
		return keys
	}
	inherited := a.mirroredKeys(w, source, passed)
	mayBeInherited := func(key string) bool { return !source.Outline.Has(key) || slices.Contains(inherited, key) }
	return slices.DeleteFunc(keys, func(key string) bool {
		return !slices.ContainsFunc(mirror.OriginsOf(key).UnsortedList(), mayBeInherited)
	})
}

// formerKeys lists the keys that were written to an object while it still named a source.
func formerKeys(o *plan.Object) []string {
	written := strings.Split(display.Printable(annotation.ReflectedData.In(o.Annotations)), ",")
	return slices.DeleteFunc(written, func(key string) bool { return key == "" })
}

func holdsValue(o *plan.Object, value object.Digest) bool {
	var content *object.Content
	switch {
	case o == nil:
		return false
	case o.Outline != nil:
		content = o.Outline.Content
	case o.Offers != nil:
		content = o.Offers.Content()
	default:
		return false
	}
	return slices.ContainsFunc(content.Keys(), func(key string) bool { return content.Sum(key) == value })
}
