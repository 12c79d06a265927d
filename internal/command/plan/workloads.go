package plan

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/command/simulation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file names the workloads behind each mirror that would be deleted, or would stay only because it is in use.

func (f *Forecast) addWorkloads(ctx context.Context, view *survey.View, played *simulation.Simulation) error {
	usedBy := map[object.Ref]*[]*workloads.Workload{}
	for i, c := range f.Changes {
		// The backup of a replacement does not exist yet.
		if existing, _ := view.Named(c.Cluster).Object(c.Ref); c.Action == plan.Delete && existing != nil {
			usedBy[c.Ref] = &f.Changes[i].UsedBy
		}
	}
	for i, h := range f.Held {
		if played.Last[h.Ref].State() == plan.InUse {
			usedBy[h.Ref] = &f.Held[i].UsedBy
		}
	}

	found, err := workloads.Find(ctx, view, slices.Collect(maps.Keys(usedBy)), usage.Kinds)
	if err != nil {
		return err
	}
	for ref, list := range usedBy {
		*list = append([]*workloads.Workload{}, found.Of[ref]...)
	}
	f.AddNotChecked(found.NotChecked()...)
	return nil
}

func (f *Forecast) printWorkloads(p *page.Page) {
	var lines []string
	add := func(mirror object.Ref, users []*workloads.Workload) {
		var names []string
		for _, w := range users {
			names = append(names, describe(w))
		}
		if names != nil {
			lines = append(lines, mirror.String()+": "+strings.Join(names, ", "))
		}
	}
	for _, c := range f.Changes {
		add(c.Ref, c.UsedBy)
	}
	for _, h := range f.Held {
		add(h.Ref, h.UsedBy)
	}
	if lines == nil {
		return
	}
	p.Line(page.Bold, "Workloads behind these mirrors:")
	for _, line := range lines {
		p.Line(page.Red, "  ", line)
	}
	p.Line(page.Plain)
}

func describe(w *workloads.Workload) string {
	switch {
	case len(w.Pods) > 0:
		return w.Label() + " (" + display.Count(len(w.Pods), "pod") + ")"
	case w.RunsPods():
		return w.Label() + " (no pod seen)"
	default:
		return w.Label()
	}
}
