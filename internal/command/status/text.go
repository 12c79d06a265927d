package status

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// The most lines of each part of a summary, which then fits 40 lines.
const (
	maxSources  = 15
	maxMirrors  = 5
	maxKept     = 2
	maxProblems = 5
	maxLatePods = 3
	maxWaves    = 5
)

// Print writes a summary.
func (r *Report) Print(p *page.Page) {
	if r.controllerIsDown() {
		p.Line(page.Red, display.Printable(fmt.Sprintf(
			"No controller is running: the Lease %s was last renewed at %s. Look at the controller's pods.",
			r.Controller.Lease, display.Time(r.Controller.Renewed))))
	}
	// What needs attention comes first, so that it is never what is left out.
	sources := slices.Clone(r.Sources)
	slices.SortStableFunc(sources, func(a, b *Source) int {
		return cmp.Compare(min(len(b.OutOfSync), 1), min(len(a.OutOfSync), 1))
	})

	var rows []page.Row
	var outOfSync, kept, problems []string
	for _, source := range sources {
		rows = append(rows, source.row())
		outOfSync = append(outOfSync, source.details(source.OutOfSync, r.unabridged)...)
		kept = append(kept, source.details(source.Kept, r.unabridged)...)
	}
	for _, found := range r.Problems {
		problems = append(problems, found.String())
	}

	if r.Mirrors != nil {
		rows = nil // A user who may not list the cluster cannot count a source's mirrors.
		outOfSync = r.printVisible(p)
	}
	if len(rows) > 0 {
		shown := r.shown(len(rows), maxSources-r.remarks())
		p.Table([]string{"KIND", "NAMESPACE", "NAME", "IN SYNC", "EXPIRES"}, rows[:shown])
		leftOut(p, "", len(rows)-shown)
		p.Line(page.Plain)
	}
	r.section(p, "Waves and pauses:", waveLines(sources), r.waveLimit())
	r.section(p, "Out of sync:", outOfSync, maxMirrors)
	r.section(p, "Kept, though their source is gone:", kept, maxKept)
	r.section(p, "Problems:", problems, maxProblems)
	r.section(p, "Pods that were admitted before their account got a pull secret:", r.latePodLines(), maxLatePods)

	if len(r.Adoptable) > 0 {
		p.Line(page.Yellow, "Note: Reflector ignores the annotations of kubed or kubernetes-replicator on ",
			display.Count(len(r.Adoptable), "object"), ", such as ", r.Adoptable[0].String(), ". See reflector adopt.")
	}
	if r.isWell() {
		p.Line(page.Green, r.lastLine())
	} else {
		p.Line(page.Red, r.lastLine())
	}
}

// remarks counts the lines that only some reports have.
func (r *Report) remarks() (lines int) {
	for _, present := range []bool{r.controllerIsDown(), r.Adoptable != nil, r.NotChecked != nil} {
		if present {
			lines++
		}
	}
	// A section also has a title, the count of the rest, and a blank line.
	if r.LatePods != nil {
		lines += maxLatePods + 3
	}
	if waves := waveLines(r.Sources); waves != nil {
		lines += min(len(waves), maxWaves) + 3
	}
	return min(lines, maxSources-1)
}

// waveLimit shows all the waves of a report that has only one source.
func (r *Report) waveLimit() int {
	if len(r.Sources) == 1 {
		return len(waveLines(r.Sources))
	}
	return maxWaves
}

func (r *Report) controllerIsDown() bool { return r.Controller != nil && !r.Controller.Alive }

// lastLine never reads as if all were well when it is not.
func (r *Report) lastLine() string {
	parts := r.counts()
	if r.Mirrors != nil {
		parts = r.visibleCounts()
	}
	if r.InSync || len(r.Problems) > 0 {
		parts = append(parts, display.Count(len(r.Problems), "problem"))
	}
	if r.LatePods != nil {
		parts = append(parts, display.Count(len(r.LatePods), "pod")+" without a pull secret")
	}
	if r.Unreached != nil {
		parts = append(parts, display.Count(len(r.Unreached), "cluster")+" not reached")
	}
	if r.controllerIsDown() {
		parts = append(parts, "but no controller is running")
	}
	return strings.Join(parts, ", ") + "."
}

