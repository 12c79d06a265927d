package plan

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

// decider asks the planner, and reads what the planner needs. A survey.View is one.
type decider interface {
	Decide(context.Context, plan.World, object.Ref) (plan.Decision, error)
	Survey(context.Context, plan.World, []object.Ref) ([]plan.Decision, error)
}

// simulation plays the planner's decisions to their end, on an overlay in place of the cluster.
type simulation struct {
	decider decider
	cluster *overlay.Overlay
	// world has the overlay, and no graces, as a deletion is worth showing before a grace has passed.
	world plan.World

	// writes are in the order in which they were played. last has each mirror's last decision.
	writes  []plan.Decision
	last    map[object.Ref]plan.Decision
	patches []pullsecret.Decision
	// graces names the flag that each deletion or handover would first wait out.
	graces map[object.Ref]string
}

// simulateAll plays the hub, and then each other cluster against what the hub has become.
func simulateAll(
	ctx context.Context, view *survey.View, start plan.World, accounts survey.Accounts, objects []object.Ref,
) (*simulation, error) {
	hub, err := simulate(ctx, view, start, objects)
	if err != nil {
		return nil, err
	}
	hub.patches = survey.AccountPatches(hub.world, accounts)
	for _, cluster := range view.Others() {
		w := survey.World(cluster)
		w.Source = hub.cluster
		other, err := simulate(ctx, view, w, objects)
		if err != nil {
			return nil, err
		}
		hub.writes = append(hub.writes, other.writes...)
		maps.Copy(hub.last, other.last)
		maps.Copy(hub.graces, other.graces)
	}
	return hub, nil
}

func simulate(ctx context.Context, d decider, start plan.World, objects []object.Ref) (*simulation, error) {
	decisions, err := d.Survey(ctx, survey.WithMassHolds(start), objects)
	if err != nil {
		return nil, err
	}
	s := &simulation{
		decider: d,
		cluster: overlay.New(start.Target),
		last:    map[object.Ref]plan.Decision{},
		graces:  map[object.Ref]string{},
	}
	s.world = s.cluster.In(start)
	s.world.Scope.DeleteGrace = 0
	s.world.Scope.MassDeleteGrace = 0

	for _, first := range decisions {
		s.graces[first.Mirror] = first.Reason.Grace()
		// As in the controller, a chain is written from its far end.
		chain := []object.Ref{first.Mirror}
		for link := range plan.EarlierLinks(s.world, first.Mirror) {
			if _, played := s.last[link]; played {
				break
			}
			chain = append(chain, link)
		}
		for _, link := range slices.Backward(chain) {
			if err := s.play(ctx, link); err != nil {
				return nil, err
			}
		}
	}
	return s, nil
}

// play makes the writes for one name, unless the name has been played.
func (s *simulation) play(ctx context.Context, ref object.Ref) error {
	if _, played := s.last[ref]; played {
		return nil
	}
	for {
		d, err := s.decider.Decide(ctx, s.world, ref)
		if err != nil {
			return err
		}
		s.last[ref] = d
		if d.Action != plan.None {
			s.writes = append(s.writes, d)
			s.cluster.Put(ref, written(d))
		}
		// Only a deletion can be followed by a second write: the create of a source that could not take the mirror over.
		if d.Action != plan.Delete {
			return nil
		}
	}
}

// keptByFinalizer reports whether a finalizer keeps the mirror from the end of its deletion.
func keptByFinalizer(d plan.Decision) bool {
	return d.Action.Deletes() && len(d.Current.Finalizers) > 0
}

// written is the mirror as the decision's write would leave it.
func written(d plan.Decision) *plan.Object {
	switch {
	case keptByFinalizer(d):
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

// changes lists the writes in the order of their Refs.
func (s *simulation) changes() []Change {
	changes := []Change{}
	for _, d := range s.writes {
		why := d.WhyWritten()
		if grace := s.graces[d.Mirror]; grace != "" && d.Withheld.Action == plan.None {
			why += " (after " + grace + ")"
		}
		actions := []plan.Action{d.Action}
		if keptByFinalizer(d) {
			actions = []plan.Action{plan.Delete}
		} else if d.Action == plan.Replace {
			actions = []plan.Action{plan.Delete, plan.Create}
		}
		for _, action := range actions {
			changes = append(changes, Change{Action: action, Ref: d.Mirror, Source: d.Source, Why: why})
		}
	}
	for _, d := range s.writes {
		changes = append(changes, backupChanges(d)...)
	}
	for _, d := range s.patches {
		changes = append(changes, Change{Action: plan.Update, Ref: d.Mirror, Source: d.Source, Why: d.Explain().Why})
	}
	slices.SortStableFunc(changes, func(a, b Change) int { return object.CompareRefs(a.Ref, b.Ref) })
	return changes
}

// deletes reports whether a mirror that the filter admits would go for good.
func (s *simulation) deletes(filter *survey.Filter) bool {
	return slices.ContainsFunc(s.writes, func(d plan.Decision) bool {
		return d.Action == plan.Delete && !d.Current.IsBackup() && filter.AdmitsMirror(d.Mirror, d.Source)
	})
}

// backupChanges lists the writes to the backup that a replacement needs, if it needs one.
func backupChanges(d plan.Decision) []Change {
	if !d.NeedsBackup() {
		return nil
	}
	create := Change{Action: plan.Create, Ref: plan.BackupRef(d.Mirror), Source: d.Source}
	create.Why = "it keeps what others have put on " + d.Mirror.Name + ", while that is replaced"
	if keptByFinalizer(d) {
		return []Change{create}
	}
	remove := create
	remove.Action = plan.Delete
	return []Change{create, remove}
}

// holds lists, in order, the mirrors that would keep their data: from a broken value, or because they are in use.
func (s *simulation) holds() (held []Hold) {
	for _, ref := range slices.SortedFunc(maps.Keys(s.last), object.CompareRefs) {
		if d := s.last[ref]; d.Reason == plan.BrokenValue || d.State() == plan.InUse {
			held = append(held, Hold{Ref: ref, Source: d.Source, Why: d.Explain().Why})
		}
	}
	return held
}

// problems lists the Warnings that would last once all is played: of the objects, and of whatever else has a status.
func (s *simulation) problems(objects []object.Ref) (found []survey.Problem) {
	subjects := slices.Clone(objects)
	statuses := map[object.Ref][]plan.Status{}
	for _, d := range s.last {
		for _, status := range d.Statuses() {
			subject := status.Subject()
			subjects = append(subjects, subject)
			statuses[subject] = append(statuses[subject], status)
		}
	}
	for _, subject := range object.SortRefs(subjects) {
		found = append(found, survey.Problems(s.world, subject, statuses[subject])...)
	}
	return found
}
