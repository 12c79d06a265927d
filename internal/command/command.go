// Package command has what the subcommands share: their common flags, the way to the cluster, and the output.
// Each subcommand is a package below this one, with a function New that takes an Env.
//
// The subcommands ask the controller's own planner, so they cannot disagree with the controller.
// None prints an object's data, and only adopt writes.
package command

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/app"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/command/survey"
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
	// leaseNote says how the search for the Lease went.
	leaseNote string
	// otherKindDenied is set if the user may list only the object's own kind.
	otherKindDenied error
}

// Report is what a subcommand prints: as text, or encoded as JSON.
type Report interface {
	Print(*page.Page)
}

// Reporter makes a report, and says whether all is well.
type Reporter func(context.Context, *survey.View) (_ Report, well bool, _ error)

// Warn adds a line for standard error.
func (e *Env) Warn(warnings ...string) { e.Options.Warnings = append(e.Options.Warnings, warnings...) }

// Run prints a report of the cluster, and exits with ExitFailed unless all is well.
func (e *Env) Run(cmd *cobra.Command, report Reporter) error { return e.RunOr(cmd, report, nil) }

// RunOr is Run with a second Reporter, for a user who may not list the cluster.
func (e *Env) RunOr(cmd *cobra.Command, report, asTenant Reporter) error {
	hub, err := e.connect(cmd)
	if err != nil {
		return err
	}
	e.findController(cmd.Context(), hub, cmd.InheritedFlags())
	r, well, err := e.reportWithinRights(cmd.Context(), report, asTenant)
	if err != nil {
		return err
	}
	cmd.PrintErrln("note:", e.leaseNote)
	for _, warning := range slices.Compact(e.Options.Warnings) {
		cmd.PrintErrln("warning:", warning)
	}
	if err := e.Print(cmd, r); err != nil {
		return err
	}
	if !well {
		return ExitError{Status: ExitFailed}
	}
	return nil
}

// connect fails within seconds if the hub cannot be reached.
func (e *Env) connect(cmd *cobra.Command) (*kube.Cluster, error) {
	if err := e.Options.Complete(cmd.InheritedFlags(), e.Getenv); err != nil {
		return nil, err
	}
	hub, err := kube.Load(e.Options.Cluster, prometheus.NewRegistry())
	if err != nil {
		return nil, err
	}
	if err := hub.Ping(cmd.Context()); err != nil {
		return nil, fmt.Errorf("%w; check --kubeconfig and --context", err)
	}
	return hub, nil
}

// reportWithinRights makes the report from as much of the cluster as the user may see.
func (e *Env) reportWithinRights(ctx context.Context, report, asTenant Reporter) (_ Report, well bool, _ error) {
	scope := &e.Options.Scope
	kind := e.object.Kind
	if kind != "" && !scope.Mirrors(kind) {
		return nil, false, fmt.Errorf("--kinds leaves out %s, so they are not mirrored; add them to it", kind.Resource())
	}
	r, well, err := e.reportOnce(ctx, report)
	if kube.ClassOf(err) == kube.Forbidden && kind != "" && len(scope.Kinds) > 1 {
		scope.Kinds = []object.Kind{kind}
		e.otherKindDenied = fmt.Errorf("did not look at %s: %s", e.object.OtherKind().Kind.Resource(), err.Error())
		r, well, err = e.reportOnce(ctx, report)
	}
	if kube.ClassOf(err) == kube.Forbidden && asTenant != nil {
		return e.reportOnce(ctx, asTenant)
	}
	return r, well, err
}

func (e *Env) reportOnce(ctx context.Context, report Reporter) (_ Report, well bool, _ error) {
	view, err := survey.Open(ctx, e.Options)
	if err != nil {
		return nil, false, err
	}
	r, well, err := report(ctx, view)
	if err != nil {
		return nil, false, err
	}
	if denied := view.Hub.Denied(); denied != nil {
		e.Warn(fmt.Sprintf("%v. Taking it that there are none.", denied))
	}
	if unseen := e.UnseenConfigMaps(view); unseen != nil {
		e.Warn(unseen.Error())
	}
	e.Warn(view.NotLookedAt(e.Filter(view).Object)...)
	return r, well, nil
}

// UnseenConfigMaps returns an error if the Object may have copies among the ConfigMaps, which the user may not list.
func (e *Env) UnseenConfigMaps(view *survey.View) error {
	source, _ := view.Hub.Object(e.Object(view))
	if source == nil || annotation.ConfigMapKeys.In(source.Annotations) == "" {
		return nil
	}
	return e.otherKindDenied
}

// Print writes the report to standard output, in the format of --output.
func (e *Env) Print(cmd *cobra.Command, r Report) error {
	out := cmd.OutOrStdout()
	if e.Output == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		return encoder.Encode(r)
	}
	p := &page.Page{Colour: e.IsTerminal(out) && e.Getenv("NO_COLOR") == ""}
	r.Print(p)
	_, err := p.WriteTo(out)
	return err
}

// IsTerminal reports whether the output understands escape sequences.
func (e *Env) IsTerminal(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && e.Getenv("TERM") != "dumb"
}
