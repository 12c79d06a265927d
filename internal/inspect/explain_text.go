package inspect

import (
	"fmt"
	"strings"

	"github.com/reflector/reflector/internal/mirror/plan"
)

// Print writes the explanation.
func (e *Explanation) Print(p *Page) {
	switch e.Role {
	case RoleSource:
		p.line(bold, e.String(), " is a source.")
	case RoleMissing:
		p.line(bold, e.String(), " does not exist", map[bool]string{true: ", but has mirrors"}[len(e.Findings) > 0], ".")
	case RoleAwaited:
		p.line(bold, e.String(), " is not yet issued.")
	case RoleForeign:
		p.line(bold, e.String(), " is neither a source nor a mirror, so it is left alone.")
	default:
		of := ""
		if !e.Source.IsZero() {
			of = " of " + sourceOf(e.Ref, e.Source)
		}
		p.line(bold, e.String(), " is ", map[Role]string{RoleAutomatic: "an ", RoleDirect: "a "}[e.Role], string(e.Role), of, ".")
	}
	for _, f := range e.Findings {
		p.line(plain)
		p.line(toneOf(f.State), plan.Enumerate(f.Places), ": ", string(f.State))
		for _, part := range [][2]string{{"rule", f.Rule}, {"why", f.Why}, {"fix", f.Fix}} {
			if part[1] != "" {
				p.line(plain, fmt.Sprintf("  %-5s %s", part[0]+":", strings.ReplaceAll(part[1], "\n", "\n        ")))
			}
		}
	}
	if len(e.Problems)+len(e.Notes) > 0 {
		p.line(plain)
	}
	for _, problem := range e.Problems {
		p.line(bad, "Problem in ", problem.String())
	}
	for _, note := range e.Notes {
		p.line(wary, "Note: ", note)
	}
}

func toneOf(state State) tone {
	switch state {
	case InSync:
		return good
	case NotMirrored, Kept, Unknown:
		return wary
	default:
		return bad
	}
}
