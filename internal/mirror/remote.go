package mirror

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/store"
)

// remoteDrain is how long a write to another cluster may go on once the hub stops. A dark one must not hold up the hub.
const remoteDrain = 2 * time.Second

// remoteRuns has a run for each other cluster that has been reached. Each is the
// same loop as the hub's, with queues, workers and clocks of its own.
type remoteRuns struct {
	// changed asks for a look at the store's remotes.
	changed chan struct{}

	mu      sync.Mutex
	running map[*store.Store]remoteRun
}

type remoteRun struct {
	*run
	// stop returns once the run has ended.
	stop func()
}

type remoteID struct {
	context string
	cluster types.UID
}

// followRemotes starts and stops them as the clusters come and go, until accepting ends.
func (r *run) followRemotes(ctx, accepting context.Context) {
	// A rotated token starts a new run, which must not start a hold afresh. So the holds outlast the runs.
	holds := map[remoteID]*massHolds{}
	for over := false; ; {
		wanted := r.store.Reached()
		r.remotes.mu.Lock()
		for s, remote := range r.remotes.running {
			if over || !slices.Contains(wanted, s) {
				remote.stop()
				delete(r.remotes.running, s)
			}
		}
		for _, s := range wanted {
			if _, running := r.remotes.running[s]; !running && !over {
				id := remoteID{s.Name(), r.store.Remotes()[s.Name()].ID}
				holds[id] = cmp.Or(holds[id], &massHolds{})
				r.remotes.running[s] = r.startRemote(ctx, accepting, s, holds[id])
			}
		}
		r.remotes.mu.Unlock()
		if over {
			return
		}
		select {
		case <-r.remotes.changed:
		case <-accepting.Done():
			over = true
		}
	}
}

func (r *run) startRemote(ctx, accepting context.Context, s *store.Store, holds *massHolds) remoteRun {
	c := *r.Controller
	c.store, c.config.Monitor, c.config.Log = s, s.Monitor(), c.config.Log.With("cluster", s.Name())
	c.queueMetrics, c.writes = queue.NewMetrics(prometheus.NewRegistry()), semaphore.NewWeighted(int64(c.config.Concurrency))
	remote := c.newRun(r.reporter)
	remote.once, remote.holds = r.once, holds
	holds.recountAll()

	ctx, abort := context.WithCancel(ctx)
	accepting, stopAccepting := context.WithCancel(accepting)
	context.AfterFunc(accepting, func() { time.AfterFunc(remoteDrain, abort) })
	finish := remote.start(ctx, accepting)
	return remoteRun{remote, func() {
		stopAccepting()
		if r.store.For(s.Name()) != s {
			// Its context has changed or gone. Other clusters may be waiting to start.
			abort()
			defer r.reporter.ForgetCluster(s.Name())
		}
		finish()
	}}
}

// withRemotes lists the run, and those of the other clusters.
func (r *run) withRemotes() []*run {
	r.remotes.mu.Lock()
	defer r.remotes.mu.Unlock()
	runs := []*run{r}
	for remote := range maps.Values(r.remotes.running) {
		runs = append(runs, remote.run)
	}
	return runs
}
