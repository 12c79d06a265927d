package mirror

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/reflector/reflector/internal/clusters"
	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// fakeCluster is a Cluster in memory, and the Reporter too. The test and the one worker use it by turns.
type fakeCluster struct {
	*plantest.Cluster
	// testsTurn is held by the test, except while the test waits for the worker.
	testsTurn sync.Mutex

	listener clusters.Listener
	monitor  *health.Monitor
	log      *strings.Builder

	// requests lists what the worker has asked for, as "verb namespace/name".
	requests []string
	// script has what happens in place of the next few such requests. A step that returns nil lets the request go on.
	script map[string][]func() error

	statuses map[object.Ref]plan.Status
}

// play runs a controller on the cluster, on a fake clock, and lets the test look whenever the worker is idle.
func play(
	t *testing.T, cluster *plantest.Cluster, script map[string][]func() error, test func(*testing.T, *fakeCluster),
) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		var logged strings.Builder
		log := slog.New(slog.NewTextHandler(&logged, nil))
		f := &fakeCluster{
			Cluster:  cluster,
			monitor:  health.NewMonitor(30*time.Second, log),
			log:      &logged,
			script:   script,
			statuses: map[object.Ref]plan.Status{},
		}
		f.LookedAt = time.Time{}
		r := newRun(setup{
			cluster:      f,
			hub:          f,
			reporter:     f,
			rollouts:     newRollouts(time.Now()),
			config:       Config{Concurrency: 1, CallTimeout: 20 * time.Second, Log: log},
			monitor:      f.monitor,
			queueMetrics: queue.NewMetrics(prometheus.NewRegistry()),
		})
		ctx, stop := context.WithCancel(t.Context())
		finish := r.start(ctx, ctx)
		defer finish()
		defer stop()
		synctest.Wait()
		f.testsTurn.Lock()
		defer f.testsTurn.Unlock()
		test(t, f)
	})
}

// after lets the time pass, and the worker finish.
func (f *fakeCluster) after(d time.Duration) {
	f.testsTurn.Unlock()
	defer f.testsTurn.Lock()
	time.Sleep(d)
	synctest.Wait()
}

// change is a user's. A nil object is deleted.
func (f *fakeCluster) change(ref object.Ref, updated *plan.Object) {
	f.put(ref, updated)
	f.after(0)
}

func (f *fakeCluster) put(ref object.Ref, updated *plan.Object) {
	old := f.Objects[ref]
	delete(f.Objects, ref)
	if updated != nil {
		f.Objects[ref] = updated
	}
	f.listener.ObjectChanged(ref, old, updated)
}

func (f *fakeCluster) request(verb string, ref object.Ref) error {
	request := verb + " " + ref.Path()
	f.requests = append(f.requests, request)
	return f.runScript(request)
}

func (f *fakeCluster) runScript(request string) error {
	steps := f.script[request]
	if len(steps) == 0 {
		return nil
	}
	f.script[request] = steps[1:]
	return steps[0]()
}

func (f *fakeCluster) count(request string) (n int) {
	for _, made := range f.requests {
		if made == request {
			n++
		}
	}
	return n
}

func (f *fakeCluster) Read(_ context.Context, read plan.Read) (plan.ReadResult, error) {
	began := time.Now()
	err := f.request("read "+string(read.What), read.Ref)
	if read.What == plan.ListUsers {
		f.LookedAt = began
		return plan.ReadResult{}, err
	}
	found := f.Objects[read.Ref]
	if err == nil && found != nil && !found.Foreign {
		found.Body.CurrentAt = began
	}
	return plan.ReadResult{Object: found, Began: began, Ended: time.Now()}, err
}

func (f *fakeCluster) store(verb string, o *plan.Object) (*object.Body, error) {
	if err := f.request(verb, o.Ref); err != nil {
		return nil, err
	}
	f.put(o.Ref, plantest.Parsed(o))
	return o.Body, nil
}

func (f *fakeCluster) Create(_ context.Context, o *plan.Object) (*object.Body, error) {
	return f.store("create", o)
}

func (f *fakeCluster) Update(_ context.Context, o *plan.Object) (*object.Body, error) {
	return f.store("update", o)
}

func (f *fakeCluster) TryCreate(_ context.Context, o *plan.Object) error {
	return f.request("try", o.Ref)
}

func (f *fakeCluster) Complete(_ context.Context, o *plan.Object, donor object.Ref) error {
	f.Cluster.Complete(o, donor)
	return f.request("restore", o.Ref)
}

func (f *fakeCluster) Delete(_ context.Context, o *plan.Object) error {
	err := f.request("delete", o.Ref)
	if err == nil {
		f.put(o.Ref, nil)
	}
	return err
}

func (f *fakeCluster) Reserve(context.Context, object.Kind, int) (func(), error) {
	return func() {}, f.runScript("reserve")
}

// World is the first thing that a woken worker asks for, so here the worker waits until the test has finished looking.
func (f *fakeCluster) World() plan.World {
	f.testsTurn.Lock()
	defer f.testsTurn.Unlock()
	w := f.Cluster.World()
	w.Now = time.Now()
	return w
}

func (f *fakeCluster) Listen(listener clusters.Listener) func() {
	f.listener = listener
	return func() {}
}

func (f *fakeCluster) ObjectsToCheckIn(string) []object.Ref       { return []object.Ref{sourceRef} }
func (f *fakeCluster) HasMirrors(source object.Ref) bool          { return f.MirrorsOf(source) != nil }
func (f *fakeCluster) IsAutoMirrorName(ref object.Ref) bool       { return ref.Name == sourceRef.Name }
func (f *fakeCluster) Kinds() []object.Kind                       { return []object.Kind{object.KindSecret} }
func (f *fakeCluster) Name() string                               { return "" }
func (f *fakeCluster) Synced() bool                               { return true }
func (f *fakeCluster) NamesIn(string) []object.Ref                { return nil }
func (f *fakeCluster) UnloadIfUnused(object.Ref)                  {}
func (f *fakeCluster) Prefetch(context.Context, object.Ref) error { return nil }

func (f *fakeCluster) Record(ref object.Ref, statuses []plan.Status) {
	f.statuses[ref] = append(statuses, plan.Status{})[0]
}

func (f *fakeCluster) Decided(plan.Decision)                   {}
func (f *fakeCluster) Changed(string, object.Ref)              {}
func (f *fakeCluster) Checked(object.Ref)                      {}
func (f *fakeCluster) Queued(string, object.Ref, []object.Ref) {}
func (f *fakeCluster) Count(object.Ref, plan.Action, error)    {}
func (f *fakeCluster) Wrote(plan.Decision, time.Time)          {}
func (f *fakeCluster) Patched(plan.Status)                     {}
func (f *fakeCluster) Retrying(object.Ref)                     {}
