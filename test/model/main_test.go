//go:build chart

// Package model plays random user actions and random faults against two replicas, a hub and a second
// cluster. Both clusters have the chart's rights and admission policies, and one of the hub's two API
// servers is often sick. The controller has its default settings, but for a shorter clock.
//
// The promises in promises_test.go are then checked against what the API servers have recorded.
// The model shares no code with the controller.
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
	rounds   = flag.Int("rounds", 2, "rounds in each run")
	actions  = flag.Int("actions", 300, "actions in each round")
	race     = flag.Bool("race-binary", true, "build the controller with the race detector")
	prebuilt = flag.String("binary", "", "the path of a controller to test in place of the checkout's")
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
	// tenant may write only in tenantNamespaces.
	tenant *Rig

	round int
	// rotations has the data that the round's rotations have given each source.
	rotations map[ref][]Edit
	faultLog  []entry
	inForce   []fault
	frozen    bool
	waits     waits
	lastProbe time.Time

	actions, faults, failures int
	// checked counts the cases that each check has judged.
	checked map[subject]int
}

func pick[T any](r *run, from ...T) T { return from[r.IntN(len(from))] }

func TestModel(t *testing.T) {
	binary := *prebuilt
	if binary == "" {
		var err error
		binary, err = Build("reflector-model", fmt.Sprint("-race=", *race))
		require.NoError(t, err)
	}
	for text := range strings.SplitSeq(*seeds, ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		require.NoError(t, err, "-seeds takes numbers, with commas between")
		t.Run("seed "+text, func(t *testing.T) {
			t.Parallel()
			defer func() {
				if t.Failed() {
					t.Logf("to repeat: go test -tags chart ./test/model -seeds=%d -rounds=%d -actions=%d", seed, *rounds, *actions)
				}
			}()
			newRun(t, binary, seed).play(seed)
		})
	}
}

func newRun(t *testing.T, binary string, seed uint64) *run {
	r := &run{
		Rand:    rand.New(rand.NewPCG(seed, 0)),
		t:       t,
		hub:     newSite(t, binary, ""),
		east:    newSite(t, binary, "east"),
		elects:  seed%2 == 1,
		resyncs: seed%3 == 0,
		checked: map[subject]int{},
	}
	account := r.hub.installChart()
	eastToken := r.east.admitHub()
	r.tenant = r.hub.addTenant()
	r.second = r.hub.Replica()
	r.replicas[0] = r.newReplica(r.hub.Rig, account, eastToken)
	r.replicas[1] = r.newReplica(r.hub.Through(r.second.Address), account, eastToken)
	return r
}

func (r *run) play(seed uint64) {
	var heaps []float64
	for r.round = range *rounds {
		r.faultLog = nil
		r.rotations = map[ref][]Edit{}
		r.playStorm(*actions - calmActions)
		r.checkHistory()
		r.playCalm()
		r.awaitRest()
		r.clear()
		episodes[(int(seed)*2+r.round)%len(episodes)](r)
		r.clear()
		heaps = append(heaps, r.replicas[1].heapMiB(r))
		r.t.Logf("round %d is over", r.round)
	}
	r.t.Logf("%d actions, %d faults; checked: %v; live heap after each round, in MiB: %.1f",
		r.actions, r.faults, r.checked, heaps)
	assert.Greater(r.t, r.checked[deliveries], r.actions/20, "the run proved little")
	early := heaps[:len(heaps)/4+1]
	late := heaps[len(heaps)*3/4:]
	assert.Less(r.t, slices.Min(late), slices.Min(early)+3, "the last replica has grown")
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
		r.mend(r.isOver)
		r.probeReadiness()
		// The pace, so that the controller's work falls between the steps in many ways.
		time.Sleep(pick[time.Duration](r, 0, 0, 0, 5, 20, 50) * time.Millisecond)
	}
	r.mend(func(fault) bool { return true })
}

// playCalm waits for the model after every few actions. With no fault and no resync to
// cause another look at everything, a change that fails to wake a mirror is never made up for.
func (r *run) playCalm() {
	for i := range calmActions {
		if i%5 == 0 {
			r.awaitModel(exceptLongWaits)
		}
		r.act()
	}
}

// awaitRest shows that the clusters reach the model, and that the writes then stop.
func (r *run) awaitRest() {
	r.awaitModel(everything)
	r.settle()
	r.awaitModel(everything)

	quiet := time.Now()
	r.askWaitOfEachSource()
	r.settle()
	if r.resyncs {
		r.replicas[0].AwaitResyncs(1)
	}
	r.catchUp()
	for _, p := range r.replicas {
		r.checkSilence(p, quiet)
		p.AwaitStatus("/healthz", http.StatusOK)
	}
}

// settle waits until both replicas are healthy, have seen all of the hub, and have nothing left to do.
func (r *run) settle() {
	for _, p := range r.replicas {
		p.AwaitReady()
		p.AwaitMetric(1, "reflector_cluster_healthy", "cluster="+r.east.name)
	}
	for resource, version := range r.hub.mark() {
		for _, p := range r.replicas {
			p.AwaitRevision(resource, version)
		}
	}
	for _, p := range r.replicas {
		p.AwaitWrites()
	}
}

// clear removes the round's objects, and checks all that has happened.
func (r *run) clear() {
	for _, s := range r.sites() {
		s.endUses(func(ref) bool { return true })
	}
	r.hub.Until("the objects are gone", func() bool { return r.hub.deleteAll()+r.east.deleteAll() == 0 })
	r.awaitModel(everything)
	r.checkHistory()
}

func (r *run) sites() []*site { return []*site{r.hub, r.east} }
