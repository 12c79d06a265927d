package access

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
)

// Print is never cut short.
func (r *Report) Print(p *page.Page) {
	printEntries(p, "Pushed to:", r.Pushed)
	printEntries(p, "May pull:", r.MayPull)
	printEntries(p, "Holds it now:", r.Holders)
	if len(r.Openings) > 0 {
		p.Line(page.Bold, "Also open to:")
		for _, opening := range r.Openings {
			p.Line(page.Yellow, opening.Source.String(), ": ", opening.Why, ".")
		}
		p.Line(page.Plain)
	}
	for _, found := range r.Problems {
		p.Line(page.Red, "Problem in ", found.String())
	}
	for _, note := range r.Notes {
		p.Line(page.Yellow, "Note: ", note)
	}
	start := "Pushed to "
	if r.NotChecked != nil {
		start = "As far as could be seen, pushed to "
	}
	p.Line(page.Bold, start, countNamespaces(r.Pushed), ", may be pulled from ", countNamespaces(r.MayPull),
		", and is now in ", countNamespaces(r.Holders), ".")
}

func printEntries(p *page.Page, title string, entries []Entry) {
	if len(entries) == 0 {
		return
	}
	var rows []page.Row
	for _, e := range entries {
		rows = append(rows, e.row())
	}
	p.Line(page.Bold, title)
	p.Table([]string{"NAMESPACE", "AS", "FROM", "KEYS", "STATE", "RULE"}, rows)
	p.Line(page.Plain)
}

func (e Entry) row() page.Row {
	as := strings.TrimSuffix(e.Kind.Singular()+"/"+e.Name, "/")
	from := page.SourceName(e.ref(), e.Source)
	if e.Origin != "" {
		from += " (a copy of " + display.Printable(e.Origin) + ")"
	}
	keys := cmp.Or(strings.Join(e.Keys, ","), "-")
	row := page.Row{Cells: []string{e.ref().Place(), as, from, keys, cmp.Or(string(e.State), "-"), e.Why}}
	if e.State != "" && e.State != plan.InSync {
		row.Style = page.StyleOf(e.State)
	}
	return row
}

func countNamespaces(entries []Entry) string {
	places := sets.New[string]()
	for _, e := range entries {
		places.Insert(e.ref().Place())
	}
	return display.Count(places.Len(), "namespace")
}
