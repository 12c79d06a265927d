package health

import "github.com/prometheus/client_golang/prometheus"

var (
	lastContactDesc = prometheus.NewDesc("reflector_watcher_last_contact_timestamp_seconds",
		"When the watcher was last proven fresh, or 0 if it never had.", []string{"resource"}, nil)
	healthyDesc = prometheus.NewDesc("reflector_watcher_healthy",
		"1 while the watcher has synced and is fresh.", []string{"resource"}, nil)
	proofDesc = prometheus.NewDesc("reflector_watcher_proof",
		"1 for the kind of proof of freshness that is in force, and 0 for the other.", []string{"resource", "proof"}, nil)
)

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(descs chan<- *prometheus.Desc) {
	descs <- lastContactDesc
	descs <- healthyDesc
	descs <- proofDesc
}

// Collect reports the worst of each resource's watchers.
func (m *Monitor) Collect(metrics chan<- prometheus.Metric) {
	type status struct{ contact, healthy, byRevision float64 }
	worst := map[string]status{}
	hasProof := map[string]bool{}
	for _, check := range m.allChecks() {
		var s status
		if check.Fresh() {
			s.healthy = 1
		}
		check.mu.Lock()
		if !check.contact.IsZero() {
			s.contact = float64(check.contact.UnixMilli()) / 1000
		}
		if check.proof == ProofRevision {
			s.byRevision = 1
		}
		hasProof[check.resource] = check.proof != ProofNotNeeded
		hidden := check.role == Lease || check.dormancy != nil
		check.mu.Unlock()
		if hidden {
			continue
		}
		if other, ok := worst[check.resource]; ok {
			s = status{min(s.contact, other.contact), min(s.healthy, other.healthy), min(s.byRevision, other.byRevision)}
		}
		worst[check.resource] = s
	}
	for resource, s := range worst {
		metrics <- prometheus.MustNewConstMetric(lastContactDesc, prometheus.GaugeValue, s.contact, resource)
		metrics <- prometheus.MustNewConstMetric(healthyDesc, prometheus.GaugeValue, s.healthy, resource)
		if !hasProof[resource] {
			continue
		}
		metrics <- prometheus.MustNewConstMetric(proofDesc, prometheus.GaugeValue, s.byRevision, resource,
			string(ProofRevision))
		metrics <- prometheus.MustNewConstMetric(proofDesc, prometheus.GaugeValue, 1-s.byRevision, resource,
			string(ProofContact))
	}
}
