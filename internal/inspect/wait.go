package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Arrival is how far a source's present content has spread.
type Arrival struct {
	rules.Ref
	Arrived bool `json:"arrived"`
	// Missing is set while the source itself does not exist.
	Missing    bool        `json:"missing,omitzero"`
	Current    int         `json:"current"`
	Mirrors    int         `json:"mirrors"`
	Stragglers []Straggler `json:"stragglers"`
}

// Straggler is a mirror that does not hold the present content.
type Straggler struct {
	rules.Ref
	// State is Blocked, Failing, Frozen, Held or Pending, or Unknown for a whole cluster.
	State State `json:"state"`
	Cause
}

const (
	// lookInterval is the pause between looks at the caches, which costs the server nothing.
	lookInterval = 150 * time.Millisecond
	// listInterval is the pause between lists, for a user who may not watch.
	listInterval = time.Second
)

// Wait returns once every copy of the source holds its present content, or else at the timeout.
// watch must keep the caches fresh until its context ends. It is not called if all has arrived already.
func Wait(ctx context.Context, s *store.Store, source rules.Ref, timeout time.Duration, watch func(context.Context), progress func(*Arrival)) (*Arrival, error) {
	deadline := time.Now().Add(timeout)
	if _, err := (&Filter{Object: source}).load(ctx, s); err != nil {
		return nil, err
	}
	for _, cluster := range everyCluster(s) {
		if err := retryIfBusy(ctx, func(ctx context.Context) error { return cluster.Prefetch(ctx, source) }); err != nil {
			return nil, err
		}
	}
	if err := requireSource(s, source); err != nil {
		return nil, err
	}

	ctx, stop := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	defer watchers.Wait()
	defer stop()
	for watching := false; ; watching = true {
		arrival, behind, err := look(ctx, s, source)
		over := !time.Now().Before(deadline)
		switch {
		case err != nil && (over || kube.ClassOf(err) == kube.Forbidden):
			return nil, err
		case err != nil:
		case arrival.Arrived:
			return arrival, nil
		case over:
			arrival.Stragglers = append(arrival.Stragglers, stragglers(ctx, s, behind)...)
			return arrival, nil
		default:
			progress(arrival)
		}
		if !watching {
			watchers.Go(func() { watch(ctx) })
		}
		if !kube.Sleep(ctx, lookInterval) {
			return nil, fmt.Errorf("stopped before every mirror had the content of %s", source)
		}
		for _, cluster := range everyCluster(s) {
			_ = cluster.ListUnwatched(ctx, time.Now().Add(-listInterval)) // A failure only delays the news.
		}
	}
}

// requireSource refuses to wait for what has no mirrors and can get none, as a success would mislead.
func requireSource(s *store.Store, ref rules.Ref) error {
	source, _ := s.Object(ref)
	switch flag := s.Scope().BarsReads(ref.Namespace); {
	case source == nil, reflected(s, ref):
		return nil
	case flag != "":
		return fmt.Errorf("%s leaves out %s, so nothing there is a source; change that flag on the controller", flag, ref.Namespace)
	case !source.Rules.Shares():
		return fmt.Errorf("%s is not a source, and has no mirrors; check the name, and -n", ref)
	default:
		return nil
	}
}

// look judges every copy once, and also returns the decisions about those that are behind.
//
// It goes hop by hop. The other way round, a copy could match a link that is
// behind, and that link could be written before its own turn came.
func look(ctx context.Context, s *store.Store, source rules.Ref) (_ *Arrival, behind []plan.Decision, err error) {
	before, _ := s.Object(source)
	hops := map[int][]rules.Ref{}
	for _, cluster := range everyCluster(s) {
		w := worldOf(cluster)
		for _, ref := range plan.Targets(w, source) {
			if hop := len(plan.Upstream(w, ref)); ref != source {
				hops[hop] = append(hops[hop], ref)
			}
		}
	}
	a, current := &Arrival{Ref: source, Missing: before == nil, Stragglers: []Straggler{}}, map[rules.Ref]bool{source: true}
	for _, hop := range slices.Sorted(maps.Keys(hops)) {
		decisions := make([]plan.Decision, len(hops[hop]))
		if err := each(ctx, hops[hop], func(ctx context.Context, i int, ref rules.Ref) (err error) {
			decisions[i], err = decideWithContent(ctx, s.For(ref.Cluster), ref)
			return err
		}); err != nil {
			return nil, nil, err
		}
		for _, d := range decisions {
			if i := slices.IndexFunc(d.Rivals, func(rival plan.Status) bool { return rival.Source == source }); i >= 0 {
				d = plan.Decision{Status: d.Rivals[i]}
			}
			linkIsCurrent, linkCounts := current[d.Source]
			if !linkCounts || !awaited(d) {
				continue
			}
			if current[d.Mirror] = linkIsCurrent && (d.State == plan.Synced || d.UpToDate() == rules.Yes); !current[d.Mirror] {
				behind = append(behind, d)
			}
		}
	}
	a.Mirrors = len(current) - 1
	a.Current = a.Mirrors - len(behind)
	// A pull secret has not arrived until pods get it.
	behind = append(behind, slices.DeleteFunc(accountWrites(s, s.World()), func(d plan.Decision) bool { return d.Source != source || d.Detaches })...)
	unreached := unreachedBy(s, before)
	for _, cluster := range slices.Sorted(maps.Keys(unreached)) {
		a.Stragglers = append(a.Stragglers, Straggler{rules.Ref{Cluster: cluster, Kind: source.Kind, Namespace: "*", Name: source.Name}, Unknown, Cause{Why: unreached[cluster]}})
	}
	if len(behind)+len(unreached) > 0 || a.Missing {
		return a, behind, nil
	}
	// The cache may be late, and the source may have changed during the look.
	after, err := s.Get(ctx, source)
	a.Arrived = after != nil && after.Version == before.Version
	return a, nil, err
}

