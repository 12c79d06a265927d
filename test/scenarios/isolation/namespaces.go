package isolation

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var namespaceScenarios = []Scenario{
	{Name: "one namespace gets 503", Play: sickNamespaces(1, http.StatusServiceUnavailable)},
	{Name: "ten namespaces get 503", Play: sickNamespaces(10, http.StatusServiceUnavailable)},
	{Name: "one namespace gets 429", Play: sickNamespaces(1, http.StatusTooManyRequests)},
	{Name: "ten namespaces get 429", Play: sickNamespaces(10, http.StatusTooManyRequests)},
	{Name: "a webhook hangs in most namespaces", Dedicated: true, Play: hungWebhook},
	{Name: "a webhook that is ignored hangs", Dedicated: true, Play: ignoredWebhook},
	{Name: "a priority level of 2 shares", Dedicated: true, Play: narrowPriorityLevel},
}

func sickNamespaces(sick, status int) func(*Stage) {
	return func(s *Stage) {
		healthy := Numbered("t", s.size(200))
		s.Namespaces(slices.Concat(healthy, Numbered("sick", sick))...)
		c := s.start(s.Link())
		s.Create("vault/wide", Value("0"), PushedTo("t-.*,sick-.*"))
		awaitSynced(c, len(healthy)+sick+1)
		update := func(value string) time.Duration {
			from := time.Now()
			written := faultproxy.Writes.And(faultproxy.Status(http.StatusOK)).And(func(r faultproxy.Request) bool {
				return strings.HasPrefix(r.Namespace, "t-")
			})
			s.Change("vault/wide", Value(value))
			s.Until("the healthy namespaces have it", func() bool {
				return c.Proxy.Count(written.And(faultproxy.Since(from))) == len(healthy)
			})
			return time.Since(from)
		}
		usual := update("1")
		c.AwaitIdle()

		end := c.Proxy.Inject(faultproxy.Writes.And(func(r faultproxy.Request) bool {
			return strings.HasPrefix(r.Namespace, "sick-")
		}), faultproxy.Answer(status, 1))
		s.took("the others' update", update("2"), 3*usual+time.Second)
		s.othersWait("", time.Second, func() {
			s.AwaitWarning("vault/wide", "WriteFailed: in sick-", fmt.Sprint(status))
			c.AwaitMetric(float64(sick), "reflector_mirrors", "state=failed")
		})
		s.took("the others' next update", update("3"), 3*usual+time.Second)
		assert.Empty(s.T, c.Lines("pausing writes"))
		inHealthy := func(r faultproxy.Request) bool { return strings.HasPrefix(r.Namespace, "t-") }
		assert.Equal(s.T, 4*len(healthy), c.Proxy.Count(faultproxy.Writes.And(inHealthy)), "a create and three updates each")
		end()
		awaitSynced(c, len(healthy)+sick+1)
	}
}

func hungWebhook(s *Stage) {
	// At the least, enough to take every worker. They sort first, so their turns come first.
	hung := Numbered("a", max(40, s.size(200)))
	healthy := Numbered("t", s.size(100))
	Each(s.Rig, len(hung), func(i int) { s.Namespace(hung[i], Label("webhook", "true")) })
	s.Namespaces(healthy...)
	s.HangingWebhook(hung[0], admissionv1.Fail)
	c := s.start(s.direct())
	s.othersWait("", 2*time.Second, func() {
		from := time.Now()
		s.Create("vault/wide", Value("one"), PushedTo("a-.*,t-.*"))
		s.AwaitCopies("wide", "one", healthy...)
		s.took("the healthy namespaces are served", time.Since(from), 30*time.Second)
	})
	// A write that is left to hang ends in a failure, so this is the order of the two.
	assert.Zero(s.T, c.Metrics().Sum("reflector_mirrors", "state=failed"), "the others waited for a hung write to end")
}

func ignoredWebhook(s *Stage) {
	s.Relabel("ops", "webhook=true")
	s.HangingWebhook("ops", admissionv1.Ignore)
	c := s.start(s.direct())
	from := time.Now()
	s.Create("vault/db", Value("one"), PushedTo("ops"))
	s.Await("ops/db", "one")
	s.took("written, after the webhook's 30 s", time.Since(from), 35*time.Second)
	assert.Empty(s.T, c.Lines("level=WARN"))
	assert.Zero(s.T, writes(c, "result=error"), "the write was given up, and made again")
}

func narrowPriorityLevel(s *Stage) {
	tenants := Numbered("t", max(50, s.size(500)))
	s.Namespaces(tenants...)
	link := s.direct()
	link.Account.Throttle(2)
	c := s.start(link)
	from := time.Now()
	s.Create("vault/wide", Value("one"), PushedTo("t-.*"))
	awaitSynced(c, len(tenants)+1)
	s.took("all are written", time.Since(from), 10*time.Second)
	assert.Equal(s.T, len(tenants)+1, writes(c, "operation=create", "result=success"))
	assert.Positive(s.T, c.Metrics().Sum("rest_client_requests_total", "code=429"), "the level rejected nothing")
}
