package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// The most lines of each part of a summary, which then fits 40.
const (
	mostSources  = 15
	mostMirrors  = 5
	mostKept     = 2
	mostProblems = 5
)

// Print writes a summary.
func (s *Status) Print(p *Page) {
	// What needs attention comes first, so that it is never what is left out.
	sources := slices.Clone(s.Sources)
	slices.SortStableFunc(sources, func(a, b *Source) int { return cmp.Compare(min(len(b.OutOfSync), 1), min(len(a.OutOfSync), 1)) })

	var rows []row
	var mirrors, kept, problems []string
	for _, source := range sources {
		rows, mirrors = append(rows, source.row()), append(mirrors, source.details(source.OutOfSync, s.Unabridged)...)
		kept = append(kept, source.details(source.Kept, s.Unabridged)...)
	}
	for _, problem := range s.Problems {
		problems = append(problems, problem.String())
	}

	if len(rows) > 0 {
		shown := s.shown(len(rows), mostSources)
		p.table([]string{"KIND", "NAMESPACE", "NAME", "IN SYNC", "EXPIRES"}, rows[:shown])
		leftOut(p, "", len(rows)-shown)
		p.line(plain)
	}
	s.section(p, "Out of sync:", mirrors, mostMirrors)
	s.section(p, "Kept, though their source is gone:", kept, mostKept)
	s.section(p, "Problems:", problems, mostProblems)

	if len(s.Adoptable) > 0 {
		p.line(wary, fmt.Sprintf("Note: Reflector ignores the annotations of kubed or kubernetes-replicator on %s, such as %s. See reflector adopt.", count(len(s.Adoptable), "object"), s.Adoptable[0]))
	}
	if s.InSync && (s.Controller == nil || s.Controller.Alive) {
		p.line(good, s.summary())
	} else {
		p.line(bad, s.summary())
	}
}

// summary never reads as if all were well when it is not.
func (s *Status) summary() string {
	synced, wanted, outOfSync := 0, 0, 0
	for _, source := range s.Sources {
		synced, wanted, outOfSync = synced+source.Synced, wanted+source.Wanted, outOfSync+len(source.OutOfSync)
	}
	parts := []string{count(len(s.Sources), "source"), fmt.Sprintf("%d of %s in sync", synced, count(wanted, "mirror"))}
	if !s.InSync && synced == wanted {
		parts[1] = count(synced, "mirror") + " up to date"
	}
	if unwanted := outOfSync - (wanted - synced); unwanted > 0 {
		parts = append(parts, fmt.Sprint(unwanted, " to be deleted"))
	}
	if s.InSync || len(s.Problems) > 0 {
		parts = append(parts, count(len(s.Problems), "problem"))
	}
	if s.Unreached != nil {
		parts = append(parts, count(len(s.Unreached), "cluster")+" not reached")
	}
	if s.Controller != nil && !s.Controller.Alive {
		parts = append(parts, "but no controller is running")
	}
	return strings.Join(parts, ", ") + "."
}

func (s *Status) shown(n, most int) int {
	if s.Unabridged {
		return n
	}
	return min(n, most)
}

func (s *Status) section(p *Page, title string, lines []string, most int) {
	if len(lines) == 0 {
		return
	}
	p.line(bold, title)
	shown := s.shown(len(lines), most)
	for _, line := range lines[:shown] {
		p.line(plain, "  ", line)
	}
	leftOut(p, "  ", len(lines)-shown)
	p.line(plain)
}

func leftOut(p *Page, indent string, n int) {
	if n > 0 {
		p.line(plain, fmt.Sprintf("%sand %d more; --all lists them", indent, n))
	}
}

func (s *Source) row() row {
	r := row{cells: []string{s.Kind.Singular(), s.Namespace, s.Name, fmt.Sprintf("%d/%d", s.Synced, s.Wanted), "-"}}
	if s.Missing {
		r.cells[2] += " (missing)"
	}
	if len(s.OutOfSync) > 0 {
		r.tone = bad
	}
	switch left := time.Until(s.Expires); {
	case s.Expires.IsZero():
	case left <= 0:
		r.cells[4], r.tone = date(s.Expires)+" (expired)", bad
	default:
		r.cells[4] = fmt.Sprintf("%s (%dd)", date(s.Expires), left/(24*time.Hour))
	}
	return r
}

// details has a line for each state that some of the source's mirrors are in.
func (s *Source) details(mirrors []Mirror, unabridged bool) (lines []string) {
	for _, state := range []State{Differs, Missing, Blocked, Held, Outdated, Unwanted, Kept} {
		var names []string
		var expiry time.Time
		for _, mirror := range mirrors {
			if mirror.State == state {
				names, expiry = append(names, placeOf(rules.Ref{Cluster: mirror.Cluster, Kind: cmp.Or(mirror.Kind, s.Kind), Namespace: mirror.Namespace, Name: mirror.Name}, s.Ref)), plan.Earliest(expiry, mirror.Expires)
			}
		}
		if names == nil {
			continue
		}
		where := plan.Enumerate(names)
		if unabridged {
			where = strings.Join(names, ", ")
		}
		if !expiry.IsZero() {
			where += " (expires " + date(expiry) + ")"
		}
		lines = append(lines, fmt.Sprintf("%s: %s in %s", s.Ref, state, where))
	}
	return lines
}

// placeOf names a mirror by its namespace alone, if it has the kind and the name of the object in question.
func placeOf(mirror, object rules.Ref) string {
	switch {
	case mirror.Kind != object.Kind:
		return mirror.String()
	case mirror.Name != object.Name:
		return mirror.Path()
	default:
		return mirror.Place()
	}
}
