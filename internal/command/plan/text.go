package plan

import (
	"fmt"
	"strings"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
)

var actionStyles = map[plan.Action]page.Style{plan.Create: page.Green, plan.Update: page.Yellow, plan.Delete: page.Red}

// Print lists every change.
func (f *Forecast) Print(p *page.Page) {
	if len(f.Findings) > 0 {
		p.Line(page.Bold, "In the files:")
		for _, finding := range f.Findings {
			p.Line(page.Red, "  ", finding.String())
		}
		p.Line(page.Plain)
	}
	var caveat string
	if unchecked := manifest.Count(f.Findings, manifest.Unchecked); unchecked > 0 {
		caveat = ", but " + display.Count(unchecked, "place") + " not checked"
	}
	switch {
	case f.isEmpty() && len(f.Findings)+len(f.NotChecked) == 0:
		p.Line(page.Green, "No changes.")
		return
	case f.isEmpty():
		p.Line(page.Bold, "No change found", caveat, ".")
		return
	}
	if len(f.Access) > 0 {
		p.Line(page.Bold, "Access:")
		for _, access := range f.Access {
			access.print(p)
		}
		p.Line(page.Plain)
	}

	counts := map[plan.Action]int{}
	var rows []page.Row
	for _, c := range f.Changes {
		counts[c.Action]++
		cells := []string{string(c.Action), c.Kind.Singular(), c.Place(), c.Name, page.SourceName(c.Ref, c.Source), c.Why}
		rows = append(rows, page.Row{Style: actionStyles[c.Action], Cells: cells})
	}
	for _, h := range f.Held {
		cells := []string{"hold", h.Kind.Singular(), h.Place(), h.Name, page.SourceName(h.Ref, h.Source), h.Why}
		rows = append(rows, page.Row{Style: page.Red, Cells: cells})
	}
	if rows != nil {
		p.Table([]string{"ACTION", "KIND", "NAMESPACE", "NAME", "SOURCE", "WHY"}, rows)
		p.Line(page.Plain)
	}

	f.printWorkloads(p)

	summary := fmt.Sprintf("%d to create, %d to update, %d to delete",
		counts[plan.Create], counts[plan.Update], counts[plan.Delete])
	if len(f.Held) > 0 {
		summary += fmt.Sprintf(", %d held", len(f.Held))
	}
	if len(f.Warnings) > 0 {
		p.Line(page.Bold, "New Warnings:")
		for _, warning := range f.Warnings {
			p.Line(page.Red, "  ", warning.String())
		}
		p.Line(page.Plain)
		summary += ", " + display.Count(len(f.Warnings), "new Warning")
	}
	p.Line(page.Bold, summary, caveat, ".")
}

func (a Access) print(p *page.Page) {
	sign := "+"
	style := page.Yellow
	if a.Change == Loses || a.Change == CannotPull {
		sign = "-"
		style = page.Red
	}
	verb := string(a.Change)
	if len(a.Namespaces) == 1 && (a.Change == Gains || a.Change == Loses) {
		verb += "s"
	}
	keys := display.Printable(strings.Join(a.Keys, ", "))
	text := fmt.Sprintf("  %s %s %s %s of %s", sign, strings.Join(a.Namespaces, ", "), verb, keys, a.Source)
	if a.InConfigMap {
		text += ", in a ConfigMap"
	}
	p.Line(style, text)
}
