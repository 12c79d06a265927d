package mirror

import (
	"context"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/mirror/queue"
)

// This file starts and stops a run for each other cluster, as the clusters come and go.

// otherDrain is how long a write to another cluster may go on once the term ends.
// A dark cluster must not hold up the hub.
const otherDrain = 2 * time.Second

type otherRun struct {
	*run
	// stop returns once the run has ended.
	stop func()
}

// followOthers returns once accepting has ended, and every other cluster's run with it.
func (t *term) followOthers(ctx, accepting context.Context) {
	for accepting.Err() == nil {
		wanted := t.clusters.Others()
		t.stopOthers(wanted)
		for _, cluster := range wanted {
			t.startOther(ctx, accepting, cluster)
		}
		select {
		case <-t.clusters.Changed():
		case <-accepting.Done():
		}
	}
	t.stopOthers(nil)
}

func (t *term) stopOthers(except []*clusters.Cluster) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for cluster, other := range t.others {
		if !slices.Contains(except, cluster) {
			other.stop()
			delete(t.others, cluster)
		}
	}
}

// startOther does nothing for a cluster that has a run.
func (t *term) startOther(ctx, accepting context.Context, cluster *clusters.Cluster) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, running := t.others[cluster]; running {
		return
	}
	setup := t.setupFor(cluster)
	setup.config.Log = t.config.Log.With("cluster", cluster.Name())
	setup.queueMetrics = queue.NewMetrics(prometheus.NewRegistry()) // Only the hub's queues are exported.
	setup.remoteWrites = t.remoteWrites.ForCluster()
	r := newRun(setup)

	ctx, abort := context.WithCancel(ctx)
	accepting, stopAccepting := context.WithCancel(accepting)
	context.AfterFunc(accepting, func() { time.AfterFunc(otherDrain, abort) })
	finish := r.start(ctx, accepting)
	stop := func() {
		stopAccepting()
		if t.clusters.Named(cluster.Name()) == cluster {
			finish()
			return
		}
		// The context has changed or gone, and other clusters may be waiting to start.
		abort()
		finish()
		t.reporter.ForgetCluster(cluster.Name())
	}
	t.others[cluster] = otherRun{run: r, stop: stop}
}

// runs lists the hub's run, and the runs of the other clusters.
func (t *term) runs() []*run {
	t.mu.Lock()
	defer t.mu.Unlock()
	runs := []*run{t.hub}
	for _, other := range t.others {
		runs = append(runs, other.run)
	}
	return runs
}
