// Package command has what the subcommands share: their common flags, the way to the cluster, and the output.
// Each subcommand is a package below this one, with a function New that takes an Env.
//
// The subcommands ask the controller's own planner, so they cannot disagree with the controller.
// None prints an object's data, and only adopt writes.
package command

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

// Exit statuses.
const (
	ExitFailed = 1
	ExitUsage  = 2
)

// ExitError sets the exit status. Any other error exits with ExitUsage.
type ExitError struct {
	Status int
	// Cause is nil if the output has said it all.
	Cause error
}

func (e ExitError) Error() string { return fmt.Sprint(e.Cause) }

// Env is the flags, the arguments and the environment of the one subcommand that runs.
type Env struct {
	Options *app.Options
	Getenv  func(string) string
	// Output is the value of --output.
	Output string
	// Controller is nil unless the controller's Lease was found.
	Controller *Controller

	namespace     string
	allNamespaces bool
	// object is the one that the arguments name, if any. It has no namespace yet.
	object object.Ref
	// namesNamespaces is set if the user has given --watch-namespaces, and so asks about those alone.
	namesNamespaces bool
	lease           leaseSearch
	progress        *progressLine
}

// Report is what a subcommand prints: as text, or encoded as JSON or YAML.
type Report interface {
	Print(*page.Page)
}

// Warn adds a line for standard error.
func (e *Env) Warn(warnings ...string) { e.Options.Warnings = append(e.Options.Warnings, warnings...) }

// Run prints a report of the cluster. It exits with ExitFailed unless everything was seen, and is well.
func (e *Env) Run(cmd *cobra.Command, q Query) error {
	hub, err := e.connect(cmd)
	if err != nil {
		return err
	}
	e.namesNamespaces = e.Options.Scope.Watched != nil
	e.findController(cmd.Context(), hub, cmd.InheritedFlags())
	e.progress = &progressLine{}
	if e.IsTerminal(cmd.ErrOrStderr()) {
		e.progress.terminal = cmd.ErrOrStderr()
	}
	o, err := e.reportWithinRights(cmd.Context(), q)
	e.progress.clear()
	if err != nil {
		return err
	}

	notChecked := o.report.Unseen()
	cmd.PrintErrln("note:", e.lease.note)
	for _, warning := range slices.Compact(e.Options.Warnings) {
		cmd.PrintErrln("warning:", warning)
	}
	for _, unchecked := range notChecked {
		cmd.PrintErrln("warning:", unchecked)
	}
	if err := e.Print(cmd, o.report); err != nil {
		return err
	}
	if !o.well || len(notChecked) > 0 && !q.IgnoreNotChecked {
		return ExitError{Status: ExitFailed}
	}
	return nil
}

// connect waits for a login, and then fails within seconds if the hub cannot be reached.
func (e *Env) connect(cmd *cobra.Command) (*kube.Cluster, error) {
	if err := e.Options.Complete(cmd.InheritedFlags(), e.Getenv); err != nil {
		return nil, err
	}
	hub, err := kube.Load(e.Options.Cluster, prometheus.NewRegistry())
	if err != nil {
		return nil, err
	}
	if err := hub.LogIn(cmd.Context()); err != nil {
		return nil, fmt.Errorf("%w; check the user in --kubeconfig", err)
	}
	if err := hub.Ping(cmd.Context()); err != nil {
		return nil, fmt.Errorf("%w; check --kubeconfig and --context", err)
	}
	return hub, nil
}

// Print writes the report to standard output, in the format of --output.
func (e *Env) Print(cmd *cobra.Command, r Report) error {
	out := cmd.OutOrStdout()
	switch e.Output {
	case "yaml":
		text, err := yaml.Marshal(r)
		if err != nil {
			return err
		}
		_, err = out.Write(text)
		return err
	case "json":
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	p := &page.Page{Colour: e.IsTerminal(out) && e.Getenv("NO_COLOR") == ""}
	r.Print(p)
	if ofCluster, ok := r.(ClusterReport); ok {
		printCaveat(p, ofCluster)
	}
	_, err := p.WriteTo(out)
	return err
}

// IsTerminal reports whether the output understands escape sequences.
func (e *Env) IsTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && e.Getenv("TERM") != "dumb"
}