// awaited leaves out a direct mirror that has never had the data and will not get it, such as another tenant's broken stub.
func awaited(d plan.Decision) bool {
	if d.Current == nil {
		return d.State != ""
	}
	// A stub that was made with the right data has never needed a write, and so has no mark.
	seeded := d.Permission.Answer == rules.Yes && d.Current.Body != nil && d.Current.Body.Size > 0
	return !d.Unrelated() && (d.Current.Filled() || seeded || d.State == plan.Pending || d.State == plan.Synced)
}

// decideWithContent also reads what no write needs, such as a mirror outside the scope, so that it can be compared.
func decideWithContent(ctx context.Context, s *store.Store, ref rules.Ref) (plan.Decision, error) {
	d, err := decide(ctx, s, worldOf(s), ref)
	if err != nil || d.Current == nil || d.Source.IsZero() || d.State == plan.Synced {
		return d, err
	}
	d.SourceObject, _ = s.Object(d.Source)
	for _, object := range []**plan.Object{&d.SourceObject, &d.Current} {
		if o := *object; o != nil && o.Body == nil && !o.Foreign && err == nil {
			if *object, err = s.Get(ctx, o.Ref); *object == nil || (*object).Foreign {
				*object = o
			}
		}
	}
	return d, err
}

func stragglers(ctx context.Context, s *store.Store, behind []plan.Decision) (found []Straggler) {
	for _, cluster := range everyCluster(s) {
		holdMassDeletions(worldOf(cluster), behind)
	}
	failures := findFailures(ctx, s, behind)
	found = []Straggler{}
	for _, d := range behind {
		straggler := Straggler{Ref: d.Mirror, State: Pending}
		switch failure, failing := failures[d.Mirror]; {
		case failing:
			straggler.State, straggler.Cause = Failing, fromProblem(failure)
		case d.State == plan.Synced, d.UpToDate() == rules.Yes:
			straggler.Why = "it matches " + d.Source.Path() + ", which is itself behind"
		case d.Action != plan.None:
			straggler.Why, straggler.Fix = whyWritten(d), "check that the controller is running"
		default:
			straggler.Cause = adviseOn(s, d.Mirror).onMirror(d)
			if straggler.State = Blocked; d.Held != "" {
				straggler.State, straggler.Fix = Held, ""
			} else if d.State == "" || !s.Scope().Reads(d.Source.Namespace) {
				straggler.State = Frozen
			}
		}
		found = append(found, straggler)
	}
	return found
}

// Progress is one line.
func (a *Arrival) Progress() string {
	hold := "hold"
	if a.Mirrors == 1 {
		hold = "holds"
	}
	return fmt.Sprintf("%d of %s %s the present content of %s", a.Current, count(a.Mirrors, "mirror"), hold, a.Ref)
}

// Print names each straggler.
func (a *Arrival) Print(p *Page) {
	if a.Arrived {
		p.line(good, a.Progress(), ".")
		return
	}
	for _, s := range a.Stragglers {
		p.line(plain, s.String(), ": ", string(s.State), ": ", rules.Problem{Cause: s.Why, Fix: oneLine(s.Fix)}.Message())
	}
	switch {
	case a.Missing:
		p.line(bad, "Timed out: ", a.String(), " does not exist.")
	case len(a.Stragglers) == 0:
		p.line(bad, "Timed out: ", a.String(), " keeps changing.")
	default:
		p.line(bad, "Timed out: ", a.Progress(), ".")
	}
}
