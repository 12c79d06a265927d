// Package explain is "reflector explain". The planner words each cause, and this package gathers them for one object.
package explain

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var to string
	inCluster := func(ctx context.Context, view *survey.View) (command.ClusterReport, bool, error) {
		explanation, err := explain(ctx, view, env.Object(view), to)
		return explanation, true, err
	}
	asTenant := func(ctx context.Context, view *survey.View) (command.ClusterReport, bool, error) {
		explanation, err := explainAsTenant(ctx, view, env.Object(view), to)
		return explanation, true, err
	}
	cmd := &cobra.Command{
		Use:   "explain (secret|configmap) NAME",
		Short: "Say why an object is or is not mirrored, and what would change that",
		Long: "Say why an object is or is not mirrored, and what would change that.\n\n" +
			"Exits 0 if the answer is complete, 1 if something could not be seen, and 2 on an error.",
		Example: `  # Ask why the namespace app has no copy of a Secret
  reflector explain secret wildcard-tls -n vault --to app

  # Ask where a ConfigMap gets its data from
  reflector explain cm/settings -n app`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Run(cmd, command.Query{Report: inCluster, AsTenant: asTenant})
		},
	}
	cmd.Flags().Var(app.Namespace(&to), "to", "say only how it stands with this namespace")
	_ = cmd.RegisterFlagCompletionFunc("to", env.CompleteNamespace)
	env.TakeObject(cmd)
	return cmd
}
