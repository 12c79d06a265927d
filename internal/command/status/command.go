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
			"Exits 0 if all was seen and is in sync, 1 if not or if the controller is down, and 2 on an error.",
		Example: `  # Check the whole cluster
  reflector status

  # Check one source and its mirrors
  reflector status secret/wildcard-tls -n vault`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			reporter := func(take func(context.Context, *survey.View, survey.Filter) (*Report, error)) command.Reporter {
				return func(ctx context.Context, view *survey.View) (command.ClusterReport, bool, error) {
					r, err := take(ctx, view, env.Filter(view))
					if err != nil {
						return nil, false, err
					}
					r.Controller = env.Controller
					r.unabridged = all
					return r, r.isWell(), nil
				}
			}
			return env.Run(cmd, command.Query{Report: reporter(take), AsTenant: reporter(takeAsTenant), NeedsFlags: true})
		},
	}
	cmd.Flags().BoolVar(&all, "all", false, "list every source and problem, however many")
	env.TakeFilterOrObject(cmd)
	return cmd
}
