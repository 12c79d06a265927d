// Package watch keeps one resource's cache fresh, whatever happens. It knows
// nothing of mirrors.
//
// No error ends a watcher, and every request has a deadline on this side.
// Proof of contact is an event, a list followed by an open watch, or a watch
// that the server ended on time. Silence is not proof, nor is an open alone.
package watch

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
)

// List is one page of a resource.
type List interface {
	runtime.Object
	metav1.ListInterface
}

// Source is a resource to watch, and what to keep of it.
type Source[T any] struct {
	Resource string
	// Namespace is empty for the whole cluster.
	Namespace     string
	FieldSelector string
	// Optional makes the watcher poll for a resource that is not installed, or not
	// ours to watch, and take that as no failure. It has no say in the probes.
	Optional bool
	// Conn must serve this watcher alone, as it is cut at every missed deadline.
	Conn  *kube.Conn
	List  func(context.Context, metav1.ListOptions) (List, error)
	Watch func(context.Context, metav1.ListOptions) (watch.Interface, error)

	// Shrink keeps what is needed of an object, and no pointer to it.
	Shrink func(runtime.Object) *T
	// OnChange runs under the cache's lock.
	OnChange func(Change[T])
	// OnList runs after the first list, and after each resync.
	OnList func(first bool)
}

// Settings are shared by all watchers.
type Settings struct {
	WatchTimeout, ResyncPeriod time.Duration
	Monitor                    *health.Monitor
	Metrics                    *Metrics
	Log                        *slog.Logger
}

// Watcher fills a Cache.
type Watcher[T any] struct {
	*Cache[T]
	source   Source[T]
	settings Settings
	name     string
	part     *health.Part

	listing      chan struct{} // held for the length of a list
	listBegan    atomic.Pointer[time.Time]
	cancelWatch  atomic.Pointer[context.CancelCauseFunc]
	resyncFailed atomic.Bool
	// unlisted is set while the last list found an optional resource absent.
	unlisted atomic.Bool
}

// New returns a watcher that has sent no request yet.
func New[T any](source Source[T], settings Settings) *Watcher[T] {
	name := source.Resource + " watcher"
	if source.Namespace != "" {
		name += " in " + source.Namespace
	}
	role := health.Watcher
	if source.Optional {
		role = health.OptionalWatcher
	}
	settings.Metrics.add(source.Resource)
	return &Watcher[T]{
		Cache: newCache(source.OnChange), source: source, settings: settings, name: name,
		part: settings.Monitor.Part(role, source.Resource, name), listing: make(chan struct{}, 1),
	}
}

// Fresh reports whether the watcher has synced and has had contact lately, or has nothing to watch.
func (w *Watcher[T]) Fresh() bool { return w.part.Fresh() || w.Absence() != nil }

// Run keeps the cache fresh until the context ends.
func (w *Watcher[T]) Run(ctx context.Context) {
	var group sync.WaitGroup
	group.Go(func() { w.resyncLoop(ctx) })
	w.watchLoop(ctx)
	group.Wait()
}

func (w *Watcher[T]) watchLoop(ctx context.Context) {
	pulse := w.settings.Monitor.Pulse(w.name)
	defer pulse.Stop()

	for failures, mustList := 0, true; ctx.Err() == nil; {
		var err error
		if mustList {
			pulse.Rest()
			err = w.relist(ctx, false, func() { pulse.Expect(3 * w.source.Conn.Timeout()) })
		}
		dormant := err == nil && w.unlisted.Load()
		if err == nil && !dormant {
			pulse.Expect(w.settings.WatchTimeout + 3*w.source.Conn.Timeout())
			var progressed bool
			progressed, err = w.watch(ctx, mustList, failures > 0)
			mustList = kube.ClassOf(err) == kube.Expired
			if progressed {
				failures = 0
			}
			if dormant = w.absent(err); dormant {
				w.part.SetDormant(err)
			}
		}
		if dormant {
			pulse.Rest()
			kube.Sleep(ctx, w.pollInterval(w.Absence()))
			failures, mustList = 0, true
			continue
		}
		if err == nil || ctx.Err() != nil {
			continue
		}
		w.settings.Metrics.restarts.WithLabelValues(w.source.Resource, string(kube.ClassOf(err))).Inc()
		// Servers end watches and forget old versions in the normal course of things.
		if routine := errors.Is(err, kube.ErrEndedEarly) || kube.ClassOf(err) == kube.Expired; !routine || failures > 0 {
			w.part.Fail(err)
		}
		pulse.Rest()
		kube.Sleep(ctx, kube.Backoff(failures, err))
		failures++
	}
}

// contact is withheld while resyncs fail, as nothing would then heal a lost event.
func (w *Watcher[T]) contact() {
	if !w.resyncFailed.Load() {
		w.part.Contact()
	}
}
