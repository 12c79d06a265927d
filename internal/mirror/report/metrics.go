package report

import (
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// The results of a write.
const (
	resultSuccess  = "success"
	resultConflict = "conflict"
	resultError    = "error"
)

// stateLabels has the label for each summary of a state.
var stateLabels = map[plan.State]string{
	plan.InSync:  "synced",
	plan.Pending: "pending",
	plan.Waiting: "waiting",
	plan.Blocked: "blocked",
	plan.Kept:    "kept",
	plan.Failing: "failed",
}

var (
	leaderDesc  = prometheus.NewDesc("reflector_leader", "1 on the replica that writes.", nil, nil)
	sourcesDesc = prometheus.NewDesc("reflector_sources", "Objects that permit mirrors.", []string{"kind"}, nil)
	mirrorsDesc = prometheus.NewDesc("reflector_mirrors",
		"Mirrors that exist or are wanted. Only the replica that writes reports them.", []string{"kind", "state"}, nil)
	remoteDesc = prometheus.NewDesc("reflector_remote_mirrors",
		"Mirrors in another cluster that exist or are wanted. "+
			"Only the replica that writes reports them.", []string{"cluster", "kind", "state"}, nil)
	heldDesc = prometheus.NewDesc("reflector_held_deletions",
		"Mirrors that will be deleted once a grace has passed. "+
			"Only the replica that writes reports them.", []string{"kind"}, nil)
	brokenDesc = prometheus.NewDesc("reflector_held_updates",
		"Mirrors that keep a good value, as their source's new one is broken. "+
			"Only the replica that writes reports them.", []string{"kind"}, nil)
	backlogDesc = prometheus.NewDesc("reflector_pending_events",
		"Events that wait to be sent, and objects that wait to be checked for one. "+
			"Only the replica that writes reports them.", nil, nil)
	expiryDesc = prometheus.NewDesc("reflector_certificate_expiration_timestamp_seconds",
		"The earliest expiry among a TLS source and its mirrors. "+
			"Only the replica that writes reports it.", []string{"namespace", "name"}, nil)
	waveDesc = prometheus.NewDesc("reflector_wave_start_timestamp_seconds",
		"When a source's next wave starts at the latest, as things stand. "+
			"Only the replica that writes reports it.", []string{"kind", "namespace", "name", "wave"}, nil)
	pausedDesc = prometheus.NewDesc("reflector_source_paused",
		"1 for each source that is paused. Only the replica that writes reports it.",
		[]string{"kind", "namespace", "name"}, nil)
)

// metrics holds the counters, and works out the gauges at each scrape, which changes nothing.
type metrics struct {
	sinks                *Sinks
	writes, remoteWrites *prometheus.CounterVec
	propagation          prometheus.Histogram
}

func newMetrics(registry prometheus.Registerer, sinks *Sinks) *metrics {
	factory := promauto.With(registry)
	m := &metrics{
		sinks: sinks,
		writes: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "reflector_writes_total", Help: "Writes to mirrors.",
		}, []string{"kind", "operation", "result"}),
		remoteWrites: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "reflector_remote_writes_total", Help: "Writes to mirrors in another cluster.",
		}, []string{"cluster", "result"}),
		propagation: factory.NewHistogram(prometheus.HistogramOpts{
			Name: "reflector_propagation_duration_seconds", Help: "Time from noticing a change to having written a mirror.",
			Buckets: prometheus.ExponentialBuckets(0.005, 2.5, 12),
		}),
	}
	for _, kind := range sinks.clusters.Hub.Kinds() {
		for _, operation := range []plan.Action{plan.Create, plan.Update, plan.Delete} {
			for _, result := range []string{resultSuccess, resultConflict, resultError} {
				m.writes.WithLabelValues(kind.Singular(), string(operation), result)
			}
		}
	}
	registry.MustRegister(m)
	return m
}

// Count takes the result of one request to write a mirror.
func (s *Sinks) Count(mirror object.Ref, operation plan.Action, err error) {
	result := resultSuccess
	if kube.Outdated(err) {
		result = resultConflict
	} else if err != nil {
		result = resultError
	}
	if mirror.Cluster == "" {
		s.metrics.writes.WithLabelValues(mirror.Kind.Singular(), string(operation), result).Inc()
	} else {
		s.metrics.remoteWrites.WithLabelValues(mirror.Cluster, result).Inc()
	}
}

func (m *metrics) Describe(descs chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		leaderDesc, sourcesDesc, mirrorsDesc, remoteDesc, heldDesc, brokenDesc, backlogDesc, expiryDesc,
		waveDesc, pausedDesc,
	} {
		descs <- desc
	}
}

func (m *metrics) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	s := m.sinks.clusters.Hub
	sources := map[object.Kind]int64{}
	var paused []object.Ref
	for _, source := range s.Sources() {
		sources[source.Ref.Kind]++
		if source.Rules.Source.Enabled(annotation.Paused) == rules.Yes {
			paused = append(paused, source.Ref)
		}
	}
	for _, kind := range s.Kinds() {
		gauge(sourcesDesc, sources[kind], kind.Singular())
	}

	reporter := m.sinks.active.Load()
	if reporter == nil {
		gauge(leaderDesc, 0)
		return
	}
	gauge(leaderDesc, 1)
	gauge(backlogDesc, reporter.backlog())
	counts := reporter.tracker.snapshot()
	for _, kind := range s.Kinds() {
		deletions, updates := reporter.held.count(kind)
		gauge(heldDesc, deletions, kind.Singular())
		gauge(brokenDesc, updates, kind.Singular())
		for state, label := range stateLabels {
			gauge(mirrorsDesc, int64(counts[countKey{"", kind, state}]), kind.Singular(), label)
			for _, remote := range m.sinks.clusters.Others() {
				gauge(remoteDesc, int64(counts[countKey{remote.Name(), kind, state}]), remote.Name(), kind.Singular(), label)
			}
		}
	}
	for source, expiry := range m.expiries() {
		gauge(expiryDesc, expiry.Unix(), source.Namespace, source.Name)
	}
	for _, source := range paused {
		gauge(pausedDesc, 1, source.Kind.Singular(), source.Namespace, source.Name)
	}
	for wave, start := range reporter.waiting.starts() {
		source := wave.source
		gauge(waveDesc, start.Unix(), source.Kind.Singular(), source.Namespace, source.Name, strconv.Itoa(wave.number))
	}
}

// expiries has, for each TLS source, the earliest expiry among it and its mirrors in every cluster.
func (m *metrics) expiries() map[object.Ref]time.Time {
	expiries := map[object.Ref]time.Time{}
	for _, cluster := range m.sinks.clusters.All() {
		w := cluster.World()
		for _, ref := range cluster.Store.ObjectsToCheck() {
			if expiry := plan.EarliestExpiry(w, ref); !expiry.IsZero() {
				expiries[ref] = plan.Earliest(expiries[ref], expiry)
			}
		}
	}
	return expiries
}
