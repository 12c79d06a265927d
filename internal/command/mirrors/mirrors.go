// Package mirrors is "reflector mirrors".
package mirrors

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "mirrors [secret/NAME]",
		Short: "List mirrors, and mirrors of mirrors, with their state and last write",
		Long: "List mirrors, and mirrors of mirrors, with their state and last write.\n\n" +
			"Exits 0 if the list is complete, 1 if some place could not be seen, and 2 on an error.",
		Example: `  # Find every copy of one Secret
  reflector mirrors secret/wildcard-tls -n vault

  # List the mirrors that concern one namespace, as JSON
  reflector mirrors -n app -o json`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Run(cmd, command.Query{
				Report:      command.Listing(env, list),
				AsTenant:    command.Listing(env, listReadable),
				AboutCopies: true,
			})
		},
	}
	env.TakeFilterOrObject(cmd)
	return cmd
}

// Report is every mirror, at every hop.
type Report struct {
	Mirrors []Mirror `json:"mirrors"`
	command.Coverage
}

// Mirror is one line of the Report.
type Mirror struct {
	object.Ref
	Source object.Ref `json:"source"`
	// Sort is "automatic" or "direct".
	Sort string `json:"sort"`
	// Hop is 1 for a mirror of an original, 2 for a mirror of such a mirror, and so on.
	Hop     int        `json:"hop"`
	State   plan.State `json:"state"`
	Written time.Time  `json:"written,omitzero"`
	// Accounts are the ServiceAccounts to which the controller has attached the mirror.
	Accounts []string `json:"serviceAccounts,omitzero"`
}

// listReadable is list for a user who may not list the cluster.
func listReadable(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	readable, err := view.ListReadable(ctx, filter)
	if err != nil {
		return nil, err
	}
	r := &Report{Mirrors: []Mirror{}}
	if named := filter.Object; named.IsZero() || view.Hub.Sees(named.Kind, named.Namespace) {
		r, err = list(ctx, view, filter)
	}
	if err != nil {
		return nil, err
	}
	r.AddNotChecked(readable.NotChecked...)
	r.AddNotChecked(view.UnseenCopies(filter)...)
	return r, nil
}

// list includes the mirrors that are frozen, and the ones that are yet to be made.
func list(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	decisions, err := filter.Survey(ctx, view)
	if err != nil {
		return nil, err
	}
	w := view.Hub.World()
	states := survey.States(w, decisions)
	r := &Report{Mirrors: []Mirror{}}
	for _, d := range decisions {
		neverMade := d.Current == nil && d.State() == plan.Blocked
		if o, _ := view.Named(d.Mirror.Cluster).Object(d.Mirror); d.Source.IsZero() && o != nil && o.Rules.Mirror != nil {
			// The planner passes over some mirrors, as in a namespace that is terminating. They still hold the data.
			d = plan.Compare(w, o, nil)
		}
		if d.Source.IsZero() || neverMade || !filter.AdmitsMirror(d.Mirror, d.Source) {
			continue
		}
		chain := append([]object.Ref{d.Mirror}, plan.Upstream(w, d.Mirror)...)
		mirror := Mirror{Ref: d.Mirror, Source: d.Source, Sort: "direct", Hop: len(chain), State: states[d.Mirror]}
		if orphan, found := filter.Orphan(chain[len(chain)-1]); found {
			mirror.Hop++ // For the link that has gone.
			if !orphan.Certain {
				mirror.State = plan.Unknown
			}
		}
		if d.Reason == plan.AwaitsCache {
			mirror.State = plan.Unknown // The source or the Namespace is out of sight.
		}
		if d.Automatic {
			mirror.Sort = "automatic"
		}
		if d.Current != nil {
			mirror.Written = d.Current.WrittenAt()
		}
		if accounts := view.Hub.Accounts(); accounts != nil && d.Current != nil {
			mirror.Accounts = accounts.AttachedTo(d.Mirror)
		}
		r.Mirrors = append(r.Mirrors, mirror)
	}
	for _, o := range filter.Unlinked() {
		r.Mirrors = append(r.Mirrors,
			Mirror{Ref: o.Ref, Source: filter.Object, Sort: "direct", Hop: 1, State: plan.Unknown, Written: o.WrittenAt()})
	}
	slices.SortStableFunc(r.Mirrors, func(a, b Mirror) int {
		return cmp.Or(cmp.Compare(a.Hop, b.Hop), object.CompareRefs(a.Source, b.Source))
	})
	return r, nil
}

// Print is never cut short.
func (r *Report) Print(p *page.Page) {
	if len(r.Mirrors) == 0 {
		p.Line(page.Plain, "No mirrors.")
		return
	}
	header := []string{"KIND", "NAMESPACE", "NAME", "SOURCE", "SORT", "HOP", "STATE", "WRITTEN"}
	if slices.ContainsFunc(r.Mirrors, func(m Mirror) bool { return m.Accounts != nil }) {
		header = append(header, "SERVICE ACCOUNTS")
	}
	var rows []page.Row
	for _, m := range r.Mirrors {
		rows = append(rows, m.row())
	}
	p.Table(header, rows)
}

func (m Mirror) row() page.Row {
	written := "-"
	if !m.Written.IsZero() {
		written = display.Time(m.Written)
	}
	source := page.SourceName(m.Ref, m.Source)
	row := page.Row{Cells: []string{
		m.Kind.Singular(), m.Place(), m.Name, source, m.Sort, strconv.Itoa(m.Hop), string(m.State), written,
	}}
	if m.Accounts != nil {
		row.Cells = append(row.Cells, strings.Join(m.Accounts, ","))
	}
	if m.State != plan.InSync {
		row.Style = page.StyleOf(m.State)
	}
	return row
}
