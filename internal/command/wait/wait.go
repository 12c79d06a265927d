package wait

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

const (
	// lookInterval is the pause between looks at the caches, which costs the server nothing.
	lookInterval = 150 * time.Millisecond
	// listInterval is the pause between lists, for a user who may not watch.
	listInterval = time.Second
)

// waiter looks at one source's copies again and again.
type waiter struct {
	runFlags
	view *survey.View
	// named is the object that the user has named: a source, or a mirror.
	named    object.Ref
	deadline time.Time
	pods     *podChecker
}

// wait returns once every copy of the source holds the present content, or else at the timeout.
func (w waiter) wait(ctx context.Context) (*Arrival, error) {
	err := w.load(ctx)
	if errors.Is(err, errLastInChain) {
		return w.waitForMirror(ctx)
	}
	if err != nil {
		return nil, err
	}

	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The watches start only if the first look finds a copy behind.
	startWatching := sync.OnceFunc(func() { watchers.Go(func() { w.view.Run(ctx) }) })
	for {
		timedOut := !time.Now().Before(w.deadline)
		v, err := w.look(ctx, timedOut)
		switch {
		case err != nil && (timedOut || kube.ClassOf(err) == kube.Forbidden || errors.Is(err, errNoSuchWave)):
			return nil, err
		case err != nil:
			// The next look may succeed.
		case v.arrived(), timedOut, w.lacksKubeconfig(v), v.lacksOnlyRights():
			arrival := v.arrival(w.view.Failures(ctx, v.decisions, v.accounts))
			arrival.timedOut = timedOut && !arrival.Arrived
			if arrival.Arrived {
				w.letSecondPass(ctx, v.holders...)
			}
			return arrival, nil
		default:
			w.view.ShowProgress(v.arrival(nil).progress())
		}

		startWatching()
		if !kube.Sleep(ctx, w.pause(lookInterval)) {
			return nil, fmt.Errorf("stopped before every mirror had the content of %s", w.named)
		}
		for _, cluster := range w.view.All() {
			_ = cluster.ListUnwatched(ctx, time.Now().Add(-listInterval)) // A failure only delays the news.
		}
	}
}

// pause is the time until the next look, which is longer after a list of pods.
func (w waiter) pause(shortest time.Duration) time.Duration {
	return max(shortest, min(time.Until(w.pods.next), time.Until(w.deadline)))
}

// letSecondPass waits out the second in which the data last changed. Marks and a pod's status have
// no finer time, so --pods could not tell the value of a container that was restarted within that second.
func (w waiter) letSecondPass(ctx context.Context, objects ...*plan.Object) {
	var pause time.Duration
	for _, o := range objects {
		for _, changed := range []time.Time{o.MarkedDataAge().Latest, o.CreatedAt} {
			pause = max(pause, time.Until(changed.Add(time.Second)))
		}
	}
	kube.Sleep(ctx, min(pause, time.Second, time.Until(w.deadline)))
}

// lacksKubeconfig reports whether the source has clusters that no amount of waiting would show.
func (w waiter) lacksKubeconfig(v *verdict) bool { return v.lacksCluster && w.view.Contexts() == nil }

var errLastInChain = errors.New("the object is a mirror, and has no copies to wait for")

// load lists the clusters. It refuses a source about which a success would mislead.
func (w waiter) load(ctx context.Context) error {
	filter := survey.Filter{Object: w.named}
	_, err := filter.Load(ctx, w.view)
	switch {
	case w.view.Hub.Synced() && len(filter.Orphans()) == 0 && isLastInChain(w.view, w.named):
		return errLastInChain
	case err != nil:
		return err
	}
	if unseen := w.view.UnseenConfigMaps(w.named); unseen != nil {
		return errors.New(unseen[0].String())
	}
	for _, cluster := range w.view.All() {
		err := survey.RetryIfBusy(ctx, func(ctx context.Context) error { return cluster.Prefetch(ctx, w.named) })
		if err != nil {
			return err
		}
	}
	return filter.RequireMirrors(w.view)
}

