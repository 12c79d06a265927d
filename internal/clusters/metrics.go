package clusters

import (
	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/sets"
)

var healthyDesc = prometheus.NewDesc("reflector_cluster_healthy",
	"1 while the other cluster has been reached, is not refused, and has fresh watchers, and its file is sound.",
	[]string{"cluster"}, nil)

// Describe implements prometheus.Collector.
func (s *Set) Describe(descs chan<- *prometheus.Desc) { descs <- healthyDesc }

// Collect implements prometheus.Collector.
func (s *Set) Collect(metrics chan<- prometheus.Metric) {
	if s.config.Path == "" {
		return
	}
	// A name that has dropped out of the file keeps its series, or its alert would fall silent.
	contexts := s.Contexts()
	names := sets.KeySet(contexts)
	for _, source := range s.Hub.Sources() {
		names.Insert(source.Rules.Source.Clusters()...)
	}
	for name := range names {
		healthy := 0.0
		if c := contexts[name]; c.Cluster != nil && c.Refusal == nil && c.Cluster.healthy() {
			healthy = 1
		}
		metrics <- prometheus.MustNewConstMetric(healthyDesc, prometheus.GaugeValue, healthy, name)
	}
}
