package store

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http"
	"path"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/kube/kubetest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

var source = object.Ref{Kind: object.KindSecret, Namespace: "vault", Name: "db"}

// slowServer answers each request after that long. It has the source, and lists of ten empty pages.
func slowServer(delay time.Duration, requests *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		requests.Add(1)
		if !kube.Sleep(r.Context(), delay) {
			return
		}
		next := r.URL.Query().Get("continue") + "x"
		if len(next) == 10 {
			next = ""
		}
		list := metav1.ListMeta{ResourceVersion: "7", Continue: next}
		meta := metav1.ObjectMeta{
			Namespace: source.Namespace, Name: source.Name, ResourceVersion: "7",
			Annotations: map[string]string{string(annotation.Allowed): "true"},
		}
		var answer runtime.Object
		var kind schema.GroupVersionKind
		switch path.Base(r.URL.Path) {
		case "namespaces":
			answer = &metav1.PartialObjectMetadataList{ListMeta: list}
			kind = metav1.SchemeGroupVersion.WithKind("PartialObjectMetadataList")
		case "secrets":
			answer = &corev1.SecretList{ListMeta: list}
			kind = corev1.SchemeGroupVersion.WithKind("SecretList")
		default:
			answer = &corev1.Secret{ObjectMeta: meta}
			kind = corev1.SchemeGroupVersion.WithKind("Secret")
		}
		answer.GetObjectKind().SetGroupVersionKind(kind)
		_ = json.NewEncoder(w).Encode(answer)
	}
}

func openStore(t *testing.T, server http.HandlerFunc, qps float32) *Store {
	t.Helper()
	log := slog.New(slog.DiscardHandler)
	s, err := Open(kubetest.Cluster(t, server), Config{
		Scope: config.Scope{Kinds: []object.Kind{object.KindSecret}},
		QPS:   qps,
		Watch: watch.Settings{
			Monitor: health.NewMonitor(30*time.Second, log),
			Metrics: watch.NewMetrics(prometheus.NewRegistry()),
			Log:     log,
		},
	})
	require.NoError(t, err)
	return s
}

func TestSharedReadOutlastsTheCallersThatLeave(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var requests atomic.Int64
		s := openStore(t, slowServer(time.Second, &requests), 0)
		read := plan.Read{What: plan.ReadSource, Ref: source}

		var callers sync.WaitGroup
		leaving, leave := context.WithCancel(t.Context())
		for range 2 {
			callers.Go(func() {
				_, err := s.Read(leaving, read)
				assert.Error(t, err)
			})
			synctest.Wait()
		}
		for range 3 {
			callers.Go(func() {
				result, err := s.Read(t.Context(), read)
				if assert.NoError(t, err) {
					assert.Equal(t, source, result.Object.Ref)
				}
			})
		}
		synctest.Wait()
		leave()
		callers.Wait()
		assert.EqualValues(t, 2, requests.Load(), "the callers that are left share one read")
	})
}

// heartbeat allows a minute between beats, as a worker's does.
type heartbeat struct{ *health.Watchdog }

func (h heartbeat) Beat() { h.Expect(time.Minute) }

func TestSlowServerNeverMakesAWorkerLookWedged(t *testing.T) {
	namespaceRead := plan.NamespaceRead(source, time.Time{})
	namespaceRead.Selector = "env=prod"
	reading := func(read plan.Read) func(context.Context, *Store) error {
		return func(ctx context.Context, s *Store) error {
			_, err := s.Read(ctx, read)
			return err
		}
	}
	for name, row := range map[string]struct {
		qps  float32
		step func(context.Context, *Store) error
	}{
		"a paged list of mirrors": {step: func(ctx context.Context, s *Store) error {
			return s.listContent(ctx, s.anyResource(), "", smallestListPage)
		}},
		"a paged list of namespaces": {step: reading(namespaceRead)},
		"a paged list of everything": {step: func(ctx context.Context, s *Store) error {
			return s.namespaces.watcher.ListSince(ctx, time.Time{})
		}},
		"the bound on memory": {step: reading(plan.Read{What: plan.ReadMirror, Ref: source, Size: bytesInFlight})},
		"--kube-api-qps":      {qps: 0.1, step: reading(plan.Read{What: plan.ReadMirror, Ref: source})},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := openStore(t, slowServer(15*time.Second, new(atomic.Int64)), row.qps)
				var working, succeeded atomic.Int64
				for range 2 * singleReads {
					working.Add(1)
					go func() {
						defer working.Add(-1)
						h := heartbeat{s.Monitor().Watchdog("worker")}
						defer h.Stop()
						h.Beat()
						if row.step(kube.WithHeartbeat(t.Context(), h), s) == nil {
							succeeded.Add(1)
						}
					}()
				}
				wedged := false
				start := time.Now()
				for working.Load() > 0 {
					time.Sleep(time.Second)
					wedged = wedged || len(s.Monitor().Dead()) > 0
				}
				assert.False(t, wedged, "the liveness probe failed")
				assert.Positive(t, succeeded.Load())
				assert.Greater(t, time.Since(start), 2*time.Minute, "the step was not slow")
			})
		})
	}
}
