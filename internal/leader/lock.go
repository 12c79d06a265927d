package leader

import (
	"bytes"
	"context"
	"errors"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
)

var errHeldBack = errors.New("a replica that is fresh may have the Lease first")

// lock gives each request for the Lease a deadline, reports on it to the
// monitor, and holds a candidate with a stale watcher back. One goroutine uses it at a time.
type lock struct {
	resourcelock.Interface
	name          string
	conn          *kube.Conn
	check         *health.Check
	watchersFresh func() bool
	headStart     time.Duration

	// renewed is when the last request that took or renewed the Lease was sent. Any goroutine may read it.
	renewed atomic.Pointer[time.Time]

	holder string
	seen   []byte
	// vacantSince is when this process first could have taken the Lease as last seen.
	vacantSince time.Time
}

func (l *lock) call(ctx context.Context, verb string, request func(context.Context) error) error {
	about := kube.Request{Verb: verb, Resource: "leases", Name: l.name}
	_, err := kube.Call(ctx, l.conn, about, func(ctx context.Context) (struct{}, error) {
		return struct{}{}, request(ctx)
	})
	routine := apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err) && verb != "create"
	if err != nil && !routine && ctx.Err() == nil {
		l.check.Fail(err)
	}
	return err
}

// Get counts another's renewal as contact. A record that stays the same may be a dead holder's.
func (l *lock) Get(ctx context.Context) (record *resourcelock.LeaderElectionRecord, raw []byte, err error) {
	err = l.call(ctx, "get", func(ctx context.Context) (err error) {
		record, raw, err = l.Interface.Get(ctx)
		return err
	})
	if err != nil {
		return nil, nil, err
	}
	if !bytes.Equal(raw, l.seen) {
		if l.seen != nil && record.HolderIdentity != "" && record.HolderIdentity != l.Identity() {
			l.check.Contact()
		}
		l.holder = record.HolderIdentity
		l.seen = raw
		l.vacantSince = time.Time{}
	}
	return record, raw, nil
}

func (l *lock) Create(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.claim(ctx, "create", func(ctx context.Context) error { return l.Interface.Create(ctx, record) })
}

func (l *lock) Update(ctx context.Context, record resourcelock.LeaderElectionRecord) error {
	return l.claim(ctx, "update", func(ctx context.Context) error { return l.Interface.Update(ctx, record) })
}

func (l *lock) claim(ctx context.Context, verb string, request func(context.Context) error) error {
	if l.holder != l.Identity() && !l.watchersFresh() {
		if l.vacantSince.IsZero() {
			l.vacantSince = time.Now()
		}
		if time.Since(l.vacantSince) < l.headStart {
			return errHeldBack
		}
	}
	sent := time.Now()
	err := l.call(ctx, verb, request)
	if err == nil {
		l.renewed.Store(&sent)
		l.holder = l.Identity()
		l.check.Contact()
	}
	return err
}

// release frees the Lease if this process holds it. After a failure, the Lease soon expires.
func (l *lock) release(ctx context.Context) {
	if l.holder != l.Identity() {
		return
	}
	if record, _, err := l.Get(ctx); err == nil && l.holder == l.Identity() {
		record.HolderIdentity = ""
		_ = l.call(ctx, "update", func(ctx context.Context) error { return l.Interface.Update(ctx, *record) })
	}
}
