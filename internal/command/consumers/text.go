package consumers

import (
	"slices"
	"strconv"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
)

// Print is never cut short. It calls no object unused, as a program may read any through the API.
func (r *Report) Print(p *page.Page) {
	if len(r.Objects) == 0 {
		p.Line(page.Plain, "No sources, and no mirrors.")
		return
	}
	var rows []page.Row
	all := map[object.Ref]bool{}
	var restarts int
	for _, o := range r.Objects {
		rows = append(rows, o.rows()...)
		for _, c := range o.Workloads {
			if c.NeedsRestart && !all[c.Ref] {
				restarts++
			}
			all[c.Ref] = all[c.Ref] || c.NeedsRestart
		}
	}
	p.Table([]string{"NAMESPACE", "OBJECT", "WORKLOAD", "PODS", "VIA", "A CHANGE"}, rows)
	p.Line(page.Plain)
	for _, note := range r.Notes {
		p.Line(page.Yellow, "Note: ", note)
	}
	p.Line(page.Bold, display.Count(len(all), "workload"), ", ", strconv.Itoa(restarts), " to restart after a change. ",
		"A program that reads through the API is not seen.")
}

func (o *Object) rows() (rows []page.Row) {
	start := []string{o.Place(), o.Kind.Singular() + "/" + o.Name}
	if len(o.Workloads) == 0 {
		return []page.Row{{Cells: append(start, "-", o.countPods(0), "-", "-")}}
	}
	for _, c := range o.Workloads {
		label := c.Label()
		if c.Namespace != o.Namespace {
			label += " in " + c.Namespace
		}
		pods := "-"
		if c.RunsPods() {
			pods = o.countPods(len(c.Pods))
		}
		style, change := c.change()
		rows = append(rows, page.Row{Style: style, Cells: slices.Concat(start, []string{label, pods, c.ViaText(), change})})
	}
	return rows
}

func (o *Object) countPods(pods int) string {
	switch {
	case pods > 0:
		return strconv.Itoa(pods)
	case o.PodsUnlisted:
		return "unknown"
	default:
		return "no pod seen"
	}
}

func (c Consumer) change() (page.Style, string) {
	switch {
	case c.NeedsRestart:
		return page.Yellow, "needs a restart"
	case c.readsOnce:
		return page.Plain, "arrives with the next pod"
	default:
		return page.Plain, "arrives by itself"
	}
}
