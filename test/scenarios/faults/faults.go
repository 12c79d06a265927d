// Package faults plays each fault against the built binary. Each scenario asserts its outcome
// by order or by count. The integration tests play the scenarios with short timers. The benchmark plays them
// with default flags, and is alone in looking at the times that they gather.
package faults

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// Scenario is one fault.
type Scenario struct {
	Name string
	// Dedicated scenarios leave their cluster unfit for others.
	Dedicated bool
	// Varies is set where the time to heal depends on chance, or on when the fault begins.
	// The benchmark plays such a scenario several times.
	Varies bool
	Play   func(*Stage)
}

// Scenarios lists every fault, the slowest first.
var Scenarios = slices.Concat(resyncScenarios, sickServerScenarios, balancerScenarios, otherClusterScenarios,
	gatewayScenarios, leaderScenarios, watchScenarios,
	serverScenarios, tokenScenarios)

// Figure is something measured, and its limit.
type Figure struct {
	What         string
	Value, Limit float64
	Unit         string
	// Total is set for a Value that is a share of it, and should grow no faster than the work.
	Total float64
}

// Stage is a cluster with the namespaces vault, app and ops.
type Stage struct {
	*Rig
	// Defaults is set where the controller runs with default flags.
	Defaults bool
	// Run counts, from zero, the times that the scenario has been played.
	Run int
	// NewCluster starts another cluster, which the scenario may leave unfit for others.
	NewCluster func() *Rig
	// Figures gathers what the scenario measured.
	Figures []Figure
	changes int

	// writer is the controller that should heal app/site. It had made updatesBefore when the faults began.
	writer        *Controller
	updatesBefore float64
	// mirrorUID is app/site's, or empty if the scenario itself deletes or restores the mirror.
	mirrorUID types.UID
}

// shortStaleAfter is --stale-after, unless the flags are at their defaults.
const shortStaleAfter = 5 * time.Second

func (s *Stage) flags(extra ...string) []string {
	if s.Defaults {
		return extra
	}
	return append([]string{"--watch-timeout=1s", "--stale-after=" + shortStaleAfter.String()}, extra...)
}

// bookmarkFlags is flags, with the shortest rounds that still get bookmarks.
func (s *Stage) bookmarkFlags() []string {
	if s.Defaults {
		return nil
	}
	return []string{"--watch-timeout=4s", "--stale-after=18s"}
}

// scaled is a fault's length, which short timers shorten too.
func (s *Stage) scaled(d time.Duration) time.Duration {
	if s.Defaults {
		return d
	}
	return d / 5
}

// strikeTime waits, so that over ten runs a fault begins all over the controller's cycle of 14 s.
func (s *Stage) strikeTime() time.Time {
	time.Sleep(time.Duration(s.Run) * 1400 * time.Millisecond)
	return time.Now()
}

// start runs a controller that has mirrored a source to app.
func (s *Stage) start(link *Link, flags ...string) *Controller {
	c := link.Start(flags...)
	s.Create("vault/site", Value("0"), PushedTo("app"))
	s.mirrorUID = s.Await("app/site", "0").UID
	c.Settle()
	s.expectWritesFrom(c)
	if c.Proxy != nil {
		s.Until("every watch is open", func() bool {
			return c.Proxy.Watching(faultproxy.Resource("secrets", "configmaps", "namespaces")) == 3
		})
	}
	return c
}

func (s *Stage) expectWritesFrom(c *Controller) {
	s.writer = c
	s.updatesBefore = updates(c)
}

func updates(c *Controller) float64 {
	return c.Metrics().Sum("reflector_writes_total", "kind=secret", "operation=update", "result=success")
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
// Whatever the fault, the mirror must have been updated in place, and at most once for each change.
func (s *Stage) healed(from time.Time, target time.Duration) {
	mirror := s.Await("app/site", fmt.Sprint(s.changes))
	s.took("healed", time.Since(from), target)
	if s.mirrorUID != "" {
		require.Equal(s.T, s.mirrorUID, mirror.UID, "the mirror was made again")
	}
	require.LessOrEqual(s.T, updates(s.writer)-s.updatesBefore, float64(s.changes), "updates")
}

// newSourceArrives makes a source, waits for its mirror, and notes the time since from.
// Unlike healed, it shows that the watcher has recovered: the spot check of each
// source can bring a change, but only a watch or a list finds a new source.
func (s *Stage) newSourceArrives(from time.Time, target time.Duration) {
	creates := func() float64 {
		return s.writer.Metrics().Sum("reflector_writes_total", "operation=create", "result=success")
	}
	before := creates()
	s.Create("vault/new", Value("new"), PushedTo("app"))
	s.Await("app/new", "new")
	s.took("a new source arrives", time.Since(from), target)
	require.LessOrEqual(s.T, creates()-before, 1.0, "creates")
	require.Equal(s.T, s.mirrorUID, s.Get("app/site").UID, "the older mirror was made again")
}

// requireRelists counts the lists of Secrets since from. A fault that needs none must cost none.
func (s *Stage) requireRelists(c *Controller, from time.Time, want int) {
	require.Equal(s.T, want, c.Proxy.Count(secretLists.And(faultproxy.Since(from))), "relists")
}

// goesUnready waits until /readyz fails, and notes when it was last asked and passed. The target
// equals --stale-after, so the pause between two probes must not count.
// Each probe that passes must have come before the last proof of freshness ran out.
func (s *Stage) goesUnready(c *Controller, from time.Time, staleAfter time.Duration) {
	if s.Defaults {
		staleAfter = 30 * time.Second
	}
	var lastReady time.Duration
	s.Until("/readyz fails", func() bool {
		asked := time.Now()
		if status, _ := c.Get("/readyz"); status != http.StatusOK {
			return true
		}
		lastReady = asked.Sub(from)
		proven := c.Metrics().Sum("reflector_watcher_last_contact_timestamp_seconds", "resource=secrets")
		require.LessOrEqual(s.T, float64(asked.Unix()), proven+staleAfter.Seconds(), "ready on a proof that had run out")
		return false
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

// took is a figure for the benchmark alone.
func (s *Stage) took(what string, took, target time.Duration) {
	s.Figures = append(s.Figures, Figure{What: what, Value: took.Seconds(), Limit: target.Seconds(), Unit: "s"})
}

// counted is a figure that holds whatever the timers and the machine are.
func (s *Stage) counted(what string, value, limit float64, unit string) {
	require.LessOrEqual(s.T, value, limit, what)
	s.Figures = append(s.Figures, Figure{What: what, Value: value, Limit: limit, Unit: unit})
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
