package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
	"github.com/reflector/reflector/test/scenarios/faults"
)

func TestFaults(t *testing.T) {
	t.Parallel()
	for _, scenario := range faults.Scenarios {
		t.Run(scenario.Name, func(t *testing.T) {
			rig := lease
			if scenario.Dedicated {
				rig = dedicated
			}
			scenario.Play(&faults.Stage{Rig: rig(t), NewCluster: func() *Rig { return pool.UseUp(t, binary) }})
		})
	}
}

var shortTimers = []string{"--watch-timeout=1s", "--stale-after=5s"}

func TestThousandFaultsLeakNothing(t *testing.T) {
	r := lease(t)
	c := r.Start()
	for _, kind := range Kinds {
		r.As(kind).Create("vault/site", Value("0"), PushedTo("app"))
		r.As(kind).Await("app/site", "0")
	}
	goroutines := c.Metrics().Sum("go_goroutines")

	resources := []string{"secrets", "configmaps", "namespaces"}
	changes := 0
	changeAll := func() {
		r.Until("every watch is open", func() bool { return c.Proxy.Watching(faultproxy.Resource(resources...)) == 3 })
		changes++
		r.Relabel("ops", fmt.Sprint("change=", changes))
		for _, kind := range Kinds {
			r.As(kind).Change("vault/site", Value(fmt.Sprint(changes)))
		}
		for _, kind := range Kinds {
			r.As(kind).Await("app/site", fmt.Sprint(changes))
		}
	}
	streamFaults := []faultproxy.Fault{faultproxy.Abort, faultproxy.Garble, faultproxy.Expire}
	for round, struck := 0, 0; struck < 1000; round++ {
		if round%10 == 0 {
			struck += c.Proxy.Connections()
			c.Proxy.ResetConnections()
		}
		// Progress between the faults keeps the backoff short.
		changeAll()
		for i, resource := range resources {
			c.Proxy.Inject(faultproxy.Watches(resource), streamFaults[(round+i)%3])
		}
		for _, kind := range Kinds {
			for _, status := range []int{http.StatusUnauthorized, http.StatusNotFound} {
				c.Proxy.Inject(faultproxy.Writes.And(faultproxy.Resource(kind.Resource())), faultproxy.Answer(status, 0).Once())
			}
		}
		struck += 7
		changeAll()
		r.Until("every fault has struck", func() bool { return c.Proxy.Pending() == 0 })
	}

	r.Eventually(func() error {
		if now, open := c.Metrics().Sum("go_goroutines"), c.Proxy.Connections(); now > goroutines+5 || open > 6 {
			return fmt.Errorf("%v goroutines, up from %v; %d connections", now, goroutines, open)
		}
		return nil
	})
}

func TestMetricsAreCompleteAndPassPromlint(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/site", Value("one"), PushedTo("app,ops"))
	c.AwaitMetric(2, "reflector_mirrors", "kind=secret", "state=synced")

	problems, err := promlint.New(strings.NewReader(c.AwaitStatus("/metrics", http.StatusOK))).Lint()
	require.NoError(t, err)
	assert.Empty(t, problems)

	m := c.Metrics()
	for name, want := range map[string]float64{
		"watcher_healthy resource=secrets": 1,
		"sources kind=secret":              1,
		"sources kind=configmap":           0,
		"leader":                           1,
		"build_info":                       1,
		"writes_total kind=secret operation=create result=success": 2, "propagation_duration_seconds": 2,
		"watcher_restarts_total": 0, "resyncs_total": 0, "resync_repairs_total": 0, "token_refreshes_total": 0,
	} {
		words := strings.Fields("reflector_" + name)
		assert.Contains(t, m, words[0])
		assert.InDelta(t, want, m.Sum(words[0], words[1:]...), 0, name)
	}
	assert.InDelta(t, time.Now().Unix(),
		m.Sum("reflector_watcher_last_contact_timestamp_seconds", "resource=secrets"), 120)
	for _, name := range []string{
		"workqueue_adds_total", "rest_client_requests_total", "go_goroutines", "process_cpu_seconds_total",
	} {
		assert.Positive(t, m.Sum(name), name)
	}
}

func TestWatcherLogsEachChangeOnce(t *testing.T) {
	r := lease(t)
	c := r.Start(shortTimers...)
	watches := faultproxy.Watches("secrets")
	for _, status := range []int{http.StatusInternalServerError, http.StatusTooManyRequests} {
		end := c.Proxy.Inject(watches, faultproxy.Answer(status, 0))
		r.Until("it has failed twice", func() bool { return c.Proxy.Count(faultproxy.Status(status)) >= 2 })
		c.AwaitLine("msg=stale", "secrets watcher")
		end()
	}
	c.AwaitLine("recovered", "secrets watcher")

	lines := c.Lines("secrets watcher")
	require.Len(t, lines, 4)
	for i, want := range []string{"500", "stale", "429", "recovered"} {
		assert.Contains(t, lines[i], want)
	}
}

