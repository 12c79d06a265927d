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

// Each of these has a second, real API server, which falls sick while its watches still end on time.
var sickServerScenarios = []Scenario{
	{Name: "frozen cache, and no other server", Play: frozenAlone},
	{Name: "no event reaches the server's cache", Varies: true, Play: deafAlone(func(s *Stage) { s.change() })},
	{Name: "no event reaches the server's cache, and a mirror is deleted", Play: deafAlone(func(s *Stage) {
		s.Delete("app/site")
	})},
	{Name: "an event is lost before the server's cache", Play: func(s *Stage) {
		s.addSources(4)
		replica, _ := s.startOnReplica()
		replica.LoseEvent("vault/site")
		from := time.Now()
		s.change()
		s.Until("the event is lost", replica.Lost)
		s.healed(from, 30*time.Second)
	}},
	{Name: "every event is lost, and watches end on time", Play: func(s *Stage) {
		c := s.start(s.Link(), s.flags()...)
		from := time.Now()
		end := c.Proxy.Inject(secretWatches, faultproxy.Swallow)
		s.change()
		s.healed(from, 30*time.Second)
		c.AwaitUnready("secrets watcher", "does not deliver what etcd holds")
		end()
		c.AwaitReady()
	}},
}

// fillSeveralPages makes a relist useless: on a frozen cache, its second page fails.
func (s *Stage) fillSeveralPages() {
	Each(s.Rig, 510, func(i int) { s.Create(fmt.Sprint("ops/filler-", i)) })
}

func (s *Stage) addSources(n int) {
	Each(s.Rig, n, func(i int) { s.Create(fmt.Sprint("vault/other-", i), Value("one"), PushedTo("app")) })
}

// startOnReplica connects a controller to a second API server, and to no other.
func (s *Stage) startOnReplica() (*cluster.Replica, *Controller) {
	replica := s.Replica()
	return replica, s.start(s.Through(replica.Address).LinkVia("", s.Account()), s.flags()...)
}

// deafAlone has a server whose cache misses every change, while its bookmarks go on.
// No request can find a new source there, so the controller must say that it is blind.
func deafAlone(change func(*Stage)) func(*Stage) {
	return func(s *Stage) {
		replica := s.Replica()
		c := s.start(s.Through(replica.Address).LinkVia("", s.Account()), s.bookmarkFlags()...)
		from := s.strikeTime()
		replica.LoseAllEvents()
		change(s)
		s.Await("app/site", fmt.Sprint(s.changes))
		s.took("healed", time.Since(from), 75*time.Second)
		c.AwaitUnready("secrets watcher")
		s.took("unready", time.Since(from), 75*time.Second)
		if s.cacheCatchesUp() {
			c.AwaitUnready("secrets watcher", "cache has lost changes")
		}
		throughout(10*time.Second, func() { s.requireStatus(c, "/readyz", http.StatusServiceUnavailable) })
		s.requireStatus(c, "/healthz", http.StatusOK)
	}
}

func frozenAlone(s *Stage) {
	s.fillSeveralPages()
	s.addSources(4)
	replica, c := s.startOnReplica()
	from := time.Now()
	replica.Freeze()
	if s.cacheCatchesUp() {
		s.goesUnready(c, from, shortStaleAfter)
		c.AwaitUnready("secrets watcher", "does not catch up with etcd")
		// This outlasts the pause between two searches for another server, each of which delays a watch.
		throughout(25*time.Second, func() { s.requireStatus(c, "/readyz", http.StatusServiceUnavailable) })
	}
	from = time.Now()
	s.change()
	assert.Equal(s.T, s.mirrorUID, s.Await("app/site", "1").UID)
	s.took("one of 5 sources rotates", time.Since(from), 30*time.Second)
	c.AwaitUnready("secrets watcher")
	s.requireStatus(c, "/healthz", http.StatusOK)

	from = time.Now()
	replica.Thaw()
	c.AwaitReady()
	s.took("ready once it thaws", time.Since(from), 30*time.Second)
}
