// Package mirror turns changes into queued work, and makes every write.
//
// Each kind has its own queue, workers, connection and backoff, so one kind's
// trouble does not stop the other. Each mirror is its own work item, so one
// refusing namespace delays no other.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/semaphore"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/store"
)

// Config says how the controller works.
type Config struct {
	// Concurrency is the number of writes in flight, over all kinds.
	Concurrency int
	// QPS is the store's cap on requests, or zero.
	QPS float32
	// CallTimeout is the deadline of one request.
	CallTimeout time.Duration
	// EventRenewal is how often the Event of a lasting problem is sent again.
	EventRenewal time.Duration
	Monitor      *health.Monitor
	Registry     prometheus.Registerer
	Log          *slog.Logger
}

// Controller keeps the mirrors in a view in step with their sources.
type Controller struct {
	view    *store.View
	config  Config
	metrics *metrics
	events  *eventSink
	writes  *semaphore.Weighted
}

// New returns a controller that does nothing until it is run.
func New(cluster *kube.Cluster, view *store.View, config Config) (*Controller, error) {
	events, err := newEventSink(cluster, config.Log)
	if err != nil {
		return nil, err
	}
	return &Controller{
		view: view, config: config, events: events,
		metrics: newMetrics(config.Registry, view), writes: semaphore.NewWeighted(int64(config.Concurrency)),
	}, nil
}

// workersPerKind leaves each kind a write of its own, for when the other's all hang.
func (c *Controller) workersPerKind() int {
	workers := max(1, c.config.Concurrency-len(c.view.Stores)+1)
	if c.config.QPS > 0 {
		// More would spend their deadlines waiting for the limiter.
		workers = min(workers, int(math.Ceil(float64(c.config.QPS))))
	}
	return workers
}

// Run works until finish is closed, and then completes the items in hand. When
// ctx ends it abandons them. It may be called again afterwards.
func (c *Controller) Run(ctx context.Context, finish <-chan struct{}) {
	c.run(ctx, false, func([]*reconciler) {
		select {
		case <-finish:
		case <-ctx.Done():
		}
	})
}

// RunOnce works until nothing is left to do, and does not retry a refusal. It
// gives up once the API server has been out of reach for the given time.
func (c *Controller) RunOnce(ctx context.Context, finish <-chan struct{}, patience time.Duration) (err error) {
	c.run(ctx, true, func(reconcilers []*reconciler) {
		seen := time.Now()
		for {
			select {
			case <-finish:
				err = errors.New("stopped before every mirror was checked")
				return
			case <-time.After(20 * time.Millisecond):
			}
			blind := append(c.config.Monitor.StaleWatchers(), c.config.Monitor.StaleOptional()...)
			if blind == nil {
				seen = time.Now()
			} else if time.Since(seen) > patience {
				err = errors.New(blind[0])
				return
			}
			var done bool
			if done, err = converged(reconcilers, patience); err != nil && !done || done && blind == nil {
				return
			}
		}
	})
	return err
}

func converged(reconcilers []*reconciler, patience time.Duration) (done bool, err error) {
	failed := 0
	done = true
	for _, r := range reconcilers {
		if err := r.gate.closedFor(patience); err != nil {
			return false, err
		}
		done = done && r.queue.idle()
		failed += r.ledger.count(plan.Failed) + int(r.panics.Load())
	}
	if done && failed > 0 {
		err = fmt.Errorf("%d of the mirrors could not be written; the warnings above say why", failed)
	}
	return done, err
}

func (c *Controller) run(ctx context.Context, once bool, wait func([]*reconciler)) {
	taking, stopTaking := context.WithCancel(ctx)
	defer stopTaking()
	var group sync.WaitGroup
	var reconcilers []*reconciler
	for _, s := range c.view.Stores {
		r := newReconciler(c, s, once)
		defer s.Listen(r)()
		r.CheckAll()
		reconcilers = append(reconcilers, r)
		group.Go(func() { r.run(ctx, taking) })
	}
	c.metrics.active.Store(&reconcilers)
	defer c.metrics.active.Store(nil)

	wait(reconcilers)
	stopTaking()
	group.Wait()
}
