//go:build bench

package bench

import (
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/faults"
)

func TestFaults(t *testing.T) {
	binary := build(t)
	var pool Pool
	defer pool.Close()

	// Three wait for ten minutes or more. The others take turns beside them.
	slots := make(chan struct{}, 5)
	stages := make([]faults.Stage, len(faults.Scenarios))
	var group sync.WaitGroup
	for i, scenario := range faults.Scenarios {
		slots <- struct{}{}
		group.Go(func() {
			defer func() { <-slots }()
			t.Run(scenario.Name, func(t *testing.T) {
				stage := &stages[i]
				if scenario.Dedicated {
					stage.Rig = Dedicated(t, binary)
				} else {
					stage.Rig = pool.Lease(t, binary)
				}
				stage.Defaults = true
				stage.Patience = 12 * time.Minute
				stage.Namespaces("vault", "app", "ops")
				scenario.Play(stage)
			})
		})
	}
	group.Wait()

	rows := [][]string{{"FAULT", "", "MEASURED", "TARGET", ""}}
	for i, scenario := range faults.Scenarios {
		for _, f := range stages[i].Figures {
			rows = append(rows, []string{
				scenario.Name,
				f.What,
				fmt.Sprintf("%.2f %s", f.Value, f.Unit),
				fmt.Sprintf("%g %s", f.Limit, f.Unit),
				verdict(f.Value <= f.Limit),
			})
		}
	}
	printTable(rows)
}
