package faults

import (
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// These are faults of what stands between the controller and the API server, or before the server's handlers.
var gatewayScenarios = []Scenario{
	{Name: "every request is queued for 10 s", Play: func(s *Stage) {
		// Short timers scale the wait with them, but no request may take less than 4 s.
		c := s.start(s.Link(), s.flags()...)
		c.Proxy.Inject(faultproxy.Everything, faultproxy.Delay(s.scaled(10*time.Second)))
		c.Proxy.ResetConnections()
		for range 2 {
			from := time.Now()
			s.change()
			s.healed(from, time.Minute)
		}
		s.newSourceArrives(time.Now(), time.Minute)
		assert.Equal(s.T, []string{"create app", "update app", "update app", "create app"}, c.Writes(), "none is given up")
		for _, write := range c.Proxy.Requests(faultproxy.Writes) {
			// Priority and Fairness turns a request away after a quarter of its timeout.
			timeout, _ := time.ParseDuration(write.Query.Get("timeout"))
			assert.Greater(s.T, timeout/4, s.scaled(10*time.Second))
		}
	}},
	{Name: "large mirrors on a slow server", Play: slowLargeReads},
	{Name: "a balancer resets every connection", Play: func(s *Stage) {
		balancer := s.Balancer(s.Cluster.Address())
		flags := []string{"--watch-timeout=9s"}
		if !s.Defaults {
			flags = append(flags, "--stale-after=10s")
		}
		c := s.start(s.Through(balancer.Address).LinkVia("", s.Account()), flags...)
		from := time.Now()
		balancer.ResetAll()
		s.goesUnready(c, from, 10*time.Second)
		throughout(15*time.Second, func() { s.requireStatus(c, "/readyz", http.StatusServiceUnavailable) })
	}},
	{Name: "a gateway answers 404 for the source", Play: func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		reads := faultproxy.Verb("get").And(faultproxy.In("vault"))
		end := c.Proxy.Inject(reads, faultproxy.Gateway(http.StatusNotFound, "text/html", "<h1>Not Found</h1>"))
		s.change()
		s.Until("a read is answered", func() bool {
			return c.Proxy.Count(reads.And(faultproxy.Status(http.StatusNotFound))) > 0
		})
		throughout(2*time.Second, s.requireUnhealed)
		end()
		s.healed(time.Now(), 10*time.Second)
		s.counted("meanwhile", float64(c.Proxy.Count(faultproxy.Verb("delete"))), 0, "deletions")
	}},
	{Name: "the server keeps answering 503", Play: leavesAfter(http.StatusServiceUnavailable)},
	{Name: "the server keeps answering 429", Play: leavesAfter(http.StatusTooManyRequests)},
}

// leavesAfter makes the present connections fail, as if each had reached a sick server behind a balancer.
func leavesAfter(status int) func(*Stage) {
	return func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		sick := map[string]bool{}
		for _, request := range c.Proxy.Requests(faultproxy.Everything) {
			sick[request.Connection] = true
		}
		from := time.Now()
		c.Proxy.Inject(func(r faultproxy.Request) bool { return sick[r.Connection] }, faultproxy.Answer(status, 0))
		s.newSourceArrives(from, 10*time.Second)
		s.requireRelists(c, from, 0)
	}
}

// slowLargeReads has each read take most of its deadline. Only four mirrors of this size are read
// at a time, so the last worker waits for its turn for longer than any request may take.
func slowLargeReads(s *Stage) {
	tenants := Numbered("t", 24)
	s.Namespaces(tenants...)
	s.Create("vault/large", Value(strings.Repeat("x", 900<<10)), PushedTo("t-.*"))
	link := s.Link()
	require.Zero(s.T, link.Run("--once").Status)

	mirrorReads := faultproxy.ContentReads.And(faultproxy.Not(faultproxy.In("vault")))
	link.Proxy.Inject(mirrorReads, faultproxy.Delay(s.scaled(13*time.Second)))
	c := link.Start(s.flags()...)
	s.Until("every mirror has been read", func() bool {
		s.requireStatus(c, "/healthz", http.StatusOK)
		return c.Metrics().Sum("reflector_mirrors", "state=synced") == float64(len(tenants))
	})
}
