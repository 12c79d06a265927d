package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/faultproxy"
	. "github.com/reflector/reflector/test/rig"
)

var resyncScenarios = []Scenario{
	{Name: "a change and a deletion lost", Play: lostEvents},
	{Name: "etcd restored", Dedicated: true, Play: restoredEtcd},
	{Name: "quiet cluster", Play: quietCluster},
}

// nextResync is the default period, and a little for the list and the write.
const nextResync = 10*time.Minute + 5*time.Second

// resyncFlags leaves the watch its default life, so that a new watch heals nothing.
func (s *Stage) resyncFlags() []string {
	if s.Defaults {
		return nil
	}
	return []string{"--resync-period=3s"}
}

func lostEvents(s *Stage) {
	c := s.start(s.Link(), s.resyncFlags()...)
	s.Create("vault/other", Value("one"), PushedTo("app"))
	s.Await("app/other", "one")
	c.Settle()
	counted := func() float64 { return c.Metrics().Sum("reflector_resync_repairs_total", "resource=secrets") }
	before, from := counted(), time.Now()
	c.Proxy.Inject(secretWatches, faultproxy.Lose("site"))
	c.Proxy.Inject(secretWatches, faultproxy.Lose("other"))
	s.change()
	s.Delete("app/other")
	c.Settle() // Later events take the watch past the lost ones.

	s.healed(from, nextResync)
	s.Await("app/other", "one")
	s.Until("both are counted", func() bool { return counted() >= before+2 })
}

func restoredEtcd(s *Stage) {
	s.Create("vault/site", Value("0"), PushedTo("app"))
	link := s.Link()
	s.Must(s.Cluster.Backup())
	c := link.Start(s.resyncFlags()...)
	// Takes the controller well past any version that the restored etcd will reach.
	for range 300 {
		s.change()
	}
	s.Await("app/site", "300")

	s.Must(s.Cluster.Restore())
	from := time.Now()
	s.change()
	s.healed(from, nextResync)
	s.Until("it is counted", func() bool { return c.Metrics().Sum("reflector_resync_repairs_total", "resource=secrets") > 0 })
	s.change()
	s.Await("app/site", "302")
}

func quietCluster(s *Stage) {
	link := s.Link()
	link.Proxy.Inject(faultproxy.Verb("watch"), faultproxy.NoBookmarks)
	c := link.Start(s.flags()...)
	quiet := 50 * time.Second
	if s.Defaults {
		quiet = 10 * time.Minute
	}
	throughout(quiet, func() { s.requireStatus(c, "/readyz", http.StatusOK) })
	s.requireStatus(c, "/healthz", http.StatusOK)

	lists := c.Proxy.Count(secretLists)
	resyncs := c.Metrics().Sum("reflector_resyncs_total", "resource=secrets")
	s.counted("always ready; between resyncs", max(0, float64(lists)-1-resyncs), 0, "relists")
	assert.Greater(s.T, c.Proxy.Count(secretWatches), 10)
	assert.Equal(s.T, c.Lines("idle until"), c.Lines("watcher"), "a routine re-watch is not worth a line")
}
