// Package status is "reflector status".
package status

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var all bool
	cmd := &cobra.Command{
		Use:   "status [secret/NAME]",
		Short: "Show each source, how many of its mirrors are in sync, and each problem",
		Long: "Show each source, how many of its mirrors are in sync, and each problem.\n\n" +
			"Exits 0 if all is in sync, 1 if not, and 2 on an error.",
		Example: `  # Check the whole cluster
  reflector status

  # Check one source and its mirrors
  reflector status secret/wildcard-tls -n vault`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Run(cmd, func(ctx context.Context, view *survey.View) (command.Report, bool, error) {
				report, err := take(ctx, view, env.Filter(view))
				if err != nil {
					return nil, false, err
				}
				report.Controller = env.Controller
				report.unabridged = all
				return report, report.InSync, nil
			})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every source and problem, however many")
	env.TakeFilterOrObject(cmd)
	return cmd
}
