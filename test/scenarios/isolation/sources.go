package isolation

import (
	"fmt"
	"strconv"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var sourceScenarios = []Scenario{
	{Name: "a fan-out that takes every write it can", Play: slowFanOut},
	{Name: "a selector among many namespaces", Play: busySelector},
	{Name: "a start with many sources", Play: manySources(func(i int) string { return fmt.Sprint("db-", i) })},
	{Name: "a start with many sources of one name", Play: manySources(func(int) string { return "db" })},
}

// slowFanOut holds the fan-out's writes, so the fan-out cannot end before the unrelated change has arrived.
func slowFanOut(s *Stage) {
	tenants := Numbered("t", max(60, s.size(1000)))
	s.Namespaces(tenants...)
	c := s.start(s.Link())
	release := make(chan struct{})
	fanOut := faultproxy.Writes.And(faultproxy.Not(faultproxy.In("app")))
	c.Proxy.Inject(fanOut, faultproxy.Hold(release))
	s.Create("vault/wide", Value("one"), PushedTo("t-.*"))
	s.Until("the fan-out has taken its share of the workers", func() bool { return c.Proxy.Count(fanOut) >= 28 })

	s.took("an unrelated source waits", s.changeUnrelated(), time.Second)
	assert.Len(s.T, s.Named("wide"), 1, "the fan-out had ended")
	close(release)
	s.AwaitCopies("wide", "one", tenants...)
}

func busySelector(s *Stage) {
	s.Namespaces(Numbered("t", s.size(5000))...)
	s.Relabel("ops", "env=prod")
	c := s.start(s.Link())
	value := 0
	change := func() {
		value++
		s.Change("vault/busy", Value(fmt.Sprint(value)))
	}
	s.Create("vault/busy", Value("0"), PushedWhere("env=prod"))
	s.Await("ops/busy", "0")

	from := time.Now()
	for range 5 {
		change()
		s.Await("ops/busy", fmt.Sprint(value))
	}
	received := 0
	for _, request := range c.Proxy.Requests(faultproxy.Since(from).And(faultproxy.Not(faultproxy.Upkeep))) {
		received += request.Bytes
		assert.False(s.T, request.Resource == "namespaces" && !request.Query.Has("fieldSelector"),
			"all namespaces are listed")
	}
	s.counted("received for a change", float64(received)/5/1024, 64, "KiB")

	keepChanging := func(what string, pause time.Duration, n int) {
		s.othersWait(what+": ", time.Second, func() {
			held := value
			since := time.Now()
			longest := time.Duration(0)
			arrivals := 0
			for range n {
				change()
				for end := time.Now().Add(pause); time.Now().Before(end); time.Sleep(20 * time.Millisecond) {
					now, _ := strconv.Atoi(s.Get("ops/busy").Value())
					require.GreaterOrEqual(s.T, now, held, "the mirror went back")
					longest = max(longest, time.Since(since))
					if now > held {
						held = now
						since = time.Now()
						arrivals++
					}
				}
			}
			s.took(what+": the mirror stands still", longest, 3*time.Second)
			assert.Greater(s.T, arrivals, 1, what)
		})
		s.Await("ops/busy", fmt.Sprint(value))
	}
	keepChanging("10 changes a second", 100*time.Millisecond, 60)
	c.Proxy.Inject(faultproxy.Everything, faultproxy.Delay(100*time.Millisecond))
	keepChanging("1 a second, 100 ms away", time.Second, 6)
	keepChanging("10 a second, 100 ms away", 100*time.Millisecond, 60)
}

// StartCPU names the figure whose growth with size the benchmark checks.
const StartCPU = "CPU for each source and mirror"

// manySources gives each source a namespace of its own, and two that it pushes to: by name, by pattern or by selector.
func manySources(name func(int) string) func(*Stage) {
	return func(s *Stage) {
		n := s.size(2000)
		Each(s.Rig, n, func(i int) {
			team := fmt.Sprint("team-", i)
			s.Namespace(team)
			s.Namespace(team+"-a", Label("team", team))
			s.Namespace(team+"-b", Label("team", team))
			rule := []Edit{PushedTo(team + "-a," + team + "-b"), PushedTo(team + "-.*"), PushedWhere("team=" + team)}[i%3]
			s.Create(team+"/"+name(i), Value(team), rule)
		})
		link := s.direct()
		require.Zero(s.T, link.Run("--once").Status)

		c := link.Start()
		awaitSynced(c, 2*n)
		c.AwaitIdle()
		s.figure(StartCPU, 1000*c.Metrics().Sum("process_cpu_seconds_total")/float64(3*n), 2, "ms")
		assert.Zero(s.T, writes(c))
		assert.LessOrEqual(s.T, turns(c), 4*3*n+10, "a start costs each source and mirror a few turns")
	}
}
