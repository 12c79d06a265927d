// Package model plays random user actions and random faults against two
// replicas, and checks every write against a model of the documented rules. The
// model shares no code with the planner.
//
// A seed fixes the steps, but not how the controller's work falls between them.
package model

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/faultproxy"
	. "github.com/reflector/reflector/test/rig"
)

var (
	seeds  = flag.String("seeds", "1,2", "one run for each; an odd seed runs with leader election, and an even one with both replicas writing")
	rounds = flag.Int("rounds", 2, "rounds in each run")
)

const actionsPerRound = 125

// run is one seed's.
type run struct {
	*Rig
	*rand.Rand
	t *testing.T

	elects   bool
	replicas [2]*replica
	// names are those of the round's objects.
	names []string
	steps []string
	// mends holds the ends of the faults in force, by the action at which each is due.
	mends           map[int][]func()
	actions, faults int
}

func pick[T any](r *run, from ...T) T { return from[r.IntN(len(from))] }

func (r *run) note(format string, args ...any) {
	r.steps = append(r.steps, time.Now().UTC().Format("15:04:05.000 ")+fmt.Sprintf(format, args...))
}

func TestModel(t *testing.T) {
	binary, err := Build("reflector-model", "-race")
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
	policy, err := filepath.Abs("testdata/audit-policy.yaml")
	require.NoError(t, err)
	log := &auditLog{path: filepath.Join(t.TempDir(), "audit.log")}
	r := &run{
		Rig:  Dedicated(t, binary, "--audit-policy-file="+policy, "--audit-log-path="+log.path, "--audit-log-maxsize=100000"),
		Rand: rand.New(rand.NewPCG(seed, 0)), t: t, elects: seed%2 == 1, mends: map[int][]func(){},
	}
	// A mirror that the user keeps undoing waits up to a minute.
	r.Patience = 2 * time.Minute
	defer func() {
		if t.Failed() {
			t.Logf("to repeat: go test ./test/model -seeds=%d -rounds=%d\nthe steps of the last round:\n%s", seed, *rounds, strings.Join(r.steps, "\n"))
		}
	}()
	past := record(r)
	r.Namespaces(namespaces...)
	for i := range r.replicas {
		r.replicas[i] = r.newReplica()
	}

	writes := 0
	var heaps []float64
	for round := range *rounds {
		r.steps, r.names = nil, []string{fmt.Sprint("a", round), fmt.Sprint("b", round)}
		r.playRound()
		writes += past.check(r, log)
		r.awaitModel()
		r.loseChange()
		writes += past.check(r, log)
		r.awaitRest()
		writes += past.check(r, log)
		r.clear()
		heaps = append(heaps, r.replicas[1].heapMiB(r))
	}
	writes += past.check(r, log)
	t.Logf("%d actions, %d faults, %d writes checked; live heap after each round, in MiB: %.1f", r.actions, r.faults, writes, heaps)
	assert.Greater(t, writes, 5**rounds, "the run proved little")
	if !r.elects {
		early, late := heaps[:len(heaps)/4+1], heaps[len(heaps)*3/4:]
		assert.Less(t, slices.Min(late), slices.Min(early)+3, "the replica that is never killed has grown")
	}
}

func (r *run) playRound() {
	for range actionsPerRound {
		if r.IntN(12) == 0 {
			r.strike()
		}
		r.act()
		r.actions++
		r.mend(r.actions)
		// The pace, so that the controller's work falls between the steps in many ways.
		time.Sleep(pick[time.Duration](r, 0, 0, 5, 20, 100) * time.Millisecond)
	}
	for due := range r.mends {
		r.mend(due)
	}
}

func (r *run) awaitModel() {
	r.Eventually(func() error { return r.snapshot().divergence() })
}

// awaitRest shows that the cluster reaches the model, and that the writes then stop.
func (r *run) awaitRest() {
	r.awaitModel()
	for _, replica := range r.replicas {
		replica.AwaitReady()
		replica.AwaitResyncs(1)
	}
	r.awaitModel()

	quiet := faultproxy.Writes.And(faultproxy.Since(time.Now()))
	r.replicas[0].AwaitResyncs(1)
	for _, replica := range r.replicas {
		require.Empty(r.t, replica.Proxy.Requests(quiet), "writes go on")
		replica.AwaitStatus("/healthz", http.StatusOK)
	}
}

// clear removes the round's objects.
func (r *run) clear() {
	r.Until("the objects are gone", func() bool {
		left := 0
		for _, kind := range Kinds {
			for _, o := range r.As(kind).List() {
				r.As(kind).DeleteVersion(o)
				left++
			}
		}
		return left == 0
	})
}

func (p *replica) heapMiB(r *run) float64 {
	profiler := *p.Controller
	profiler.Address = p.profiles
	profile := profiler.AwaitStatus("/debug/pprof/heap?gc=1&debug=1", http.StatusOK)
	bytes, err := strconv.ParseFloat(regexp.MustCompile(`# HeapAlloc = (\d+)`).FindStringSubmatch(profile)[1], 64)
	r.Must(err)
	return bytes / (1 << 20)
}
