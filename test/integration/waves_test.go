package integration

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func waves(selectors string) Edit { return Annotate("reflection-waves", selectors) }

func waveWait(wait string) Edit { return Annotate("reflection-wave-wait", wait) }

func paused(text string) Edit { return Annotate("reflection-paused", text) }

// inWaves has one mirror of each wave, in order. The second is a direct one.
var inWaves = []string{"staging/db", "canary/db", "app/db"}

// stageWaves makes vault/db, with the value "old" in three waves. No controller is left running.
func stageWaves(r *Rig, wait string, edits ...Edit) {
	r.Namespace("staging", Label("env", "staging"))
	r.Namespace("canary", Label("env", "canary"))
	source := []Edit{
		Value("old"), PushedTo("staging.*,canary,app,ops"), Annotate("reflection-auto-namespaces", "staging.*,app"),
		waves("env=staging; env in (staging,canary)"), waveWait(wait),
	}
	r.Create("vault/db", append(source, edits...)...)
	r.Create("canary/db", Reflects("vault/db"))
	converge(r)
}

func awaitWaiting(r *Rig, keys ...string) {
	r.T.Helper()
	for _, key := range keys {
		r.AwaitThat(key, func(o *Object) bool { return o.Annotation("reflected-wait") != "" })
	}
}

func assertValues(t *testing.T, r *Rig, want ...string) {
	t.Helper()
	for i, key := range inWaves {
		assert.Equal(t, want[i], r.Get(key).Value(), key)
	}
}

// arrival waits for the value, and returns the second in which it was written.
func arrival(r *Rig, key, value string) time.Time {
	r.T.Helper()
	mirror := r.AwaitThat(key, func(o *Object) bool { return o.Value() == value })
	changed, _, _ := strings.Cut(mirror.Annotation("reflected-data-at"), ",")
	at, err := time.Parse(time.RFC3339, changed)
	r.Must(err)
	return at
}

// assertApart goes by whole seconds, so it asks for more than the wait.
func assertApart(t *testing.T, wait time.Duration, arrivals ...time.Time) {
	t.Helper()
	for i := range arrivals[1:] {
		assert.Greater(t, arrivals[i+1].Sub(arrivals[i]), wait, "wave %d", i+2)
	}
}

type waveReport struct {
	Wave, Current, Mirrors int
	State                  string
	Starts, StartsBy       time.Time
}

func wavesIn(t *testing.T, status Result) []waveReport {
	t.Helper()
	var report struct {
		Sources []struct{ Waves []waveReport }
	}
	require.NoError(t, json.Unmarshal([]byte(status.Stdout), &report), status)
	var all []waveReport
	for _, source := range report.Sources {
		all = append(all, source.Waves...)
	}
	require.Len(t, all, len(inWaves), status)
	return all
}

func TestUpdateGoesOutWaveByWave(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "2s")
		c := r.Start()
		r.Change("vault/db", Value("new"))
		assertPasses(t, reader(r).Run("wait", r.Kind.Singular()+"/db", "-n", "vault"), "3 of 3 mirrors")
		assertApart(t, 2*time.Second,
			arrival(r, "staging/db", "new"), arrival(r, "canary/db", "new"), arrival(r, "app/db", "new"))
		c.Settle()
		assert.Empty(t, r.Get("app/db").Annotation("reflected-wait"))
		assert.Empty(t, r.Warnings("vault/db"))
		events, err := r.Client.CoreV1().Events("vault").List(r.Ctx(), metav1.ListOptions{FieldSelector: "type=Normal"})
		r.Must(err)
		for _, wave := range []string{"wave 1 of 3 (env=staging)", "wave 2 of 3", "wave 3 of 3 (the rest)"} {
			assert.Contains(t, events.String(), "Reason:WaveStarted,Message:"+wave)
		}
		writes := c.Proxy.Count(faultproxy.Writes.And(faultproxy.In("app")).And(faultproxy.Status(http.StatusOK)))
		assert.LessOrEqual(t, writes, 3, "two marks, and the value")
	})
}

