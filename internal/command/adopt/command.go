package adopt

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
)

// New returns the subcommand.
func New(env *command.Env) *cobra.Command {
	var flags runFlags
	cmd := &cobra.Command{
		Use:   "adopt",
		Short: "Convert the annotations of kubed and kubernetes-replicator, and take over their copies",
		Long: "Convert the annotations of kubed and kubernetes-replicator, and take over their copies.\n\n" +
			"Without --apply it only prints the changes, and exits 1 if there are any.\n" +
			"Exits 1 also if something could not be seen, and 2 on an error.",
		Example: `  # Print the changes, and write nothing
  reflector adopt

  # Make them, once the old controller is scaled to 0
  reflector adopt --apply`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			report := func(ctx context.Context, view *survey.View) (command.ClusterReport, bool, error) {
				return run(ctx, env, view, flags)
			}
			return env.Run(cmd, command.Query{Report: report})
		},
	}
	cmd.Flags().BoolVar(&flags.apply, "apply", false, "make the changes")
	cmd.Flags().BoolVar(&flags.force, "force", false, "make them though an old controller may be running")
	env.AddClusterFlags(cmd)
	return cmd
}

type runFlags struct{ apply, force bool }

func run(ctx context.Context, env *command.Env, view *survey.View, flags runFlags) (_ *Plan, well bool, _ error) {
	cluster, err := Open(view.Server, view.Hub.Store)
	if err != nil {
		return nil, false, err
	}
	p, err := cluster.Plan(ctx)
	if err != nil {
		return nil, false, err
	}
	env.Warn(cluster.Warnings...)
	p.AddNotChecked(cluster.notChecked...)
	if len(p.Changes) == 0 {
		return p, true, nil
	}

	warning := "the old controller must be stopped first, and stay so, or it undoes this and may delete copies"
	if len(p.Running) > 0 {
		warning = fmt.Sprintf("%s is running; %s", strings.Join(p.Running, ", "), warning)
	}
	env.Warn(warning)
	switch {
	case !flags.apply:
		return p, false, nil
	case len(p.Running) > 0 && !flags.force:
		return nil, false, fmt.Errorf("%s; scale it to 0, or if that is something else, pass --force", warning)
	case cluster.controllersUnseen && !flags.force:
		return nil, false, errors.New(`an old controller may be running unseen; grant the verb "list" ` +
			"on deployments and pods, or pass --force")
	default:
		return p, true, cluster.Apply(ctx, p)
	}
}
