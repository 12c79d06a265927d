package survey

import (
	"cmp"
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file finds the copies of a source to which no chain of annotations leads any more.

// Orphan is, or was, a direct mirror. It keeps its data, though a link of its chain has gone or has been changed.
type Orphan struct {
	*plan.Object
	// Certain is set if the data is known to have come from the source in question.
	Certain bool
	// Current is set if the source in question still has each of the values.
	Current bool
}

// Orphans lists the orphans that have, or may have, their data from the source. None is a copy of another.
func (v *View) Orphans(ctx context.Context, ref object.Ref) (orphans []Orphan, err error) {
	w := v.Hub.World()
	source, _ := v.Hub.Object(ref)
	f := family{world: w, members: sets.New[object.Ref](), origins: sets.New[string](), source: source}
	for _, member := range append(plan.Copies(w, ref), ref) {
		f.members.Insert(member)
		f.origins.Insert(rules.Origin(member, ""))
	}
	suspects := slices.DeleteFunc(v.possibleOrphans(), func(other object.Ref) bool { return !f.suspects(other) })
	if len(suspects) == 0 {
		return nil, nil
	}
	// A link comes before its mirrors, which are then no orphans of their own.
	slices.SortStableFunc(suspects, func(a, b object.Ref) int { return cmp.Compare(Hop(w, a), Hop(w, b)) })

	f.source, err = v.Read(ctx, ref)
	if err != nil {
		return nil, err
	}
	objects, err := Map(ctx, suspects, v.Read)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o == nil || o.Foreign || f.members.Has(o.Ref) {
			continue
		}
		if orphan, related := f.judge(o); related {
			orphans = append(orphans, orphan)
			f.members.Insert(plan.Copies(w, o.Ref)...)
		}
	}
	return orphans, nil
}

// Hop is 0 for an object that is no mirror.
func Hop(w plan.World, ref object.Ref) int {
	if o, _ := w.Source.Object(ref); o == nil || o.Rules.Mirror == nil || !o.Rules.Mirror.Valid() {
		return 0
	}
	return 1 + plan.Depth(w, ref)
}

// possibleOrphans lists the objects that record an origin, and the mirrors of each link that is broken.
func (v *View) possibleOrphans() []object.Ref {
	v.mu.Lock()
	refs := v.withOrigin.UnsortedList()
	v.mu.Unlock()
	for _, link := range v.Hub.ObjectsToCheck() {
		if isBroken(v.Hub, link) {
			refs = append(refs, v.Hub.MirrorsOf(link)...)
		}
	}
	return object.SortRefs(refs)
}

// isBroken reports whether a link is gone, or is neither a mirror nor a source any more.
func isBroken(hub plan.Cluster, link object.Ref) bool {
	o, _ := hub.Object(link)
	return o == nil || o.Rules.Mirror == nil && !o.Rules.Shares()
}

// family is a source, and the copies that are known so far.
type family struct {
	world plan.World
	// source is nil if it does not exist.
	source  *plan.Object
	members sets.Set[object.Ref]
	// origins has the members to which annotations lead, as reflected-origin would name them.
	origins sets.Set[string]
}

// suspects goes by metadata alone.
func (f family) suspects(ref object.Ref) bool {
	o, _ := f.world.Source.Object(ref)
	if o == nil || f.members.Has(ref) || o.Rules.Mirror != nil && o.Automatic() {
		return false
	}
	origin := annotation.ReflectedOrigin.In(o.Annotations)
	if f.origins.Has(origin) {
		return true
	}
	// Where the source is itself a mirror, the origin does not say whether the chain led through the source.
	mayBeOurs := origin == "" || f.source != nil && f.source.Rules.Mirror != nil && origin == f.source.ChainOrigin()
	return mayBeOurs && o.Rules.Mirror != nil && isBroken(f.world.Source, o.Rules.Mirror.Source)
}

// judge takes a suspect that has been read.
func (f family) judge(o *plan.Object) (_ Orphan, related bool) {
	if o.Rules.Mirror == nil {
		// Its owner may have put other data there since.
		current := f.source != nil && f.source.Body != nil && o.Body.Holds(f.source.Body)
		return Orphan{Object: o, Certain: current, Current: current}, true
	}
	given := &object.Content{}
	if f.source != nil && f.source.Offers != nil {
		given = f.source.Offers.Content()
	}
	isCurrent := func(key string) bool {
		hasTheValue := func(sourceKey string) bool { return given.Sum(sourceKey) == o.Outline.Sum(key) }
		if given.Has(key) {
			return hasTheValue(key)
		}
		return slices.ContainsFunc(given.Keys(), hasTheValue) // A mapping may have renamed the key.
	}
	keys := o.MirroredKeys()
	orphan := Orphan{Object: o, Current: !slices.ContainsFunc(keys, func(key string) bool { return !isCurrent(key) })}

	if origin := annotation.ReflectedOrigin.In(o.Annotations); origin != "" {
		orphan.Certain = f.origins.Has(origin)
		return orphan, len(keys) > 0
	}
	orphan.Certain = orphan.Current
	resembles := slices.ContainsFunc(keys, given.Has) && f.mayHaveFed(o.Rules.Mirror.Source)
	return orphan, resembles || slices.ContainsFunc(keys, isCurrent)
}

// mayHaveFed reports whether a broken link could have been a mirror of the source, which must exist.
func (f family) mayHaveFed(link object.Ref) bool {
	return link.Name == f.source.MirrorName() || !refuses(f.world, f.source, link)
}

func refuses(w plan.World, source *plan.Object, mirror object.Ref) bool {
	return source.Rules.Source.Allows(w.Target.Namespace(mirror.Namespace)).Answer == rules.No
}

// IsRevoked reports whether the source allows neither the orphan's namespace nor that of its link.
func (o Orphan) IsRevoked(w plan.World, source *plan.Object) bool {
	link, hasLink := o.Link()
	return source != nil && refuses(w, source, o.Ref) && (!hasLink || refuses(w, source, link))
}

// Link is the source that the orphan names, if it still names one.
func (o Orphan) Link() (_ object.Ref, found bool) {
	if o.Rules.Mirror == nil || !o.Rules.Mirror.Valid() {
		return object.Ref{}, false
	}
	return o.Rules.Mirror.Source, true
}

// Cause says why the orphan does not follow the source.
func (o Orphan) Cause() plan.Cause {
	link, hasLink := o.Link()
	if !hasLink {
		return plan.Cause{
			Rule: annotation.ReflectedOrigin.Name(),
			Why:  "it was filled from this source, and names none now",
			Fix:  "put reflects back, or delete it; or if its data is its own now, remove " + annotation.ReflectedOrigin.Name(),
		}
	}
	has := "it has"
	if !o.Certain {
		has = "it may have"
	}
	return plan.Cause{
		Rule: annotation.Reflects.Name(),
		Why:  has + " this source's data, but nothing new reaches it through " + link.Path(),
		Fix:  "put " + link.Path() + " back as it was, correct reflects, or delete this mirror",
	}
}
