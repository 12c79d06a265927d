//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/isolation"
)

func TestIsolation(t *testing.T) {
	binary := build(t)
	for _, scenario := range isolation.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			var stages [2]isolation.Stage
			for i, divisor := range []int{1, 10} {
				t.Run(fmt.Sprint("divided by ", divisor), func(t *testing.T) {
					stages[i] = isolation.Stage{Rig: Dedicated(t, binary), Divisor: divisor, Measuring: true}
					stages[i].Patience = 3 * time.Minute
					stages[i].Namespaces("vault", "app", "ops")
					scenario.Play(&stages[i])
				})
			}
			for i, full := range stages[0].Figures[:min(len(stages[0].Figures), len(stages[1].Figures))] {
				work := scenario.Name + ": " + full.What
				tenth := stages[1].Figures[i]
				atMost(t, work, samples{full.Value}, full.Limit, full.Unit)
				atMost(t, work+", at a tenth", samples{tenth.Value}, tenth.Limit, tenth.Unit)
				if full.Total > 0 {
					atMost(t, scenario.Name+": all of that, for ten times the size", samples{full.Total / tenth.Total}, 12, "times")
				}
			}
		})
	}
}
