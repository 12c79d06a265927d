//go:build bench

package bench

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// addUnrelated makes 10 KiB Secrets, a quarter of them as kubectl apply would.
func (s stage) addUnrelated(from, to int) {
	data := payload(0, 10<<10)
	applied := Note(corev1.LastAppliedConfigAnnotation, strings.Repeat("x", 14<<10))
	Each(s.Rig, to-from, func(i int) {
		edits := []Edit{data}
		if i%4 == 0 {
			edits = append(edits, applied)
		}
		s.Create(fmt.Sprintf("t-%d/unrelated-%d", i%100, from+i), edits...)
	})
}

// peakThroughResync runs the controller from its start to the end of its first resync.
func (s stage) peakThroughResync(mirrors int) (mib samples) {
	for range rounds {
		c := s.link.Start("--resync-period=5s")
		awaitSynced(c, mirrors)
		c.AwaitResyncs(1)
		mib.add(c.PeakMiB())
		c.Stop()
	}
	return mib
}

func unrelatedObjects(t *testing.T) {
	s := newStage(t, 100)
	s.addUnrelated(0, 100)
	for i := range 5 {
		s.Create(fmt.Sprint("vault/source-", i), Value("one"), Allowed)
	}
	atMost(t, "At rest beside 100 Secrets", s.requestRateAtRest(), 1, "requests/s")
	s.addUnrelated(100, 10_000)
	atMost(t, "Peak RSS: 10,000 unrelated 10 KiB Secrets", s.peakThroughResync(0), 64, "MiB")
	s.addUnrelated(10_000, 100_000)
	atMost(t, "Peak RSS: 100,000 unrelated 10 KiB Secrets", s.peakThroughResync(0), 64, "MiB")
	atMost(t, "At rest beside 100,000 Secrets", s.requestRateAtRest(), 1, "requests/s")
}

// restWindow holds a whole number of the controller's cycles of 14 s, and nearly of its others.
const restWindow = 70 * time.Second

func (s stage) requestRateAtRest() samples {
	c := s.link.Start()
	defer c.Stop()
	c.Settle()
	before := c.Metrics().Sum("rest_client_requests_total")
	time.Sleep(restWindow)
	return samples{(c.Metrics().Sum("rest_client_requests_total") - before) / restWindow.Seconds()}
}

func largeSource(t *testing.T) {
	const n = 500
	s := newStage(t, n)
	var mib samples
	for round := range rounds {
		if round == 0 {
			s.Create("vault/large", payload(round, 1<<20), PushedTo(tenants))
		} else {
			s.Change("vault/large", payload(round, 1<<20))
		}
		peak := 0.0
		for _, writes := range []float64{n, 0} {
			c := s.link.Start()
			awaitSynced(c, n)
			c.AwaitMetric(writes, "reflector_writes_total")
			peak = max(peak, c.PeakMiB())
			c.Stop()
		}
		mib.add(peak)
	}
	atMost(t, "Peak RSS: a 1 MiB source in 500 namespaces, through a restart", mib, 128, "MiB")
}

func TestManyMirrors(t *testing.T) {
	const n, sources = 1000, 20
	s := newStage(t, n)
	for i := range sources / 10 {
		s.Create(fmt.Sprint("vault/source-", i), payload(i, secretSize), PushedTo(tenants))
	}
	require.Zero(t, s.link.Run("--once").Status)
	atMost(t, "Peak RSS: 2,000 mirrors of 2 sources", s.peakThroughResync(n*sources/10), 80, "MiB")

	c := s.link.Start()
	for i := sources / 10; i < sources; i++ {
		if i == sources/2 {
			awaitSynced(c, n*i)
			s.measureStatus(n * i)
		}
		s.Create(fmt.Sprint("vault/source-", i), payload(i, secretSize), PushedTo(tenants))
	}
	awaitSynced(c, n*sources)
	atMost(t, "Peak RSS: creating 18,000 more (one round)", samples{c.PeakMiB()}, 80, "MiB")
	c.Stop()
	atMost(t, "Peak RSS: 20,000 mirrors of 20 sources", s.peakThroughResync(n*sources), 80, "MiB")
	resyncCPU := s.measureResync(n * sources)

	var restart, writes, requests, cpu samples
	for round := range rounds {
		start := time.Now()
		c := s.link.Launch()
		awaitSynced(c, n*sources)
		restart.add(time.Since(start).Seconds())
		c.AwaitIdle()
		if round == 0 {
			before := c.Metrics()
			time.Sleep(restWindow)
			after := c.Metrics()
			rate := func(name string) float64 { return (after.Sum(name) - before.Sum(name)) / restWindow.Seconds() }
			requests.add(rate("rest_client_requests_total"))
			cpu.add(100 * (rate("process_cpu_seconds_total") + resyncCPU/(10*time.Minute).Seconds()))
		}
		writes.add(c.Metrics().Sum("reflector_writes_total"))
		c.Stop()
	}
	atMost(t, "Restart with 20,000 mirrors: all verified", restart, 15, "s")
	atMost(t, "Restart and rest: the most in a round", samples{writes.quantile(1)}, 0, "writes")
	atMost(t, "At rest", requests, 1, "requests/s")
	atMost(t, "At rest, with its share of a resync", cpu, 1, "% of a core")
}

