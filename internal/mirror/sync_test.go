package mirror

import (
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/plan/plantest"
)

var (
	sourceRef = plantest.Ref("vault/db")
	mirrorRef = plantest.Ref("app/db")
)

func pushedTo(list, value string) *plan.Object {
	return plantest.Secret("vault/db", value, plantest.Pushed, plantest.Notes{annotation.AllowedNamespaces: list})
}

func mirrorIn(namespace, value string) *plan.Object {
	return plantest.Secret(namespace+"/db", value, plantest.Automatic)
}

type script = map[string][]func() error

// answer is a script's step in which the API server answers with the status.
func answer(code int32, reason metav1.StatusReason) func() error {
	status := metav1.Status{Code: code, Reason: reason, Details: &metav1.StatusDetails{Kind: "secrets", Name: "db"}}
	request := kube.Request{Verb: "update", Resource: "secrets", Name: "db"}
	return func() error { return request.Explain(&apierrors.StatusError{ErrStatus: status}) }
}

func takes(d time.Duration) func() error {
	return func() error {
		time.Sleep(d)
		return nil
	}
}

var (
	conflict = answer(http.StatusConflict, metav1.StatusReasonConflict)
	refusal  = answer(http.StatusForbidden, metav1.StatusReasonForbidden)
)

func TestOneTurn(t *testing.T) {
	const readSource, readMirror = "read source vault/db", "read mirror app/db"
	immutable := func(o *plan.Object) { o.Body.Immutable = true }
	for name, row := range map[string]struct {
		source, mirror *plan.Object
		script         script
		requests       []string
		state          plan.State
	}{
		"in sync": {source: pushedTo("app", "new"), mirror: mirrorIn("app", "new"), state: plan.InSync},
		"a create": {
			source: pushedTo("app", "new"), requests: []string{readSource, "create app/db"}, state: plan.InSync,
		},
		"an update fetches what the cache has trimmed": {
			source:   pushedTo("app", "new"),
			mirror:   plantest.With(mirrorIn("app", "old"), func(o *plan.Object) { o.Trimmed = 1 }),
			requests: []string{readSource, "restore app/db", "update app/db"},
			state:    plan.InSync,
		},
		"a conflict reads the mirror, and decides again": {
			source: pushedTo("app", "new"), mirror: mirrorIn("app", "old"), script: script{"update app/db": {conflict}},
			requests: []string{readSource, "update app/db", readMirror, "update app/db"},
			state:    plan.InSync,
		},
		"a refusal is reported": {
			source: pushedTo("app", "new"), script: script{"create app/db": {refusal}},
			requests: []string{readSource, "create app/db"},
			state:    plan.Failing,
		},
		"a failed read makes no write": {
			source: pushedTo("app", "new"), script: script{readSource: {refusal}},
			requests: []string{readSource},
			state:    plan.Failing,
		},
		"a replacement": {
			source: pushedTo("app", "new"), mirror: plantest.With(mirrorIn("app", "old"), immutable),
			requests: []string{readSource, "try app/db", "delete app/db", "create app/db"},
			state:    plan.InSync,
		},
		"a replacement that could not come back": {
			source: pushedTo("app", "new"), mirror: plantest.With(mirrorIn("app", "old"), immutable),
			script:   script{"try app/db": {refusal}},
			requests: []string{readSource, "try app/db"},
			state:    plan.Failing,
		},
		"a deletion reads the source last": {
			mirror:   mirrorIn("app", "old"),
			requests: []string{"read users app/db", "read certificates vault/db", readSource, "delete app/db"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, plantest.NewCluster(row.source, row.mirror), row.script, func(t *testing.T, f *fakeCluster) {
				assert.Equal(t, row.requests, f.requests)
				assert.Equal(t, row.state, f.statuses[mirrorRef].State())
			})
		})
	}
}

func TestReadThatGrewOldWhileTheWriteWaitedIsMadeAgain(t *testing.T) {
	cluster := plantest.NewCluster(pushedTo("app", "new"), mirrorIn("app", "old"))
	waits := script{"update app/db": {conflict}, "reserve": {takes(0), takes(10 * time.Second)}}
	play(t, cluster, waits, func(t *testing.T, f *fakeCluster) {
		f.after(10 * time.Second)
		assert.Equal(t, []string{"read source vault/db", "update app/db"}, f.requests[len(f.requests)-2:])
	})
}

func TestRefusalsBackOff(t *testing.T) {
	refusals := script{"create app/db": {refusal, refusal, refusal}}
	play(t, plantest.NewCluster(pushedTo("app", "new")), refusals, func(t *testing.T, f *fakeCluster) {
		for attempts, pause := range []time.Duration{time.Second, 2 * time.Second, 4 * time.Second} {
			f.after(pause - time.Millisecond)
			assert.Equal(t, attempts+1, f.count("create app/db"))
			f.after(time.Millisecond)
		}
		assert.Equal(t, plan.InSync, f.statuses[mirrorRef].State())
	})
}

func TestTurnEndsThoughEveryWriteConflicts(t *testing.T) {
	conflicts := script{"create app/db": slices.Repeat([]func() error{conflict}, maxSteps)}
	play(t, plantest.NewCluster(pushedTo("app,ops", "new")), conflicts, func(t *testing.T, f *fakeCluster) {
		assert.Equal(t, plan.InSync, f.statuses[plantest.Ref("ops/db")].State())
		assert.Zero(t, f.statuses[mirrorRef], "a busy object is no failure")
		f.after(transientRetry)
		assert.Equal(t, plan.InSync, f.statuses[mirrorRef].State())
	})
}

func TestPanicCostsOnlyItsTurn(t *testing.T) {
	panics := func() error { panic("hunter2") }
	cluster := plantest.NewCluster(pushedTo("app,ops", "new"))
	play(t, cluster, script{"create app/db": {panics, panics}}, func(t *testing.T, f *fakeCluster) {
		assert.Equal(t, plan.InSync, f.statuses[plantest.Ref("ops/db")].State())
		f.after(3 * time.Second)
		assert.Equal(t, plan.InSync, f.statuses[mirrorRef].State())
		f.after(time.Hour)
		assert.Empty(t, f.monitor.Dead())
		assert.Contains(t, f.log.String(), "a work item panicked")
		assert.NotContains(t, f.log.String(), "hunter2", "a panic's value may hold data")
	})
}

func TestWedgedWorkerFailsLiveness(t *testing.T) {
	wedge := script{"create app/db": {takes(time.Hour)}}
	play(t, plantest.NewCluster(pushedTo("app", "new")), wedge, func(t *testing.T, f *fakeCluster) {
		f.after(time.Minute)
		assert.Empty(t, f.monitor.Dead())
		f.after(time.Second)
		assert.Equal(t, []string{"secrets worker: wedged, 1s overdue"}, f.monitor.Dead())
	})
}
