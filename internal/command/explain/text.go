package explain

import (
	"fmt"
	"strings"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
)

// Print writes the explanation.
func (e *Explanation) Print(p *page.Page) {
	p.Line(page.Bold, e.String(), " ", e.headline(), ".")
	for _, f := range e.Findings {
		p.Line(page.Plain)
		p.Line(page.StyleOf(f.State), display.Enumerate(f.Places), ": ", string(f.State))
		printPart(p, "rule:", f.Rule)
		printPart(p, "why:", f.Why)
		printPart(p, "fix:", f.Fix)
	}
	if len(e.Problems)+len(e.Notes) > 0 {
		p.Line(page.Plain)
	}
	for _, found := range e.Problems {
		p.Line(page.Red, "Problem in ", found.String())
	}
	for _, note := range e.Notes {
		p.Line(page.Yellow, "Note: ", note)
	}
}

func (e *Explanation) headline() string {
	var ofSource string
	if !e.Source.IsZero() {
		ofSource = " of " + page.SourceName(e.Ref, e.Source)
	}
	switch e.Role {
	case RoleSource:
		return "is a source"
	case RoleAutomatic:
		return "is an automatic mirror" + ofSource
	case RoleDirect:
		return "is a direct mirror" + ofSource
	case RoleAwaited:
		return "is not yet issued"
	case RoleMissing:
		if len(e.Findings) > 0 {
			return "does not exist, but has mirrors"
		}
		return "does not exist"
	default:
		return "is neither a source nor a mirror, so it is left alone"
	}
}

func printPart(p *page.Page, label, text string) {
	if text != "" {
		p.Line(page.Plain, fmt.Sprintf("  %-5s %s", label, strings.ReplaceAll(text, "\n", "\n        ")))
	}
}
