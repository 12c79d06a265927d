package plan

import (
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file finds the mirrors that one source concerns.

// Targets lists, in order, every name whose decision depends on the objects: their DirectTargets, and their Copies.
func Targets(w World, refs ...object.Ref) []object.Ref {
	targets := Copies(w, refs...)
	for _, ref := range refs {
		targets = append(targets, DirectTargets(w, ref)...)
	}
	return object.SortRefs(targets)
}

// DirectTargets lists, in order, the mirrors of the object called ref, the mirrors
// of their backups, the names that it wants for more, and the object itself if it is a mirror.
func DirectTargets(w World, ref object.Ref) []object.Ref {
	targets := w.Target.MirrorsOf(ref)
	for _, copied := range targets {
		if o, _ := w.Target.Object(copied); o.IsBackup() {
			targets = append(targets, o.backedUp())
		}
	}
	source, _ := w.Source.Object(ref)
	inHub := w.TargetName == ""
	switch {
	case source == nil:
	case inHub && source.Rules.Mirror != nil:
		targets = append(targets, ref)
	case inHub && source.Rules.Pushes(), source.Rules.PushesTo(w.TargetName):
		targets = append(targets, wantedNames(w, source)...)
	}
	return object.SortRefs(targets)
}

func wantedNames(w World, source *Object) (wanted []object.Ref) {
	if !w.Scope.Reads(source.Ref.Namespace) {
		return nil
	}
	for _, ns := range w.Target.Namespaces(source.Rules.Source.Reach()) {
		for _, mirror := range source.MirrorsIn(ns.Name) {
			mirror.Cluster = w.TargetName
			if w.Scope.Mirrors(mirror.Kind) && Wants(source, mirror, ns).Answer == rules.Yes {
				wanted = append(wanted, mirror)
			}
		}
	}
	return wanted
}

// Copies lists the mirrors of the objects, and their mirrors at every hop.
func Copies(w World, refs ...object.Ref) (copies []object.Ref) {
	expanded := sets.New[object.Ref]()
	expand := func(ref object.Ref) {
		if expanded.Has(ref) {
			return
		}
		if next := w.Target.MirrorsOf(ref); len(next) > 0 {
			expanded.Insert(ref)
			copies = append(copies, next...)
		}
	}
	for _, ref := range refs {
		expand(ref)
	}
	for done := 0; done != len(copies); done++ {
		expand(copies[done])
	}
	return copies
}
