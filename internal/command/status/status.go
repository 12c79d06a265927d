package status

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/command"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Report is how every source and mirror stands.
type Report struct {
	// InSync is false if a mirror is not in sync or was not seen, or if a mistake leaves open what is wanted.
	InSync   bool             `json:"inSync"`
	Sources  []*Source        `json:"sources"`
	Problems []survey.Problem `json:"problems"`
	// LatePods lists the pods that lack a pull secret which their account has.
	LatePods []LatePod `json:"latePods,omitzero"`
	// Mirrors is nil unless the user may not list the cluster. It then has each mirror that is in sight.
	Mirrors []VisibleMirror `json:"mirrors,omitzero"`
	// Unreached lists the other clusters that could not be looked at.
	Unreached []string `json:"unreached,omitzero"`
	// Adoptable lists the objects with the annotations of kubed or kubernetes-replicator.
	Adoptable []object.Ref `json:"adoptable,omitzero"`
	// Controller is nil if no Lease was found.
	Controller *command.Controller `json:"controller,omitzero"`
	command.Coverage

	// unabridged makes the text list everything, as the JSON always does.
	unabridged bool
}

func (r *Report) isWell() bool {
	isStuck := func(pod LatePod) bool { return !pod.Running }
	return r.InSync && !r.controllerIsDown() && !slices.ContainsFunc(r.LatePods, isStuck)
}

// AddNotChecked also takes back the claim that all is in sync.
func (r *Report) AddNotChecked(unchecked ...survey.Unchecked) {
	r.Coverage.AddNotChecked(unchecked...)
	r.InSync = r.InSync && r.NotChecked == nil
}

// Source is one source, and its mirrors.
type Source struct {
	object.Ref
	// Missing is set for a source that only its mirrors tell of.
	Missing   bool      `json:"missing,omitzero"`
	Synced    int       `json:"synced"`
	Wanted    int       `json:"wanted"`
	Expires   time.Time `json:"expires,omitzero"`
	OutOfSync []Mirror  `json:"outOfSync"`
	// Kept lists the mirrors that have outlived the source, as the source asked.
	Kept []Mirror `json:"kept,omitzero"`
	// Waves is nil for a source without any.
	Waves  []Wave `json:"waves,omitzero"`
	Paused bool   `json:"paused,omitzero"`
}

// Mirror is a mirror that is not in sync.
type Mirror struct {
	Cluster string `json:"cluster,omitzero"`
	// Kind is empty if it is the source's.
	Kind      object.Kind `json:"kind,omitzero"`
	Namespace string      `json:"namespace"`
	Name      string      `json:"name"`
	State     plan.State  `json:"state"`
	Expires   time.Time   `json:"expires,omitzero"`
	// KeptBy names the users, or the own keys, of a mirror that is in use.
	KeptBy string `json:"keptBy,omitzero"`
}

// take lists the cluster, and judges every mirror.
func take(ctx context.Context, view *survey.View, filter survey.Filter) (*Report, error) {
	mirrors, err := filter.Survey(ctx, view)
	if err != nil {
		return nil, err
	}
	if named, _ := view.Hub.Object(filter.Object); named != nil && isIgnored(view, named) {
		if err := filter.RequireMirrors(view); err != nil {
			return nil, err
		}
	}
	w := view.Hub.World()
	accounts := survey.AccountChanges(w, view.Accounts())

	t := newTally(w, &filter, view.Failures(ctx, mirrors, accounts))
	for _, source := range view.Hub.Sources() {
		t.addSource(source.Ref)
	}
	for declared := range w.Scope.Declared {
		t.addSource(declared) // Even if the source is missing, which may be a slip in its name.
	}
	for _, ref := range view.Hub.ObjectsToCheck() {
		t.addSubject(ref)
	}
	states := survey.States(w, mirrors)
	for _, d := range mirrors {
		t.addDecision(d, states[d.Mirror])
	}
	for _, d := range accounts {
		t.add(d.Status, d.State(), time.Time{})
	}

	for _, orphan := range filter.Unlinked() {
		if !orphan.Current {
			t.add(plan.Status{Mirror: orphan.Ref, Source: filter.Object}, plan.Unknown, time.Time{})
		}
	}

	report := t.report()
	report.Unreached = slices.Sorted(maps.Keys(view.Unreached()))
	report.InSync = report.InSync && report.Unreached == nil
	for _, ref := range slices.SortedFunc(maps.Keys(view.Peers()), object.CompareRefs) {
		if filter.Admits(ref) {
			report.Adoptable = append(report.Adoptable, ref)
		}
	}
	if err := report.addWaves(ctx, view); err != nil {
		return nil, err
	}
	return report, report.addLatePods(ctx, view, attachments(view, &filter))
}

// isIgnored reports whether the controller would neither write the object nor read its annotations.
func isIgnored(view *survey.View, o *plan.Object) bool {
	certificates, _ := view.Hub.Certificates(o.Ref)
	isRead := view.Hub.Scope().Reads(o.Ref.Namespace) && (!o.Foreign || certificates != nil)
	return o.Rules.Mirror == nil && !isRead
}

