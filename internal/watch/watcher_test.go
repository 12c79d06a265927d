package watch

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/kube/kubetest"
)

// server scripts the timing of an API server with no objects, whose etcd moves on
// every second. What real servers do is tested in test/scenarios/faults.
type server struct {
	mu sync.Mutex
	// cache is the revision that its cache has reached. It catches up for a consistent list, unless it is old or frozen.
	cache                            version
	old, frozen, noBookmarks, silent bool
	queue                            time.Duration
	requests                         int
}

func etcdRevision() version { return version(time.Now().Unix()) }

func (s *server) change(change func(*server)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(s)
}

func (s *server) admit(ctx context.Context) (state struct{ old, frozen, noBookmarks, silent bool }) {
	s.mu.Lock()
	s.requests++
	queue := s.queue
	state.old = s.old
	state.frozen = s.frozen
	state.noBookmarks = s.noBookmarks
	state.silent = s.silent
	s.mu.Unlock()
	kube.Sleep(ctx, queue)
	return state
}

func (s *server) reached() (v version) {
	s.change(func(s *server) { v = s.cache })
	return v
}

func (s *server) list(ctx context.Context, _ string, options metav1.ListOptions) (List, error) {
	state := s.admit(ctx)
	revision := etcdRevision()
	switch {
	case parseVersion(options.ResourceVersion) > s.reached():
		kube.Sleep(ctx, 3*time.Second)
		return nil, apierrors.NewTimeoutError("too large resource version", 1)
	case state.old:
	case state.frozen:
		kube.Sleep(ctx, 3*time.Second)
	default:
		s.change(func(s *server) { s.cache = revision })
	}
	return &metav1.PartialObjectMetadataList{ListMeta: metav1.ListMeta{ResourceVersion: revision.String()}}, nil
}

func (s *server) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	state := s.admit(ctx)
	events := make(chan watch.Event, 1)
	go func() {
		defer close(events)
		kube.Sleep(ctx, time.Duration(*options.TimeoutSeconds-2)*time.Second)
		if v := s.reached(); v > parseVersion(options.ResourceVersion) && !state.noBookmarks && !state.silent {
			events <- watch.Event{
				Type:   watch.Bookmark,
				Object: &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: v.String()}},
			}
		}
		kube.Sleep(ctx, 2*time.Second)
		if state.silent {
			<-ctx.Done()
		}
	}()
	return watch.NewProxyWatcher(events), nil
}

type backend interface {
	list(context.Context, string, metav1.ListOptions) (List, error)
	watch(context.Context, metav1.ListOptions) (watch.Interface, error)
}

// run gives the test a watcher with the default timers, on a fake clock.
func run(t *testing.T, name string, s backend, test func(*testing.T, *Watcher[string])) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		conn := kubetest.Conn(t)
		log := slog.New(slog.DiscardHandler)
		synctest.Test(t, func(t *testing.T) {
			w := New(Source[string]{
				Resource: "secrets", Conn: conn, List: s.list, Watch: s.watch,
				Shrink: func(runtime.Object) *string { return new("") }, OnChange: func(Change[string]) {}, OnList: func(bool) {},
			}, Settings{
				WatchTimeout: 7 * time.Second,
				ResyncPeriod: 24 * time.Hour,
				Monitor:      health.NewMonitor(30*time.Second, log),
				Metrics:      NewMetrics(prometheus.NewRegistry()),
				Log:          log,
			})
			go w.Run(t.Context())
			test(t, w)
		})
	})
}

// staysFor fails unless the watcher's freshness is as wanted throughout.
func staysFor(t *testing.T, w *Watcher[string], fresh bool, d time.Duration) {
	t.Helper()
	for start := time.Now(); time.Since(start) < d; time.Sleep(100 * time.Millisecond) {
		if !assert.Equal(t, fresh, w.Fresh(), "after %s: %s", time.Since(start), w.check) {
			return
		}
	}
}

