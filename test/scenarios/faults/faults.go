// Package faults plays each fault against the built binary. The integration
// tests play them with short timers, and check what happens. The benchmark
// plays them with default flags, and also checks how long that takes.
package faults

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// Scenario is one fault.
type Scenario struct {
	Name string
	// Dedicated scenarios leave their cluster unfit for others.
	Dedicated bool
	Play      func(*Stage)
}

// Scenarios lists every fault, the slowest first.
var Scenarios = slices.Concat(resyncScenarios, sickServerScenarios, gatewayScenarios, leaderScenarios, watchScenarios, serverScenarios, tokenScenarios)

// Figure is something measured, and its limit.
type Figure struct {
	What         string
	Value, Limit float64
	Unit         string
}

// Stage is a cluster with the namespaces vault, app and ops.
type Stage struct {
	*Rig
	// Defaults is set where the controller runs with default flags.
	Defaults bool
	// Figures gathers what the scenario measured.
	Figures []Figure
	changes int
}

func (s *Stage) flags(extra ...string) []string {
	if s.Defaults {
		return extra
	}
	return append([]string{"--watch-timeout=1s", "--stale-after=5s"}, extra...)
}

// scaled is a fault's length, which short timers shorten too.
func (s *Stage) scaled(d time.Duration) time.Duration {
	if s.Defaults {
		return d
	}
	return d / 5
}

// start runs a controller that has mirrored a source to app.
func (s *Stage) start(link *Link, flags ...string) *Controller {
	c := link.Start(flags...)
	s.Create("vault/site", Value("0"), PushedTo("app"))
	s.Await("app/site", "0")
	c.Settle()
	if c.Proxy != nil {
		s.Until("every watch is open", func() bool { return c.Proxy.Watching(faultproxy.Resource("secrets", "configmaps", "namespaces")) == 3 })
	}
	return c
}

func (s *Stage) change() {
	s.changes++
	s.Change("vault/site", Value(fmt.Sprint(s.changes)))
}

func (s *Stage) requireUnhealed() {
	mirror := s.Get("app/site")
	require.NotNil(s.T, mirror, "the mirror was deleted")
	require.NotEqual(s.T, fmt.Sprint(s.changes), mirror.Value(), "the fault had no effect")
}

// healed waits for the last change to reach the mirror, and notes the time since from.
func (s *Stage) healed(from time.Time, target time.Duration) {
	s.Await("app/site", fmt.Sprint(s.changes))
	s.took("healed", time.Since(from), target)
}

// newSourceArrives makes a source, waits for its mirror, and notes the time since from.
// Unlike healed, it shows that the watcher has recovered: the periodic read of each
// source can bring a change, but only a watch or a list finds a new source.
func (s *Stage) newSourceArrives(from time.Time, target time.Duration) {
	s.Create("vault/new", Value("new"), PushedTo("app"))
	s.Await("app/new", "new")
	s.took("a new source arrives", time.Since(from), target)
}

// goesUnready waits until /readyz fails, and notes when it was last asked and
// passed. The target equals --stale-after, so the pause between two probes must not count.
func (s *Stage) goesUnready(c *Controller, from time.Time) {
	var lastReady time.Duration
	s.Until("/readyz fails", func() bool {
		asked := time.Since(from)
		status, _ := c.Get("/readyz")
		if status == http.StatusOK {
			lastReady = asked
		}
		return status != http.StatusOK
	})
	s.took("last ready", lastReady, 30*time.Second)
}

func (s *Stage) cacheCatchesUp() bool {
	catchesUp, err := s.Cluster.CacheCatchesUp()
	s.Must(err)
	return catchesUp
}

func repairs(c *Controller, resource string) float64 {
	return c.Metrics().Sum("reflector_resync_repairs_total", "resource="+resource)
}

func (s *Stage) took(what string, took, target time.Duration) {
	s.Figures = append(s.Figures, Figure{what, took.Seconds(), target.Seconds(), "s"})
}

// counted is a figure that holds whatever the timers and the machine are.
func (s *Stage) counted(what string, value, limit float64, unit string) {
	require.LessOrEqual(s.T, value, limit, what)
	s.Figures = append(s.Figures, Figure{what, value, limit, unit})
}

// throughout checks something again and again, for the length of a fault.
func throughout(d time.Duration, check func()) {
	for end := time.Now().Add(d); time.Now().Before(end); time.Sleep(min(200*time.Millisecond, time.Until(end))) {
		check()
	}
}

func (s *Stage) requireStatus(c *Controller, path string, want int) {
	status, body := c.Get(path)
	require.Equal(s.T, want, status, "%s: %s", path, body)
}
