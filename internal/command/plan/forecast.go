package plan

import (
	"context"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/simulation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Forecast is every write that the controller would make.
type Forecast struct {
	// Access and Warnings are nil unless the forecast is for manifests. Otherwise Held has only what a pause holds.
	Access   []Access         `json:"access,omitzero"`
	Changes  []Change         `json:"changes"`
	Held     []Hold           `json:"held,omitzero"`
	Warnings []survey.Problem `json:"warnings,omitzero"`
	// Findings are about the files.
	Findings []manifest.Finding `json:"findings,omitempty"`
	command.Coverage

	// deletesMirror is set if a mirror would go, or only stay because it is in use. A replacement does not count.
	deletesMirror bool
}

// Hold is a mirror that would keep its data, though its source asks otherwise.
type Hold struct {
	object.Ref
	Source object.Ref `json:"source"`
	Why    string     `json:"why"`
	// UsedBy is nil unless the mirror stays because it is in use.
	UsedBy []*workloads.Workload `json:"usedBy,omitzero"`
}

// Change is one write. A replacement is a delete and a create.
type Change struct {
	Action plan.Action `json:"action"`
	object.Ref
	Source object.Ref `json:"source"`
	Why    string     `json:"why"`
	// Wave is 0 unless the write waits for one of its source's waves, or of an earlier source's in its chain.
	Wave int `json:"wave,omitzero"`
	// UsedBy is nil unless a mirror is deleted.
	UsedBy []*workloads.Workload `json:"usedBy,omitzero"`
}

func (f *Forecast) isEmpty() bool {
	return len(f.Access)+len(f.Changes)+len(f.Held)+len(f.Warnings) == 0
}

// forecastNow is for the cluster as it is.
func forecastNow(ctx context.Context, view *survey.View, filter survey.Filter) (*Forecast, error) {
	objects, err := filter.Load(ctx, view)
	if err != nil {
		return nil, err
	}
	played, err := simulation.RunAll(ctx, view, survey.World(view.Hub), view.Accounts(), objects)
	if err != nil {
		return nil, err
	}
	changes := slices.DeleteFunc(changesOf(played), func(c Change) bool { return !filter.AdmitsMirror(c.Ref, c.Source) })
	f := &Forecast{Changes: changes, deletesMirror: deletes(played, &filter)}
	f.Held = slices.DeleteFunc(holdsOf(played), func(h Hold) bool {
		return !played.Last[h.Ref].IsWaiting() || !filter.AdmitsMirror(h.Ref, h.Source)
	})
	return f, f.addWorkloads(ctx, view, played)
}

// forecastApply is for the cluster as it would be once the manifests are applied.
func forecastApply(ctx context.Context, view *survey.View, c change) (*Forecast, error) {
	objects, err := new(survey.Filter).Load(ctx, view)
	if err != nil {
		return nil, err
	}
	applied, err := applyAll(ctx, view.Hub, c)
	if err != nil {
		return nil, err
	}
	objects = object.SortRefs(append(objects, applied.ObjectsToCheck()...))
	w := survey.World(view.Hub)
	without, err := simulation.RunAll(ctx, view, w, view.Accounts(), objects)
	if err != nil {
		return nil, err
	}
	with, err := simulation.RunAll(ctx, view, applied.In(w), applied.accounts(view.Accounts()), objects)
	if err != nil {
		return nil, err
	}

	f := &Forecast{
		Changes:       changesOf(with),
		Warnings:      applied.openedSources(),
		Findings:      c.findings(applied.hidden),
		deletesMirror: deletes(with, &survey.Filter{}),
	}
	f.AddNotChecked(view.UnseenClusters(slices.Collect(maps.Values(applied.ChangedObjects)))...)
	// A hold that exists already counts only if its source is among the manifests, which then do not end it.
	oldHolds := map[object.Ref]string{}
	for _, hold := range holdsOf(without) {
		oldHolds[hold.Ref] = hold.Why
	}
	for _, hold := range holdsOf(with) {
		if oldHolds[hold.Ref] != hold.Why || applied.ChangedObjects[hold.Source] != nil {
			f.Held = append(f.Held, hold)
			f.deletesMirror = f.deletesMirror || with.Last[hold.Ref].State() == plan.InUse
		}
	}
	old := sets.New(problemsOf(without, objects)...)
	for _, found := range problemsOf(with, objects) {
		keysUnknown := found.Reason == problem.ReasonKeyMissing && applied.unmade.Has(found.Ref)
		if !old.Has(found) && !keysUnknown {
			f.Warnings = append(f.Warnings, found)
		}
	}
	f.Access, err = accessChanges(ctx, view, applied, with.Writes)
	if err != nil {
		return nil, err
	}
	return f, f.addWorkloads(ctx, view, with)
}
