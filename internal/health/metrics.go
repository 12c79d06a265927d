package health

import "github.com/prometheus/client_golang/prometheus"

var (
	lastContactDesc = prometheus.NewDesc("reflector_watcher_last_contact_timestamp_seconds",
		"When the watcher last had proof of contact with the API server, or 0 if it never had.", []string{"resource"}, nil)
	healthyDesc = prometheus.NewDesc("reflector_watcher_healthy",
		"1 while the watcher has synced and is fresh.", []string{"resource"}, nil)
)

// Describe implements prometheus.Collector.
func (m *Monitor) Describe(descs chan<- *prometheus.Desc) {
	descs <- lastContactDesc
	descs <- healthyDesc
}

// Collect reports the worst of each resource's watchers.
func (m *Monitor) Collect(metrics chan<- prometheus.Metric) {
	type status struct{ contact, healthy float64 }
	worst := map[string]status{}
	for _, part := range m.allParts() {
		var s status
		if part.Fresh() {
			s.healthy = 1
		}
		part.mu.Lock()
		if !part.contact.IsZero() {
			s.contact = float64(part.contact.UnixMilli()) / 1000
		}
		hidden := part.role == Lease || part.dormancy != nil
		part.mu.Unlock()
		if hidden {
			continue
		}
		if other, ok := worst[part.resource]; ok {
			s = status{min(s.contact, other.contact), min(s.healthy, other.healthy)}
		}
		worst[part.resource] = s
	}
	for resource, s := range worst {
		metrics <- prometheus.MustNewConstMetric(lastContactDesc, prometheus.GaugeValue, s.contact, resource)
		metrics <- prometheus.MustNewConstMetric(healthyDesc, prometheus.GaugeValue, s.healthy, resource)
	}
}