func (r *Report) counts() []string {
	var synced, wanted, outOfSync int
	for _, source := range r.Sources {
		synced += source.Synced
		wanted += source.Wanted
		outOfSync += len(source.OutOfSync)
	}
	parts := []string{display.Count(len(r.Sources), "source")}
	if !r.InSync && synced == wanted {
		parts = append(parts, display.Count(synced, "mirror")+" up to date")
	} else {
		parts = append(parts, fmt.Sprintf("%d of %s in sync", synced, display.Count(wanted, "mirror")))
	}
	if unwanted := outOfSync - (wanted - synced); unwanted > 0 {
		parts = append(parts, fmt.Sprint(unwanted, " to be deleted"))
	}
	return parts
}

func (r *Report) shown(lines, limit int) int {
	if r.unabridged {
		return lines
	}
	return min(lines, limit)
}

func (r *Report) section(p *page.Page, title string, lines []string, limit int) {
	if len(lines) == 0 {
		return
	}
	p.Line(page.Bold, title)
	shown := r.shown(len(lines), limit)
	for _, line := range lines[:shown] {
		p.Line(page.Plain, "  ", line)
	}
	leftOut(p, "  ", len(lines)-shown)
	p.Line(page.Plain)
}

func leftOut(p *page.Page, indent string, lines int) {
	if lines > 0 {
		p.Line(page.Plain, fmt.Sprintf("%sand %d more; --all lists them", indent, lines))
	}
}

func (s *Source) row() page.Row {
	style := page.Plain
	if len(s.OutOfSync) > 0 {
		style = page.Red
	}
	name := s.Name
	if s.Missing {
		name += " (missing)"
	}
	var expires string
	left := time.Until(s.Expires)
	switch {
	case s.Expires.IsZero():
		expires = "-"
	case left <= 0:
		expires = display.Date(s.Expires) + " (expired)"
		style = page.Red
	default:
		expires = fmt.Sprintf("%s (%dd)", display.Date(s.Expires), left/(24*time.Hour))
	}
	inSync := fmt.Sprintf("%d/%d", s.Synced, s.Wanted)
	return page.Row{Style: style, Cells: []string{s.Kind.Singular(), s.Namespace, name, inSync, expires}}
}

// worstFirst is the order in which a source's mirrors are listed.
var worstFirst = []plan.State{
	plan.Differs, plan.Missing, plan.Blocked, plan.Frozen, plan.InUse, plan.Held, plan.Outdated, plan.Unwanted,
	plan.Paused, plan.Waiting, plan.Unknown, plan.Kept,
}

// details has a line for each state that some of the mirrors are in.
func (s *Source) details(mirrors []Mirror, unabridged bool) (lines []string) {
	for _, state := range worstFirst {
		var names []string
		var expiry time.Time
		for _, m := range mirrors {
			if m.State != state {
				continue
			}
			ref := object.Ref{Cluster: m.Cluster, Kind: cmp.Or(m.Kind, s.Kind), Namespace: m.Namespace, Name: m.Name}
			name := page.MirrorName(ref, s.Ref)
			if m.KeptBy != "" {
				name += " (" + m.KeptBy + ")"
			}
			names = append(names, name)
			expiry = plan.Earliest(expiry, m.Expires)
		}
		if names == nil {
			continue
		}
		where := display.Enumerate(names)
		if unabridged {
			where = strings.Join(names, ", ")
		}
		if !expiry.IsZero() {
			where += " (expires " + display.Date(expiry) + ")"
		}
		lines = append(lines, fmt.Sprintf("%s: %s in %s", s.Ref, state, where))
	}
	return lines
}
