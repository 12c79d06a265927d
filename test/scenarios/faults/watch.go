package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var secretWatches = faultproxy.Watches("secrets")

var watchScenarios = []Scenario{
	{Name: "all Secret requests hang", Play: secretRequestsHang},
	{Name: "silent watch", Play: func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		from := time.Now()
		// Only the watch that is open now stays silent.
		end := c.Proxy.Inject(secretWatches, faultproxy.Silence)
		s.Until("a watch is silent", func() bool { return c.Proxy.Silenced() > 0 })
		end()
		s.newSourceArrives(from, 10*time.Second)
		s.requireRelists(c, from, 0)
		assert.Positive(s.T, c.Metrics().Sum("reflector_watcher_restarts_total", "resource=secrets", "reason=timeout"))
	}},
	{Name: "connections silently dropped", Play: func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		from := time.Now()
		c.Proxy.DropConnections()
		s.change()
		s.healed(from, 10*time.Second)
		s.requireRelists(c, from, 0)
	}},
	{Name: "stream aborted mid-frame", Play: brokenStream(faultproxy.Abort, 0)},
	{Name: "garbage in the stream", Play: brokenStream(faultproxy.Garble, 0)},
	{Name: "410 in the stream", Play: brokenStream(faultproxy.Expire, 1)},
	{Name: "expired continue token", Dedicated: true, Play: func(s *Stage) {
		s.fillSeveralPages()
		c := s.start(s.Link(), s.oneRoundFlags()...)
		c.Proxy.Inject(func(r faultproxy.Request) bool { return r.Query.Get("continue") != "" },
			faultproxy.Answer(http.StatusGone, 0).Once())
		c.Proxy.Inject(secretWatches, faultproxy.Expire)
		s.newSourceArrives(time.Now(), 6*time.Second)
		assert.Equal(s.T, 1, c.Proxy.Count(faultproxy.Status(http.StatusGone)))
	}},
	{Name: "lagging watch, busy mirror", Play: laggingWatch},
}

var secretLists = faultproxy.Lists("secrets")

// oneRoundFlags keep the first watch open. In a later one, a fault could strike the replay of the anchor.
func (s *Stage) oneRoundFlags() []string {
	if s.Defaults {
		return nil
	}
	return []string{"--watch-timeout=1m", "--stale-after=4m"}
}

func brokenStream(fault faultproxy.Fault, relists int) func(*Stage) {
	return func(s *Stage) {
		c := s.start(s.Link(), s.oneRoundFlags()...)
		from := time.Now()
		c.Proxy.Inject(secretWatches, fault)
		s.newSourceArrives(from, 6*time.Second)
		assert.Zero(s.T, c.Proxy.Pending(), "the fault never struck")
		s.requireRelists(c, from, relists)
		assert.Positive(s.T, c.Metrics().Sum("reflector_watcher_restarts_total", "resource=secrets"))
	}
}

func secretRequestsHang(s *Stage) {
	c := s.start(s.Link(), s.flags()...)
	// Enough stuck writes to take every Secret worker.
	tenants := Numbered("t", 40)
	s.Namespaces(tenants...)
	endWrites := c.Proxy.Inject(faultproxy.Verb("create").And(faultproxy.Resource("secrets")), faultproxy.Hang)
	s.Create("vault/wide", Value("one"), PushedTo("t-.*"))
	s.Until("the writes hang", func() bool { return len(c.Writes()) > 30 })

	from := time.Now()
	end := c.Proxy.Inject(faultproxy.Resource("secrets"), faultproxy.Hang)
	s.change()
	configMaps := s.As(ConfigMap)
	configMaps.Create("vault/settings", Value("one"), PushedTo("app"))
	configMaps.Await("app/settings", "one")

	s.goesUnready(c, from, shortStaleAfter)
	body := c.AwaitUnready("secrets watcher", "last contact", "no answer")
	assert.NotContains(s.T, body, "configmaps")
	s.requireStatus(c, "/healthz", http.StatusOK)
	assert.Zero(s.T, c.Metrics().Sum("reflector_watcher_healthy", "resource=secrets"))
	configMaps.Change("vault/settings", Value("two"))
	configMaps.Await("app/settings", "two")
	s.requireUnhealed()

	endWrites()
	end()
	c.AwaitReady()
	s.Await("app/site", "1")
	s.AwaitCopies("wide", "one", tenants...)
}

func laggingWatch(s *Stage) {
	tenants := Numbered("t", 10)
	s.Namespaces(tenants...)
	c := s.Start()
	s.Create("vault/wide", Value("one"), PushedTo("t-.*"))
	s.AwaitCopies("wide", "one", tenants...)
	c.Settle()

	c.Proxy.Inject(secretWatches, faultproxy.Lag(time.Second))
	before := len(c.Writes())
	annotate := func() { s.Change("t-0/wide", Note("example.com/seen", time.Now().String())) }
	annotate()
	s.Change("vault/wide", Value("two"))
	throughout(4*time.Second, annotate)
	s.AwaitCopies("wide", "two", tenants...)
	c.Settle()
	require.NotEmpty(s.T, s.Get("t-0/wide").Annotations["example.com/seen"])
	s.counted("for 10 mirrors", float64(len(c.Writes())-before), 12, "writes")
}
