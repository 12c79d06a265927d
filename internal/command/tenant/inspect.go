// Package tenant finds out how one object stands, with no list of the cluster.
//
// It needs only the right to get the object. It says more if the user may also list the Events
// of that namespace, get the Namespace, or get the object's source.
package tenant

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/reflector/reflector/internal/command/overlay"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Inspection is what could be seen of one object.
type Inspection struct {
	// Object is nil if it does not exist. The rest is then zero.
	Object *plan.Object
	// World has the object, its Namespace, and the sources before it, as far as those could be read.
	World plan.World
	// UnseenSource is the nearest source in a mirror's chain that could not be read, or zero.
	UnseenSource object.Ref
	// Events are the controller's Warnings about the object since its last write, but for those that have ended.
	Events []plan.Warning
	// EventsError says why the Events could not be listed, or is nil.
	EventsError error
}

// Inspector makes each request once, however many objects it is asked about.
type Inspector struct {
	view       *survey.View
	objects    memo[object.Ref, *plan.Object]
	namespaces memo[string, *rules.Namespace]
	events     memo[string, []plan.Warning]
}

// NewInspector has seen nothing yet.
func NewInspector(view *survey.View) *Inspector { return &Inspector{view: view} }

// Inspect fails only if the object itself cannot be read, or the server is in trouble.
func (i *Inspector) Inspect(ctx context.Context, ref object.Ref) (*Inspection, error) {
	o, err := i.get(ctx, ref)
	if o == nil {
		return &Inspection{}, err
	}
	visible := overlay.Empty()
	visible.Put(ref, o)
	found := &Inspection{Object: o, World: visible.In(i.view.Hub.World())}

	ns, err := i.namespaces.get(ref.Namespace, func() (*rules.Namespace, error) {
		return i.view.GetNamespace(ctx, ref.Namespace)
	})
	if err != nil {
		return nil, err
	}
	visible.PutNamespace(ns)
	found.UnseenSource, err = i.addSources(ctx, visible, o)
	if err != nil {
		return nil, err
	}

	events, err := i.events.get(ref.Namespace, func() ([]plan.Warning, error) {
		return i.view.Hub.Events(ctx, ref.Namespace, "type=Warning")
	})
	found.EventsError = err
	found.Events = slices.DeleteFunc(slices.Clone(events), func(event plan.Warning) bool {
		return event.UID != o.UID || event.Effect == plan.Ended || event.Occurred.Before(o.WrittenAt())
	})
	return found, nil
}

// addSources follows a chain until it starts, breaks or turns in a cycle, or a source is out of sight.
func (i *Inspector) addSources(
	ctx context.Context, visible *overlay.Overlay, link *plan.Object,
) (unseen object.Ref, err error) {
	for link != nil && link.Rules.Mirror != nil && link.Rules.Mirror.Valid() {
		source := link.Rules.Mirror.Source
		if passed, _ := visible.Object(source); passed != nil {
			break
		}
		if !i.view.Hub.Scope().Mirrors(source.Kind) {
			return source, nil
		}
		link, err = i.get(ctx, source)
		if kube.ClassOf(err) == kube.Forbidden {
			return source, nil
		}
		visible.Put(source, link)
	}
	return object.Ref{}, err
}

func (i *Inspector) get(ctx context.Context, ref object.Ref) (*plan.Object, error) {
	return i.objects.get(ref, func() (o *plan.Object, err error) {
		full, err := i.view.Hub.GetFull(ctx, ref)
		if full != nil {
			o = i.view.Hub.Describe(ref.Kind, full)
		}
		return o, err
	})
}

// Problems lists the mistakes in the object's annotations, and then the Events that say something else.
func (s *Inspection) Problems() []survey.Problem {
	ref := s.Object.Ref
	problems := survey.Problems(s.World, ref, nil)
	mistakes := len(problems)
	for _, event := range s.Events {
		saysTheSame := func(mistake survey.Problem) bool { return mistake.Message == event.Cause }
		if !slices.ContainsFunc(problems[:mistakes], saysTheSame) {
			message := event.Cause + " (the controller, at " + display.Time(event.Occurred) + ")"
			problems = append(problems, survey.Problem{Ref: ref, Reason: event.Reason, Message: message})
		}
	}
	return problems
}

// SourceNotChecked takes an inspection that has an UnseenSource.
func (s *Inspection) SourceNotChecked() survey.Unchecked {
	return survey.Unchecked{
		Cause: "no right to get the source, " + s.UnseenSource.String() + ", so its mirror is not compared with it",
		Fix:   "for the whole answer, ask someone who may read the source",
	}
}

// EventsNotChecked takes an inspection that has an EventsError.
func (s *Inspection) EventsNotChecked() survey.Unchecked {
	return survey.Failed(s.EventsError, "the controller's Warnings are not seen")
}

// CopiesNotChecked is the Unchecked for an object that others may mirror.
func CopiesNotChecked(ref object.Ref) survey.Unchecked {
	return survey.Unchecked{
		Cause: "no right to look outside " + ref.Namespace + " for the mirrors of " + ref.String(),
		Fix:   "for the whole answer, ask someone who may list the cluster",
	}
}

// NeitherSourceNorMirror is the error for such an object, if the user has named it.
func NeitherSourceNorMirror(ref object.Ref) error {
	return fmt.Errorf("%s is neither a source nor a mirror; check the name, and -n", ref)
}

// memo has the first result for each key.
type memo[K comparable, V any] struct {
	mu      sync.Mutex
	results map[K]func() (V, error)
}

func (m *memo[K, V]) get(key K, fetch func() (V, error)) (V, error) {
	m.mu.Lock()
	if m.results == nil {
		m.results = map[K]func() (V, error){}
	}
	if m.results[key] == nil {
		m.results[key] = sync.OnceValues(fetch)
	}
	result := m.results[key]
	m.mu.Unlock()
	return result()
}
