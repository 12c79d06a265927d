// Package simulation plays the planner's decisions to their end, on an overlay in place of the cluster.
package simulation

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/command/overlay"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Decider asks the planner, and reads what the planner needs. A survey.View is one.
type Decider interface {
	Decide(context.Context, plan.World, object.Ref) (plan.Decision, error)
	Survey(context.Context, plan.World, []object.Ref) ([]plan.Decision, error)
}

// Simulation is one cluster, with the writes that have been played.
type Simulation struct {
	decider Decider
	cluster *overlay.Overlay
	// World has the overlay, and no graces or waves, as a write is worth showing before its time has come.
	World plan.World

	// Writes are in the order in which they were played. Last has each mirror's last decision.
	Writes  []plan.Decision
	Last    map[object.Ref]plan.Decision
	Patches []pullsecret.Decision
	// Graces names the flag that each deletion or handover would first wait out.
	Graces map[object.Ref]string
}

// RunAll plays the hub, and then each other cluster against what the hub has become.
func RunAll(
	ctx context.Context, view *survey.View, start plan.World, accounts survey.Accounts, objects []object.Ref,
) (*Simulation, error) {
	hub, err := Run(ctx, view, start, objects)
	if err != nil {
		return nil, err
	}
	hub.Patches = survey.AccountPatches(hub.World, accounts)
	for _, cluster := range view.Others() {
		w := survey.World(cluster)
		w.Source = hub.cluster
		other, err := Run(ctx, view, w, objects)
		if err != nil {
			return nil, err
		}
		hub.Writes = append(hub.Writes, other.Writes...)
		maps.Copy(hub.Last, other.Last)
		maps.Copy(hub.Graces, other.Graces)
	}
	return hub, nil
}

// New has played nothing yet.
func New(d Decider, start plan.World) *Simulation {
	s := &Simulation{
		decider: d,
		cluster: overlay.New(start.Target),
		Last:    map[object.Ref]plan.Decision{},
		Graces:  map[object.Ref]string{},
	}
	s.World = s.cluster.In(start)
	s.World.Scope.DeleteGrace = 0
	s.World.Scope.MassDeleteGrace = 0
	s.World.SkipWaves = true
	return s
}

// Run plays every mirror in the World's Target that the objects have, want or are.
func Run(ctx context.Context, d Decider, start plan.World, objects []object.Ref) (*Simulation, error) {
	decisions, err := d.Survey(ctx, survey.WithMassHolds(start), objects)
	if err != nil {
		return nil, err
	}
	s := New(d, start)
	for _, first := range decisions {
		s.Graces[first.Mirror] = first.Reason.Grace()
		if err := s.Play(ctx, first.Mirror); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// Play makes the writes for one name. As in the controller, a chain is written from its far end.
func (s *Simulation) Play(ctx context.Context, mirror object.Ref) error {
	chain := []object.Ref{mirror}
	for link := range plan.EarlierLinks(s.World, mirror) {
		if _, played := s.Last[link]; played {
			break
		}
		chain = append(chain, link)
	}
	for _, link := range slices.Backward(chain) {
		if err := s.playLink(ctx, link); err != nil {
			return err
		}
	}
	return nil
}

// playLink does nothing for a name that has been played.
func (s *Simulation) playLink(ctx context.Context, ref object.Ref) error {
	if _, played := s.Last[ref]; played {
		return nil
	}
	for {
		d, err := s.decider.Decide(ctx, s.World, ref)
		if err != nil {
			return err
		}
		s.Last[ref] = d
		onlyMarksHold := (d.State() == plan.InUse || d.IsWaiting()) && d.MarksOnly()
		if d.Action != plan.None && !onlyMarksHold {
			s.Writes = append(s.Writes, d)
			s.cluster.Put(ref, written(d))
		}
		// Only a deletion can be followed by a second write: the create of a source that could not take the mirror over.
		if d.Action != plan.Delete {
			return nil
		}
	}
}

// KeptByFinalizer reports whether a finalizer keeps the mirror from the end of its deletion.
func KeptByFinalizer(d plan.Decision) bool {
	return d.Action.Deletes() && len(d.Current.Finalizers) > 0
}

// written is the mirror as the decision's write would leave it.
func written(d plan.Decision) *plan.Object {
	switch {
	case KeptByFinalizer(d):
		deleting := *d.Current
		deleting.DeletedAt = new(time.Now())
		return &deleting
	case d.Action == plan.Delete:
		return nil
	default:
		o := plan.Stamp(d, time.Now())
		o.Rules = rules.ParseIn(o.Ref, o.Annotations, d.Hub)
		o.SetBody(o.Body)
		return o
	}
}
