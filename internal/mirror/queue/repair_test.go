package queue

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/plan"
)

func update(namespace, version string) plan.Write {
	item, source := mirror(namespace, "db")
	return plan.Write{Target: item.Ref, Goal: plan.Goal{Source: source, Version: version}, LastWriter: "gitops"}
}

// write waits as the controller would, and returns for how many seconds.
func (r *RepairDelay) write(w plan.Write, namespace types.UID) float64 {
	start := time.Now()
	w.Goal.Namespace = namespace
	for due := r.RepairDue(w); !due.IsZero(); due = r.RepairDue(w) {
		time.Sleep(time.Until(due))
	}
	r.Wrote(w)
	return time.Since(start).Seconds()
}

func TestRepairsSlowDownButNewValuesDoNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r RepairDelay
		var waits []float64
		d := update("app", "1")
		for range 9 {
			waits = append(waits, r.write(d, ""))
		}
		assert.Equal(t, []float64{0, 0, 0, 0, 1, 2, 4, 4, 4}, waits)
		rival, contested := r.Rival(d.Target)
		assert.True(t, contested)
		assert.Equal(t, "gitops", rival)
		assert.Zero(t, r.RepairDue(update("app", "2")))

		time.Sleep(contestWindow)
		_, contested = r.Rival(d.Target)
		assert.False(t, contested)
		assert.Zero(t, r.write(d, ""))
	})
}

func TestFillingANamespaceMadeAgainIsNoRepair(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var r RepairDelay
		for i := range 10 {
			assert.Zero(t, r.write(update("ci", "1"), types.UID(fmt.Sprint(i))))
		}
	})
}

func TestContestedMirrorsShareOneWriteASecond(t *testing.T) {
	for mirrors, longestWait := range map[int]float64{3: 5, 50: 51} {
		synctest.Test(t, func(t *testing.T) {
			var r RepairDelay
			var group sync.WaitGroup
			waits := make([][]float64, mirrors)
			end := time.Now().Add(5 * time.Minute)
			for i := range mirrors {
				group.Go(func() {
					for time.Now().Before(end) {
						waits[i] = append(waits[i], r.write(update(fmt.Sprint(i), "1"), ""))
					}
				})
			}
			group.Wait()
			all := slices.Concat(waits...)
			assert.LessOrEqual(t, len(all), 300+mirrors*(freeRepairs+2))
			assert.LessOrEqual(t, slices.Max(all), longestWait)
		})
	}
}
