// Package isolation plays what a careless tenant, a sick namespace or a busy source
// can do to a shared cluster. Each scenario asserts its outcome by order or by count. The integration tests play
// it small. The benchmark plays it at full size and at a tenth, and is alone in looking at times and memory.
package isolation

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/faults"
)

// Scenario is one sort of trouble.
type Scenario struct {
	Name string
	// Dedicated scenarios leave their cluster unfit for others.
	Dedicated bool
	Play      func(*Stage)
}

// Scenarios lists them all.
var Scenarios = slices.Concat(tenantScenarios, namespaceScenarios, sourceScenarios, growthScenarios, resourceScenarios)

// Stage is a cluster with the namespaces vault, app and ops.
type Stage struct {
	*Rig
	// Divisor scales every size down.
	Divisor int
	// Measuring is set in the benchmark.
	Measuring bool
	Figures   []faults.Figure
	changes   int
}

func (s *Stage) size(full int) int { return max(1, full/s.Divisor) }

func (s *Stage) figure(what string, value, limit float64, unit string) {
	s.Figures = append(s.Figures, faults.Figure{What: what, Value: value, Limit: limit, Unit: unit})
}

// linear is a total for n things. Its limit is for each, and the benchmark also compares the totals at two sizes.
func (s *Stage) linear(what string, total float64, n int, limit float64, unit string) {
	each := total / float64(n)
	s.Figures = append(s.Figures, faults.Figure{What: what, Value: each, Limit: limit, Unit: unit, Total: total})
}

// counted is a figure that holds however fast the machine is.
func (s *Stage) counted(what string, value, limit float64, unit string) {
	require.LessOrEqual(s.T, value, limit, what)
	s.figure(what, value, limit, unit)
}

func (s *Stage) took(what string, took, target time.Duration) {
	s.figure(what, took.Seconds(), target.Seconds(), "s")
}

func (s *Stage) peak(what string, c *Controller, limitMiB float64) {
	if s.Measuring {
		s.figure(what, c.PeakMiB(), limitMiB, "MiB")
	}
}

// direct is a link with no proxy, which would cost as much CPU as the controller.
func (s *Stage) direct() *Link { return s.LinkVia("", s.Account()) }

// start runs a controller that has mirrored an unrelated source to app.
func (s *Stage) start(link *Link, flags ...string) *Controller {
	c := link.Start(flags...)
	if s.Get("vault/unrelated") == nil {
		s.Create("vault/unrelated", Value("0"), PushedTo("app"))
	}
	s.changeUnrelated()
	return c
}

// changeUnrelated returns how long the change took to arrive, from the API server's answer.
func (s *Stage) changeUnrelated() time.Duration {
	s.changes++
	s.Change("vault/unrelated", Value(fmt.Sprint(s.changes)))
	from := time.Now()
	s.Await("app/unrelated", fmt.Sprint(s.changes))
	return time.Since(from)
}

// othersWait changes the unrelated source again and again during the trouble, and notes its longest wait.
func (s *Stage) othersWait(what string, target time.Duration, trouble func()) {
	var longest time.Duration
	var troubled sync.WaitGroup
	over := make(chan struct{})
	troubled.Go(func() {
		defer close(over)
		trouble()
	})
	defer troubled.Wait()
	for {
		longest = max(longest, s.changeUnrelated())
		select {
		case <-over:
			s.took(what+"an unrelated source waits", longest, target)
			return
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// writes counts the controller's attempts that have the labels, each as "name=value".
func writes(c *Controller, labels ...string) int {
	return int(c.Metrics().Sum("reflector_writes_total", labels...))
}

// turns counts the work that the controller has queued.
func turns(c *Controller) int { return int(c.Metrics().Sum("workqueue_adds_total")) }

func cpuSeconds(c *Controller) float64 { return c.Metrics().Sum("process_cpu_seconds_total") }

func awaitSynced(c *Controller, mirrors int) {
	c.AwaitMetric(float64(mirrors), "reflector_mirrors", "state=synced")
}
