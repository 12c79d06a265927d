package wait

import (
	"fmt"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Arrival is how far a source's present content has spread.
type Arrival struct {
	object.Ref
	Arrived bool `json:"arrived"`
	// Missing is set while the source itself does not exist.
	Missing    bool        `json:"missing,omitzero"`
	Current    int         `json:"current"`
	Mirrors    int         `json:"mirrors"`
	Stragglers []Straggler `json:"stragglers"`
}

// Straggler is a mirror that does not hold the present content.
type Straggler struct {
	object.Ref
	// State is Blocked, Failing, Frozen, Held or Pending, or Unknown for a whole cluster.
	State plan.State `json:"state"`
	plan.Cause
}

// progress is one line.
func (a *Arrival) progress() string {
	verb := "hold"
	if a.Mirrors == 1 {
		verb = "holds"
	}
	return fmt.Sprintf("%d of %s %s the present content of %s", a.Current, display.Count(a.Mirrors, "mirror"), verb, a.Ref)
}

// Print names each straggler.
func (a *Arrival) Print(p *page.Page) {
	if a.Arrived {
		p.Line(page.Green, a.progress(), ".")
		return
	}
	for _, s := range a.Stragglers {
		message := problem.Problem{Cause: s.Why, Fix: kubectl.OneLine(s.Fix)}.Message()
		p.Line(page.Plain, s.String(), ": ", string(s.State), ": ", message)
	}
	switch {
	case a.Missing:
		p.Line(page.Red, "Timed out: ", a.String(), " does not exist.")
	case len(a.Stragglers) == 0:
		p.Line(page.Red, "Timed out: ", a.String(), " keeps changing.")
	default:
		p.Line(page.Red, "Timed out: ", a.progress(), ".")
	}
}
