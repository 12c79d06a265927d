package faults

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var resyncScenarios = []Scenario{
	{Name: "idle cluster", Play: idleCluster},
	{Name: "no bookmarks", Play: noBookmarks},
	{Name: "events lost on the way", Play: lostEvents},
	{Name: "a deletion is lost again and again", Play: lostUntilSpotCheck},
	{Name: "a deletion is lost again and again, where no spot check looks", Play: lostUntilResync},
	{Name: "etcd restored", Dedicated: true, Play: restoredEtcd},
}

// nextResync is the default period, and a little for the list and the write.
const nextResync = 10*time.Minute + 5*time.Second

func lostEvents(s *Stage) {
	// The rounds keep their default length, so that a later event comes before the replay.
	c := s.start(s.Link())
	s.Create("vault/other", Value("one"), PushedTo("app,late"))
	s.Await("app/other", "one")
	for _, row := range []struct {
		what, resource, name string
		change, healed       func()
	}{
		{"a rotation", "secrets", "site", s.change, func() { s.Await("app/site", "1") }},
		{
			"a new source", "secrets",
			"fresh", func() { s.Create("vault/fresh", Value("one"), PushedTo("app")) }, func() { s.Await("app/fresh", "one") },
		},
		{"a deleted mirror", "secrets", "other", func() { s.Delete("app/other") }, func() { s.Await("app/other", "one") }},
		{"a new namespace", "namespaces", "late", func() { s.Namespace("late") }, func() { s.Await("late/other", "one") }},
	} {
		// At the start of a round, the wait for the next is longest. The replay of the last row must be over.
		watches := faultproxy.Watches(row.resource)
		round := watches.And(faultproxy.Since(time.Now()))
		s.Until("a round begins", func() bool { return c.Proxy.Watching(round) > 0 })
		c.CatchUp()
		before := repairs(c, row.resource)
		from := time.Now()
		c.Proxy.Inject(watches, faultproxy.Lose(row.name))
		row.change()
		// Later events take the watches past the lost one.
		s.Relabel("ops", "after="+row.name)
		c.CatchUp()
		row.healed()
		s.took(row.what+" heals", time.Since(from), 10*time.Second)
		s.requireRelists(c, from, 0)
		s.Until(row.what+" is counted", func() bool { return repairs(c, row.resource) > before })
	}
}

func lostUntilSpotCheck(s *Stage) {
	s.loseDeletionInEveryRound(s.start(s.Link(), s.bookmarkFlags()...), 30*time.Second)
}

// lostUntilResync has so many sources that they take all the spot checks.
func lostUntilResync(s *Stage) {
	var flags []string
	if !s.Defaults {
		flags = []string{"--resync-period=3s"}
	}
	s.addSources(3)
	s.loseDeletionInEveryRound(s.start(s.Link(), flags...), nextResync)
}

func (s *Stage) loseDeletionInEveryRound(c *Controller, target time.Duration) {
	for range 100 {
		c.Proxy.Inject(secretWatches, faultproxy.Lose("site"))
	}
	from := time.Now()
	s.Delete("app/site")
	c.CatchUp()
	s.mirrorUID = ""
	s.expectWritesFrom(c)
	s.healed(from, target)
	s.Until("it is counted", func() bool { return repairs(c, "secrets") > 0 })
}

func restoredEtcd(s *Stage) {
	s.Create("vault/site", Value("0"), PushedTo("app"))
	link := s.Link()
	s.Must(s.Cluster.Backup())
	c := link.Start(s.flags()...)
	s.expectWritesFrom(c)
	// Takes the controller well past any version that the restored etcd will reach.
	for range 300 {
		s.change()
	}
	s.Await("app/site", "300")

	s.Must(s.Cluster.Restore())
	from := time.Now()
	s.change()
	s.healed(from, 30*time.Second)
	s.Until("it is counted", func() bool { return repairs(c, "secrets") > 0 })
	s.change()
	s.Await("app/site", "302")
}

// idleCluster keeps the default timers, as shorter rounds get no bookmarks.
func idleCluster(s *Stage) {
	c := s.start(s.Link())
	proof := "contact"
	if s.cacheCatchesUp() {
		proof = "revision"
	}
	from := time.Now()
	s.staysReady(c, 20*time.Minute)
	// While nothing at all is written, even an old server's cache reaches etcd's revision in the end.
	s.CreateServiceAccount("ops/unwatched")
	for _, resource := range []string{"secrets", "configmaps", "namespaces"} {
		c.AwaitMetric(1, "reflector_watcher_proof", "resource="+resource, "proof="+proof)
	}

	// A window of whole cycles of two rounds, so that the figure does not depend on where it begins.
	window := time.Since(from).Truncate(14 * time.Second)
	requests := c.Proxy.Requests(func(r faultproxy.Request) bool {
		return r.At.After(from) && r.At.Before(from.Add(window))
	})
	requests = slices.DeleteFunc(requests,
		func(r faultproxy.Request) bool { return r.Query.Has("limit") && r.Resource != "certificates" }) // The resyncs.
	s.counted("at rest", float64(len(requests))/window.Seconds(), 1, "requests/s")
	for _, request := range requests {
		assert.True(s.T, faultproxy.Upkeep(request), "%+v", request)
		assert.NotEqual(s.T, "get", request.Verb, "audit rules take that for a read of the Secret")
		byName := faultproxy.FreshnessChecks(request) || faultproxy.SpotChecks(request)
		assert.False(s.T, byName && request.Namespace == "" && request.Resource != "namespaces", "a scan: %+v", request)
	}
}

func noBookmarks(s *Stage) {
	link := s.Link()
	link.Proxy.Inject(faultproxy.Verb("watch"), faultproxy.NoBookmarks)
	s.staysReady(link.Start(), 10*time.Minute)
}

// staysReady waits that long with default flags, and otherwise for longer than --stale-after.
func (s *Stage) staysReady(c *Controller, d time.Duration) {
	if !s.Defaults {
		d = 45 * time.Second
	}
	throughout(d, func() { s.requireStatus(c, "/readyz", http.StatusOK) })
	s.requireStatus(c, "/healthz", http.StatusOK)

	resyncs := c.Metrics().Sum("reflector_resyncs_total", "resource=secrets")
	s.counted(fmt.Sprintf("ready throughout %s; between resyncs", d),
		max(0, float64(c.Proxy.Count(secretLists))-1-resyncs), 0, "relists")
	assert.Equal(s.T, c.Lines("idle until"), c.Lines("watcher"), "a routine round is not worth a line")
}
