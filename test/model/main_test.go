// Package model plays random user actions and random faults against two replicas,
// a hub and a second cluster, and checks every write against a model of the
// documented rules. The model (rules_test.go) shares no code with the planner.
//
// A seed fixes the steps, but not how the controller's work falls between them.
package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

var (
	seeds = flag.String("seeds", "2,3", "one run for each; an odd seed has leader election, "+
		"an even one has both replicas write, and only a multiple of 3 has resyncs")
	rounds  = flag.Int("rounds", 2, "rounds in each run")
	actions = flag.Int("actions", 100, "actions in each round")
	race    = flag.Bool("race-binary", true, "build the controller with the race detector")
)

// calmActions end each round. They come with no faults.
const calmActions = 25

// run is one seed's.
type run struct {
	*rand.Rand
	t *testing.T

	hub, east *site
	// second is another API server of the hub's. The last replica uses it.
	second          *cluster.Replica
	elects, resyncs bool
	replicas        [2]*replica
	clock           clock

	// names are those of the round's objects.
	names []string
	steps []string
	// mends holds the ends of the faults in force, by the action at which each is due.
	mends           map[int][]func()
	frozen          bool
	actions, faults int
}

func pick[T any](r *run, from ...T) T { return from[r.IntN(len(from))] }

func (r *run) note(format string, args ...any) {
	r.steps = append(r.steps, time.Now().UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func TestModel(t *testing.T) {
	binary, err := Build("reflector-model", fmt.Sprint("-race=", *race))
	require.NoError(t, err)
	for text := range strings.SplitSeq(*seeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		require.NoError(t, err, "-seeds takes numbers, with commas between")
		t.Run("seed "+text, func(t *testing.T) {
			t.Parallel()
			play(t, binary, seed)
		})
	}
}

func play(t *testing.T, binary string, seed uint64) {
	r := &run{
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, hub: newSite(t, binary, ""), east: newSite(t, binary, "east"),
		elects: seed%2 == 1, resyncs: seed%3 == 0, mends: map[int][]func(){},
	}
	defer func() {
		if t.Failed() {
			t.Logf("to repeat: go test ./test/model -seeds=%d -rounds=%d -actions=%d\nthe steps of the last round:\n%s", seed,
				*rounds, *actions, strings.Join(r.steps, "\n"))
		}
	}()
	r.second = r.hub.Replica()
	r.replicas = [2]*replica{r.newReplica(r.hub.Rig), r.newReplica(r.hub.Through(r.second.Address))}

	var heaps []float64
	writes := map[string]int{}
	for round := range *rounds {
		r.steps = nil
		r.names = []string{fmt.Sprint("a", round), fmt.Sprint("b", round)}
		r.playStorm(*actions - calmActions)
		r.checkWrites(writes)
		r.playCalm()
		r.awaitRest()
		r.checkWrites(writes)
		r.clear()
		episodes[(int(seed)*2+round)%len(episodes)](r)
		r.clear()
		r.checkWrites(writes)
		heaps = append(heaps, r.replicas[1].heapMiB(r))
	}
	t.Logf("%d actions, %d faults; writes checked: %v; live heap after each round, in MiB: %.1f", r.actions,
		r.faults, writes, heaps)
	assert.Greater(t, writes["secrets"], 5**rounds, "the run proved little")
	early := heaps[:len(heaps)/4+1]
	late := heaps[len(heaps)*3/4:]
	assert.Less(t, slices.Min(late), slices.Min(early)+3, "the last replica has grown")
}

// playStorm mixes actions with faults, and waits for nothing.
func (r *run) playStorm(actions int) {
	for _, p := range r.replicas {
		p.hasLostEvent = false
	}
	for range actions {
		if r.IntN(12) == 0 {
			r.strike()
		}
		r.act()
		r.mend(r.actions)
		// The pace, so that the controller's work falls between the steps in many ways.
		time.Sleep(pick[time.Duration](r, 0, 0, 0, 5, 20, 50) * time.Millisecond)
	}
	for due := range r.mends {
		r.mend(due)
	}
}

// playCalm waits for the model after every few actions. With no fault and no resync to
// cause another look at everything, a change that fails to wake a mirror is never made up for.
func (r *run) playCalm() {
	for i := range calmActions {
		if i%5 == 0 {
			r.awaitModel()
		}
		r.act()
	}
}

func (r *run) awaitModel() {
	r.note("waiting for the model")
	r.hub.Eventually(r.divergence)
}

// awaitRest shows that the clusters reach the model, and that the writes then stop.
func (r *run) awaitRest() {
	r.awaitModel()
	r.settle()
	r.awaitModel()

	quiet := time.Now()
	r.settle()
	if r.resyncs {
		r.replicas[0].AwaitResyncs(1)
	}
	for _, p := range r.replicas {
		require.Empty(r.t, p.writesSince(quiet), "writes go on")
		p.AwaitStatus("/healthz", http.StatusOK)
	}
}

// settle waits until both replicas are healthy, have seen all of the hub, and have nothing left to do.
func (r *run) settle() {
	r.note("settling")
	for _, p := range r.replicas {
		p.AwaitReady()
		p.AwaitMetric(1, "reflector_cluster_healthy")
	}
	for resource, version := range r.hub.mark() {
		for _, p := range r.replicas {
			p.AwaitRevision(resource, version)
		}
	}
	for _, p := range r.replicas {
		p.AwaitRetries()
	}
}

// clear removes the round's objects.
func (r *run) clear() {
	r.note("clearing")
	r.hub.Until("the objects are gone", func() bool { return r.hub.deleteAll()+r.east.deleteAll() == 0 })
	r.awaitModel()
}
