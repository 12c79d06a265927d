package faults

import (
	"fmt"
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// Each of these has several real API servers behind one address.
var balancerScenarios = []Scenario{
	{Name: "a proxy picks one of three servers for each request", Varies: true, Play: scatteredRequests},
	{Name: "one of two servers has a frozen cache", Varies: true, Play: func(s *Stage) {
		s.fillSeveralPages()
		replica, _ := s.startBehindBalancer(s.flags()...)
		from := s.strikeTime()
		replica.Freeze()
		if !s.cacheCatchesUp() {
			s.change() // Here only a source that the watch stays behind gives the server away.
		}
		s.newSourceArrives(from, 30*time.Second)
	}},
	{Name: "one of two servers loses etcd", Varies: true, Play: func(s *Stage) {
		replica, _ := s.startBehindBalancer(s.flags()...)
		from := s.strikeTime()
		replica.CutOff()
		s.change()
		s.newSourceArrives(from, 30*time.Second)
		s.healed(from, 30*time.Second)
	}},
	{Name: "one of two servers loses every event", Varies: true, Play: func(s *Stage) {
		replica, c := s.startBehindBalancer(s.bookmarkFlags()...)
		from := s.strikeTime()
		replica.LoseAllEvents()
		s.change()
		s.newSourceArrives(from, 75*time.Second)
		s.healed(from, 75*time.Second)
		c.AwaitReady()
	}},
}

// startBehindBalancer puts all of a controller's connections on a second API server, which is about to fall sick.
// The balancer then takes the two servers in turn. Every other run, that begins with the healthy one.
func (s *Stage) startBehindBalancer(flags ...string) (*cluster.Replica, *Controller) {
	replica := s.Replica()
	balancer := s.Balancer(replica.Address)
	c := s.start(s.Through(balancer.Address).LinkVia("", s.Account()), flags...)
	servers := []string{replica.Address, s.Cluster.Address()}
	balancer.SendTo(servers[s.Run%2], servers[1-s.Run%2])
	return replica, c
}

// scatteredRequests is no fault at all.
// A list there brings only one server's cache up to date, and the watch is mostly on another.
func scatteredRequests(s *Stage) {
	link := s.Link()
	link.Proxy.Scatter(s.Cluster.Address(), s.Replica().Address, s.Replica().Address)
	c := link.Start(s.bookmarkFlags()...)
	s.Create("vault/site", Value("0"), PushedTo("app"))
	s.Await("app/site", "0")
	s.expectWritesFrom(c)

	length := 45 * time.Second
	if s.Defaults {
		length = 10 * 14 * time.Second
	}
	from := time.Now()
	unwatched := 0
	throughout(length, func() {
		// As in any real cluster, etcd's revision moves on.
		unwatched++
		s.CreateServiceAccount(fmt.Sprint("ops/unwatched-", unwatched))
		s.requireStatus(c, "/readyz", http.StatusOK)
	})
	s.counted("meanwhile", float64(len(c.Lines("level=WARN"))+len(c.Lines("level=ERROR"))), 0, "warnings")
	assert.Zero(s.T, c.Metrics().Sum("reflector_watcher_restarts_total"))
	if s.Defaults {
		s.counted("at rest", float64(c.Proxy.Count(faultproxy.Since(from)))/length.Seconds(), 2, "requests/s")
	}

	from = time.Now()
	s.change()
	s.healed(from, time.Second)
}