// look judges every copy once. The pods matter once no copy is behind, and at the last look.
func (w waiter) look(ctx context.Context, isLast bool) (*verdict, error) {
	before, err := w.view.Read(ctx, w.named)
	if err != nil {
		return nil, err
	}
	orphans, err := w.view.Orphans(ctx, w.named)
	if err != nil {
		return nil, err
	}
	worlds := map[string]plan.World{}
	for _, cluster := range w.view.All() {
		worlds[cluster.Name()] = survey.World(cluster)
	}
	hub := worlds[""]

	wave, err := newOneWave(w.wave, before, worlds)
	if err != nil {
		return nil, err
	}
	v := newVerdict(hub, w.named, before, w.ignoreRevoked, wave)
	// The object named may itself be a mirror, whose content is the present one only if it follows its source.
	if before != nil && before.Rules.Mirror != nil {
		for _, link := range object.SortRefs(append(plan.Upstream(hub, w.named), w.named)) {
			m, err := w.inspect(ctx, hub, link)
			if err != nil {
				return nil, err
			}
			v.addEarlierLink(m)
		}
	}
	for _, orphan := range orphans {
		v.addOrphan(orphan)
	}
	// It goes hop by hop. The other way round, a copy could match a link
	// that is behind, and the link could be written before its own turn came.
	for _, hop := range hops(worlds, w.named, orphans) {
		mirrors, err := survey.Map(ctx, hop, func(ctx context.Context, ref object.Ref) (mirror, error) {
			return w.inspect(ctx, worlds[ref.Cluster], ref)
		})
		if err != nil {
			return nil, err
		}
		for _, m := range mirrors {
			v.addMirror(m)
		}
	}
	v.addAccounts(survey.AccountChanges(hub, w.view.Accounts()))
	if before != nil {
		for _, name := range before.Rules.Source.Clusters() {
			v.addCluster(name, w.view.UnseenCluster(name))
		}
	}
	if w.checkPods && (isLast || v.nothingIsBehind()) {
		v.pods, err = w.pods.check(ctx, v.holders)
		if err != nil {
			return nil, err
		}
	}
	if !v.nothingIsBehind() {
		return v, nil
	}

	// The cache may be late, and the source may have changed during the look.
	after, err := w.view.Hub.Get(ctx, w.named)
	v.confirmed = after != nil && after.Version == before.Version
	return v, err
}

// hops lists the names that the source has or wants, and the copies of its orphans. The nearest come first.
func hops(worlds map[string]plan.World, source object.Ref, orphans []survey.Orphan) (hops [][]object.Ref) {
	var refs []object.Ref
	for _, world := range worlds {
		refs = append(refs, plan.Targets(world, source)...)
	}
	for _, orphan := range orphans {
		refs = append(refs, plan.Copies(worlds[""], orphan.Ref)...)
	}
	byHop := map[int][]object.Ref{}
	for _, ref := range object.SortRefs(refs) {
		if ref != source {
			hop := plan.Depth(worlds[ref.Cluster], ref)
			byHop[hop] = append(byHop[hop], ref)
		}
	}
	for _, hop := range slices.Sorted(maps.Keys(byHop)) {
		hops = append(hops, byHop[hop])
	}
	return hops
}

// inspect also reads what no write needs, such as a mirror out of scope, so that it can be compared.
func (w waiter) inspect(ctx context.Context, world plan.World, ref object.Ref) (mirror, error) {
	d, err := w.view.Decide(ctx, world, ref)
	if err != nil || d.State() == plan.InSync {
		return mirror{decision: d, comparison: d}, err
	}
	current, err := w.view.Read(ctx, ref)
	if err != nil || current == nil || current.Rules.Mirror == nil {
		return mirror{decision: d}, err
	}
	source, err := w.view.Read(ctx, current.Rules.Mirror.Source)
	return mirror{decision: d, comparison: plan.Compare(world, current, source)}, err
}