// tally adds up a Report. It passes over whatever the filter does not admit.
type tally struct {
	world    plan.World
	filter   *survey.Filter
	failures survey.Failures

	inSync  bool
	sources map[object.Ref]*Source
	// subjects has each object that may have problems, with the statuses whose Subject it is.
	subjects map[object.Ref][]plan.Status
}

func newTally(w plan.World, filter *survey.Filter, failures survey.Failures) *tally {
	return &tally{
		world:    w,
		filter:   filter,
		failures: failures,
		inSync:   true,
		sources:  map[object.Ref]*Source{},
		subjects: map[object.Ref][]plan.Status{},
	}
}

func (t *tally) addSource(ref object.Ref) {
	if t.filter.Admits(ref) && t.world.Scope.Reads(ref.Namespace) {
		t.source(ref)
	}
}

func (t *tally) addSubject(ref object.Ref) {
	if t.filter.Admits(ref) && t.subjects[ref] == nil {
		t.subjects[ref] = []plan.Status{}
	}
}

// addDecision takes the mirror's state as survey.States gives it.
func (t *tally) addDecision(d plan.Decision, state plan.State) {
	// A question about one object is about all its copies. Any other is about the controller's scope.
	askedThoughFrozen := d.BarredBy != "" && !t.filter.Object.IsZero()
	if d.State().Counts() || askedThoughFrozen {
		t.add(d.Status, state, d.Expiry())
	}
	for _, rival := range d.Rivals {
		t.add(rival, rival.State(), time.Time{})
	}
}

func (t *tally) add(status plan.Status, state plan.State, expires time.Time) {
	if !t.filter.AdmitsMirror(status.Mirror, status.Source) {
		return
	}
	if failure, failing := t.failures[status.Mirror]; failing && isWritten(status.State()) {
		status = status.Failed(failure)
	}
	t.inSync = t.inSync && (state == plan.InSync || state == plan.Kept)
	// Such a mirror has all that its source gives, but not a key that its mapping asks for.
	t.inSync = t.inSync && status.Problem.Reason != problem.ReasonKeyMissing
	t.subjects[status.Subject()] = append(t.subjects[status.Subject()], status)
	if status.Source.IsZero() {
		return
	}

	ref := status.Mirror
	mirror := Mirror{Cluster: ref.Cluster, Namespace: ref.Namespace, Name: ref.Name, State: state, Expires: expires}
	mirror.KeptBy = status.KeptBy
	if ref.Kind != status.Source.Kind {
		mirror.Kind = ref.Kind
	}
	source := t.source(status.Source)
	switch state {
	case plan.InSync:
		source.Wanted++
		source.Synced++
	case plan.Kept:
		source.Kept = append(source.Kept, mirror)
	case plan.Unwanted, plan.InUse:
		source.OutOfSync = append(source.OutOfSync, mirror)
	default:
		source.Wanted++
		source.OutOfSync = append(source.OutOfSync, mirror)
	}
}

// isWritten reports whether a mirror in the state gets a write, if only of its marks.
func isWritten(state plan.State) bool {
	return state.Summary() == plan.Pending || state.Summary() == plan.Waiting
}

func (t *tally) source(ref object.Ref) *Source {
	if t.sources[ref] == nil {
		o, known := t.world.Source.Object(ref)
		t.sources[ref] = &Source{Ref: ref, Missing: known && o == nil, Expires: o.Expiry(), OutOfSync: []Mirror{}}
	}
	return t.sources[ref]
}

func (t *tally) report() *Report {
	r := &Report{InSync: t.inSync, Sources: []*Source{}, Problems: []survey.Problem{}}
	for _, ref := range slices.SortedFunc(maps.Keys(t.sources), object.CompareRefs) {
		source := t.sources[ref]
		if found := t.lacks(source); !found.IsZero() {
			r.InSync = false
			r.Problems = append(r.Problems, survey.ProblemOf(ref, found))
		}
		r.Sources = append(r.Sources, source)
	}
	for _, ref := range slices.SortedFunc(maps.Keys(t.subjects), object.CompareRefs) {
		hasOwnMistake := len(plan.Warnings(t.world, ref, nil)) > 0
		r.InSync = r.InSync && !hasOwnMistake
		r.Problems = append(r.Problems, survey.Problems(t.world, ref, t.subjects[ref])...)
	}
	return r
}

// lacks is the problem of a source that has nothing to be in sync with, or zero.
func (t *tally) lacks(source *Source) problem.Problem {
	o, _ := t.world.Source.Object(source.Ref)
	switch {
	case source.Missing && source.Kept == nil && t.world.Scope.Declared[source.Ref] != nil:
		return problem.DeclaredSourceMissing()
	case o == nil || source.Ref != t.filter.Object || source.Wanted+len(source.OutOfSync) > 0:
		// Among many sources, one may well wait for namespaces to come.
		return problem.Problem{}
	case o.Rules.Pushes() && o.Rules.Source.Clusters() == nil:
		return problem.PushesNowhere()
	default:
		return problem.Problem{}
	}
}