// measureResync returns the CPU seconds of one.
func (s stage) measureResync(mirrors int) float64 {
	c := s.Start("--resync-period=5s")
	awaitSynced(c, mirrors)
	c.AwaitResyncs(1)
	var reads, cpu samples
	for range rounds {
		start := time.Now()
		before := cpuSeconds(c)
		c.AwaitResyncs(1)
		cpu.add(cpuSeconds(c) - before)
		reads.add(float64(c.Proxy.Count(faultproxy.ContentReads.And(faultproxy.Since(start)))))
	}
	c.Stop()
	atMost(s.t, "A resync that finds nothing: the most in a round", samples{reads.quantile(1)}, 0, "reads of content")
	return cpu.median()
}

func (s stage) measureStatus(mirrors int) {
	reader := s.As(Secret)
	reader.Role = ReadOnlyRole()
	link := reader.LinkVia("", reader.Account())
	var seconds, lines samples
	for range rounds {
		start := time.Now()
		result := link.Run("status")
		seconds.add(time.Since(start).Seconds())
		require.Contains(s.t, result.Stdout, fmt.Sprintf("%d of %[1]d mirrors in sync", mirrors), result.Stderr)
		lines.add(float64(strings.Count(result.Stdout, "\n")))
	}
	atMost(s.t, "status on "+thousands(mirrors)+" mirrors", seconds, 5, "s")
	atMost(s.t, "Its summary", lines, 40, "lines")
}

func TestUnwantedNamespace(t *testing.T) {
	const sources, added = 1000, 100
	s := newStage(t, 0)
	Each(s.Rig, sources, func(i int) {
		s.Create(fmt.Sprint("vault/source-", i), Value("one"), PushedTo(fmt.Sprintf("team-%d-.*", i)))
	})
	var requests samples
	measure := func(prefix string) (ms samples) {
		c := s.Start()
		c.Settle()
		for round := range rounds {
			// A namespace that is wanted comes last, and so marks the end.
			last := fmt.Sprintf("team-%d-%s", round, prefix)
			start := time.Now()
			before := cpuSeconds(c)
			s.Namespaces(Numbered(fmt.Sprint(prefix, round), added)...)
			s.Namespace(last)
			s.Await(fmt.Sprintf("%s/source-%d", last, round), "one")
			c.AwaitIdle()
			ms.add(1000 * (cpuSeconds(c) - before) / added)
			requests.add(float64(c.Proxy.Count(faultproxy.Since(start).And(func(r faultproxy.Request) bool {
				return !faultproxy.Upkeep(r) && r.Name != fmt.Sprint("source-", round)
			}))))
		}
		c.Stop()
		return ms
	}
	few := measure("few")
	s.Namespaces(Numbered("t", 5000)...)
	beside(t,
		"CPU for a new namespace, 1,000 sources: among 5,000 others, beside among 300", measure("many"), few, 2, "ms")
	atMost(t, "100 new namespaces that no source wants: the most in a round", samples{requests.quantile(1)}, 0, "requests")
}

// TestUntimed runs what a busy machine does not sway beside the peer, which is slow but idle.
func TestUntimed(t *testing.T) {
	if peer := os.Getenv("BENCH_PEER"); peer != "" {
		t.Run("peer", func(t *testing.T) { measurePeer(t, peer) })
	}
	t.Run("memory", func(t *testing.T) {
		t.Parallel()
		t.Run("unrelated objects", unrelatedObjects)
		t.Run("large source", largeSource)
	})
}
