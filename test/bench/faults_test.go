//go:build bench

package bench

import (
	"flag"
	"fmt"
	"sync"
	"testing"
	"time"

	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/faults"
)

var (
	faultRuns    = flag.Int("fault-runs", 10, "how often to play each fault whose time varies")
	faultsAtOnce = flag.Int("faults-at-once", 10, "how many faults to play side by side; they mostly wait")
)

func TestFaults(t *testing.T) {
	binary := build(t)
	var pool Pool
	defer pool.Close()

	slots := make(chan struct{}, *faultsAtOnce)
	plays := make([][]*faults.Stage, len(faults.Scenarios))
	var group sync.WaitGroup
	for run := range *faultRuns {
		for i, scenario := range faults.Scenarios {
			if run > 0 && !scenario.Varies {
				continue
			}
			stage := &faults.Stage{Defaults: true, Run: run}
			plays[i] = append(plays[i], stage)
			slots <- struct{}{}
			group.Go(func() {
				defer func() { <-slots }()
				t.Run(scenario.Name, func(t *testing.T) {
					rig := pool.Lease
					if scenario.Dedicated {
						rig = pool.UseUp
					}
					stage.Rig = rig(t, binary)
					stage.NewCluster = func() *Rig { return pool.UseUp(t, binary) }
					stage.Patience = 12 * time.Minute
					stage.Namespaces("vault", "app", "ops")
					scenario.Play(stage)
				})
			})
		}
	}
	group.Wait()

	rows := [][]string{{"FAULT", "", "RUNS", "MEDIAN", "WORST", "TARGET", ""}}
	for i, scenario := range faults.Scenarios {
		rows = append(rows, faultRows(scenario.Name, plays[i])...)
	}
	printTable(rows)
}

// faultRows has a row for each figure of the first play. The worst play must meet the target.
func faultRows(name string, plays []*faults.Stage) (rows [][]string) {
	for i, first := range plays[0].Figures {
		var values samples
		for _, play := range plays {
			if i < len(play.Figures) {
				values.add(play.Figures[i].Value)
			}
		}
		worst := values.quantile(1)
		rows = append(rows, []string{
			name, first.What, fmt.Sprint(len(values)), figure(values.median(), first.Unit), figure(worst, first.Unit),
			figure(first.Limit, first.Unit), verdict(worst <= first.Limit),
		})
	}
	return rows
}
