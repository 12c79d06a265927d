// Package cli is the command line: it runs the controller, or hands over to a subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command"
)

// Process is what the program gets from the system, and from the linker.
type Process struct {
	Args           []string
	Getenv         func(string) string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Release is empty unless the binary is a release.
	Release string
}

// Execute runs the command that the arguments name, and returns the exit status.
func Execute(ctx context.Context, p Process) int {
	// client-go's own log can quote objects. Its errors reach us as return values.
	klog.SetLogger(logr.Discard())
	root := newRoot(p.Getenv, version(p.Release))
	args := p.Args
	root.SetArgs(args[1:])
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "kubectl-reflector":
		asPlugin(root)
	case "kubectl_complete-reflector":
		asPlugin(root)
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	root.SetIn(p.Stdin)
	root.SetOut(p.Stdout)
	root.SetErr(p.Stderr)
	addCompletionCommand(root)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[command.ExitError](err)
	if !ok {
		exit = command.ExitError{Status: command.ExitUsage, Cause: err}
	}
	if exit.Cause != nil {
		text := strings.Replace(exit.Cause.Error(), "\n\nDid you mean this?", "; did you mean", 1)
		_, _ = fmt.Fprintln(p.Stderr, "error:", strings.Join(strings.Fields(text), " "))
	}
	return exit.Status
}

func newRoot(getenv func(string) string, version string) *cobra.Command {
	o := app.NewOptions(version)
	root := &cobra.Command{
		Use:   "reflector",
		Short: "Keep copies of Secrets and ConfigMaps in step across namespaces",
		Long: "Keep copies of Secrets and ConfigMaps in step across namespaces.\n\n" +
			"With no command, runs the controller, which writes to the cluster. " +
			"Each flag also reads\nREFLECTOR_<FLAG>, as in REFLECTOR_LOG_LEVEL=debug.",
		Example: `  # See what the controller would write, without writing it
  reflector plan

  # Run the controller, with sources only in vault and no mirrors in kube-*
  reflector --source-namespaces=vault --target-namespaces='!kube-*'

  # Bring every mirror up to date, and exit
  reflector --once`,
		// A version template would keep the linker from dropping unused methods, which adds 11 MB.
		Version:       fullVersion(version),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.Complete(cmd.Flags(), getenv); err != nil {
				return err
			}
			if err := o.Validate(); err != nil {
				return err
			}
			return runController(cmd.Context(), o, app.PublishedFlags(cmd.Flags()), cmd.ErrOrStderr())
		},
	}
	o.AddSharedFlags(root.PersistentFlags())
	o.AddControllerFlags(root.Flags())
	env := &command.Env{Options: o, Getenv: getenv}
	root.AddCommand(subcommands(env)...)
	_ = root.RegisterFlagCompletionFunc("context", env.CompleteContext)
	return root
}

// asPlugin leaves only the subcommands, so that a bare "kubectl reflector" writes nothing.
func asPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl reflector"}
	root.Long = ""
	root.Example = "  kubectl reflector status"
	root.RunE = nil
	root.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
}
