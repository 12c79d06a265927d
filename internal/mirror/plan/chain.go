package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// chainRetry is how often a mirror looks whether the one that it pulls from has been written.
const chainRetry = 50 * time.Millisecond

// Upstream lists the mirrors through which data reaches ref, nearest first. In a cycle, the last is ref itself.
//
// A chain is written from its far end to ref. So each link is written once, and
// never with a value that is about to be replaced.
func Upstream(w World, ref rules.Ref) (links []rules.Ref) {
	for o, _ := w.Target.Object(ref); o != nil && o.Rules.Mirror != nil; {
		next := o.Rules.Mirror.Source
		if o, _ = w.Source.Object(next); o == nil || o.Rules.Mirror == nil || slices.Contains(links, next) {
			break
		}
		links = append(links, next)
	}
	return links
}

func inCycle(w World, ref rules.Ref) bool { return slices.Contains(Upstream(w, ref), ref) }

// chainWait is how long the mirror should wait, as a link that feeds it is about to change or to go. It is zero if there is no such link.
func chainWait(w World, d Decision) time.Duration {
	if d.Automatic {
		return 0
	}
	for _, link := range Upstream(w, d.Mirror) {
		switch upstream := Decide(w, link); {
		case upstream.State == Synced:
		case w.Stalled != nil && w.Stalled(link):
			return 0
		case upstream.DueToGo():
			return staleRetry // It may be held for long.
		case upstream.Settled(), upstream.State == Blocked:
			return 0 // Nothing passes it, so the links beyond do not matter.
		default:
			return chainRetry
		}
	}
	return 0
}

// Copies lists the mirrors of the object called ref, and theirs at every hop.
func Copies(w World, ref rules.Ref) []rules.Ref {
	copies := w.Target.MirrorsOf(ref)
	for i, expanded := 0, sets.New(ref); i < len(copies); i++ {
		if next := w.Target.MirrorsOf(copies[i]); len(next) > 0 && !expanded.Has(copies[i]) {
			expanded.Insert(copies[i])
			copies = append(copies, next...)
		}
	}
	return copies
}

// Targets lists, in order, every name whose decision depends on the object called
// ref: its Copies, the names that it wants for more, and itself, if it is a mirror.
func Targets(w World, ref rules.Ref) []rules.Ref {
	targets := Copies(w, ref)
	switch source, _ := w.Source.Object(ref); {
	case source == nil:
	case w.TargetName != "" && (source.Rules.Source == nil || !slices.Contains(source.Rules.Source.Clusters(), w.TargetName)):
	case source.Rules.Mirror != nil && w.TargetName == "":
		targets = append(targets, ref)
	case source.Rules.Pushes() && w.Scope.Reads(ref.Namespace):
		for _, ns := range w.Target.Namespaces(source.Rules.Source.Reach()) {
			for _, target := range source.MirrorsIn(ns.Name) {
				if target.Cluster = w.TargetName; w.Scope.Mirrors(target.Kind) && Wants(source, target, ns).Answer == rules.Yes {
					targets = append(targets, target)
				}
			}
		}
	}
	return rules.SortRefs(targets)
}
