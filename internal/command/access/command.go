// Package access is "reflector access".
package access

import (
	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "access [secret/NAME]",
		Short: "List who gets a source, who may pull it and who holds it, or what a namespace can get",
		Long: "List who gets a source, who may pull it and who holds it, or what a namespace can get.\n\n" +
			"Exits 0 if the answer is complete, 1 if something could not be seen, and 2 on an error.",
		Example: `  # Ask who can get a Secret
  reflector access secret/db -n vault

  # Ask what the namespace app can get
  reflector access -n app`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return env.Run(cmd, command.Query{
				Report:      command.Listing(env, auditCluster),
				AsTenant:    command.Listing(env, auditReadable),
				AboutCopies: true,
				NeedsFlags:  true,
			})
		},
	}
	env.TakeFilterOrObject(cmd)
	return cmd
}
