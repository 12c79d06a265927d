package inspect

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// simulation plays the planner's decisions to their end, on an overlay in place of the cluster.
type simulation struct {
	store *store.Store
	*overlay
	start plan.World
	// writes are in the order in which they were played. last has each mirror's last decision.
	writes []plan.Decision
	last   map[rules.Ref]plan.Decision
	// holds says what each deletion first waits for.
	holds map[rules.Ref]plan.Hold
}

// simulateEverywhere plays the hub, and then each other cluster against what that has become.
func simulateEverywhere(ctx context.Context, s *store.Store, start plan.World, subjects []rules.Ref) (*simulation, error) {
	hub, err := simulate(ctx, s, start, subjects)
	for _, cluster := range s.Reached() {
		if err != nil {
			break
		}
		w := worldOf(cluster)
		w.Source = hub.overlay
		var remote *simulation
		if remote, err = simulate(ctx, cluster, w, subjects); err == nil {
			hub.writes = append(hub.writes, remote.writes...)
			maps.Copy(hub.last, remote.last)
			maps.Copy(hub.holds, remote.holds)
		}
	}
	return hub, err
}

func simulate(ctx context.Context, s *store.Store, start plan.World, subjects []rules.Ref) (*simulation, error) {
	r := &simulation{store: s, overlay: newOverlay(start.Target), start: start, last: map[rules.Ref]plan.Decision{}, holds: map[rules.Ref]plan.Hold{}}
	decisions, err := survey(ctx, s, r.in(start), subjects)
	if err != nil {
		return nil, err
	}
	for _, d := range decisions {
		r.holds[d.Mirror] = d.Held
		for _, link := range slices.Backward(append([]rules.Ref{d.Mirror}, plan.Upstream(r.world(), d.Mirror)...)) {
			if err := r.settle(ctx, link); err != nil {
				return nil, err
			}
		}
	}
	r.writes = append(r.writes, accountWrites(s, r.world())...)
	return r, nil
}

// world has no grace, as a deletion is worth showing before that has passed.
func (r *simulation) world() plan.World {
	w := r.in(r.start)
	w.Scope.DeleteGrace = 0
	return w
}

func (r *simulation) settle(ctx context.Context, ref rules.Ref) error {
	// Only a deletion can be followed by a second write: another source's create.
	for d, decided := r.last[ref]; !decided || d.Action == plan.Delete; decided = true {
		var err error
		if d, err = decide(ctx, r.store, r.world(), ref); err != nil {
			return err
		}
		if r.last[ref] = d; d.Action != plan.None {
			r.writes = append(r.writes, d)
			r.put(ref, written(d))
		}
	}
	return nil
}

// blockedByFinalizer reports whether a finalizer keeps the mirror from the end of its deletion.
func blockedByFinalizer(d plan.Decision) bool {
	return d.Action.Deletes() && len(d.Current.Finalizers) > 0
}

// written is the mirror as the decision's write would leave it.
func written(d plan.Decision) *plan.Object {
	switch {
	case blockedByFinalizer(d):
		object := *d.Current
		object.DeletedAt = new(time.Now())
		return &object
	case d.Action == plan.Delete:
		return nil
	default:
		object := plan.Stamp(d, time.Now())
		object.Rules = rules.ParseIn(object.Ref, object.Annotations, d.Hub)
		return object
	}
}

// problems lists the Warnings that would last, once all is played.
func (r *simulation) problems(subjects []rules.Ref) (found []Problem) {
	statuses := map[rules.Ref][]plan.Status{}
	for _, d := range r.last {
		for _, status := range d.Statuses() {
			statuses[status.Subject()], subjects = append(statuses[status.Subject()], status), append(subjects, status.Subject())
		}
	}
	for _, subject := range rules.SortRefs(subjects) {
		found = append(found, problems(r.world(), subject, statuses[subject])...)
	}
	return found
}
