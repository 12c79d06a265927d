// Reflector keeps copies of Secrets and ConfigMaps in step across namespaces.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"
)

// Exit statuses.
const (
	exitFailed = 1
	exitUsage  = 2
)

// exitError sets the exit status. Any other error exits with exitUsage.
type exitError struct {
	status int
	cause  error // nil where the output has said it all
}

func (e exitError) Error() string { return fmt.Sprint(e.cause) }

func main() {
	// client-go's own log can quote objects. Its errors reach us as return values.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, os.Interrupt)
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	os.Exit(execute(ctx, os.Args, os.Getenv, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, args []string, getenv func(string) string, stdout, stderr io.Writer) int {
	root := newRoot(getenv)
	root.SetArgs(args[1:])
	switch filepath.Base(args[0]) {
	case "kubectl-reflector":
		asPlugin(root)
	case "kubectl_complete-reflector":
		asPlugin(root)
		root.SetArgs(append([]string{cobra.ShellCompRequestCmd}, args[1:]...))
	}
	root.SetOut(stdout)
	root.SetErr(stderr)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	exit, ok := errors.AsType[exitError](err)
	if !ok {
		exit = exitError{exitUsage, err}
	}
	if exit.cause != nil {
		text := strings.Replace(exit.cause.Error(), "\n\nDid you mean this?", "; did you mean", 1)
		_, _ = fmt.Fprintln(stderr, "error:", strings.Join(strings.Fields(text), " "))
	}
	return exit.status
}

func newRoot(getenv func(string) string) *cobra.Command {
	o := newOptions()
	root := &cobra.Command{
		Use:   "reflector",
		Short: "Keep copies of Secrets and ConfigMaps in step across namespaces",
		Long: "Keep copies of Secrets and ConfigMaps in step across namespaces.\n\n" +
			"With no command, runs the controller. Each flag also reads REFLECTOR_<FLAG>,\nas in REFLECTOR_LOG_LEVEL=debug.",
		// With no template of our own: text/template keeps the linker from dropping unused methods, which adds 11 MB.
		Version:       fullVersion(),
		SilenceErrors: true,
		SilenceUsage:  true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.complete(cmd.Flags(), getenv); err != nil {
				return err
			}
			if err := o.validate(); err != nil {
				return err
			}
			return runController(cmd.Context(), o, cmd.ErrOrStderr())
		},
	}
	o.addSharedFlags(root.PersistentFlags())
	o.addControllerFlags(root.Flags())
	i := &inspection{options: o, getenv: getenv}
	root.AddCommand(i.statusCommand(), i.planCommand(), i.explainCommand(), newVersionCommand())
	_ = root.RegisterFlagCompletionFunc("context", i.completeContext)
	return root
}

// asPlugin leaves only the subcommands, so that a bare "kubectl reflector" writes nothing.
func asPlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl reflector"}
	root.Long, root.RunE = "", nil
	root.Flags().VisitAll(func(flag *pflag.Flag) { flag.Hidden = true })
}
