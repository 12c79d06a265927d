package faults

import (
	"net/http"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var leaderScenarios = []Scenario{
	{Name: "all the leader's Secret requests hang", Play: failover(45*time.Second, func(c *Controller) {
		c.Proxy.Inject(faultproxy.Resource("secrets"), faultproxy.Hang)
	})},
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

		s.expectWritesFrom(standby)
		from := time.Now()
		strike(leader)
		s.change()
		s.healed(from, target)
		assert.Equal(s.T, []string{"update app"}, standby.Writes())
		standby.AwaitMetric(1, "reflector_leader")
	}
}

// leaseHangs keeps the Lease's default length.
// The source changes all the while, so that writes would go on if they could.
func leaseHangs(s *Stage) {
	c := s.start(s.Link(), "--leader-elect")
	leases := faultproxy.Resource("leases")
	end := c.Proxy.Inject(leases, faultproxy.Hang)
	from := time.Now()
	s.Until("it has stopped leading", func() bool {
		s.change()
		return c.Metrics().Sum("reflector_leader") == 0
	})
	lease, err := s.Client.CoordinationV1().Leases("default").Get(s.Ctx(), "reflector", metav1.GetOptions{})
	s.Must(err)
	writes := c.Proxy.Requests(faultproxy.Writes.And(faultproxy.Since(from)))
	require.NotEmpty(s.T, writes)
	s.counted("from the last renewal to the last write", writes[len(writes)-1].At.Sub(lease.Spec.RenewTime.Time).Seconds(),
		float64(*lease.Spec.LeaseDurationSeconds), "s")
	assert.EqualValues(s.T, 15, *lease.Spec.LeaseDurationSeconds)

	s.change()
	throughout(max(time.Second, time.Until(from.Add(s.scaled(25*time.Second)))), func() {
		s.requireUnhealed()
		s.requireStatus(c, "/healthz", http.StatusOK)
	})
	end()
	s.healed(time.Now(), 20*time.Second)
	c.AwaitReady()
}
