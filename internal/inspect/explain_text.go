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
	case RoleAwaited:
		p.line(bold, e.String(), " is not yet issued.")
	case RoleForeign:
		p.line(bold, e.String(), " is neither a source nor a mirror, so it is left alone.")
	default:
		of := ""
		if e.Source != (Ref{}) {
			of = " of " + e.Source.key().String()
		}
		p.line(bold, e.String(), " is ", map[Role]string{RoleAutomatic: "an ", RoleDirect: "a "}[e.Role], string(e.Role), of, ".")
	}
	for _, f := range e.Findings {
		colour, ok := map[State]tone{InSync: good, NotMirrored: wary}[f.State]
		if !ok {
			colour = bad
		}
		p.line(plain)
		p.line(colour, plan.Enumerate(f.Places), ": ", string(f.State))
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
		p.line(bad, fmt.Sprintf("Problem in %s: %s: %s", problem.Ref, problem.Reason, problem.Message))
	}
	for _, note := range e.Notes {
		p.line(wary, "Note: ", note)
	}
}
