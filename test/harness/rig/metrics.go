package rig

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	dto "github.com/prometheus/client_model/go"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics is one scrape, by metric name.
type Metrics map[string]*dto.MetricFamily

// Metrics scrapes the controller.
func (c *Controller) Metrics() Metrics {
	c.rig.T.Helper()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(c.AwaitStatus("/metrics", http.StatusOK)))
	c.rig.Must(err)
	return families
}

// Sum adds up the series that have all the labels, each given as "name=value".
// A histogram counts as its number of samples.
func (m Metrics) Sum(name string, labels ...string) (sum float64) {
	for _, series := range m[name].GetMetric() {
		var has []string
		for _, label := range series.GetLabel() {
			has = append(has, label.GetName()+"="+label.GetValue())
		}
		if !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(has, label) }) {
			sum += series.GetGauge().GetValue() + series.GetCounter().
				GetValue() + float64(series.GetHistogram().GetSampleCount())
		}
	}
	return sum
}

// AwaitMetric waits until a Sum has the value.
func (c *Controller) AwaitMetric(want float64, name string, labels ...string) {
	c.rig.T.Helper()
	c.rig.Eventually(func() error {
		if have := c.Metrics().Sum(name, labels...); have != want {
			return fmt.Errorf("%s%v is %v, not %v", name, labels, have, want)
		}
		return nil
	})
}

// AwaitResyncs waits for n more whole resyncs of the rig's kind, and the work that they cause.
func (c *Controller) AwaitResyncs(n int) {
	c.rig.T.Helper()
	count := func() float64 { return c.Metrics().Sum("reflector_resyncs_total", "resource="+c.rig.Kind.Resource()) }
	want := count() + float64(n)
	c.rig.Until("the resyncs have run", func() bool { return count() >= want })
	c.AwaitIdle()
}

// PeakMiB is the most memory that the process has had resident. It needs Linux.
func (c *Controller) PeakMiB() float64 {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", c.Cmd.Process.Pid))
	c.rig.Must(err)
	kib, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	c.rig.Must(err)
	return kib / 1024
}
