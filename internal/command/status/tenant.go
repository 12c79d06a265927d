package status

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/tenant"
	"github.com/reflector/reflector/internal/command/workloads"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file is for a user who may not list the cluster. Its report goes by the mirrors, and not by their sources.

// VisibleMirror is a mirror that such a user may read.
type VisibleMirror struct {
	object.Ref
	Source  object.Ref `json:"source,omitzero"`
	State   plan.State `json:"state"`
	Written time.Time  `json:"written,omitzero"`
	Expires time.Time  `json:"expires,omitzero"`
	plan.Cause
}

func takeAsTenant(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	r := &Report{InSync: true, Sources: []*Source{}, Problems: []survey.Problem{}, Mirrors: []VisibleMirror{}}
	refs, err := r.listVisible(ctx, view, &filter)
	if err != nil {
		return nil, err
	}
	inspections, err := survey.Map(ctx, refs, tenant.NewInspector(view).Inspect)
	if err != nil {
		return nil, err
	}
	var pullSecrets []object.Ref
	for _, seen := range inspections {
		switch o := seen.Object; {
		case o == nil && !filter.Object.IsZero():
			return nil, survey.NotFound(filter.Object)
		case o == nil:
		case o.Foreign && !filter.Object.IsZero():
			return nil, tenant.NeitherSourceNorMirror(o.Ref)
		case !o.Foreign:
			r.addVisible(seen)
			if o.Rules.Mirror != nil && o.Automatic() && o.Body.IsPullSecret() {
				pullSecrets = append(pullSecrets, o.Ref)
			}
		}
	}
	return r, r.addLatePodsAsTenant(ctx, view, pullSecrets)
}

// listVisible lists the filter's Object, or else the objects with annotations that are in sight.
func (r *Report) listVisible(ctx context.Context, view *survey.View, filter *survey.Filter) ([]object.Ref, error) {
	if !filter.Object.IsZero() {
		return []object.Ref{filter.Object}, nil
	}
	readable, err := view.ListReadable(ctx, *filter)
	if err != nil {
		return nil, err
	}
	if filter.Namespace == "" {
		r.AddNotChecked(readable.NotChecked...)
	} else {
		r.AddNotChecked(view.UnlistedIn(filter.Namespace)...)
		r.AddNotChecked(survey.Unchecked{
			Cause: "no right to list every source, so a mirror that is missing in " + filter.Namespace + " is not noticed",
			Fix:   "for the whole answer, ask someone who may list the cluster",
		})
	}
	objects := view.Hub.ObjectsToCheck()
	refs := object.SortRefs(append(plan.Copies(view.Hub.World(), objects...), objects...))
	return slices.DeleteFunc(refs, func(ref object.Ref) bool {
		o, _ := view.Hub.Object(ref)
		return o == nil || !filter.Admits(ref)
	}), nil
}

func (r *Report) addVisible(seen *tenant.Inspection) {
	o := seen.Object
	r.Problems = append(r.Problems, seen.Problems()...)
	r.InSync = r.InSync && len(survey.Problems(seen.World, o.Ref, nil)) == 0
	if o.Rules.Shares() {
		r.Sources = append(r.Sources, &Source{Ref: o.Ref, Expires: o.Expiry(), OutOfSync: []Mirror{}})
		r.AddNotChecked(tenant.CopiesNotChecked(o.Ref))
	}
	if o.Rules.Mirror == nil {
		return
	}
	mirror := VisibleMirror{Ref: o.Ref, Source: o.Rules.Mirror.Source, Written: o.WrittenAt(), Expires: o.Expiry()}
	mirror.State, mirror.Cause = seen.MirrorState()
	r.Mirrors = append(r.Mirrors, mirror)
	r.InSync = r.InSync && mirror.State == plan.InSync
	r.AddNotChecked(seen.NotChecked()...)
}

// addLatePodsAsTenant goes by the accounts' marks, as the controller's flags may not be known.
func (r *Report) addLatePodsAsTenant(ctx context.Context, view *survey.View, pullSecrets []object.Ref) error {
	var mu sync.Mutex
	accounts := attached{}
	visit := func(_ string, u *usage.User) {
		mu.Lock()
		defer mu.Unlock()
		accounts.add(pullsecret.FromAPI(u.Account), sets.New(pullSecrets...).Has)
	}
	gaps, err := workloads.List(ctx, view, pullSecrets, []object.Kind{object.KindServiceAccount}, visit)
	if err != nil {
		return err
	}
	r.AddNotChecked(gaps.NotChecked()...)
	return r.addLatePods(ctx, view, accounts)
}

func (m VisibleMirror) isWell() bool { return m.State == plan.InSync || m.State == plan.Filled }

// printVisible writes the table of mirrors, and returns a line for each that needs attention.
func (r *Report) printVisible(p *page.Page) (outOfSync []string) {
	var troubled, well []page.Row
	for _, m := range r.Mirrors {
		row := m.row()
		if m.isWell() {
			well = append(well, row)
			continue
		}
		row.Style = page.Red
		troubled = append(troubled, row)
		message := problem.Problem{Cause: m.Why, Fix: kubectl.OneLine(m.Fix)}.Message()
		outOfSync = append(outOfSync, m.String()+": "+message)
	}
	if rows := slices.Concat(troubled, well); len(rows) > 0 {
		shown := r.shown(len(rows), maxSources-r.remarks())
		p.Table([]string{"KIND", "NAMESPACE", "NAME", "SOURCE", "STATE", "WRITTEN", "EXPIRES"}, rows[:shown])
		leftOut(p, "", len(rows)-shown)
		p.Line(page.Plain)
	}
	return outOfSync
}

func (m VisibleMirror) row() page.Row {
	var written, expires string
	if !m.Written.IsZero() {
		written = display.Time(m.Written)
	}
	if !m.Expires.IsZero() {
		expires = display.Date(m.Expires)
	}
	source := page.SourceName(m.Ref, m.Source)
	return page.Row{Cells: []string{
		m.Kind.Singular(), m.Namespace, m.Name, source, string(m.State), cmp.Or(written, "-"), cmp.Or(expires, "-"),
	}}
}

func (r *Report) visibleCounts() []string {
	well := 0
	for _, m := range r.Mirrors {
		if m.isWell() {
			well++
		}
	}
	parts := []string{fmt.Sprintf("%d of %s filled and not held or frozen", well, display.Count(len(r.Mirrors), "mirror"))}
	if len(r.Sources) > 0 {
		parts = append(parts, display.Count(len(r.Sources), "source"))
	}
	return parts
}
