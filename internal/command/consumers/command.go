// Package consumers is "reflector consumers".
package consumers

import (
	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "consumers [secret/NAME]",
		Short: "List what uses a source and its mirrors, and what needs a restart after a change",
		Long: "List what uses a source and its mirrors, and what needs a restart after a change.\n\n" +
			"Exits 0 if the list is complete, 1 if some place or kind could not be seen, and 2 on an error.",
		Example: `  # See what a new password would have to reach
  reflector consumers secret/db -n vault

  # List what uses the sources and the mirrors in one namespace
  reflector consumers -n app`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Run(cmd, command.Query{
				Report:      command.Listing(env, takeInCluster),
				AsTenant:    command.Listing(env, takeAsTenant),
				AboutCopies: true,
			})
		},
	}
	env.TakeFilterOrObject(cmd)
	return cmd
}