func TestHealthyServerRaisesNoAlarm(t *testing.T) {
	for name, s := range map[string]*server{
		"current":        {},
		"old":            {old: true},
		"no bookmarks":   {noBookmarks: true},
		"queued":         {queue: 10 * time.Second},
		"old and queued": {old: true, queue: 10 * time.Second},
	} {
		run(t, name, s, func(t *testing.T, w *Watcher[string]) {
			time.Sleep(21 * time.Second)
			staysFor(t, w, true, 20*time.Minute)
			s.change(func(s *server) {
				assert.Less(t, s.requests, 1221*3/14+5, "a watch in each round, and a list in every other")
			})
		})
	}
}

func TestOldServerWhoseBookmarkOnceArrivedRaisesNoAlarm(t *testing.T) {
	s := &server{old: true}
	run(t, "progress every minute", s, func(t *testing.T, w *Watcher[string]) {
		for range 30 {
			time.Sleep(time.Second)
			s.change(func(s *server) { s.cache = etcdRevision() })
			staysFor(t, w, true, time.Minute)
		}
	})
}

func TestBlindWatcherIsStaleInTimeAndRecovers(t *testing.T) {
	for name, fault := range map[string]func(*server, bool){
		"frozen":         func(s *server, on bool) { s.frozen = on },
		"silent":         func(s *server, on bool) { s.silent = on },
		"bookmarks stop": func(s *server, on bool) { s.noBookmarks = on },
	} {
		for phase := range 14 {
			s := &server{}
			run(t, name+" "+strconv.Itoa(phase), s, func(t *testing.T, w *Watcher[string]) {
				time.Sleep(time.Minute + time.Duration(phase)*time.Second + time.Millisecond)
				s.change(func(s *server) { fault(s, true) })
				time.Sleep(30 * time.Second)
				staysFor(t, w, false, 2*time.Minute)
				s.change(func(s *server) { fault(s, false) })
				time.Sleep(25 * time.Second)
				staysFor(t, w, true, time.Minute)
			})
		}
	}
}

func TestOldServerIsBlindOnceAReadIsAheadOfItsWatch(t *testing.T) {
	run(t, "frozen", &server{old: true}, func(t *testing.T, w *Watcher[string]) {
		time.Sleep(time.Minute)
		read := w.Begin(Key{Name: "source"})
		read.Found(etcdRevision().String(), new("rotated"))
		read.Close()
		time.Sleep(45 * time.Second)
		staysFor(t, w, false, time.Minute)
	})
}

// fleet is healthy servers behind a proxy that picks one for each request.
type fleet struct {
	servers []*server
	mu      sync.Mutex
	lot     *rand.Rand
}

func (f *fleet) next() *server {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.servers[f.lot.IntN(len(f.servers))]
}

func (f *fleet) list(ctx context.Context, namespace string, options metav1.ListOptions) (List, error) {
	s := f.next()
	s.change(func(s *server) { s.cache = etcdRevision() }) // From Kubernetes 1.31, any list does that.
	return s.list(ctx, namespace, options)
}

func (f *fleet) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return f.next().watch(ctx, options)
}

func TestScatteredRequestsRaiseNoAlarmUntilBookmarksStop(t *testing.T) {
	for seed := range uint64(12) {
		f := &fleet{servers: []*server{{}, {}, {}}[:2+seed%2], lot: rand.New(rand.NewPCG(seed, 0))}
		run(t, fmt.Sprint("seed ", seed), f, func(t *testing.T, w *Watcher[string]) {
			time.Sleep(time.Second)
			staysFor(t, w, true, time.Hour)
			requests := 0
			for _, s := range f.servers {
				s.change(func(s *server) {
					requests += s.requests
					s.noBookmarks = true
				})
			}
			assert.Less(t, requests, 3600/2, "a watcher's share of a request and a half a second")
			time.Sleep(75 * time.Second)
			staysFor(t, w, false, time.Minute)
		})
	}
}

// unluckyProxy keeps every watch on one server. Once it is unlucky, only one list in 30 reaches that server.
type unluckyProxy struct {
	watched, other server
	unlucky        atomic.Bool
	lists          atomic.Int64
}

func (p *unluckyProxy) list(ctx context.Context, namespace string, options metav1.ListOptions) (List, error) {
	s := &p.watched
	if p.unlucky.Load() && p.lists.Add(1)%30 != 0 {
		s = &p.other
	}
	s.change(func(s *server) { s.cache = etcdRevision() })
	return s.list(ctx, namespace, options)
}

