// Package wait is "reflector wait".
package wait

import (
	"context"
	"errors"
	"time"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "wait secret/NAME",
		Short: "Wait until every mirror of a source, and with --pods every container, has its present content",
		Long: "Wait until every mirror of a source holds its present content. Mirrors of mirrors count too.\n" +
			"Given a mirror, it waits for that one.\n\n" +
			"Exits 0 once they do. Otherwise it names each one that does not or cannot be seen, and exits 1.\n" +
			"Exits 2 on an error.",
		Example: `  # Revoke the old password only once no mirror and no container has it
  reflector wait secret/db -n vault --pods && revoke-old-password

  # Test the first wave before the second starts
  reflector wait secret/db -n vault --wave=1 && test-staging

  # Wait for the mirror in your own namespace
  reflector wait secret/db -n app --timeout=1m`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("wave") && flags.wave < 1 {
				return errors.New("--wave counts from 1; leave it out to wait for all")
			}
			reporter := func(wait func(waiter, context.Context) (*Arrival, error)) command.Reporter {
				return func(ctx context.Context, view *survey.View) (command.ClusterReport, bool, error) {
					w := waiter{runFlags: flags, view: view, named: env.Object(view), pods: newPodChecker(view)}
					w.deadline = time.Now().Add(flags.timeout)
					arrival, err := wait(w, ctx)
					return arrival, err == nil && arrival.Arrived, err
				}
			}
			query := command.Query{Report: reporter(waiter.wait), AsTenant: reporter(waiter.waitForMirror), AboutCopies: true}
			return env.Run(cmd, query)
		},
	}
	cmd.Flags().Var(app.Duration(&flags.timeout, "5m"), "timeout", "how long to wait; 0s looks once")
	cmd.Flags().BoolVar(&flags.ignoreRevoked, "ignore-revoked", false,
		"leave out the mirrors that their source no longer allows, though they hold an old value")
	cmd.Flags().BoolVar(&flags.checkPods, "pods", false,
		"also wait until no running container has an old value from its environment or a subPath")
	cmd.Flags().IntVar(&flags.wave, "wave", 0, "wait only for the mirrors in this one of the source's waves, from 1")
	env.TakeObject(cmd)
	return cmd
}

type runFlags struct {
	timeout       time.Duration
	ignoreRevoked bool
	checkPods     bool
	// wave is 0 for all.
	wave int
}
