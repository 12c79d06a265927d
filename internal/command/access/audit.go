package access

import (
	"context"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/simulation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file reads what the answer needs, and goes through the sources.

// audit fills a Report.
type audit struct {
	*Report
	view   *survey.View
	filter *survey.Filter
	// hub is the cluster as it is. planned has the links of chains as the controller is about to write them.
	hub     plan.World
	planned *simulation.Simulation
	// worlds has the hub, and then each other cluster.
	worlds []plan.World

	// decisions has each name that the sources have or want, in the namespaces that are asked about.
	decisions map[object.Ref]plan.Decision
	states    map[object.Ref]plan.State
	// pullable has the values that each namespace may pull from the sources that have been gone through.
	pullable map[string]sets.Set[object.Digest]
}

func auditCluster(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	view.ShowProgress("Listing the namespaces, the sources and their mirrors")
	objects, err := filter.Load(ctx, view)
	if err != nil {
		return nil, err
	}
	return take(ctx, view, &filter, survey.World(view.Hub), objects)
}

func auditReadable(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	view.ShowProgress("Listing what you may see")
	readable, err := view.ListReadable(ctx, filter)
	if err != nil {
		return nil, err
	}
	report, err := take(ctx, view, &filter, readable.World(view), view.Hub.ObjectsToCheck())
	if err != nil {
		return nil, err
	}
	named, _ := readable.Object(filter.Object)
	report.AddNotChecked(readable.NotChecked...)
	report.AddNotChecked(view.UnseenClusters(append(view.Hub.Sources(), named))...)
	return report, nil
}

// take is about the filter's Object and its orphans if it has one, and otherwise about all the objects.
func take(
	ctx context.Context, view *survey.View, filter *survey.Filter, hub plan.World, objects []object.Ref,
) (*Report, error) {
	a := &audit{
		Report: &Report{
			Pushed: []Entry{}, MayPull: []Entry{}, Holders: []Entry{}, Openings: []Opening{}, Problems: []survey.Problem{},
		},
		view:      view,
		filter:    filter,
		hub:       hub,
		planned:   simulation.New(view, hub),
		worlds:    allWorlds(view, hub),
		decisions: map[object.Ref]plan.Decision{},
		pullable:  map[string]sets.Set[object.Digest]{},
	}
	if a.isAboutOneSource() {
		objects = append([]object.Ref{filter.Object}, filter.Orphans()...)
	}
	sources, err := a.readSources(ctx, objects)
	if err != nil {
		return nil, err
	}
	if err := a.decideMirrors(ctx, objects); err != nil {
		return nil, err
	}
	for i, source := range sources {
		view.ShowProgress(fmt.Sprintf("Asked %d of %d sources", i, len(sources)))
		a.addSource(source)
	}
	a.addHolders(objects)
	a.noteRole()
	a.sort()
	return a.Report, nil
}

func (a *audit) isAboutOneSource() bool { return !a.filter.Object.IsZero() }

// isFurtherLink picks a copy of the one source that is asked about.
func (a *audit) isFurtherLink(source *plan.Object) bool {
	return a.isAboutOneSource() && source.Ref != a.filter.Object
}

// noteRole keeps an empty answer about the wrong object from being read as "nobody has it".
func (a *audit) noteRole() {
	switch o, _ := a.hub.Source.Object(a.filter.Object); {
	case o == nil:
	case o.Rules.Mirror != nil && o.Rules.Mirror.Valid():
		a.Notes = append(a.Notes, fmt.Sprintf("%s is itself a mirror, so this is only who gets it from there. "+
			"For all who can get its data, ask about %s.", o.Ref, o.Rules.Mirror.Source))
	case !o.Rules.Shares():
		a.Notes = append(a.Notes, o.Ref.String()+" is no source, so Reflector gives it to no namespace.")
	}
}

func (a *audit) asksAbout(namespace string) bool {
	return a.filter.Namespace == "" || a.filter.Namespace == namespace
}

func allWorlds(view *survey.View, hub plan.World) []plan.World {
	worlds := []plan.World{hub}
	for _, cluster := range view.Others() {
		w := survey.World(cluster)
		w.Source = hub.Source
		worlds = append(worlds, w)
	}
	return worlds
}

// readSources lists those of the objects and their copies that allow mirrors. A link comes after its source.
func (a *audit) readSources(ctx context.Context, objects []object.Ref) (sources []*plan.Object, err error) {
	refs := object.SortRefs(append(plan.Copies(a.hub, objects...), objects...))
	refs = slices.DeleteFunc(refs, func(ref object.Ref) bool {
		o, _ := a.hub.Source.Object(ref)
		return o == nil || !o.Rules.Shares()
	})
	slices.SortStableFunc(refs, func(x, y object.Ref) int { return survey.Hop(a.hub, x) - survey.Hop(a.hub, y) })
	if _, err := survey.Map(ctx, refs, a.view.Read); err != nil {
		return nil, err
	}
	for _, ref := range refs {
		if err := a.planned.Play(ctx, ref); err != nil {
			return nil, err
		}
		// A link that is due to go can be pulled until it has gone.
		source, _ := a.planned.World.Source.Object(ref)
		if source == nil {
			source, _ = a.hub.Source.Object(ref)
		}
		if source != nil && source.Rules.Shares() {
			sources = append(sources, source)
		}
	}
	return sources, nil
}

// decideMirrors also reads the mirrors that need no write, so that their keys are known.
func (a *audit) decideMirrors(ctx context.Context, objects []object.Ref) error {
	var all []plan.Decision
	for _, w := range a.worlds {
		if a.isAboutOneSource() {
			if err := a.view.Named(w.TargetName).Prefetch(ctx, a.filter.Object); err != nil {
				return err
			}
		}
		var refs []object.Ref
		for _, ref := range plan.Targets(w, objects...) {
			if a.asksAbout(ref.Namespace) {
				refs = append(append(refs, ref), plan.Upstream(w, ref)...)
			}
		}
		refs = object.SortRefs(refs)
		decisions, err := survey.Map(ctx, refs, func(ctx context.Context, ref object.Ref) (plan.Decision, error) {
			if _, err := a.view.Read(ctx, ref); err != nil {
				return plan.Decision{}, err
			}
			return a.view.Decide(ctx, w, ref)
		})
		if err != nil {
			return err
		}
		all = append(all, decisions...)
	}
	for _, d := range all {
		a.decisions[d.Mirror] = d
	}
	a.states = survey.States(a.hub, all)
	return nil
}

// namespacesFor lists the namespaces that are asked about, and that the source may allow.
func (a *audit) namespacesFor(w plan.World, source *plan.Object) (found []*rules.Namespace) {
	candidates := []*rules.Namespace{w.Target.Namespace(a.filter.Namespace)}
	if a.filter.Namespace == "" {
		candidates = w.Target.Namespaces(source.Rules.Source.AllowedReach())
	}
	seen := sets.New[string]()
	for _, ns := range candidates {
		if ns.Exists == rules.Yes && !seen.Has(ns.Name) {
			seen.Insert(ns.Name)
			found = append(found, ns)
		}
	}
	return found
}
