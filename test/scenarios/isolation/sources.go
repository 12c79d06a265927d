package isolation

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var sourceScenarios = []Scenario{
	{Name: "a fan-out that takes every write it can", Play: slowFanOut},
	{Name: "a selector among many namespaces", Play: busySelector},
	{Name: "a start with many sources", Play: manySources(true, teamPrefix)},
	{Name: "a start with many sources of one name", Play: manySources(false, teamPrefix)},
	{Name: "a start with many sources of one name that use patterns", Play: manySources(false, teamPattern)},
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

// teamNamespaces has the namespace of a team's source, and then the two that get its mirrors.
func teamNamespaces(team int) []string {
	return []string{fmt.Sprint("team-", team), fmt.Sprintf("team-%d-a", team), fmt.Sprintf("team-%d-b", team)}
}

// teamPrefix picks those two by name, by a prefix, or by one label.
func teamPrefix(team int) Edit {
	return []Edit{
		PushedTo(strings.Join(teamNamespaces(team)[1:], ",")),
		PushedTo(fmt.Sprintf("team-%d-.*", team)),
		PushedWhere(fmt.Sprint("team=t", team)),
	}[team%3]
}

// teamPattern picks them in ways that begin alike for all teams.
func teamPattern(team int) Edit {
	return []Edit{
		PushedTo(fmt.Sprintf(`.*-%d-[a-z]`, team)),
		PushedTo(fmt.Sprintf(`(team|group)-%d-(a|b)`, team)),
		PushedTo(fmt.Sprintf(`team-\d*-a%[1]d|te.*-%[1]d-\w+`, team)),
		PushedWhere(fmt.Sprint("env=prod,team=t", team)),
	}[team%4]
}

func (s *Stage) addTeam(team int, source string, rule Edit) {
	namespaces := teamNamespaces(team)
	for _, namespace := range namespaces {
		s.Namespace(namespace, Label("env", "prod"), Label("team", fmt.Sprint("t", team)))
	}
	s.Create(namespaces[0]+"/"+source, Value(namespaces[0]), rule)
}

func manySources(namesDiffer bool, rule func(team int) Edit) func(*Stage) {
	return func(s *Stage) {
		n := s.size(2000)
		Each(s.Rig, n, func(team int) {
			name := "db"
			if namesDiffer {
				name = fmt.Sprint("db-", team)
			}
			s.addTeam(team, name, rule(team))
		})
		link := s.direct()
		require.Zero(s.T, link.Run("--once").Status)

		c := link.Start()
		awaitSynced(c, 2*n)
		c.AwaitIdle()
		s.linear("CPU for each source and mirror", 1000*cpuSeconds(c), 3*n, 2, "ms")
		assert.Zero(s.T, writes(c))
		assert.LessOrEqual(s.T, turns(c), 4*3*n+10, "a start costs each source and mirror a few turns")
	}
}
