package queue

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/reflector/reflector/internal/mirror/plan"
)

var (
	nameLabel      = []string{"name"}
	depthDesc      = prometheus.NewDesc("workqueue_depth", "Items that wait for a worker.", nameLabel, nil)
	unfinishedDesc = prometheus.NewDesc("workqueue_unfinished_work_seconds",
		"Time spent so far on the items in hand.", nameLabel, nil)
	longestDesc = prometheus.NewDesc("workqueue_longest_running_processor_seconds",
		"Time spent so far on the oldest item in hand.", nameLabel, nil)
	nextRetryDesc = prometheus.NewDesc("reflector_next_retry_timestamp_seconds",
		"When the first item that was put off is due. Absent if there is none.", nameLabel, nil)
)

// Metrics exports the queues under the names that Kubernetes's own controllers use.
type Metrics struct {
	adds, retries    *prometheus.CounterVec
	waiting, working *prometheus.HistogramVec

	mu sync.Mutex
	// queues has the latest of each name.
	queues map[string]*Queue
}

// queueMetrics are the series of one queue.
type queueMetrics struct {
	adds, retries    prometheus.Counter
	waiting, working prometheus.Observer
}

// NewMetrics registers them.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	factory := promauto.With(registry)
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, nameLabel)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(1e-4, 10, 7)
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, nameLabel)
	}
	m := &Metrics{
		adds:    counter("workqueue_adds_total", "Items added."),
		retries: counter("workqueue_retries_total", "Items put back for later."),
		waiting: histogram("workqueue_queue_duration_seconds", "Time that an item waited for a worker."),
		working: histogram("workqueue_work_duration_seconds", "Time that a worker spent on an item."),
		queues:  map[string]*Queue{},
	}
	registry.MustRegister(m)
	return m
}

func (m *Metrics) add(q *Queue) queueMetrics {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.queues[q.name] = q
	return queueMetrics{
		m.adds.WithLabelValues(q.name),
		m.retries.WithLabelValues(q.name),
		m.waiting.WithLabelValues(q.name),
		m.working.WithLabelValues(q.name),
	}
}

// Describe implements prometheus.Collector.
func (m *Metrics) Describe(descs chan<- *prometheus.Desc) {
	descs <- depthDesc
	descs <- unfinishedDesc
	descs <- longestDesc
	descs <- nextRetryDesc
}

// Collect implements prometheus.Collector.
func (m *Metrics) Collect(out chan<- prometheus.Metric) {
	m.mu.Lock()
	queues := slices.Collect(maps.Values(m.queues))
	m.mu.Unlock()
	for _, q := range queues {
		var unfinished, longest float64
		q.mu.Lock()
		depth := q.lanes.length
		nextRetry := q.firstDue()
		for turn := range q.turns {
			age := time.Since(turn.Began).Seconds()
			unfinished += age
			longest = max(longest, age)
		}
		q.mu.Unlock()
		out <- prometheus.MustNewConstMetric(depthDesc, prometheus.GaugeValue, float64(depth), q.name)
		out <- prometheus.MustNewConstMetric(unfinishedDesc, prometheus.GaugeValue, unfinished, q.name)
		out <- prometheus.MustNewConstMetric(longestDesc, prometheus.GaugeValue, longest, q.name)
		if !nextRetry.IsZero() {
			out <- prometheus.MustNewConstMetric(nextRetryDesc, prometheus.GaugeValue,
				float64(nextRetry.UnixMilli())/1000, q.name)
		}
	}
}

// firstDue is the earliest time at which an item that was put off may have its turn, or zero if there is no such item.
func (q *Queue) firstDue() (first time.Time) {
	for _, e := range q.entries {
		if e.state == delayed {
			first = plan.Earliest(first, e.dueAt)
		}
	}
	for _, s := range q.breaker.suspects {
		if len(s.aside) > 0 {
			first = plan.Earliest(first, s.dueAt)
		}
	}
	return first
}