func TestCommandsAgreeWithTheControllerAboutWaves(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "1h")
		r.Change("app/db", Allowed)
		r.Namespace("staging-taken", Label("env", "staging"))
		r.Create("staging-taken/db", Value("unrelated"))
		r.Create("staging/copy", Reflects("app/db"))
		converge(r)
		l := reader(r)
		name := r.Kind.Singular() + "/db"
		order := `(?s)staging +db .*wave 1 of 3 \(env=staging\)\n.*canary +db .*wave 2 of 3.*1h0m0s after` +
			`.*app +db .*wave 3 of 3 \(the rest\).*staging +copy .*wave 3 of 3.*4 to update`
		changed := r.Get("vault/db")
		manifest := Manifest(r.Kind, "vault/db", Value("new"), func(o *Object) { o.Annotations = changed.Annotations })
		assert.Regexp(t, order, l.Run("plan", "-f", file(t, manifest)).Stdout)
		r.Change("vault/db", Value("new"))
		assert.Regexp(t, order, l.Run("plan").Stdout)
		assertFails(t, lookOnce(r, l, "db", "--wave=1"), "staging/db: pending")

		// An update that is due while the controller starts may begin the limit of wave 3, which status would show.
		r.Change("vault/db", Value("old"))
		c := r.Start()
		c.Settle()
		r.Change("vault/db", Value("new"))
		assertPasses(t, l.Run("wait", name, "-n", "vault", "--wave=1"), "1 of 1 mirror in wave 1 holds")
		c.Settle()
		assertValues(t, r, "new", "old", "old")
		c.AwaitMetric(2, "reflector_mirrors", "state=waiting")
		status := wavesIn(t, l.Run("status", name, "-n", "vault", "-o=json"))
		starts := status[1].Starts
		assert.Equal(t, []waveReport{
			{Wave: 1, Current: 1, Mirrors: 1, State: "done"},
			{Wave: 2, Mirrors: 1, State: "waiting", Starts: starts},
			{Wave: 3, Mirrors: 1, State: "waiting"},
		}, status)
		assert.WithinDuration(t, arrival(r, "staging/db", "new").Add(time.Hour), starts, 10*time.Second)
		c.AwaitMetric(float64(starts.Unix()), "reflector_wave_start_timestamp_seconds", "name=db", "wave=2")

		when := "starts at " + starts.Format(time.RFC3339)
		assertFails(t, l.Run("status", "-n", "canary"), "wave 1 of 3 (env=staging): done, 1/1", when, "waiting in canary")
		assertFails(t, lookOnce(r, l, "db"), "canary/db: waiting", when, "staging/copy: pending", "1 of 5")
		assertFails(t, lookOnce(r, l, "db", "--wave=3"), "app/db: waiting", "staging/copy: pending", "0 of 2")
		assertPasses(t, l.Run("explain", name, "-n", "canary"), "waiting", when)
		assert.Regexp(t, `canary +db .* waiting`, l.Run("mirrors").Stdout)
		assertFails(t, teamIn(r, TeamRole(), "canary").Run("wait", name, "-n", "canary", "--timeout=0s"), "waiting")
		for _, wave := range []string{"--wave=0", "--wave=4"} {
			assert.Equal(t, 2, lookOnce(r, l, "db", wave).Status, wave)
		}

		r.Change("vault/db", waves("env=nowhere"))
		assertFails(t, lookOnce(r, l, "db", "--wave=1"), "no mirror is in wave 1 of 2 (env=nowhere)")
		r.AwaitWarning("vault/db", "WaveEmpty: in app, canary")
		r.Change("vault/db", Unannotate("reflection-waves"), Unannotate("reflection-wave-wait"))
		r.Await("staging/copy", "new")
		assert.Equal(t, 2, lookOnce(r, l, "db", "--wave=1").Status)
	})
}

func TestKillingTheControllerInEachWaveLetsNoValueOutEarly(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		const wait = 3 * time.Second
		stageWaves(r, wait.String())
		var arrivals []time.Time
		for i, key := range inWaves {
			t.Log("killed with the write to", key, "under way, and again just after it")
			l := r.Link()
			namespace, _, _ := strings.Cut(key, "/")
			c := l.Start()
			if i > 0 {
				awaitWaiting(r, key)
			}
			c.CatchUp()
			writes := faultproxy.Writes.And(faultproxy.In(namespace)).And(faultproxy.Since(time.Now()))
			end := l.Proxy.Inject(writes, faultproxy.Answer(http.StatusForbidden, 0))
			r.Change("vault/db", Value("new"))
			r.Until("the write is tried", func() bool { return l.Proxy.Count(writes) > 0 || r.Get(key).Value() == "new" })
			c.Kill()
			end()

			c = r.Start()
			arrivals = append(arrivals, arrival(r, key, "new"))
			c.Kill()
		}
		assertApart(t, wait, arrivals...)
	})
}

