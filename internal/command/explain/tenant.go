package explain

import (
	"context"
	"fmt"
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/command/tenant"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// explainAsTenant is for a user who may not list the cluster.
func explainAsTenant(ctx context.Context, view *survey.View, ref object.Ref, to string) (*Explanation, error) {
	seen, err := tenant.NewInspector(view).Inspect(ctx, ref)
	if err != nil {
		return nil, err
	}
	o := seen.Object
	if o == nil {
		return nil, fmt.Errorf("%w; if you expect a mirror here, ask its source's owner to run: "+
			"reflector explain %s/NAME -n NAMESPACE --to %s", survey.NotFound(ref), ref.Kind.Singular(), ref.Namespace)
	}

	e := newExplanation(ref)
	e.Problems = append(e.Problems, seen.Problems()...)
	e.note("You may not list the whole cluster, so this is what can be known from ", ref.Namespace, ".")
	if seen.EventsError != nil {
		e.note("The controller's Warnings are not shown: ", seen.EventsError.Error(), ".")
	}
	switch {
	case o.Rules.Mirror != nil:
		e.setMirror(o)
		state, cause := seen.MirrorState()
		if state == plan.Filled {
			state = plan.Unknown // What explain is asked is whether the mirror is in sync.
		}
		e.add(ref, state, cause)
		e.AddNotChecked(seen.NotChecked()...)
	case o.Rules.Shares():
		e.Role = RoleSource
		e.addVisibleSource(seen.World, o, to)
	}

	isUnknown := func(f *Finding) bool { return f.State == plan.Unknown }
	if o.Rules.Shares() && (to == "" || slices.ContainsFunc(e.Findings, isUnknown)) {
		e.AddNotChecked(tenant.CopiesNotChecked(ref))
	}
	return e, nil
}

func (e *Explanation) addVisibleSource(w plan.World, source *plan.Object, to string) {
	if flag := w.Scope.BarsReads(source.Ref.Namespace); flag != "" {
		e.add(source.Ref, plan.Frozen, plan.OutOfScope(flag, "the source's namespace"))
	} else if to != "" {
		e.addInvisibleMirror(source, w.Target.Namespace(to))
	}
	e.addSourceNotes(source)
}

func (e *Explanation) addInvisibleMirror(source *plan.Object, ns *rules.Namespace) {
	mirror := source.Ref.At(ns.Name, source.MirrorName())
	permission := plan.Wants(source, mirror, ns)
	switch {
	case permission.Answer == rules.Yes:
		why := "the source wants a mirror there, but that cannot be read from here"
		e.add(mirror, plan.Unknown, plan.Cause{Rule: annotation.AutoEnabled.Name(), Why: why})
	case permission.ByNamespace:
		why := "that depends on the namespace's labels, which cannot be read from here"
		e.add(mirror, plan.Unknown, plan.Cause{Rule: permission.Rule.Name(), Why: why})
	default:
		e.add(mirror, plan.NotMirrored, plan.ExplainRefusal(source, permission, mirror, true))
	}
}
