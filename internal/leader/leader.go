// Package leader runs a function while this process holds a Lease.
//
// The Lease has a connection of its own, so a busy controller cannot starve its
// renewal. Losing it stops the function, and never the process. It is released
// only after the function has returned, and only if it is still ours.
package leader

import (
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	coordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
)

// Config names the Lease.
type Config struct {
	Namespace, Name string
	// StaleAfter is the monitor's limit. A Lease lasts half as long, from 6 s to 15 s.
	StaleAfter time.Duration
	Notice     Notice
	Monitor    *health.Monitor
	Log        *slog.Logger
}

// Work must stop writing as soon as ctx ends, and wind down once finish is closed.
type Work func(ctx context.Context, finish <-chan struct{})

// Elector campaigns for one Lease.
type Elector struct {
	config          Config
	duration, retry time.Duration
	lock            *lock
}

// New returns an elector whose Lease counts for readiness from now on.
func New(cluster *kube.Cluster, config Config) (*Elector, error) {
	client, conn, err := kube.Dial(cluster, coordinationv1.NewForConfigAndClient)
	if err != nil {
		return nil, err
	}
	host, _ := os.Hostname()
	config.Notice.Identity = host + "_" + rand.Text()[:8]
	publisher, err := newPublisher(client.Leases(config.Namespace), config.Notice)
	return newElector(config, conn, &resourcelock.LeaseLock{
		LeaseMeta: metav1.ObjectMeta{Namespace: config.Namespace, Name: config.Name}, Client: publisher,
		LockConfig: resourcelock.ResourceLockConfig{Identity: config.Notice.Identity},
	}), err
}

func newElector(config Config, conn *kube.Conn, lease resourcelock.Interface) *Elector {
	duration := min(max(config.StaleAfter/2, 6*time.Second), 15*time.Second).Truncate(time.Second)
	e := &Elector{config: config, duration: duration, retry: duration / 10}
	e.lock = &lock{
		Interface:     lease,
		name:          config.Name,
		conn:          conn.WithTimeout(3 * e.retry),
		check:         config.Monitor.Check(health.Lease, "leases", "lease "+config.Namespace+"/"+config.Name),
		watchersFresh: e.watchersFresh,
		// A standby looks every 2.2 retry periods at the least.
		headStart: 3 * e.retry,
	}
	return e
}

// watchersFresh reports whether this process sees the whole cluster.
func (e *Elector) watchersFresh() bool { return e.config.Monitor.StaleWatchers() == nil }

// Run does the work whenever this process holds the Lease, until finish is closed or ctx ends.
func (e *Elector) Run(ctx context.Context, finish <-chan struct{}, work Work) error {
	// A first attempt before the caches have synced would be held back, and cost a retry period.
	for start := time.Now(); !e.watchersFresh() && time.Since(start) < e.retry && ctx.Err() == nil; {
		kube.Sleep(ctx, 20*time.Millisecond)
	}
	for ctx.Err() == nil {
		select {
		case <-finish:
			return nil
		default:
		}
		if err := e.term(ctx, finish, work); err != nil {
			return err
		}
	}
	return nil
}

// term campaigns, and leads if it wins. client-go's ReleaseOnCancel would let
// go before the work has stopped, and can blank another replica's Lease.
func (e *Elector) term(ctx context.Context, finish <-chan struct{}, work Work) error {
	won := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: e.lock, LeaseDuration: e.duration, RenewDeadline: e.duration * 2 / 3, RetryPeriod: e.retry,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { won <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	electing, stopElecting := context.WithCancel(ctx)
	var group sync.WaitGroup
	group.Go(func() { elector.Run(electing) })

	lost := false
	select {
	case leading := <-won:
		e.config.Log.Info("leading", "identity", e.lock.Identity())
		e.lead(leading, finish, work)
		lost = leading.Err() != nil && ctx.Err() == nil
	case <-finish:
	case <-ctx.Done():
	}
	stopElecting()
	group.Wait()
	if lost {
		e.config.Log.Warn("lost the Lease, and stopped writing; standing by")
	} else {
		e.lock.release(context.WithoutCancel(ctx))
	}
	return nil
}

// lead ends the work early to give way to a standby. If none took over last
// time, it carries on for StaleAfter with whatever still works.
func (e *Elector) lead(leading context.Context, finish <-chan struct{}, work Work) {
	ctx, giveWay := context.WithCancel(leading)
	var group sync.WaitGroup
	group.Go(func() {
		for start, wasFresh := time.Now(), e.watchersFresh(); kube.Sleep(ctx, e.retry/3); {
			switch {
			case time.Since(*e.lock.renewed.Load()) > e.duration-2*e.retry:
				// After a pause of the process, client-go would try to renew for a whole RenewDeadline more.
				giveWay()
			case e.watchersFresh():
				wasFresh = true
			case wasFresh || time.Since(start) >= e.config.StaleAfter:
				e.config.Log.Warn("a watcher is stale, so offering the Lease to a standby")
				giveWay()
			}
		}
	})
	work(ctx, finish)
	giveWay()
	group.Wait()
}
