package mirror

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"
)

// queueMetrics exports the work queues under the names that Kubernetes's own controllers use.
type queueMetrics struct {
	depth, unfinished, longest *prometheus.GaugeVec
	adds, retries              *prometheus.CounterVec
	waiting, working           *prometheus.HistogramVec
}

func newQueueMetrics(factory promauto.Factory) queueMetrics {
	labels := []string{"name"}
	gauge := func(name, help string) *prometheus.GaugeVec {
		return factory.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string) *prometheus.HistogramVec {
		return factory.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: prometheus.ExponentialBuckets(1e-4, 10, 7)}, labels)
	}
	return queueMetrics{
		depth:      gauge("workqueue_depth", "Items that wait for a worker."),
		unfinished: gauge("workqueue_unfinished_work_seconds", "Time spent so far on the items in hand."),
		longest:    gauge("workqueue_longest_running_processor_seconds", "Time spent so far on the oldest item in hand."),
		adds:       counter("workqueue_adds_total", "Items added."),
		retries:    counter("workqueue_retries_total", "Items put back for later."),
		waiting:    histogram("workqueue_queue_duration_seconds", "Time that an item waited for a worker."),
		working:    histogram("workqueue_work_duration_seconds", "Time that a worker spent on an item."),
	}
}

// NewDepthMetric starts at zero, as the queue of an earlier run may have been left full.
func (m queueMetrics) NewDepthMetric(name string) workqueue.GaugeMetric {
	m.depth.DeleteLabelValues(name)
	return m.depth.WithLabelValues(name)
}

func (m queueMetrics) NewAddsMetric(name string) workqueue.CounterMetric {
	return m.adds.WithLabelValues(name)
}

func (m queueMetrics) NewLatencyMetric(name string) workqueue.HistogramMetric {
	return m.waiting.WithLabelValues(name)
}

func (m queueMetrics) NewWorkDurationMetric(name string) workqueue.HistogramMetric {
	return m.working.WithLabelValues(name)
}

func (m queueMetrics) NewUnfinishedWorkSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return m.unfinished.WithLabelValues(name)
}

func (m queueMetrics) NewLongestRunningProcessorSecondsMetric(name string) workqueue.SettableGaugeMetric {
	return m.longest.WithLabelValues(name)
}

func (m queueMetrics) NewRetriesMetric(name string) workqueue.CounterMetric {
	return m.retries.WithLabelValues(name)
}
