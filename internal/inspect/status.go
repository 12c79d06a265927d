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

// Status is how every source and mirror stands.
type Status struct {
	// InSync is false if a mirror is not, or if a mistake in the annotations leaves open what is wanted.
	InSync   bool      `json:"inSync"`
	Sources  []*Source `json:"sources"`
	Problems []Problem `json:"problems"`

	// Unabridged makes the text list everything, as the JSON always does.
	Unabridged bool `json:"-"`
}

// Source is one source, and its mirrors.
type Source struct {
	Ref
	// Missing is set for one that only its mirrors tell of.
	Missing   bool      `json:"missing,omitzero"`
	Synced    int       `json:"synced"`
	Wanted    int       `json:"wanted"`
	Expires   time.Time `json:"expires,omitzero"`
	OutOfSync []Mirror  `json:"outOfSync"`
}

// Mirror is one that is not in sync.
type Mirror struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	State     State     `json:"state"`
	Expires   time.Time `json:"expires,omitzero"`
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
	Unwanted    State = "unwanted"
	Frozen      State = "frozen"
	NotMirrored State = "not mirrored"
)

// stateOf takes one of the decision's verdicts.
func stateOf(d plan.Decision, v plan.Verdict) State {
	switch {
	case v.State == plan.Synced:
		return InSync
	case v != d.Verdict, d.Unrelated():
		return Blocked
	case d.Held != "":
		return Held
	case d.Action == plan.Delete:
		return Unwanted
	case d.Differs():
		return Differs
	case d.Action == plan.Create:
		return Missing
	case v.State == plan.Pending:
		return Outdated
	default:
		return Blocked
	}
}

// Problem is a Warning that the controller would give about an object.
type Problem struct {
	Ref
	rules.Problem
}

func problems(w plan.World, key rules.Key, verdicts []plan.Verdict) (found []Problem) {
	for _, warning := range plan.Warnings(w, key, verdicts) {
		found = append(found, Problem{refTo(warning.Kind, warning.Key), warning.Problem})
	}
	return found
}

// TakeStatus lists the view, and judges every mirror.
func TakeStatus(ctx context.Context, view *store.View, filter Filter) (*Status, error) {
	status := &Status{InSync: true, Sources: []*Source{}, Problems: []Problem{}}
	return status, surveyAll(ctx, view, filter, func(s *store.Store, decisions []plan.Decision) error {
		t := tally{Status: status, store: s, sources: map[rules.Key]*Source{}, subjects: map[rules.Key][]plan.Verdict{}}
		t.take(decisions, filter)
		return nil
	})
}

// tally adds one kind to a Status.
type tally struct {
	*Status
	store    *store.Store
	sources  map[rules.Key]*Source
	subjects map[rules.Key][]plan.Verdict
}

func (t tally) take(decisions []plan.Decision, filter Filter) {
	for _, source := range t.store.Sources() {
		if filter.admits(source.Key) {
			t.source(source.Key)
		}
	}
	for _, key := range t.store.Subjects() {
		if filter.admits(key) {
			t.subjects[key] = nil
		}
	}
	for _, d := range decisions {
		for _, v := range d.Verdicts() {
			if filter.admits(v.Mirror, v.Source) {
				t.add(d, v)
			}
		}
	}

	for _, key := range slices.SortedFunc(maps.Keys(t.sources), rules.CompareKeys) {
		t.Sources = append(t.Sources, t.sources[key])
	}
	for _, key := range slices.SortedFunc(maps.Keys(t.subjects), rules.CompareKeys) {
		t.InSync = t.InSync && len(problems(t.store, key, nil)) == 0
		t.Problems = append(t.Problems, problems(t.store, key, t.subjects[key])...)
	}
}

func (t tally) source(key rules.Key) *Source {
	if t.sources[key] == nil {
		object, known := t.store.Object(key)
		t.sources[key] = &Source{Ref: refTo(t.store.Kind(), key), Missing: known && object == nil, OutOfSync: []Mirror{}}
		if object != nil {
			t.sources[key].Expires = object.Expiry()
		}
	}
	return t.sources[key]
}

func (t tally) add(d plan.Decision, v plan.Verdict) {
	state := stateOf(d, v)
	t.InSync = t.InSync && state == InSync
	t.subjects[v.Subject()] = append(t.subjects[v.Subject()], v)
	if v.Source == (rules.Key{}) {
		return
	}
	source := t.source(v.Source)
	if state != Unwanted {
		source.Wanted++
	}
	if state == InSync {
		source.Synced++
		return
	}
	mirror := Mirror{Namespace: v.Mirror.Namespace, Name: v.Mirror.Name, State: state}
	if v == d.Verdict {
		mirror.Expires = d.Expiry()
	}
	source.OutOfSync = append(source.OutOfSync, mirror)
}
