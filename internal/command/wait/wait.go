package wait

import (
	"cmp"
	"context"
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
	view         *survey.View
	source       object.Ref
	showProgress func(line string)
}

// wait returns once every copy of the source holds the present content, or else at the timeout.
func (w waiter) wait(ctx context.Context, timeout time.Duration) (*Arrival, error) {
	deadline := time.Now().Add(timeout)
	if err := w.load(ctx); err != nil {
		return nil, err
	}

	var watchers sync.WaitGroup
	defer watchers.Wait()
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The watches start only if the first look finds a copy behind.
	startWatching := sync.OnceFunc(func() { watchers.Go(func() { w.view.Run(ctx) }) })
	for {
		v, err := w.look(ctx)
		timedOut := !time.Now().Before(deadline)
		switch {
		case err != nil && (timedOut || kube.ClassOf(err) == kube.Forbidden):
			return nil, err
		case err != nil:
			// The next look may succeed.
		case v.arrived(), timedOut:
			return v.arrival(w.view.Failures(ctx, v.behind, v.accounts)), nil
		default:
			w.showProgress(v.count().progress())
		}

		startWatching()
		if !kube.Sleep(ctx, lookInterval) {
			return nil, fmt.Errorf("stopped before every mirror had the content of %s", w.source)
		}
		for _, cluster := range w.view.All() {
			_ = cluster.ListUnwatched(ctx, time.Now().Add(-listInterval)) // A failure only delays the news.
		}
	}
}

// load lists the clusters. It refuses a source that has no mirrors and can get none, as a success would mislead.
func (w waiter) load(ctx context.Context) error {
	filter := survey.Filter{Object: w.source}
	if _, err := filter.Load(ctx, w.view); err != nil {
		return err
	}
	for _, cluster := range w.view.All() {
		err := survey.RetryIfBusy(ctx, func(ctx context.Context) error { return cluster.Prefetch(ctx, w.source) })
		if err != nil {
			return err
		}
	}

	source, _ := w.view.Hub.Object(w.source)
	flag := w.view.Hub.Scope().BarsReads(w.source.Namespace)
	switch {
	case source == nil, w.view.HasMirrors(w.source):
		return nil
	case flag != "":
		return fmt.Errorf("%s leaves out %s, so nothing there is a source; change that flag on the controller",
			flag, w.source.Namespace)
	case !source.Rules.Shares():
		return fmt.Errorf("%s is not a source, and has no mirrors; check the name, and -n", w.source)
	default:
		return nil
	}
}

// look judges every copy once. It goes hop by hop. The other way round, a copy could
// match a link that is behind, and the link could be written before its own turn came.
func (w waiter) look(ctx context.Context) (*verdict, error) {
	before, _ := w.view.Hub.Object(w.source)
	worlds := map[string]plan.World{}
	hops := map[int][]object.Ref{}
	for _, cluster := range w.view.All() {
		world := survey.World(cluster)
		worlds[cluster.Name()] = world
		for _, ref := range plan.Targets(world, w.source) {
			if ref != w.source {
				hop := len(plan.Upstream(world, ref))
				hops[hop] = append(hops[hop], ref)
			}
		}
	}

	v := newVerdict(w.source, before == nil)
	for _, hop := range slices.Sorted(maps.Keys(hops)) {
		decisions, err := survey.Map(ctx, hops[hop], func(ctx context.Context, ref object.Ref) (plan.Decision, error) {
			return w.decideWithContent(ctx, worlds[ref.Cluster], ref)
		})
		if err != nil {
			return nil, err
		}
		for _, d := range decisions {
			v.addMirror(d)
		}
	}
	for _, d := range survey.AccountPatches(worlds[""], w.view.Accounts()) {
		v.addAccount(d)
	}
	v.unreached = w.unreachedBy(before)
	if !v.nothingIsBehind() {
		return v, nil
	}

	// The cache may be late, and the source may have changed during the look.
	after, err := w.view.Hub.Get(ctx, w.source)
	v.confirmed = after != nil && after.Version == before.Version
	return v, err
}

// decideWithContent also reads what no write needs, such as a mirror out of scope, so that it can be compared.
func (w waiter) decideWithContent(ctx context.Context, world plan.World, ref object.Ref) (plan.Decision, error) {
	d, err := w.view.Decide(ctx, world, ref)
	if err != nil || d.Current == nil || d.Source.IsZero() || d.State() == plan.InSync {
		return d, err
	}
	source, _ := w.view.Hub.Object(d.Source)
	d.SourceObject, err = w.withBody(ctx, source)
	if err != nil {
		return d, err
	}
	d.Current, err = w.withBody(ctx, d.Current)
	return d, err
}

// withBody reads an object that has not been read. If the object has since gone, it stays as the cache had it.
func (w waiter) withBody(ctx context.Context, cached *plan.Object) (*plan.Object, error) {
	if cached == nil || cached.Foreign || cached.Body != nil {
		return cached, nil
	}
	read, err := w.view.Named(cached.Ref.Cluster).Get(ctx, cached.Ref)
	if read == nil || read.Foreign {
		return cached, err
	}
	return read, nil
}

// unreachedBy says, for each cluster that the source names and that has not been seen, why that is.
func (w waiter) unreachedBy(source *plan.Object) map[string]string {
	if source == nil || !source.Rules.Pushes() {
		return nil
	}
	found := map[string]string{}
	unreached := w.view.Unreached()
	for _, name := range source.Rules.Source.Clusters() {
		if why := cmp.Or(unreached[name], w.view.Problem(name).Cause); why != "" {
			found[name] = why
		}
	}
	return found
}
