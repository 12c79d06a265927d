package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Copies is every mirror, at every hop.
type Copies struct {
	Mirrors []Copy `json:"mirrors"`
}

// Copy is one mirror.
type Copy struct {
	rules.Ref
	Source rules.Ref `json:"source"`
	// Sort is "automatic" or "direct".
	Sort string `json:"sort"`
	// Hop is 1 for a mirror of an original, 2 for a mirror of that, and so on.
	Hop     int       `json:"hop"`
	State   State     `json:"state"`
	Written time.Time `json:"written,omitzero"`
	// Accounts are the ServiceAccounts to which the controller has attached it.
	Accounts []string `json:"serviceAccounts,omitzero"`
}

// ListCopies includes the mirrors that are frozen, and those that are yet to be made.
func ListCopies(ctx context.Context, s *store.Store, filter Filter) (*Copies, error) {
	decisions, err := filter.survey(ctx, s)
	if err != nil {
		return nil, err
	}
	c, w, states := &Copies{Mirrors: []Copy{}}, s.World(), statesThroughChains(s.World(), decisions)
	for _, d := range decisions {
		if d.Source.IsZero() || !filter.admitsMirror(d.Mirror, d.Source) || d.Current == nil && d.State == plan.Blocked {
			continue
		}
		mirror := Copy{Ref: d.Mirror, Source: d.Source, Sort: "direct", Hop: 1 + len(plan.Upstream(w, d.Mirror)), State: states[d.Mirror]}
		if d.Automatic {
			mirror.Sort = "automatic"
		}
		if d.Current != nil {
			mirror.Written, mirror.Accounts = writtenAt(d.Current), s.AccountsWith(d.Mirror)
		}
		c.Mirrors = append(c.Mirrors, mirror)
	}
	slices.SortStableFunc(c.Mirrors, func(a, b Copy) int { return cmp.Or(cmp.Compare(a.Hop, b.Hop), rules.CompareRefs(a.Source, b.Source)) })
	return c, nil
}

// writtenAt is zero if the mark is absent, or is no time.
func writtenAt(mirror *plan.Object) time.Time {
	at, _ := time.Parse(time.RFC3339, rules.ReflectedAt.In(mirror.Annotations))
	return at.UTC().Truncate(time.Second)
}

// statesThroughChains does not call a mirror in sync if it matches one that is itself behind.
func statesThroughChains(w plan.World, decisions []plan.Decision) map[rules.Ref]State {
	states := map[rules.Ref]State{}
	for _, d := range decisions {
		if states[d.Mirror] = Frozen; d.State != "" {
			states[d.Mirror] = stateOf(d, d.Status)
		}
	}
	for mirror, state := range states {
		if state == InSync && slices.ContainsFunc(plan.Upstream(w, mirror), func(link rules.Ref) bool { return states[link] == Differs }) {
			states[mirror] = Differs
		}
	}
	return states
}

// Print is never cut short.
func (c *Copies) Print(p *Page) {
	if len(c.Mirrors) == 0 {
		p.line(plain, "No mirrors.")
		return
	}
	var rows []row
	header := []string{"KIND", "NAMESPACE", "NAME", "SOURCE", "SORT", "HOP", "STATE", "WRITTEN"}
	for _, m := range c.Mirrors {
		r := row{cells: []string{m.Kind.Singular(), m.Place(), m.Name, sourceOf(m.Ref, m.Source), m.Sort, fmt.Sprint(m.Hop), string(m.State), "-"}}
		if !m.Written.IsZero() {
			r.cells[7] = m.Written.Format(time.RFC3339)
		}
		if m.State != InSync {
			r.tone = toneOf(m.State)
		}
		if m.Accounts != nil {
			header, r.cells = append(header[:8], "SERVICE ACCOUNTS"), append(r.cells, strings.Join(m.Accounts, ","))
		}
		rows = append(rows, r)
	}
	p.table(header, rows)
}
