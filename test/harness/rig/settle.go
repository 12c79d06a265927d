package rig

import (
	"fmt"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	dto "github.com/prometheus/client_model/go"
)

// retryHorizon is longer than a short grace, a repair delay and a first few backoffs.
const retryHorizon = 5 * time.Second

var canaries atomic.Int64

// Settle returns once the controller has dealt with every earlier change to namespaces and to objects
// of the rig's kind, so that a test can assert what did not happen. That includes each retry and grace
// that falls due within retryHorizon, and the Events.
func (c *Controller) Settle() {
	c.rig.T.Helper()
	c.SettleIn("default")
}

// SettleIn is Settle for a controller that may not look at the default namespace.
func (c *Controller) SettleIn(namespace string) {
	c.rig.T.Helper()
	c.awaitNamespaceWatch()
	c.CatchUpIn(namespace)
	c.AwaitRetries()
}

// AwaitRetries is AwaitIdle, and also waits for what falls due within retryHorizon, and for the Events.
func (c *Controller) AwaitRetries() {
	c.rig.T.Helper()
	horizon := time.Now().Add(retryHorizon)
	c.awaitIdle("the retries are done, and the Events sent", func(m Metrics) bool {
		return !m.hasRetryBefore(horizon) && m.Sum("reflector_pending_events") == 0
	})
}

// AwaitWrites is AwaitRetries without the Events, of which a flood takes minutes to send.
func (c *Controller) AwaitWrites() {
	c.rig.T.Helper()
	horizon := time.Now().Add(retryHorizon)
	c.awaitIdle("the retries are done", func(m Metrics) bool { return !m.hasRetryBefore(horizon) })
}

func (m Metrics) hasRetryBefore(horizon time.Time) bool {
	return slices.ContainsFunc(m["reflector_next_retry_timestamp_seconds"].GetMetric(), func(series *dto.Metric) bool {
		return series.GetGauge().GetValue() < float64(horizon.UnixMilli())/1000
	})
}

// CatchUp waits only until each earlier change to objects of the rig's kind has had its first turn.
// It is for a test that looks into a grace, or has broken something else that Settle waits for.
func (c *Controller) CatchUp() {
	c.rig.T.Helper()
	c.CatchUpIn("default")
}

// CatchUpIn is CatchUp for a controller that may not look at the default namespace.
func (c *Controller) CatchUpIn(namespace string) {
	r := c.rig
	r.T.Helper()
	// A watch delivers in order, so a canary that has arrived was the last in line.
	mirror := fmt.Sprintf("%s/canary-%d", namespace, canaries.Add(1))
	r.Create(mirror+"-source", Value("here"), Allowed)
	r.Create(mirror, Reflects(mirror+"-source"))
	r.Await(mirror, "here")
	r.Delete(mirror)
	r.Delete(mirror + "-source")
	c.AwaitIdle()
}

// awaitNamespaceWatch changes a namespace in a way that concerns no mirror, and waits for the watch to get there.
func (c *Controller) awaitNamespaceWatch() {
	c.rig.T.Helper()
	changed := c.rig.patchNamespace("kube-node-lease", "annotations", fmt.Sprint("example.com/canary=", canaries.Add(1)))
	// With --watch-namespaces there is no such watch.
	if c.Metrics().Sum("reflector_watcher_proof", "resource=namespaces") > 0 {
		c.AwaitRevision("namespaces", changed.ResourceVersion)
	}
}

// AwaitRevision waits until the resource's watcher has reached the resourceVersion.
func (c *Controller) AwaitRevision(resource, resourceVersion string) {
	c.rig.T.Helper()
	revision, err := strconv.ParseFloat(resourceVersion, 64)
	c.rig.Must(err)
	c.rig.Until("the watch of "+resource+" has caught up", func() bool {
		return c.Metrics().Sum("reflector_watcher_revision", "resource="+resource) >= revision
	})
}

// AwaitIdle waits until every item in the work queues has been done, or put off.
func (c *Controller) AwaitIdle() {
	c.rig.T.Helper()
	c.awaitIdle("the work queues are empty", func(Metrics) bool { return true })
}

func (c *Controller) awaitIdle(what string, also func(Metrics) bool) {
	c.rig.T.Helper()
	c.rig.Until(what, func() bool {
		// A scrape is no snapshot, so it takes two that agree. With no pause between them, they fit between frequent resyncs.
		first := c.Metrics()
		second := c.Metrics()
		return first.Sum("workqueue_work_duration_seconds") == second.Sum("workqueue_adds_total") &&
			also(first) && also(second)
	})
}
