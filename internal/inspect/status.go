package inspect

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Status is how every source and mirror stands.
type Status struct {
	// InSync is false if a mirror is not, or if a mistake in the annotations leaves open what is wanted.
	InSync   bool      `json:"inSync"`
	Sources  []*Source `json:"sources"`
	Problems []Problem `json:"problems"`
	// Unreached lists the other clusters that could not be looked at.
	Unreached []string `json:"unreached,omitzero"`
	// Adoptable lists the objects with the annotations of kubed or kubernetes-replicator.
	Adoptable []rules.Ref `json:"adoptable,omitzero"`
	// Controller is nil if no Lease was found.
	Controller *Controller `json:"controller,omitzero"`

	// Unabridged makes the text list everything, as the JSON always does.
	Unabridged bool `json:"-"`
}

// Controller is what its Lease says of one.
type Controller struct {
	Lease string `json:"lease"`
	// Alive is set while a leader renews the Lease.
	Alive   bool      `json:"alive"`
	Renewed time.Time `json:"renewed,omitzero"`
	Version string    `json:"version,omitzero"`
	Flags   []string  `json:"flags,omitzero"`
}

// Source is one source, and its mirrors.
type Source struct {
	rules.Ref
	// Missing is set for one that only its mirrors tell of.
	Missing   bool      `json:"missing,omitzero"`
	Synced    int       `json:"synced"`
	Wanted    int       `json:"wanted"`
	Expires   time.Time `json:"expires,omitzero"`
	OutOfSync []Mirror  `json:"outOfSync"`
	// Kept lists the mirrors that have outlived it, as it asked.
	Kept []Mirror `json:"kept,omitzero"`
}

// Mirror is one that is not in sync.
type Mirror struct {
	Cluster string `json:"cluster,omitzero"`
	// Kind is empty if it is the source's.
	Kind      rules.Kind `json:"kind,omitzero"`
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	State     State      `json:"state"`
	Expires   time.Time  `json:"expires,omitzero"`
}

// State is how a source stands with one mirror, or one namespace.
type State string

// The states.
const (
	InSync      State = "in sync"
	Differs     State = "other content"
	Outdated    State = "outdated"
	Missing     State = "missing"
	Blocked     State = "blocked"
	Held        State = "held"
	Kept        State = "kept"
	Unwanted    State = "unwanted"
	Frozen      State = "frozen"
	NotMirrored State = "not mirrored"
	// Unknown is for a user who may not read enough. Pending and Failing are for wait.
	Unknown State = "unknown"
	Pending State = "pending"
	Failing State = "failing"
)

// stateOf takes one of the decision's statuses.
func stateOf(d plan.Decision, status plan.Status) State {
	switch {
	case status.State == plan.Synced:
		return InSync
	case status != d.Status, d.Unrelated():
		return Blocked
	case status.State == plan.Kept:
		return Kept
	case d.Held != "":
		return Held
	case d.Action == plan.Delete, d.Current != nil && d.Current.Deleting() && d.Permission.Answer == rules.No:
		return Unwanted
	case d.Differs():
		return Differs
	case d.Action == plan.Create:
		return Missing
	case status.State == plan.Pending:
		return Outdated
	default:
		return Blocked
	}
}

// Problem is a Warning that the controller would give about an object.
type Problem struct {
	rules.Ref
	Reason  rules.Reason `json:"reason"`
	Message string       `json:"message"`
}

func (p Problem) String() string {
	return rules.Printable(fmt.Sprintf("%s: %s: %s", p.Ref, p.Reason, p.Message))
}

func problems(w plan.World, ref rules.Ref, statuses []plan.Status) (found []Problem) {
	for _, warning := range plan.Warnings(w, ref, statuses) {
		found = append(found, Problem{warning.Ref, warning.Reason, warning.Message()})
	}
	return found
}

// TakeStatus lists the cluster, and judges every mirror.
func TakeStatus(ctx context.Context, s *store.Store, filter Filter) (*Status, error) {
	status := &Status{InSync: true, Sources: []*Source{}, Problems: []Problem{}}
	decisions, err := filter.survey(ctx, s)
	if err != nil {
		return status, err
	}
	decisions = append(decisions, accountWrites(s, s.World())...)
	failures := findFailures(ctx, s, decisions)
	for i, d := range decisions {
		decisions[i].Problem = cmp.Or(failures[d.Mirror], d.Problem)
	}
	tally{Status: status, store: s, sources: map[rules.Ref]*Source{}, subjects: map[rules.Ref][]plan.Status{}}.take(decisions, &filter)
	if status.Unreached = slices.Sorted(maps.Keys(s.Unreached())); status.Unreached != nil {
		status.InSync = false
	}
	for _, ref := range slices.SortedFunc(maps.Keys(s.Peers()), rules.CompareRefs) {
		if filter.admits(ref) {
			status.Adoptable = append(status.Adoptable, ref)
		}
	}
	return status, nil
}

// tally adds up a Status.
type tally struct {
	*Status
	store    *store.Store
	sources  map[rules.Ref]*Source
	subjects map[rules.Ref][]plan.Status
}

func (t tally) take(decisions []plan.Decision, filter *Filter) {
	for _, source := range t.store.Sources() {
		if filter.admits(source.Ref) {
			t.source(source.Ref)
		}
	}
	for ref := range t.store.Scope().Declared {
		if filter.admits(ref) && t.store.Scope().Reads(ref.Namespace) {
			t.source(ref) // Even if it is missing, which may be a slip in its name.
		}
	}
	for _, ref := range t.store.Subjects() {
		if filter.admits(ref) {
			t.subjects[ref] = nil
		}
	}
	for _, d := range decisions {
		for _, status := range d.Statuses() {
			if filter.admitsMirror(status.Mirror, status.Source) {
				t.add(d, status)
			}
		}
	}

	for _, ref := range slices.SortedFunc(maps.Keys(t.sources), rules.CompareRefs) {
		t.Sources = append(t.Sources, t.sources[ref])
	}
	for _, ref := range slices.SortedFunc(maps.Keys(t.subjects), rules.CompareRefs) {
		t.InSync = t.InSync && len(problems(t.store.World(), ref, nil)) == 0
		t.Problems = append(t.Problems, problems(t.store.World(), ref, t.subjects[ref])...)
	}
}

func (t tally) source(ref rules.Ref) *Source {
	if t.sources[ref] == nil {
		object, known := t.store.Object(ref)
		t.sources[ref] = &Source{Ref: ref, Missing: known && object == nil, OutOfSync: []Mirror{}}
		if object != nil {
			t.sources[ref].Expires = object.Expiry()
		}
	}
	return t.sources[ref]
}

func (t tally) add(d plan.Decision, status plan.Status) {
	state := stateOf(d, status)
	t.InSync = t.InSync && (state == InSync || state == Kept)
	t.subjects[status.Subject()] = append(t.subjects[status.Subject()], status)
	if status.Source.IsZero() {
		return
	}
	source := t.source(status.Source)
	if state != Unwanted && state != Kept {
		source.Wanted++
	}
	if state == InSync {
		source.Synced++
		return
	}
	mirror := Mirror{Cluster: status.Mirror.Cluster, Namespace: status.Mirror.Namespace, Name: status.Mirror.Name, State: state}
	if status.Mirror.Kind != status.Source.Kind {
		mirror.Kind = status.Mirror.Kind
	}
	if status == d.Status {
		mirror.Expires = d.Expiry()
	}
	if state == Kept {
		source.Kept = append(source.Kept, mirror)
	} else {
		source.OutOfSync = append(source.OutOfSync, mirror)
	}
}