func TestLivenessFailsOnlyWhereARestartCouldHelp(t *testing.T) {
	r := lease(t)
	flags := []string{"--watch-timeout=1s", "--stale-after=1500ms"}
	var spared []*Controller
	for _, status := range []int{http.StatusForbidden, http.StatusTooManyRequests, http.StatusInternalServerError} {
		c := r.Start(flags...)
		c.Proxy.Inject(faultproxy.Everything, faultproxy.Answer(status, 0))
		spared = append(spared, c)
	}
	refused := r.Start(flags...)
	refused.Proxy.Close()
	neverSynced := r.Link()
	neverSynced.Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	spared = append(spared, refused, neverSynced.Launch(flags...))

	silent := r.Start(flags...)
	silent.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Silence)
	silent.AwaitStatus("/healthz", http.StatusServiceUnavailable, "secrets watcher")
	for _, c := range spared {
		c.AwaitUnready()
		status, body := c.Get("/healthz")
		assert.Equal(t, http.StatusOK, status, body)
	}
}

func TestFailingResyncsMakeTheWatcherStale(t *testing.T) {
	r := lease(t)
	c := r.Start(append(shortTimers, quickResync)...)
	end := c.Proxy.Inject(faultproxy.Lists("secrets"), faultproxy.Answer(http.StatusInternalServerError, 0))
	c.AwaitUnready("cannot list secrets")
	end()
	c.AwaitReady()
}

func TestNoDeletionOnAStaleView(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Relabel("app", "env=prod")
		c := r.Start(shortTimers...)
		r.Create("vault/site", Value("one"), PushedWhere("env=prod"))
		mirror := r.Await("app/site", "one")

		end := c.Proxy.Inject(faultproxy.Watches(r.Kind.Resource()), faultproxy.Answer(http.StatusInternalServerError, 0))
		c.AwaitUnready()
		r.Relabel("app", "env-")
		r.Until("the deletion was put off twice", func() bool { return c.Metrics().Sum("workqueue_retries_total") >= 2 })
		r.Untouched(mirror)
		end()
		r.AwaitGone("app/site")
	})
}

func TestStaleLeaderWithNoStandbyCarriesOn(t *testing.T) {
	r := lease(t).As(ConfigMap)
	c := r.Start(append(shortTimers, "--leader-elect", "--leader-elect-namespace=ops", "--leader-elect-lease=mine")...)
	c.Proxy.Inject(faultproxy.Resource("secrets"), faultproxy.Hang)
	c.AwaitLine("offering the Lease")
	r.Create("vault/settings", Value("one"), PushedTo("app"))
	r.Await("app/settings", "one")

	c.Stop()
	leases := r.Client.CoordinationV1().Leases("ops")
	held, err := leases.Get(r.Ctx(), "mine", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Empty(t, *held.Spec.HolderIdentity)
	require.NoError(t, leases.Delete(r.Ctx(), "mine", metav1.DeleteOptions{}))
}

func TestStoppingReplicaLeavesAnothersLeaseAlone(t *testing.T) {
	r := lease(t)
	c := r.Start("--leader-elect")
	usurp := []byte(`{"spec":{"holderIdentity":"another"}}`)
	_, err := r.Client.CoordinationV1().Leases("default").Patch(r.Ctx(), "reflector", types.MergePatchType, usurp,
		metav1.PatchOptions{})
	require.NoError(t, err)
	c.Stop()
	held, err := r.Client.CoordinationV1().Leases("default").Get(r.Ctx(), "reflector", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Equal(t, "another", *held.Spec.HolderIdentity)
}

func TestDeletionRestsOnASourceAndANamespaceSeenTogether(t *testing.T) {
	r := lease(t)
	r.Relabel("app", "env=a")
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedWhere("env=a"))
	mirror := r.Await("app/db", "one")
	c.Settle()

	release := make(chan struct{})
	read := faultproxy.Lists("namespaces").And(faultproxy.Since(time.Now()))
	c.Proxy.Inject(read, faultproxy.Hold(release))
	c.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Silence)
	r.Relabel("app", "env=b")
	r.Until("the namespace is being read", func() bool { return c.Proxy.Count(read) > 0 })
	r.Change("vault/db", PushedWhere("env=b"))
	close(release)
	c.AwaitIdle()
	r.Untouched(mirror)
}

func TestDeletionThatWaitedForItsTurnReadsTheSourceAgain(t *testing.T) {
	r := lease(t)
	c := r.Start("--concurrency=1")
	r.Create("vault/db", Value("one"), PushedTo("app"))
	mirror := r.Await("app/db", "one")

	// A ConfigMap takes the only write, and the source's return goes unseen.
	release := make(chan struct{})
	c.Proxy.Inject(faultproxy.Writes.And(faultproxy.Resource("configmaps")), faultproxy.Hold(release))
	r.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("app"))
	r.Until("its write is in flight", func() bool { return len(c.Writes()) == 2 })
	r.Delete("vault/db")
	r.Until("the deletion waits", func() bool {
		return c.Metrics().Sum("workqueue_longest_running_processor_seconds", "name=secrets") > 1
	})
	c.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Silence)
	r.Create("vault/db", Value("one"), PushedTo("app"))
	close(release)
	c.AwaitIdle()
	r.Untouched(mirror)
}
