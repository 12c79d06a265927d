// Package wait is "reflector wait".
package wait

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "wait secret/NAME",
		Short: "Wait until every mirror of a source holds its present content",
		Long: "Wait until every mirror of a source holds its present content. Mirrors of mirrors count too.\n\n" +
			"Exits 0 once they do. At the timeout it names each one that does not, and exits 1. Exits 2 on an error.",
		Example: `  # Revoke the old password only once every mirror has the new one
  reflector wait secret/db -n vault --timeout=2m && revoke-old-password`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Run(cmd, func(ctx context.Context, view *survey.View) (command.Report, bool, error) {
				show := func(string) {}
				if env.IsTerminal(cmd.ErrOrStderr()) {
					show = func(line string) { cmd.PrintErr("\r\x1b[K", line) }
				}
				defer show("")
				if view.Hub.Scope().Watched != nil {
					env.Warn("copies outside --watch-namespaces were not looked for")
				}
				w := waiter{view: view, source: env.Object(view), showProgress: show}
				arrival, err := w.wait(ctx, timeout)
				if err != nil {
					return nil, false, err
				}
				return arrival, arrival.Arrived, env.UnseenConfigMaps(view)
			})
		},
	}
	cmd.Flags().Var(app.Duration(&timeout, "5m"), "timeout", "how long to wait; 0s looks once")
	env.TakeObject(cmd)
	return cmd
}
