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
	"github.com/reflector/reflector/internal/mirror/rules"
)

func update(namespace, version string) plan.Decision {
	item, source := mirror(namespace, "db")
	return plan.Decision{
		Status: plan.Status{Mirror: item.Ref, Source: source}, Action: plan.Update,
		SourceObject: &plan.Object{Version: version}, Current: &plan.Object{Writer: "gitops"}, Desired: &plan.Object{Body: &plan.Body{}},
	}
}

// write waits as the controller would, and returns for how many seconds.
func (r *RepairDelay) write(d plan.Decision, namespace types.UID) float64 {
	start := time.Now()
	for until := r.Until(d, namespace); !until.IsZero(); until = r.Until(d, namespace) {
		time.Sleep(time.Until(until))
	}
	r.Wrote(d, namespace)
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
		assert.Equal(t, rules.Contested, r.Contest(d.Mirror).Reason)
		assert.Contains(t, r.Contest(d.Mirror).Cause, `"gitops"`)
		assert.Zero(t, r.Until(update("app", "2"), ""))

		time.Sleep(contestWindow)
		assert.Zero(t, r.Contest(d.Mirror))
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
			waits, end := make([][]float64, mirrors), time.Now().Add(5*time.Minute)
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
