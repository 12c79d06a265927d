package clusters

import "github.com/prometheus/client_golang/prometheus"

var healthyDesc = prometheus.NewDesc("reflector_cluster_healthy",
	"1 while the other cluster has been reached, is not refused, and has fresh watchers.", []string{"cluster"}, nil)

// Describe implements prometheus.Collector.
func (s *Set) Describe(descs chan<- *prometheus.Desc) { descs <- healthyDesc }

// Collect implements prometheus.Collector.
func (s *Set) Collect(metrics chan<- prometheus.Metric) {
	for name, c := range s.Contexts() {
		healthy := 0.0
		if c.Cluster != nil && c.Refusal == nil && c.Cluster.Monitor().StaleWatchers() == nil {
			healthy = 1
		}
		metrics <- prometheus.MustNewConstMetric(healthyDesc, prometheus.GaugeValue, healthy, name)
	}
}
