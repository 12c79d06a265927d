// Package mirror is the controller: it turns changes into queued work (route.go),
// and brings each mirror in step with its source (sync.go).
//
// It only connects the packages below it: plan decides, store reads and writes,
// queue says when, and report tells users.
package mirror

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/mirror/report"
)

// Config says how the controller works.
type Config struct {
	// Concurrency is the number of writes in flight in one cluster, over all kinds.
	Concurrency int
	// QPS is the store's cap on requests, or zero.
	QPS float32
	// CallTimeout is the deadline of one read.
	CallTimeout time.Duration
	// EventRenewal is how often the Event of a lasting problem is sent again.
	EventRenewal time.Duration
	Registry     prometheus.Registerer
	Log          *slog.Logger
}

// Controller keeps the mirrors in a set of clusters in step with their sources.
type Controller struct {
	clusters     *clusters.Set
	config       Config
	sinks        *report.Sinks
	queueMetrics *queue.Metrics
}

// New returns a controller that does nothing until it is run. Events go to the hub's server.
func New(hub *kube.Cluster, set *clusters.Set, c Config) (*Controller, error) {
	sinks, err := report.NewSinks(hub, set, report.Config{Registry: c.Registry, Log: c.Log, EventRenewal: c.EventRenewal})
	if err != nil {
		return nil, err
	}
	return &Controller{clusters: set, config: c, sinks: sinks, queueMetrics: queue.NewMetrics(c.Registry)}, nil
}

// Run works until finish is closed, and then completes the items in hand.
// When ctx ends it abandons them. Run may be called again afterwards.
func (c *Controller) Run(ctx context.Context, finish <-chan struct{}) {
	c.newTerm(nil).runUntil(ctx, func() {
		select {
		case <-finish:
		case <-ctx.Done():
		}
	})
}

// term is one stretch of time for which this replica writes. It has a run for each cluster.
type term struct {
	*Controller
	reporter *report.Reporter
	rollouts *rollouts
	// once is nil unless the term is for --once.
	once *onceResult

	hub          *run
	remoteWrites *queue.RemoteWrites

	mu sync.Mutex
	// others has a run for each other cluster that has been reached.
	others map[*clusters.Cluster]otherRun
}

func (c *Controller) newTerm(once *onceResult) *term {
	t := &term{Controller: c, reporter: c.sinks.Begin(), once: once, others: map[*clusters.Cluster]otherRun{}}
	t.remoteWrites = queue.NewRemoteWrites()
	var began time.Time
	if once == nil {
		began = time.Now()
	}
	t.rollouts = newRollouts(began)
	setup := t.setupFor(c.clusters.Hub)
	setup.queueMetrics = c.queueMetrics
	if accounts := c.clusters.Hub.Accounts(); accounts != nil {
		setup.accounts = accounts
	}
	t.hub = newRun(setup)
	return t
}

// setupFor has what the runs of all clusters have in common.
func (t *term) setupFor(cluster *clusters.Cluster) setup {
	return setup{
		cluster:  cluster,
		hub:      t.clusters.Hub,
		reporter: t.reporter,
		rollouts: t.rollouts,
		config:   t.config,
		monitor:  cluster.Monitor(),
		once:     t.once,
	}
}

// lastEvents is how long a term that has finished may go on sending Events.
const lastEvents = 3 * time.Second

// runUntil runs the workers until wait returns.
func (t *term) runUntil(ctx context.Context, wait func()) {
	accepting, stopAccepting := context.WithCancel(ctx)
	defer stopAccepting()
	var group sync.WaitGroup
	group.Go(func() { t.reporter.Run(accepting) })
	group.Go(t.hub.start(ctx, accepting))
	group.Go(func() { t.followOthers(ctx, accepting) })
	wait()
	stopAccepting()
	group.Wait()

	flushing, cancel := context.WithTimeout(ctx, lastEvents)
	defer cancel()
	t.reporter.Flush(flushing)
}
