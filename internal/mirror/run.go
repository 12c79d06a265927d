package mirror

import (
	"context"
	"math"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// setup is what a run is made from.
type setup struct {
	cluster Cluster
	// hub holds the sources. For the hub's own run, hub and cluster are the same.
	hub Store
	// accounts is nil unless pull secrets are attached in this cluster.
	accounts Accounts
	reporter Reporter
	rollouts *rollouts

	config       Config
	monitor      *health.Monitor
	queueMetrics *queue.Metrics
	// remoteWrites is the cluster's part in the writes to all other clusters. It is nil for the hub's run.
	remoteWrites *queue.ClusterWrites
	// once is nil unless the run is for --once.
	once *onceResult
}

// run is the queues, the workers and the memory for one cluster, for one term.
type run struct {
	setup
	// Each kind has its own queue and workers, so one kind's trouble does not stop the other.
	queues map[object.Kind]*queue.Queue
	// writes bounds the writes in flight, over all kinds.
	writes *semaphore.Weighted
	memory memory
	unmet  unmetWants
}

func newRun(s setup) *run {
	r := &run{
		setup:  s,
		queues: map[object.Kind]*queue.Queue{},
		writes: semaphore.NewWeighted(int64(s.config.Concurrency)),
	}
	r.memory.run = r
	kinds := s.cluster.Kinds()
	if s.accounts != nil {
		kinds = append(slices.Clip(kinds), object.KindServiceAccount)
	}
	for _, kind := range kinds {
		log := s.config.Log.With("kind", kind.Singular())
		r.queues[kind] = queue.New(kind.Resource(), r.workersPerKind(), s.queueMetrics, log)
	}
	return r
}

// workersPerKind leaves each kind a write of its own, for when all writes of the other kind hang.
func (r *run) workersPerKind() int {
	workers := max(1, r.config.Concurrency-len(r.cluster.Kinds())+1)
	if r.config.QPS > 0 {
		// More workers would only wait for the limiter, and let their reads grow old.
		workers = min(workers, int(math.Ceil(float64(r.config.QPS))))
	}
	return workers
}

// start queues a look at everything, and sets the workers going.
// The workers take turns until accepting ends, and finish waits for them.
func (r *run) start(ctx, accepting context.Context) (finish func()) {
	leaveRollouts := r.rollouts.join(r)
	stopListening := r.cluster.Listen(r)
	var workers sync.WaitGroup
	for kind := range r.queues {
		r.Relisted(kind, "")
		for range r.workersPerKind() {
			workers.Go(func() { r.work(ctx, accepting, kind) })
		}
	}
	return func() {
		workers.Wait()
		stopListening()
		leaveRollouts()
		for _, q := range r.queues {
			q.Close()
		}
	}
}

// world is what the planner may know now.
func (r *run) world() plan.World {
	w := r.cluster.World()
	w.Memory = &r.memory
	return w
}

// add queues a task about the object called ref, in the lane of whatever caused the task.
func (r *run) add(task queue.Task, ref, lane object.Ref) {
	r.queues[ref.Kind].Add(queue.Item{Task: task, Ref: ref}, lane)
}
