package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/test/faultproxy"
	. "github.com/reflector/reflector/test/rig"
)

var leaderScenarios = []Scenario{
	{Name: "leader goes blind", Play: failover(75*time.Second, func(c *Controller) { c.Proxy.Inject(secretWatches, faultproxy.Silence) })},
	{Name: "Lease requests hang", Play: leaseHangs},
	{Name: "leader gets SIGKILL", Play: failover(25*time.Second, (*Controller).Kill)},
	{Name: "leader gets SIGTERM", Play: failover(5*time.Second, (*Controller).Stop)},
	{Name: "no right to the Lease", Play: func(s *Stage) {
		s.Role = LeastRole().Without("leases")
		s.Create("vault/site", Value("0"), PushedTo("app"))
		c := s.Link().Launch(s.flags("--leader-elect")...)
		c.AwaitUnready("lease default/reflector", `grant the verb "get" on leases`)
		throughout(s.scaled(15*time.Second), func() { s.requireStatus(c, "/readyz", http.StatusServiceUnavailable) })
		s.requireStatus(c, "/healthz", http.StatusOK)
		s.counted("never ready", float64(len(c.Writes())), 0, "writes")

		c.Account.Grant(LeastRole())
		c.AwaitReady()
		s.Await("app/site", "0")
	}},
}

func failover(target time.Duration, strike func(leader *Controller)) func(*Stage) {
	return func(s *Stage) {
		leader := s.start(s.Link(), s.flags("--leader-elect")...)
		standby := s.Start(s.flags("--leader-elect")...)
		s.change()
		s.Await("app/site", "1")
		standby.AwaitMetric(1, "reflector_sources", "kind=secret")
		assert.Zero(s.T, standby.Metrics().Sum("reflector_leader"))
		assert.Empty(s.T, standby.Writes())

		from := time.Now()
		strike(leader)
		s.change()
		s.healed(from, target)
		assert.Equal(s.T, []string{"update app"}, standby.Writes())
		standby.AwaitMetric(1, "reflector_leader")
	}
}

func leaseHangs(s *Stage) {
	c := s.start(s.Link(), s.flags("--leader-elect")...)
	from := time.Now()
	end := c.Proxy.Inject(faultproxy.Resource("leases"), faultproxy.Hang)
	c.AwaitMetric(0, "reflector_leader")
	s.took("writes stop, before the Lease expires", time.Since(from), 15*time.Second)
	s.change()
	throughout(max(time.Second, time.Until(from.Add(s.scaled(25*time.Second)))), func() {
		s.requireUnhealed()
		s.requireStatus(c, "/healthz", http.StatusOK)
	})
	end()
	s.healed(time.Now(), 20*time.Second)
	c.AwaitReady()
}
