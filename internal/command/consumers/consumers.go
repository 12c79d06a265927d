package consumers

import (
	"context"
	"slices"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// Report is some sources and mirrors, and what uses each.
type Report struct {
	Objects []*Object `json:"objects"`
	// Notes tell of what was out of sight, and was not asked about.
	Notes []string `json:"notes,omitzero"`
	command.Coverage
}

// Object is a source or a mirror.
type Object struct {
	object.Ref
	// Source is zero unless the object is a mirror.
	Source    object.Ref `json:"source,omitzero"`
	Workloads []Consumer `json:"workloads"`
	// PodsUnlisted is set if the pods in the object's namespace could not be listed.
	PodsUnlisted bool `json:"podsUnlisted,omitzero"`
}

// Consumer is a workload, and how a change reaches it.
type Consumer struct {
	*workloads.Workload
	// NeedsRestart is set if the workload has pods, or may have, that keep the value which they started with.
	NeedsRestart bool `json:"needsRestart"`

	// readsOnce is set if any of the workload's pods would, even if it has none now.
	readsOnce bool
}

func takeInCluster(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	view.ShowProgress("Listing the sources and their mirrors")
	if _, err := filter.Load(ctx, view); err != nil {
		return nil, err
	}
	return take(ctx, view, selected(view, view.Hub, &filter, filter.Orphans()))
}

func takeAsTenant(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	view.ShowProgress("Listing the sources and mirrors that you may see")
	readable, err := view.ListReadable(ctx, filter)
	if err != nil {
		return nil, err
	}
	objects := selected(view, readable, &filter, nil)
	report, err := take(ctx, view, objects)
	if err != nil {
		return nil, err
	}

	// What lies outside the namespace matters only if it was asked about, or may hold copies.
	named, _ := readable.Object(filter.Object)
	switch {
	case filter.Namespace != "":
		report.AddNotChecked(view.UnlistedIn(filter.Namespace)...)
	case named == nil, named.Rules.Shares():
		report.AddNotChecked(readable.NotChecked...)
		report.AddNotChecked(view.UnseenClusters(objects)...)
	}
	if named != nil && named.Rules.Mirror != nil && named.Rules.Mirror.Valid() {
		if source := named.Rules.Mirror.Source; !view.Hub.Sees(source.Kind, source.Namespace) {
			report.Notes = append(report.Notes, "You may not see its source, "+source.String()+", nor that one's other mirrors.")
		}
	}
	return report, nil
}

// selected lists the filter's Object and its copies, or else the sources and the mirrors in the filter's namespaces.
func selected(view *survey.View, hub plan.Cluster, filter *survey.Filter, orphans []object.Ref) (found []*plan.Object) {
	starts := append([]object.Ref{filter.Object}, orphans...)
	if filter.Object.IsZero() {
		starts = nil
		for _, cluster := range view.All() {
			starts = append(starts, cluster.ObjectsToCheck()...)
		}
	}
	refs := slices.Clone(starts)
	for _, cluster := range view.All() {
		refs = append(refs, plan.Copies(cluster.World(), starts...)...)
	}
	for _, ref := range object.SortRefs(refs) {
		o, _ := hub.Object(ref)
		if ref.Cluster != "" {
			o, _ = view.Named(ref.Cluster).Object(ref)
		}
		switch {
		case o == nil || o.IsBackup():
		case ref == filter.Object:
			found = slices.Insert(found, 0, o)
		case !filter.Object.IsZero(), filter.Admits(ref) && (o.Rules.Mirror != nil || o.Rules.Shares()):
			found = append(found, o)
		}
	}
	return found
}

func take(ctx context.Context, view *survey.View, objects []*plan.Object) (*Report, error) {
	report := &Report{Objects: []*Object{}}
	var refs []object.Ref
	for _, o := range objects {
		refs = append(refs, o.Ref)
		entry := &Object{Ref: o.Ref, Workloads: []Consumer{}}
		if o.Rules.Mirror != nil {
			entry.Source = o.Rules.Mirror.Source
		}
		report.Objects = append(report.Objects, entry)
	}

	view.ShowProgress("Listing pods and other objects")
	found, err := workloads.Find(ctx, view, refs, usage.Kinds)
	if err != nil {
		return nil, err
	}
	report.AddNotChecked(found.NotChecked()...)
	immutable, err := survey.Map(ctx, refs, func(ctx context.Context, ref object.Ref) (bool, error) {
		return isImmutableVolume(ctx, view, ref, found.Of[ref])
	})
	if err != nil {
		return nil, err
	}

	podsUnlisted := found.Only(usage.KindPod).Namespaces()
	for i, entry := range report.Objects {
		entry.PodsUnlisted = podsUnlisted.Has(entry.NamespaceRef())
		for _, w := range found.Of[entry.Ref] {
			c := Consumer{Workload: w}
			c.readsOnce = slices.ContainsFunc(w.Via, func(via usage.Via) bool { return workloads.IsReadOnce(via, immutable[i]) })
			c.NeedsRestart = c.readsOnce && (len(w.Pods) > 0 || entry.PodsUnlisted)
			entry.Workloads = append(entry.Workloads, c)
		}
	}
	return report, nil
}

// isImmutableVolume reads the object only if a workload mounts it.
func isImmutableVolume(
	ctx context.Context, view *survey.View, ref object.Ref, users []*workloads.Workload,
) (bool, error) {
	mounts := func(w *workloads.Workload) bool {
		return slices.Contains(w.Via, usage.Volume) || slices.Contains(w.Via, usage.ProjectedVolume)
	}
	if !slices.ContainsFunc(users, mounts) {
		return false, nil
	}
	full, err := view.Named(ref.Cluster).GetFull(ctx, ref)
	if kube.ClassOf(err) == kube.Forbidden {
		return true, nil // A restart brings a change either way.
	}
	return full != nil && full.Body.Immutable, err
}