func TestNewLeaderKeepsTheTimeOfTheNextWave(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "1h")
		leader := r.Start("--leader-elect")
		leader.AwaitMetric(1, "reflector_leader")
		standby := r.Start("--leader-elect")
		r.Change("vault/db", Value("new"))
		r.Await("staging/db", "new")
		leader.Settle()
		starts := leader.Metrics().Sum("reflector_wave_start_timestamp_seconds")
		require.NotZero(t, starts)
		r.NextSecond()

		leader.Stop()
		standby.AwaitMetric(starts, "reflector_wave_start_timestamp_seconds")
		standby.Settle()
		assertValues(t, r, "new", "old", "old")
	})
}

func TestRollbackLeavesTheLaterWavesDataAlone(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "1h")
		filled := arrival(r, "app/db", "old")
		c := r.Start()
		for range 2 {
			r.NextSecond()
			r.Change("vault/db", Value("wrong"))
			r.Await("staging/db", "wrong")
			awaitWaiting(r, "canary/db", "app/db")
			r.Change("vault/db", Value("old"))
			c.Settle()
			assertValues(t, r, "old", "old", "old")
			assert.Equal(t, filled, arrival(r, "app/db", "old"))
			assert.Empty(t, r.Get("canary/db").Annotation("reflected-wait"))
		}
		assertPasses(t, reader(r).Run("status"), "3 of 3 mirrors in sync")
	})
}

func TestPauseStopsUpdatesUntilItIsFalse(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "0s")
		r.Create("vault/plain", Value("old"), PushedTo("app"))
		c := r.Start()
		r.Await("app/plain", "old")
		l := reader(r)
		for _, name := range []string{"db", "plain"} {
			r.Change("vault/"+name, Value("new"), paused("True"))
			r.AwaitWarning("vault/"+name, "UpdatesPaused: in app", `reflection-paused: "false"`)
			c.AwaitMetric(1, "reflector_source_paused", "namespace=vault", "name="+name)
			assertFails(t, lookOnce(r, l, name), "app/"+name+": paused")
		}
		c.Settle()
		assertValues(t, r, "old", "old", "old")
		assertFails(t, l.Run("status"), "vault/plain: paused, until", "wave 1 of 3 (env=staging): paused, 0/1")
		assertFails(t, l.Run("plan"), "0 to update, 0 to delete, 4 held")

		r.Change("vault/db", paused("false"))
		r.Change("vault/plain", paused("false"))
		r.Await("app/plain", "new")
		r.Await("app/db", "new")
		assertValues(t, r, "new", "new", "new")
		c.AwaitMetric(0, "reflector_source_paused")
	})
}

func TestMistakeInWavesHoldsUpdatesAndDeletesNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "0s")
		c := r.Start()
		good := r.Get("vault/db").Annotations
		restore := func(o *Object) { o.Annotations = maps.Clone(good) }
		for fix, mistake := range map[string]Edit{
			"with semicolons between": waves("env=staging, env=canary"),
			`such as "30m"`:           waveWait("soon"),
			`"true" or "false"`:       paused("on"),
			"reflection-paused":       Annotate("reflection-pause", "true"),
		} {
			r.Change("vault/db", restore, Value("new"), mistake)
			r.AwaitWarning("vault/db", fix)
			c.Settle()
			assertValues(t, r, "old", "old", "old")
			assertFails(t, lookOnce(r, reader(r), "db", "--wave=1"), "staging/db: blocked", fix)
		}
		r.Change("vault/db", restore)
		r.Await("app/db", "new")
	})
}

func TestSickNamespaceIsReportedAndThenPassedOver(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Namespace("staging-sick", Label("env", "staging"))
		stageWaves(r, "1s")
		c := r.Start()
		c.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("staging-sick")), faultproxy.Refuse(http.StatusForbidden, "no"))
		r.Change("vault/db", Value("new"))
		r.AwaitWarning("vault/db", "WaveStalled: in canary", "lacks the value in staging-sick")
		status := wavesIn(t, reader(r).Run("status", "-o=json"))
		assert.Equal(t, waveReport{Wave: 1, Current: 1, Mirrors: 2, State: "started"}, status[0])

		assertApart(t, 15*time.Second, arrival(r, "staging/db", "new"), arrival(r, "canary/db", "new"))
		assertApart(t, time.Second, arrival(r, "canary/db", "new"), arrival(r, "app/db", "new"))
		r.AwaitWarning("vault/db", "WaitCutShort: in canary", "staging-sick")
	})
}

