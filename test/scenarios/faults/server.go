package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var serverScenarios = []Scenario{
	{Name: "API server killed", Dedicated: true, Play: func(s *Stage) {
		c := s.start(s.LinkVia("", s.Account()), s.flags()...)
		s.outage(c)
	}},
	{Name: "API server down at the start", Dedicated: true, Play: func(s *Stage) {
		link := s.LinkVia("", s.Account())
		s.Create("vault/site", Value("0"), PushedTo("app"))
		s.Cluster.KillAPIServer()
		c := link.Launch(s.flags()...)
		c.AwaitUnready("secrets watcher: last contact: never", "refused")
		s.expectWritesFrom(c)
		s.outage(c)
	}},
	{Name: "429 on everything", Play: storm(faultproxy.Answer(http.StatusTooManyRequests, 1))},
	{Name: "503 on everything", Play: storm(faultproxy.Answer(http.StatusServiceUnavailable, 1))},
	{Name: "everything hangs", Play: swallowedWrite},
	{Name: "429 on 1,000 pending writes", Dedicated: true, Play: throttledWrites},
}

func (s *Stage) outage(c *Controller) {
	s.Cluster.KillAPIServer()
	throughout(s.scaled(35*time.Second), func() { s.requireStatus(c, "/healthz", http.StatusOK) })
	s.Must(s.Cluster.StartAPIServer())
	from := time.Now()
	s.change()
	s.healed(from, 6*time.Second)
	c.AwaitReady()
}

// endure keeps a fault up for 30 s, and notes the rate of requests meanwhile.
func (s *Stage) endure(c *Controller, from time.Time, inFlight int) {
	// Short timers do not shorten a backoff. The count must reach well past its first steps, which are the quickest.
	length := max(s.scaled(30*time.Second), 12*time.Second)
	throughout(length, func() { s.requireStatus(c, "/healthz", http.StatusOK) })
	requests := c.Proxy.Count(faultproxy.Since(from))
	if !s.Defaults {
		// Over a short time, the writes that set out together would swamp the figure.
		requests -= inFlight
	}
	s.counted("meanwhile", float64(requests)/time.Since(from).Seconds(), 5, "requests/s")
}

func storm(fault faultproxy.Fault) func(*Stage) {
	return func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		from := time.Now()
		end := c.Proxy.Inject(faultproxy.Everything, fault)
		s.change()
		s.endure(c, from, 0)
		s.requireUnhealed()
		end()
		s.healed(time.Now(), 6*time.Second)
		c.AwaitReady()
	}
}

// swallowedWrite has an outage begin during a write, which never gets an answer.
func swallowedWrite(s *Stage) {
	flags := s.flags()
	if !s.Defaults {
		flags = append(flags, "--stale-after=90s") // So that the write's own deadline outlasts the test's patience.
	}
	c := s.start(s.Link(), flags...)
	from := time.Now()
	endWrites := c.Proxy.Inject(faultproxy.Writes, faultproxy.Hang)
	s.change()
	s.Until("the write is under way", func() bool {
		return c.Proxy.Count(faultproxy.Writes.And(faultproxy.Since(from))) > 0
	})
	endAll := c.Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	s.Until("the controller probes the server", func() bool { return c.Proxy.Count(faultproxy.Probes) > 0 })
	s.endure(c, from, 0)
	s.requireUnhealed()
	endWrites()
	endAll()
	s.healed(time.Now(), 10*time.Second)
	c.AwaitReady()
}

func throttledWrites(s *Stage) {
	s.Namespaces(Numbered("t", 1000)...)
	c := s.Start()
	from := time.Now()
	end := c.Proxy.Inject(faultproxy.Writes, faultproxy.Answer(http.StatusTooManyRequests, 1))
	s.Create("vault/wide", Value("one"), PushedTo("t-.*"))
	c.AwaitMetric(1000, "reflector_mirrors", "state=pending")
	s.endure(c, from, 32)
	end()
	s.took("healing starts", s.Until("a write succeeds", func() bool {
		return c.Proxy.Count(faultproxy.Writes.And(faultproxy.Status(http.StatusCreated))) > 0
	}), 6*time.Second)
	c.AwaitMetric(1000, "reflector_mirrors", "state=synced")
	assert.Equal(s.T, 1000, c.Proxy.Count(faultproxy.Writes.And(faultproxy.Status(http.StatusCreated))))
	assert.Len(s.T, c.Lines("pausing writes", "429"), 1)
	assert.Empty(s.T, s.Warnings("vault/wide"))
}
