package inspect

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// ExplainLocally is Explain for a user who may not list the cluster. It needs only the right to get the
// object, and says more if the user may also list its Events, or get its source.
func ExplainLocally(ctx context.Context, s *store.Store, ref rules.Ref, to string) (*Explanation, error) {
	whole, err := s.GetWhole(ctx, ref)
	if err != nil {
		return nil, err
	}
	if whole == nil {
		return nil, fmt.Errorf("%w; if you expect a mirror here, ask its source's owner to run: reflector explain %s/NAME -n NAMESPACE --to %s",
			notFound(ref), ref.Kind.Singular(), ref.Namespace)
	}
	object, cluster := s.Describe(ref.Kind, whole), newOverlay(noCluster{})
	cluster.put(ref, object)
	w := cluster.in(s.World())
	e := newExplanation(ref)
	e.Problems = append(e.Problems, problems(w, ref, nil)...)
	e.Notes = append(e.Notes, "You may not list the whole cluster, so this is what can be known from "+ref.Namespace+".")

	if object.Rules.Mirror != nil {
		e.setMirror(object)
		if source, err := sourceIfMirrored(ctx, s, e.Source); errors.Is(err, errNotMirrored) || kube.ClassOf(err) == kube.Forbidden {
			e.add(ref, Unknown, uncompared(object))
		} else if err != nil {
			return nil, err
		} else {
			if source != nil {
				cluster.put(e.Source, s.Describe(e.Source.Kind, source))
			}
			e.addLocalMirror(w, object)
		}
	} else if object.Rules.Shares() {
		e.Role = RoleSource
		e.addLocalSource(w, object, to)
	}
	e.addEvents(ctx, s, object)
	return e, nil
}

var errNotMirrored = errors.New("the source is not of a kind that is looked at")

func sourceIfMirrored(ctx context.Context, s *store.Store, source rules.Ref) (*store.Whole, error) {
	if !s.Scope().Mirrors(source.Kind) {
		return nil, errNotMirrored
	}
	return s.GetWhole(ctx, source)
}

func uncompared(mirror *plan.Object) Cause {
	if !mirror.Filled() {
		return Cause{rules.Reflects.Name(), "it has never been filled, and its source cannot be read from here", "see any problem below, or ask the source's owner to allow " + mirror.Ref.Namespace}
	}
	why := "its source cannot be read from here, so they cannot be compared"
	if at := writtenAt(mirror); !at.IsZero() {
		why = "it was last written at " + at.Format(time.RFC3339) + ", but " + why
	}
	return Cause{Why: why}
}

func (e *Explanation) addLocalMirror(w plan.World, mirror *plan.Object) {
	d := plan.Decide(w, mirror.Ref)
	switch {
	case d.State == "":
		e.add(mirror.Ref, Frozen, advisor{w, mirror.Ref.Namespace}.onMirror(d))
	case d.State != plan.Pending || d.Action != plan.None:
		e.add(mirror.Ref, stateOf(d, d.Status), advisor{w, mirror.Ref.Namespace}.onMirror(d))
	case d.Differs():
		e.add(mirror.Ref, Differs, Cause{Why: "it holds other content than its source gives; what the namespace's labels say cannot be read from here"})
	case d.UpToDate() == rules.Yes:
		e.add(mirror.Ref, InSync, Cause{Why: "it holds what its source gives"})
	default:
		e.add(mirror.Ref, Unknown, uncompared(mirror))
	}
}

func (e *Explanation) addLocalSource(w plan.World, source *plan.Object, to string) {
	if flag := w.Scope.BarsReads(source.Ref.Namespace); flag != "" {
		e.add(source.Ref, Frozen, frozenBy(flag, "the source's namespace"))
	} else if to != "" {
		mirror := source.Ref.At(to, source.MirrorName())
		switch permission := plan.Wants(source, mirror, w.Target.Namespace(to)); {
		case permission.Answer == rules.Yes:
			e.add(mirror, Unknown, Cause{rules.AutoEnabled.Name(), "the source wants a mirror there, but that cannot be read from here", ""})
		case permission.ByNamespace:
			e.add(mirror, Unknown, Cause{permission.Rule.Name(), "that depends on the namespace's labels, which cannot be read from here", ""})
		default:
			e.add(mirror, NotMirrored, advisor{w, to}.onRefusal(source, permission, true))
		}
	}
	e.addSourceNotes(source)
}

// addEvents adds what the controller has lately said of the object.
func (e *Explanation) addEvents(ctx context.Context, s *store.Store, object *plan.Object) {
	events, err := s.Events(ctx, e.Namespace, fmt.Sprintf("involvedObject.kind=%s,involvedObject.name=%s", e.Kind, e.Name))
	if err != nil {
		e.Notes = append(e.Notes, "The controller's Warnings are not shown: "+err.Error()+".")
	}
	known := map[string]bool{}
	for _, problem := range e.Problems {
		known[problem.Message] = true
	}
	for _, event := range events {
		if event.UID == object.UID && !known[event.Cause] && !event.Occurred.Before(writtenAt(object)) {
			e.Problems = append(e.Problems, Problem{e.Ref, event.Reason, event.Cause + " (the controller, at " + event.Occurred.UTC().Format(time.RFC3339) + ")"})
		}
	}
}
