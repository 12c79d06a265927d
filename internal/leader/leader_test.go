package leader

import (
	"context"
	"encoding/json"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/kube/kubetest"
)

// lease is a record in memory. These tests are about timing alone.
type lease struct {
	mu      sync.Mutex
	record  resourcelock.LeaderElectionRecord
	version int
}

// replica is one candidate, and its way to the lease.
type replica struct {
	resourcelock.Interface
	name  string
	lease *lease
	seen  int

	hangs, blind, working atomic.Bool
	finish                chan struct{}
}

func (r *replica) Identity() string   { return r.name }
func (r *replica) Describe() string   { return "lease" }
func (r *replica) RecordEvent(string) {}

func (r *replica) Get(ctx context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	if r.hangs.Load() {
		<-ctx.Done()
		return nil, nil, ctx.Err()
	}
	r.lease.mu.Lock()
	defer r.lease.mu.Unlock()
	r.seen = r.lease.version
	raw, err := json.Marshal(r.lease.record)
	return new(r.lease.record), raw, err
}

func (r *replica) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	if r.hangs.Load() {
		<-ctx.Done()
		return ctx.Err()
	}
	r.lease.mu.Lock()
	defer r.lease.mu.Unlock()
	if r.seen != r.lease.version {
		return apierrors.NewConflict(schema.GroupResource{Resource: "leases"}, "reflector", nil)
	}
	r.lease.version++
	r.lease.record = record
	r.seen = r.lease.version
	return nil
}

func start(t *testing.T, name string, l *lease, conn *kube.Conn) *replica {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	r := &replica{name: name, lease: l, finish: make(chan struct{})}
	monitor := health.NewMonitor(30*time.Second, log)
	watcher := monitor.Check(health.Watcher, "secrets", "secrets watcher")
	watcher.Contact()
	go func() {
		for kube.Sleep(t.Context(), time.Second) {
			if !r.blind.Load() {
				watcher.Contact()
			}
		}
	}()
	elector := newElector(Config{Name: "reflector", StaleAfter: 30 * time.Second, Monitor: monitor, Log: log}, conn, r)
	go func() {
		assert.NoError(t, elector.Run(t.Context(), r.finish, func(ctx context.Context, finish <-chan struct{}) {
			r.working.Store(true)
			defer r.working.Store(false)
			select {
			case <-ctx.Done():
			case <-finish:
			}
		}))
	}()
	time.Sleep(time.Second)
	return r
}

func TestStandbyTakesOverInTimeAndNeverWorksBesideTheLeader(t *testing.T) {
	conn := kubetest.Conn(t)
	for name, row := range map[string]struct {
		strike func(*replica)
		within time.Duration
	}{
		"the leader stops":         {func(r *replica) { close(r.finish) }, 4 * time.Second},
		"its Lease requests hang":  {func(r *replica) { r.hangs.Store(true) }, 22 * time.Second},
		"its watcher has no proof": {func(r *replica) { r.blind.Store(true) }, 35 * time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := &lease{}
			leader := start(t, "leader", l, conn)
			standby := start(t, "standby", l, conn)
			time.Sleep(time.Minute)
			assert.True(t, leader.working.Load(), name)

			row.strike(leader)
			for end := time.Now().Add(row.within); time.Now().Before(end); time.Sleep(50 * time.Millisecond) {
				synctest.Wait()
				assert.False(t, leader.working.Load() && standby.working.Load(), name)
			}
			assert.True(t, standby.working.Load(), name)
			leader.hangs.Store(false)
		})
	}
}
