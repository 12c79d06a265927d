package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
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
		for _, write := range c.Proxy.Requests(faultproxy.Writes) {
			// Priority and Fairness turns a request away after a quarter of its timeout.
			timeout, _ := time.ParseDuration(write.Query.Get("timeout"))
			assert.Greater(s.T, timeout/4, s.scaled(10*time.Second))
		}
	}},
	{Name: "a balancer resets every connection", Play: func(s *Stage) {
		balancer := s.Balancer(s.Cluster.Address())
		flags := []string{"--watch-timeout=9s"}
		if !s.Defaults {
			flags = append(flags, "--stale-after=10s")
		}
		c := s.start(s.Through(balancer.Address).LinkVia("", s.Account()), flags...)
		from := time.Now()
		balancer.ResetAll()
		s.goesUnready(c, from)
		throughout(15*time.Second, func() { s.requireStatus(c, "/readyz", http.StatusServiceUnavailable) })
	}},
	{Name: "a gateway answers 404 for the source", Play: func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		mirror := s.Get("app/site")
		reads := faultproxy.Verb("get").And(faultproxy.In("vault"))
		end := c.Proxy.Inject(reads, faultproxy.Gateway(http.StatusNotFound, "text/html", "<h1>Not Found</h1>"))
		s.change()
		s.Until("a read is answered", func() bool { return c.Proxy.Count(reads.And(faultproxy.Status(http.StatusNotFound))) > 0 })
		throughout(2*time.Second, s.requireUnhealed)
		end()
		s.healed(time.Now(), 10*time.Second)
		assert.Equal(s.T, mirror.UID, s.Get("app/site").UID)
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
	}
}