func TestSourceThatKeepsChangingReachesTheLastWave(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "1s")
		r.Start()
		changes := 0
		r.Until("the last wave gets a value", func() bool {
			changes++
			r.Change("vault/db", Value(fmt.Sprint(changes)))
			r.Await("staging/db", fmt.Sprint(changes))
			r.NextSecond()
			return r.Get("app/db").Value() != "old"
		})
		r.AwaitWarning("vault/db", "WaitCutShort", "keep changing")
	})
}

func TestCertificateIsNotHeldUntilItExpires(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		certificate := func(life time.Duration) string { return r.KeyPair("site", time.Now().Add(life))["tls.crt"] }
		const margin = 30 * time.Minute
		stageWaves(r, "24h", Value(certificate(margin+8*time.Second)))
		r.Start()
		renewed := certificate(48 * time.Hour)
		r.Change("vault/db", Value(renewed), paused("true"))
		for _, key := range inWaves {
			r.Await(key, renewed)
		}
		r.AwaitWarning("vault/db", "WaitCutShort", "about to expire")

		r.Change("vault/db", Value(certificate(72*time.Hour)), paused("false"))
		awaitWaiting(r, "app/db")
		assert.Equal(t, renewed, r.Get("app/db").Value())
	})
}

func TestLateNamespaceWatchLetsNoValueIntoTheWrongWave(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "1h")
		l := r.Link()
		l.Proxy.Inject(faultproxy.Watches("namespaces"), faultproxy.Lag(3*time.Second))
		l.Start().CatchUp()
		r.Relabel("staging", "env=prod")
		r.Change("vault/db", Value("new"))
		awaitWaiting(r, "staging/db")
		assert.Equal(t, "old", r.Get("staging/db").Value())
	})
}

func TestWavesUnderWatchNamespacesGoByName(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		stageWaves(r, "1h")
		r.Start("--watch-namespaces=vault,staging,canary,app")
		r.Change("vault/db", Value("new"))
		r.AwaitWarning("vault/db", "--watch-namespaces", "kubernetes.io/metadata.name")
		awaitWaiting(r, inWaves...)
		r.Change("vault/db", waves("kubernetes.io/metadata.name=staging"))
		r.Await("staging/db", "new")
		assertValues(t, r, "new", "old", "old")
	})
}

func TestWavesSpanClusters(t *testing.T) {
	f := newFleet(t)
	f.east.Relabel("app", "env=staging")
	f.Relabel("app", "env=canary")
	c := f.Start(f.flags...)
	for _, kind := range Kinds {
		f.As(kind).Create("vault/db", Value("old"), PushedTo("app"), InClusters("east,west"),
			waves("env=staging; env=canary"), waveWait("2s"), template("URL", "pg://$(value)"))
		for _, r := range []*Rig{f.east, f.Rig, f.west} {
			arrival(r.As(kind), "app/db", "old")
		}
	}

	t.Log("after a restart, a cluster that cannot be seen may hold the first wave")
	c.Stop()
	reconnect := f.links["east"].Proxy.Inject(faultproxy.Everything, faultproxy.Answer(http.StatusServiceUnavailable, 0))
	for _, kind := range Kinds {
		f.As(kind).Change("vault/db", Value("new"))
	}
	f.Start(f.flags...)
	f.AwaitWarning("vault/db", "WaveStalled", "east:*")
	reconnect()

	for _, kind := range Kinds {
		east := f.east.As(kind)
		west := f.west.As(kind)
		assertApart(t, 2*time.Second,
			arrival(east, "app/db", "new"), arrival(f.As(kind), "app/db", "new"), arrival(west, "app/db", "new"))
		west.AwaitData("app/db", Data{"value": "new", "URL": "pg://new"})
		assertPasses(t, f.run(reader(f.Rig), "wait", kind.Singular()+"/db", "-n", "vault", "--wave=3"), "1 of 1 mirror")
	}
}
