// Package watch keeps one resource's cache fresh, whatever happens. It knows
// nothing of mirrors.
//
// A watcher lists, and then watches in short rounds (round.go), during which it
// proves that it has reached etcd's present state (proof.go), and that the server has
// lost nothing on the way there (resume.go, audit.go). It also lists again on a period
// (resync.go). No error ends it, and every request has a deadline.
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
	ClusterScoped bool
	FieldSelector string
	// Unselected, if set, picks what FieldSelector leaves out, for a list that has to go without it.
	Unselected func(runtime.Object) bool
	// Optional makes the watcher poll for a resource that is not installed, or not
	// ours to watch, and take that as no failure. It has no say in the probes.
	Optional bool
	// Conn is the connection of List and Watch.
	Conn *kube.Conn
	// List takes the namespace, or "" for the whole cluster.
	List  func(ctx context.Context, namespace string, options metav1.ListOptions) (List, error)
	Watch func(context.Context, metav1.ListOptions) (watch.Interface, error)

	// Shrink keeps what is needed of an object, and no pointer to it.
	Shrink func(runtime.Object) *T
	// Bare, if set, is what Shrink returns for an object of which only the existence matters. Those cost a few bytes each.
	Bare *T
	// OnChange runs under the cache's lock.
	OnChange func(Change[T])
	// OnList runs after the first list, each resync, and any list that changed a bare object.
	OnList func(first bool)
}

// Settings are shared by all watchers.
type Settings struct {
	// WatchTimeout is the longest that a round may last.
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
	check    *health.Check

	roundLength time.Duration
	prover      *prover
	resume      resumePoint
	audit       audit
	cancelWatch atomic.Pointer[context.CancelCauseFunc]

	listing        chan struct{} // held for the length of a list, and guards the next three
	listedOnDemand time.Time
	pageSize       int64
	slowPages      bool
	listBegan      atomic.Pointer[time.Time]
	resyncFailed   atomic.Bool
	// unlisted is set while the last list found an optional resource absent.
	unlisted atomic.Bool
}

// New returns a watcher that has sent no request yet.
func New[T any](source Source[T], settings Settings) *Watcher[T] {
	name := source.Resource + " watcher"
	if source.Namespace != "" {
		name += " in " + source.Namespace
	}
	// With a proof in every other of four rounds, one can fail and be made up for before the watcher is stale.
	staleAfter := settings.Monitor.StaleAfter()
	role := health.Watcher
	roundLength := min(settings.WatchTimeout, staleAfter/4)
	proofInterval := staleAfter / 3
	if source.Optional {
		// No probe depends on it, so it makes half as many requests.
		role = health.OptionalWatcher
		roundLength = min(2*settings.WatchTimeout, staleAfter/2)
		proofInterval = 2 * staleAfter / 3
	}
	settings.Metrics.add(source.Resource)
	w := &Watcher[T]{
		Cache: newCache(source.Bare, source.OnChange), source: source, settings: settings, name: name,
		check: settings.Monitor.Check(role, source.Resource, name), listing: make(chan struct{}, 1), pageSize: largestPage,
		roundLength: max(time.Second, roundLength.Truncate(time.Second)),
	}
	w.prover = &prover{
		list:     w.listAbsentName,
		progress: w.progress,
		fresh:    w.contact,
		check:    w.check,
		request:  w.request("watch"),
		leave:    source.Conn.Redial,
		interval: proofInterval,
		patience: staleAfter,
	}
	return w
}

func (w *Watcher[T]) request(verb string) kube.Request {
	return kube.Request{Verb: verb, Resource: w.source.Resource}
}

// Fresh reports whether the watcher has synced and has had contact lately, or has nothing to watch.
func (w *Watcher[T]) Fresh() bool { return w.check.Fresh() || w.Absence() != nil }

// Run keeps the cache fresh until the context ends.
func (w *Watcher[T]) Run(ctx context.Context) {
	w.source.Conn.SetCheck(w.checkConnection)
	var group sync.WaitGroup
	group.Go(func() { w.resyncLoop(ctx) })
	w.watchLoop(ctx)
	group.Wait()
}

func (w *Watcher[T]) watchLoop(ctx context.Context) {
	watchdog := w.settings.Monitor.Watchdog(w.name)
	defer watchdog.Stop()

	// rewound is set while the list that is due must make up for changes that no watch will deliver.
	rewound := false
	for failures, mustList := 0, true; ctx.Err() == nil; {
		var err error
		if mustList {
			watchdog.Pause()
			err = w.relist(ctx, rewound, func() { watchdog.Expect(3 * w.source.Conn.Timeout()) })
		}
		dormant := err == nil && w.unlisted.Load()
		if err == nil && !dormant {
			watchdog.Expect(w.roundLength + 3*w.source.Conn.Timeout())
			var progressed bool
			progressed, err = w.watch(ctx, mustList)
			if rewound {
				w.countUndelivered()
			}
			w.countMissed()
			if progressed {
				failures = 0
			}
			rewound = errors.Is(err, errRewound)
			mustList = rewound || kube.ClassOf(err) == kube.Expired || w.resume.unsafeAfter(err)
			dormant = w.absent(err)
			if dormant {
				w.setDormant(err)
			}
		}
		watchdog.Pause()
		switch {
		case dormant:
			kube.Sleep(ctx, w.pollInterval(w.Absence()))
			failures = 0
			mustList = true
		case err != nil && ctx.Err() == nil:
			w.report(err, failures)
			kube.Sleep(ctx, kube.Backoff(failures, err))
			failures++
		}
	}
}

// report counts a failure, and logs it unless it is one that healthy servers cause now and then.
func (w *Watcher[T]) report(err error, failuresBefore int) {
	if errors.Is(err, errRewound) || errors.Is(err, errUnproven) {
		return
	}
	w.settings.Metrics.restarts.WithLabelValues(w.source.Resource, string(kube.ClassOf(err))).Inc()
	if routine := errors.Is(err, kube.ErrEndedEarly) || kube.ClassOf(err) == kube.Expired; !routine || failuresBefore > 0 {
		w.check.Fail(err)
	}
}

// contact is withheld while resyncs fail, as they are the last defence against a lost event,
// and while the server's cache is known to be wrong.
func (w *Watcher[T]) contact(at time.Time) {
	if !w.resyncFailed.Load() && !w.audit.serverWrong {
		w.check.ContactAt(at)
	}
}

// publishPosition sets the metric under the cache's lock, so that a list and the watch cannot overtake each other.
func (w *Watcher[T]) publishPosition() {
	w.mu.RLock()
	defer w.mu.RUnlock()
	w.settings.Metrics.revision.WithLabelValues(w.source.Resource).Set(float64(w.position))
}

func (w *Watcher[T]) countMissed() {
	if missed := w.takeMissed(); missed > 0 {
		w.settings.Metrics.repairs.WithLabelValues(w.source.Resource).Add(float64(missed))
		w.settings.Log.Warn("made up for changes that the watch had missed", "part", w.name, "changes", missed)
	}
}
