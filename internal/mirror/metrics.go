package mirror

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"k8s.io/client-go/util/workqueue"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/store"
)

// The results of a write.
const (
	resultSuccess  = "success"
	resultConflict = "conflict"
	resultError    = "error"
)

var (
	sourcesDesc = prometheus.NewDesc("reflector_sources", "Objects that permit mirrors.", []string{"kind"}, nil)
	mirrorsDesc = prometheus.NewDesc("reflector_mirrors",
		"Mirrors that exist or are wanted. Only the replica that writes reports them.", []string{"kind", "state"}, nil)
	expiryDesc = prometheus.NewDesc("reflector_certificate_expiration_timestamp_seconds",
		"The earliest expiry among a TLS source and its mirrors. Only the replica that writes reports it.", []string{"namespace", "name"}, nil)
)

type metrics struct {
	view        *store.View
	active      atomic.Pointer[[]*reconciler]
	writes      *prometheus.CounterVec
	propagation prometheus.Histogram
	queues      workqueue.MetricsProvider
}

func newMetrics(registry prometheus.Registerer, view *store.View) *metrics {
	factory := promauto.With(registry)
	m := &metrics{
		view: view, queues: newQueueMetrics(factory),
		writes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "reflector_writes_total", Help: "Writes to mirrors.",
		}, []string{"kind", "operation", "result"}),
		propagation: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "reflector_propagation_duration_seconds", Help: "Time from noticing a change to having written a mirror.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2.5, 12),
		}),
	}
	for _, s := range view.Stores {
		for _, operation := range []plan.Action{plan.Create, plan.Update, plan.Delete} {
			for _, result := range []string{resultSuccess, resultConflict, resultError} {
				m.writes.WithLabelValues(s.Kind().Singular(), string(operation), result)
			}
		}
	}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "reflector_leader", Help: "1 on the replica that writes."}, func() float64 {
		if m.active.Load() == nil {
			return 0
		}
		return 1
	})
	registry.MustRegister(m)
	return m
}

func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	descs <- sourcesDesc
	descs <- mirrorsDesc
	descs <- expiryDesc
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	for _, s := range m.view.Stores {
		out <- prometheus.MustNewConstMetric(sourcesDesc, prometheus.GaugeValue, float64(len(s.Sources())), s.Kind().Singular())
	}
	active := m.active.Load()
	if active == nil {
		return
	}
	for _, r := range *active {
		for _, state := range plan.States {
			out <- prometheus.MustNewConstMetric(mirrorsDesc, prometheus.GaugeValue, float64(r.ledger.count(state)), r.store.Kind().Singular(), string(state))
		}
		for _, key := range r.store.Subjects() {
			if expiry := r.store.Expiry(key); !expiry.IsZero() {
				out <- prometheus.MustNewConstMetric(expiryDesc, prometheus.GaugeValue, float64(expiry.Unix()), key.Namespace, key.Name)
			}
		}
	}
}
