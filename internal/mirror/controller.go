// Package mirror is the controller: it turns changes into queued work (route.go, fanout.go),
// and brings each mirror in step with its source (sync.go).
//
// It only connects the packages below it. plan decides, store reads and writes,
// queue says when, and report tells users.
package mirror

import (
	"context"
	"log/slog"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/report"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Config says how the controller works.
type Config struct {
	// Concurrency is the number of writes in flight, over all kinds.
	Concurrency int
	// QPS is the store's cap on requests, or zero.
	QPS float32
	// CallTimeout is the deadline of one read.
	CallTimeout time.Duration
	// EventRenewal is how often the Event of a lasting problem is sent again.
	EventRenewal time.Duration
	Monitor      *health.Monitor
	Registry     prometheus.Registerer
	Log          *slog.Logger
}

// Controller keeps the mirrors in a store in step with their sources.
type Controller struct {
	store        *store.Store
	config       Config
	sinks        *report.Sinks
	queueMetrics *queue.Metrics
	writes       *semaphore.Weighted
}

// New returns a controller that does nothing until it is run.
func New(cluster *kube.Cluster, s *store.Store, config Config) (*Controller, error) {
	sinks, err := report.NewSinks(cluster, s, report.Config{Registry: config.Registry, Log: config.Log, EventRenewal: config.EventRenewal})
	if err != nil {
		return nil, err
	}
	return &Controller{
		store: s, config: config, sinks: sinks, queueMetrics: queue.NewMetrics(config.Registry), writes: semaphore.NewWeighted(int64(config.Concurrency)),
	}, nil
}

// workersPerKind leaves each kind a write of its own, for when the other's all hang.
func (c *Controller) workersPerKind() int {
	workers := max(1, c.config.Concurrency-len(c.store.Kinds())+1)
	if c.config.QPS > 0 {
		// More would only wait for the limiter, and let their reads grow old.
		workers = min(workers, int(math.Ceil(float64(c.config.QPS))))
	}
	return workers
}

// Run works until finish is closed, and then completes the items in hand. When
// ctx ends it abandons them. It may be called again afterwards.
func (c *Controller) Run(ctx context.Context, finish <-chan struct{}) {
	c.newRun(c.sinks.Begin()).until(ctx, func() {
		select {
		case <-finish:
		case <-ctx.Done():
		}
	})
}

// run is what the controller keeps for one cluster, for one term as the leader.
type run struct {
	*Controller
	// Each kind has its own queue and workers, so one kind's trouble does not stop the other.
	queues   map[rules.Kind]*queue.Queue
	reporter *report.Reporter
	// once is nil unless the run is for --once.
	once *onceRun

	repairs      queue.RepairDelay
	holds        *massHolds
	altered      alteredWrites
	replacements replacements
	unmet        unmetWants
	// remotes is empty but in the hub's own run.
	remotes remoteRuns
}

func (c *Controller) newRun(reporter *report.Reporter) *run {
	r := &run{Controller: c, queues: map[rules.Kind]*queue.Queue{}, reporter: reporter, holds: &massHolds{}}
	r.remotes.changed, r.remotes.running = make(chan struct{}, 1), map[*store.Store]remoteRun{}
	kinds := c.store.Kinds()
	if c.store.WatchesAccounts() {
		kinds = append(slices.Clip(kinds), rules.KindServiceAccount)
	}
	for _, kind := range kinds {
		r.queues[kind] = queue.New(kind.Resource(), c.workersPerKind(), c.queueMetrics, c.config.Log.With("kind", kind.Singular()))
	}
	return r
}

// lastEvents is how long a run that has finished may go on sending Events.
const lastEvents = 3 * time.Second

// until runs the workers until wait returns.
func (r *run) until(ctx context.Context, wait func()) {
	accepting, stopAccepting := context.WithCancel(ctx)
	defer stopAccepting()
	var group sync.WaitGroup
	group.Go(func() { r.reporter.Run(accepting) })
	group.Go(r.start(ctx, accepting))
	group.Go(func() { r.followRemotes(ctx, accepting) })
	wait()
	stopAccepting()
	group.Wait()

	flushing, cancel := context.WithTimeout(ctx, lastEvents)
	defer cancel()
	r.reporter.Flush(flushing)
}

// start queues a look at everything, and sets the workers going. They take turns until accepting ends, and finish waits for that.
func (r *run) start(ctx, accepting context.Context) (finish func()) {
	stopListening := r.store.Listen(r)
	var workers sync.WaitGroup
	for kind := range r.queues {
		r.Relisted(kind)
		for range r.workersPerKind() {
			workers.Go(func() { r.work(ctx, accepting, kind) })
		}
	}
	return func() {
		workers.Wait()
		stopListening()
		for _, q := range r.queues {
			q.Close()
		}
	}
}

func (r *run) world() plan.World {
	w := r.store.World()
	w.Stalled, w.Altered = r.stalled, r.altered.last
	return w
}

func (r *run) stalled(mirror rules.Ref) bool {
	return r.queues[mirror.Kind].Stalled(queue.Item{Task: queue.SyncMirror, Ref: mirror}) || !r.repairs.Contest(mirror).IsZero()
}
