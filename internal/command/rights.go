package command

import (
	"context"
	"fmt"
	"slices"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

// This file makes a report from as much of the cluster as the user may see, and notes in it what that leaves out.

// Query is how a subcommand gets its report.
type Query struct {
	Report Reporter
	// AsTenant, if set, is for a user who may not list the cluster.
	AsTenant Reporter
	// AboutCopies is set if the question is where the copies are and what they hold, and not what the controller
	// will do. The view then reaches beyond --watch-namespaces, and the answer does not rest on the controller's flags.
	AboutCopies bool
	// NeedsFlags is set if the answer rests on the controller's flags, even though it is AboutCopies or AsTenant.
	NeedsFlags bool
	// IgnoreNotChecked lets the subcommand exit 0 though it has not seen everything.
	IgnoreNotChecked bool
}

// Reporter makes a report, and says whether all that it has seen is well.
type Reporter func(context.Context, *survey.View) (_ ClusterReport, well bool, _ error)

// Listing is the Reporter of a subcommand that lists what its filter admits, and is well whatever is on the list.
func Listing[R ClusterReport](e *Env, list func(context.Context, *survey.View, survey.Filter) (R, error)) Reporter {
	return func(ctx context.Context, view *survey.View) (ClusterReport, bool, error) {
		report, err := list(ctx, view, e.Filter(view))
		return report, true, err
	}
}

// outcome is a Reporter's result.
type outcome struct {
	report ClusterReport
	well   bool
	view   *survey.View
}

func (e *Env) reportWithinRights(ctx context.Context, q Query) (outcome, error) {
	scope := &e.Options.Scope
	kind := e.object.Kind
	if kind != "" && !scope.Mirrors(kind) {
		return outcome{}, fmt.Errorf("--kinds leaves out %s, so they are not mirrored; add them to it", kind.Resource())
	}
	beyondWatched := q.AboutCopies && scope.Watched != nil
	o, err := e.reportOnce(ctx, q.Report, beyondWatched)

	var unseen []survey.Unchecked
	if isForbidden(err) && beyondWatched {
		unseen = e.unseenBeyondWatched()
		o, err = e.reportOnce(ctx, q.Report, false)
	}
	kinds := scope.Kinds
	if isForbidden(err) && kind != "" && len(kinds) > 1 {
		scope.Kinds = []object.Kind{kind}
		o, err = e.reportOnce(ctx, q.Report, false)
	}
	asTenant := isForbidden(err) && q.AsTenant != nil
	if asTenant {
		scope.Kinds = kinds
		o, err = e.reportOnce(ctx, q.AsTenant, beyondWatched)
	}
	if err != nil {
		return outcome{}, err
	}
	if q.NeedsFlags {
		o.report.AddNotChecked(e.lease.unseen...)
	}
	if !asTenant {
		o.report.AddNotChecked(unseen...)
		e.addUnseen(ctx, q, o)
	}
	return o, nil
}

// addUnseen notes what a view of the whole hub lacks.
func (e *Env) addUnseen(ctx context.Context, q Query, o outcome) {
	filter := e.Filter(o.view)
	o.report.AddNotChecked(o.view.UnseenCopies(filter)...)
	inputs := append(o.view.UnseenInputs(ctx, filter), e.lease.unseen...)
	if !q.AboutCopies {
		o.report.AddNotChecked(inputs...)
		return
	}
	for _, input := range inputs {
		if !slices.Contains(o.report.Unseen(), input) {
			e.Warn(input.String())
		}
	}
}

func isForbidden(err error) bool { return kube.ClassOf(err) == kube.Forbidden }

func (e *Env) reportOnce(ctx context.Context, report Reporter, beyondWatched bool) (o outcome, err error) {
	o.view, err = survey.Open(ctx, e.Options, beyondWatched)
	if err != nil {
		return o, err
	}
	o.view.ShowProgress = e.progress.show
	o.report, o.well, err = report(ctx, o.view)
	return o, err
}

// unseenBeyondWatched is for a user who may not list the whole cluster.
func (e *Env) unseenBeyondWatched() []survey.Unchecked {
	if e.namesNamespaces {
		return nil
	}
	return []survey.Unchecked{{
		Cause: "no right to look for copies outside the controller's --watch-namespaces",
		Fix:   `grant the verb "list" in all namespaces, or give --watch-namespaces yourself to ask about those alone`,
	}}
}
