package watch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/reflector/reflector/internal/kube"
)

// Metrics counts what all watchers do.
type Metrics struct {
	restarts, resyncs, repairs *prometheus.CounterVec
	revision                   *prometheus.GaugeVec
}

// NewMetrics registers them.
func NewMetrics(registry prometheus.Registerer) *Metrics {
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	return &Metrics{
		restarts: counter("reflector_watcher_restarts_total",
			"Lists and watches that failed, and were started again.", "resource", "reason"),
		resyncs: counter("reflector_resyncs_total", "Periodic relists that finished.", "resource"),
		repairs: counter("reflector_resync_repairs_total",
			"Changes that the watch missed, and that a replay, a read or a resync found.", "resource"),
		revision: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
			Name: "reflector_watcher_revision", Help: "The resourceVersion that the watcher has reached.",
		}, []string{"resource"}),
	}
}

// add starts a resource's series at zero, so that increase() sees the first step.
func (m *Metrics) add(resource string) {
	m.restarts.WithLabelValues(resource, string(kube.Timeout))
	m.resyncs.WithLabelValues(resource)
	m.repairs.WithLabelValues(resource)
}
