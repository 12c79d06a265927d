package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/adopt"
	"github.com/reflector/reflector/internal/inspect"
)

// adoption is a plan, as a report.
type adoption struct{ *adopt.Plan }

func (a adoption) Print(p *inspect.Page) { a.WriteText(p) }

func (i *inspection) adoptCommand() *cobra.Command {
	var apply, force bool
	cmd := &cobra.Command{
		Use: "adopt", Short: "Convert the annotations of kubed and kubernetes-replicator, and take over their copies", Args: cobra.NoArgs,
		Long: "Convert the annotations of kubed and kubernetes-replicator, and take over their copies.\n\n" +
			"Without --apply it only prints the changes, and exits 1 if there are any. Exits 2 on an error.",
		Example: `  # Print the changes, and write nothing
  reflector adopt

  # Make them, once the old controller is scaled to 0
  reflector adopt --apply`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return i.run(cmd, func(ctx context.Context, p app) (report, bool, error) {
				cluster, err := adopt.Open(p.cluster, p.store)
				if err != nil {
					return nil, false, err
				}
				plan, err := cluster.Plan(ctx)
				if i.warnings = append(i.warnings, cluster.Warnings...); err != nil || len(plan.Changes) == 0 {
					return adoption{plan}, true, err
				}
				warning := "the old controller must be stopped first, and stay so, or it undoes this and may delete copies"
				if len(plan.Running) > 0 {
					warning = fmt.Sprintf("%s is running; %s", strings.Join(plan.Running, ", "), warning)
				}
				switch i.warnings = append(i.warnings, warning); {
				case !apply:
					return adoption{plan}, false, nil
				case len(plan.Running) > 0 && !force:
					return nil, false, fmt.Errorf("%s; scale it to 0, or if that is something else, pass --force", warning)
				default:
					return adoption{plan}, true, cluster.Apply(ctx, plan)
				}
			})
		},
	}
	cmd.Flags().BoolVar(&apply, "apply", false, "make the changes")
	cmd.Flags().BoolVar(&force, "force", false, "make them though an old controller seems to be running")
	return i.withOutput(cmd, "text", "json")
}
