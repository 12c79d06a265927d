package watch

import (
	"context"
	"fmt"
	"testing"
	"time"

	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/watch"

	"github.com/reflector/reflector/internal/kube"
)

// A queue excuses a slow answer, and so hides that the answer came from etcd in place of a frozen cache.
func TestCacheThatFreezesDuringAShortQueueIsStaleInTime(t *testing.T) {
	for phase := range 28 {
		s := &server{}
		run(t, fmt.Sprint(phase), s, func(t *testing.T, w *Watcher[string]) {
			time.Sleep(time.Minute + time.Duration(phase)*time.Second/2)
			s.change(func(s *server) {
				s.frozen = true
				s.queue = 2 * time.Second
			})
			time.Sleep(time.Second)
			s.change(func(s *server) { s.queue = 0 })
			time.Sleep(29 * time.Second)
			staysFor(t, w, false, time.Minute)
		})
	}
}

func TestRevisionMetricFollowsAResync(t *testing.T) {
	s := &server{}
	run(t, "the watch is silent", s, func(t *testing.T, w *Watcher[string]) {
		time.Sleep(time.Minute)
		s.change(func(s *server) { s.silent = true })
		time.Sleep(time.Minute)
		require.NoError(t, w.relist(t.Context(), true, func() {}))
		var reached dto.Metric
		require.NoError(t, w.settings.Metrics.revision.WithLabelValues("secrets").Write(&reached))
		assert.Equal(t, etcdRevision(), version(reached.GetGauge().GetValue()))
	})
}

// busyServer has an event every second, so that an event reaches each revision before a bookmark does.
type busyServer struct {
	server
	// answerDelay is how long a list's answer is on its way. watchDelay is how long a watch takes to open.
	answerDelay, watchDelay time.Duration
}

func (s *busyServer) list(ctx context.Context, namespace string, options metav1.ListOptions) (List, error) {
	page, err := s.server.list(ctx, namespace, options)
	kube.Sleep(ctx, s.answerDelay)
	return page, err
}

func (s *busyServer) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	s.admit(ctx)
	kube.Sleep(ctx, s.watchDelay)
	events := make(chan watch.Event, 1000)
	end := time.Now().Add(time.Duration(*options.TimeoutSeconds) * time.Second)
	go func() {
		defer close(events)
		for sent := parseVersion(options.ResourceVersion); time.Now().Before(end) && ctx.Err() == nil; {
			reached, silent := s.follow()
			if silent {
				<-ctx.Done()
				return
			}
			for ; sent < reached; sent++ {
				events <- watch.Event{Type: watch.Modified, Object: objectAt(uint64(sent + 1))}
			}
			kube.Sleep(ctx, 100*time.Millisecond)
		}
	}()
	return watch.NewProxyWatcher(events), nil
}

// follow brings the cache up to etcd, unless the cache is frozen.
func (s *busyServer) follow() (reached version, silent bool) {
	s.change(func(s *server) {
		if !s.frozen {
			s.cache = etcdRevision()
		}
		reached = s.cache
		silent = s.silent
	})
	return reached, silent
}

// neverFreshAndBehind fails if, in the next two minutes, the watcher is fresh and lacks a revision that is 30 s old.
func neverFreshAndBehind(t *testing.T, w *Watcher[string]) {
	t.Helper()
	for range 1200 {
		time.Sleep(100 * time.Millisecond)
		if position, _ := w.progress(); w.Fresh() {
			require.LessOrEqual(t, etcdRevision()-position, version(30), "seconds behind")
		}
	}
}

func TestFreshWatcherOfABusyServerIsNoFurtherBehindThanStaleAfter(t *testing.T) {
	faults := map[string]func(*busyServer){
		"silent": func(s *busyServer) { s.change(func(s *server) { s.silent = true }) },
		"frozen": func(s *busyServer) { s.change(func(s *server) { s.frozen = true }) },
		"frozen during a short queue": func(s *busyServer) {
			s.change(func(s *server) {
				s.frozen = true
				s.queue = 3 * time.Second
			})
			time.Sleep(3 * time.Second)
			s.change(func(s *server) { s.queue = 0 })
		},
	}
	for name, strike := range faults {
		for _, delay := range []time.Duration{0, 2 * time.Second} {
			for phase := range 14 {
				s := &busyServer{answerDelay: delay}
				run(t, fmt.Sprint(name, " ", delay, " ", phase), s, func(t *testing.T, w *Watcher[string]) {
					time.Sleep(5 * time.Second)
					staysFor(t, w, true, time.Minute+time.Duration(phase)*time.Second)
					strike(s)
					neverFreshAndBehind(t, w)
				})
			}
		}
	}
}

func TestListProvesNothingAboutTheTimeAfterIt(t *testing.T) {
	for name, s := range map[string]*busyServer{
		"the answer is slow":     {server: server{silent: true}, answerDelay: 10 * time.Second},
		"the watch opens late":   {server: server{silent: true}, watchDelay: 10 * time.Second},
		"the watch says nothing": {server: server{silent: true}, answerDelay: 2 * time.Second},
	} {
		run(t, name, s, neverFreshAndBehind)
	}
}
