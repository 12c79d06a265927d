package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
)

// The most lines of each part of a summary, which then fits 40.
const (
	mostSources  = 15
	mostMirrors  = 7
	mostProblems = 7
)

// Print writes a summary.
func (s *Status) Print(p *Page) {
	// What needs attention comes first, so that it is never what is left out.
	sources := slices.Clone(s.Sources)
	slices.SortStableFunc(sources, func(a, b *Source) int { return cmp.Compare(min(len(b.OutOfSync), 1), min(len(a.OutOfSync), 1)) })

	var rows []row
	var mirrors, problems []string
	synced, wanted := 0, 0
	for _, source := range sources {
		rows, mirrors = append(rows, source.row()), append(mirrors, source.details(s.Unabridged)...)
		synced, wanted = synced+source.Synced, wanted+source.Wanted
	}
	for _, problem := range s.Problems {
		problems = append(problems, fmt.Sprintf("%s: %s: %s", problem.Ref, problem.Reason, problem.Message))
	}

	if len(rows) > 0 {
		shown := s.shown(len(rows), mostSources)
		p.table([]string{"KIND", "NAMESPACE", "NAME", "IN SYNC", "EXPIRES"}, rows[:shown])
		leftOut(p, "", len(rows)-shown)
		p.line(plain)
	}
	s.section(p, "Out of sync:", mirrors, mostMirrors)
	s.section(p, "Problems:", problems, mostProblems)

	verdict := good
	if !s.InSync {
		verdict = bad
	}
	p.line(verdict, fmt.Sprintf("%s, %d of %s in sync, %s.", count(len(sources), "source"), synced, count(wanted, "mirror"), count(len(problems), "problem")))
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
func (s *Source) details(unabridged bool) (lines []string) {
	for _, state := range []State{Differs, Missing, Blocked, Held, Outdated, Unwanted} {
		var names []string
		var expiry time.Time
		for _, mirror := range s.OutOfSync {
			if mirror.State == state {
				names, expiry = append(names, placeOf(mirror.Namespace, mirror.Name, s.Name)), plan.Earliest(expiry, mirror.Expires)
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

// placeOf names a mirror by its namespace alone, if it has the usual name.
func placeOf(namespace, name, usual string) string {
	if name == usual {
		return namespace
	}
	return namespace + "/" + name
}