func (p *unluckyProxy) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	return p.watched.watch(ctx, options)
}

func TestLongRunOfListsThatMissTheWatchedServerRaisesNoAlarm(t *testing.T) {
	p := &unluckyProxy{}
	run(t, "after a lucky start", p, func(t *testing.T, w *Watcher[string]) {
		time.Sleep(time.Minute)
		p.unlucky.Store(true)
		staysFor(t, w, true, 10*time.Minute)
	})
}

// oneObject is a server with the object vault/db, whose version its etcd and its cache may disagree on.
type oneObject struct {
	server
	// A version of zero stands for no object.
	stored, cached atomic.Uint64
	expireOnce     atomic.Bool
}

var theObject = Key{Namespace: "vault", Name: "db"}

func objectAt(v uint64) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{
		Namespace: theObject.Namespace, Name: theObject.Name, ResourceVersion: version(v).String(),
	}}
}

func (s *oneObject) list(ctx context.Context, namespace string, options metav1.ListOptions) (List, error) {
	page, err := s.server.list(ctx, namespace, options)
	v := s.cached.Load()
	if options.ResourceVersionMatch == metav1.ResourceVersionMatchExact {
		v = s.stored.Load()
	}
	list, ok := page.(*metav1.PartialObjectMetadataList)
	if ok && v > 0 && !strings.HasSuffix(options.FieldSelector, absentName) {
		list.Items = append(list.Items, *objectAt(v))
	}
	return page, err
}

func (s *oneObject) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	if s.expireOnce.Swap(false) {
		return nil, apierrors.NewResourceExpired("too old")
	}
	bookmarks, err := s.server.watch(ctx, options)
	events := make(chan watch.Event, 2)
	if v := s.cached.Load(); version(v) > parseVersion(options.ResourceVersion) {
		events <- watch.Event{Type: watch.Modified, Object: objectAt(v)}
	}
	go func() {
		defer close(events)
		for bookmark := range bookmarks.ResultChan() {
			events <- bookmark
		}
	}()
	return watch.NewProxyWatcher(events), err
}

func (s *oneObject) set(v uint64) {
	s.stored.Store(v)
	s.cached.Store(v)
}

// write is a request of the controller's own. It returns the new version.
func write(w *Watcher[string]) uint64 {
	time.Sleep(20*time.Second + time.Millisecond)
	v := etcdRevision() + 1
	request := w.Begin(theObject)
	defer request.Close()
	request.Found(v.String(), new("written"))
	return uint64(v)
}

func TestRestoreThatUndoesOurWriteIsFoundAndRaisesNoAlarm(t *testing.T) {
	for name, expires := range map[string]bool{"the anchor is skipped": false, "the anchor has expired": true} {
		s := &oneObject{}
		s.set(5)
		run(t, name, s, func(t *testing.T, w *Watcher[string]) {
			s.set(write(w))
			time.Sleep(time.Minute)
			s.set(5)
			s.expireOnce.Store(expires)
			w.restartWatch() // A restore ends every watch.
			staysFor(t, w, true, 30*time.Second)
			assert.EqualValues(t, 5, w.versionOf(theObject))
			staysFor(t, w, true, 10*time.Minute)
		})
	}
}

func TestWatcherIsBlindWhileTheServersCacheLacksAChange(t *testing.T) {
	for name, change := range map[string]func(*testing.T, *Watcher[string], *oneObject){
		"an update": func(_ *testing.T, w *Watcher[string], s *oneObject) { s.stored.Store(write(w)) },
		"a deletion": func(t *testing.T, w *Watcher[string], s *oneObject) {
			time.Sleep(20 * time.Second)
			s.stored.Store(0)
			behind, err := w.SpotCheck(t.Context(), theObject)
			assert.True(t, behind && err == nil)
		},
	} {
		s := &oneObject{}
		s.set(5)
		run(t, name, s, func(t *testing.T, w *Watcher[string]) {
			change(t, w, s)
			time.Sleep(30 * time.Second)
			staysFor(t, w, false, 10*time.Minute)
			s.set(s.stored.Load())
			time.Sleep(15 * time.Second)
			staysFor(t, w, true, time.Minute)
			assert.EqualValues(t, s.stored.Load(), w.versionOf(theObject))
		})
	}
}
