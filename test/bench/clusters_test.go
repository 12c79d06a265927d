//go:build bench

package bench

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// hubOf starts a controller that has the links as its other clusters, and waits until it has reached them.
func (s stage) hubOf(links map[string]*Link) *Controller {
	path := filepath.Join(s.t.TempDir(), "clusters")
	s.WriteClusters(path, links)
	c := s.link.Start(HubFlags("hub", path)...)
	c.AwaitMetric(float64(len(links)), "reflector_cluster_healthy")
	return c
}

func TestRemoteFanOut(t *testing.T) {
	const n = 1000
	hub := newStage(t, 0)
	remote := newStage(t, n)
	c := hub.hubOf(map[string]*Link{"edge": remote.link})
	race{
		sources: hub, mirrors: remote, n: n, lives: 7, updates: 3, updateLimit: 1.25,
		where: " in another cluster", edit: InClusters("edge"),
		settle: func() {
			hub.Until("no mirror is pending", func() bool {
				return c.Metrics().Sum("reflector_remote_mirrors", "state=pending") == 0
			})
		},
	}.run()
}

func TestIdleAndDarkClusters(t *testing.T) {
	hub := newStage(t, 0)
	links := map[string]*Link{}
	remotes := []stage{}
	for i := range 4 {
		remotes = append(remotes, newStage(t, 0))
		links[fmt.Sprint("edge-", i)] = remotes[i].Link()
	}
	hub.Create("vault/db", payload(0, secretSize), PushedTo("app"), InClusters("edge-0,edge-1,edge-2,edge-3"))
	alone := hub.hubOf(nil)
	time.Sleep(restWindow)
	base := alone.PeakMiB()
	alone.Stop()

	dark := remotes[0].observe("db")
	other := remotes[1].observe("db")
	c := hub.hubOf(links)
	dark.await(1, 0)
	time.Sleep(time.Second)
	from := time.Now()
	time.Sleep(restWindow)
	atMost(t, "An idle cluster: peak RSS, over four", samples{(c.PeakMiB() - base) / 4}, 5, "MiB")
	atMost(t, "An idle cluster",
		samples{float64(links["edge-0"].Proxy.Count(faultproxy.Since(from))) / restWindow.Seconds()}, 1, "requests/s")

	end := links["edge-0"].Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	unready := pollReadiness(c)
	var delays samples
	for number := 1; number <= 60; number++ {
		delays.add(other.time(1, number, func() { hub.Change("vault/db", payload(number, secretSize)) }))
		time.Sleep(time.Second)
	}
	atMost(t, "One cluster is dark for a minute: the others wait at most", samples{delays.quantile(1)}, 1, "s")
	atMost(t, "The hub's readiness meanwhile", samples{unready()}, 0, "failed probes")
	atMost(t, "It catches up after its return", samples{dark.time(1, 60, end)}, 10, "s")
}

// TestManyClusters has slices of one API server stand in for the clusters. That server also takes all their writes.
func TestManyClusters(t *testing.T) {
	for _, n := range []int{10, 100} {
		t.Run(fmt.Sprint(n), func(t *testing.T) { manyClusters(t, n) })
	}
}

func manyClusters(t *testing.T, n int) {
	const each = 100
	hub := newStage(t, 0)
	// Each real cluster would see at most 32 of the writes, and throttle none.
	shared := newStage(t, 0, "--enable-priority-and-fairness=false", "--max-requests-inflight=0",
		"--max-mutating-requests-inflight=0")
	names := Numbered("edge", n)
	links := map[string]*Link{}
	for _, name := range names {
		links[name] = shared.Slice(name, shared.link.Account)
	}
	Each(shared.Rig, n*each, func(i int) { shared.Namespace(fmt.Sprint("t-", i), InSlice(names[i%n])) })
	alone := hub.hubOf(nil)
	base := alone.PeakMiB()
	alone.Stop()

	o := shared.observe("wide")
	c := hub.hubOf(links)
	settle := func(mirrors int) { c.AwaitMetric(float64(mirrors), "reflector_remote_mirrors", "state=synced") }
	hub.Create("vault/wide", payload(0, secretSize), PushedTo(tenants), InClusters(strings.Join(names, ",")))
	o.await(n*each, 0)
	failures := func() float64 { return c.Metrics().Sum("reflector_remote_writes_total", "result=error") }
	number := 0
	rotate := func(mirrors int) (seconds float64) {
		number++
		seconds = o.time(mirrors, number, func() { hub.Change("vault/wide", payload(number, secretSize)) })
		settle(mirrors)
		return seconds
	}
	row := func(work string) string { return fmt.Sprintf("%d clusters with %d mirrors each: %s", n, each, work) }
	settle(n * each)
	cpu := cpuSeconds(c)
	var rotations samples
	for range rounds {
		rotations.add(rotate(n * each))
	}
	atMost(t, row("CPU for each write"), samples{1000 * (cpuSeconds(c) - cpu) / float64(rounds*n*each)}, 2, "ms")
	atMost(t, row("so far"), samples{failures()}, 0, "failed writes")
	atMost(t, row("a rotation"), rotations, float64(n*each)*0.003, "s")

	time.Sleep(restWindow / 5)
	from := time.Now()
	cpu = cpuSeconds(c)
	time.Sleep(restWindow)
	var requests, connections samples
	for _, link := range links {
		requests.add(float64(link.Proxy.Count(faultproxy.Since(from))) / restWindow.Seconds())
		connections.add(float64(link.Proxy.Connections()))
	}
	atMost(t, row("at rest, for each"), requests, 1, "requests/s")
	atMost(t, row("at rest, for each"), connections, 8, "connections")
	busy := (cpuSeconds(c) - cpu) / restWindow.Seconds()
	atMost(t, row("at rest, for each"), samples{100 * busy / float64(n)}, 0.2, "% of a core")
	atMost(t, row("peak RSS, for each"), samples{(c.PeakMiB() - base) / float64(n)}, 5, "MiB")
	atMost(t, row("peak RSS"), samples{c.PeakMiB()}, 64+5*float64(n), "MiB")

	// The host's speed drifts, so rotations with and without dark clusters take turns.
	const turns = 5
	lit := (n - n/10) * each
	var allUp, first, second samples
	for turn := range turns {
		allUp.add(rotate(n * each))
		var ends []func()
		for _, name := range names[turn*n/10:][:n/10] {
			ends = append(ends, links[name].Proxy.Inject(faultproxy.Everything, faultproxy.Hang))
		}
		first.add(rotate(lit))
		second.add(rotate(lit))
		for _, end := range ends {
			end()
		}
		settle(n * each)
		c.AwaitMetric(float64(n), "reflector_cluster_healthy")
	}
	t.Logf("seconds in each turn: all up %.1f, then with a tenth dark %.1f and %.1f", allUp, first, second)
	beside(t, row("the first rotation with a tenth dark"), first, allUp, 1.1, "s")
	beside(t, row("the second"), second, allUp, 1.1, "s")
}
