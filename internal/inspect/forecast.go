package inspect

import (
	"context"
	"fmt"
	"slices"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Forecast is every write that the controller would make.
type Forecast struct {
	// Access and Warnings are nil unless the forecast is for manifests.
	Access   []Access  `json:"access,omitzero"`
	Changes  []Change  `json:"changes"`
	Warnings []Problem `json:"warnings,omitzero"`
}

// Change is one write. A replacement is a delete and a create.
type Change struct {
	Action plan.Action `json:"action"`
	rules.Ref
	Source rules.Ref `json:"source"`
	Why    string    `json:"why"`
}

// Empty reports whether nothing would change.
func (f *Forecast) Empty() bool { return len(f.Access)+len(f.Changes)+len(f.Warnings) == 0 }

// TakeForecast is for the cluster as it is.
func TakeForecast(ctx context.Context, s *store.Store, filter Filter) (*Forecast, error) {
	subjects, err := filter.load(ctx, s)
	if err != nil {
		return nil, err
	}
	r, err := simulateEverywhere(ctx, s, worldOf(s), subjects)
	if err != nil {
		return nil, err
	}
	return &Forecast{Changes: slices.DeleteFunc(r.changes(), func(c Change) bool { return !filter.admitsMirror(c.Ref, c.Source) })}, nil
}

func (r *simulation) changes() []Change {
	changes := []Change{}
	for _, d := range r.writes {
		actions, why := []plan.Action{d.Action}, whyWritten(d)
		switch {
		case d.Action == plan.Delete:
			why += map[plan.Hold]string{plan.ForGrace: " (after --delete-grace)", plan.ForMassDelete: " (after --mass-delete-grace)"}[r.holds[d.Mirror]]
		case blockedByFinalizer(d):
			actions = []plan.Action{plan.Delete}
		case d.Action == plan.Replace:
			actions = []plan.Action{plan.Delete, plan.Create}
		}
		for _, action := range actions {
			changes = append(changes, Change{action, d.Mirror, d.Source, why})
		}
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return rules.CompareRefs(a.Ref, b.Ref) })
	return changes
}

func whyWritten(d plan.Decision) string {
	switch {
	case d.Account != nil:
		return whyPatched(d)
	case d.Action == plan.Create:
		return "it is missing"
	case d.Action == plan.Delete:
		return d.WhyUnwanted()
	case d.Action == plan.Replace && d.Current.Body.Type != d.Desired.Body.Type:
		return "its type must change"
	case d.Action == plan.Replace:
		return "it is immutable, and holds other content"
	case d.Differs():
		return "it holds other content"
	default:
		return "its copied labels, annotations or marks differ"
	}
}

// Print lists every change.
func (f *Forecast) Print(p *Page) {
	if f.Empty() {
		p.line(good, "No changes.")
		return
	}
	if len(f.Access) > 0 {
		p.line(bold, "Access:")
		for _, access := range f.Access {
			access.print(p)
		}
		p.line(plain)
	}

	tones := map[plan.Action]tone{plan.Create: good, plan.Update: wary, plan.Delete: bad}
	counts := map[plan.Action]int{}
	var rows []row
	for _, c := range f.Changes {
		counts[c.Action]++
		rows = append(rows, row{tones[c.Action], []string{string(c.Action), c.Kind.Singular(), c.Place(), c.Name, sourceOf(c.Ref, c.Source), c.Why}})
	}
	if rows != nil {
		p.table([]string{"ACTION", "KIND", "NAMESPACE", "NAME", "SOURCE", "WHY"}, rows)
		p.line(plain)
	}

	summary := fmt.Sprintf("%d to create, %d to update, %d to delete", counts[plan.Create], counts[plan.Update], counts[plan.Delete])
	if len(f.Warnings) > 0 {
		p.line(bold, "New Warnings:")
		for _, warning := range f.Warnings {
			p.line(bad, "  ", warning.String())
		}
		p.line(plain)
		summary += ", " + count(len(f.Warnings), "new Warning")
	}
	p.line(bold, summary, ".")
}

// sourceOf names a mirror's source, with its kind if that is another.
func sourceOf(mirror, source rules.Ref) string {
	switch {
	case source.IsZero():
		return "-"
	case source.Kind != mirror.Kind:
		return source.String()
	default:
		return source.Path()
	}
}
