package mirror

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

func (f *fakeCluster) deletions() int { return f.count("delete app/db") + f.count("delete ops/db") }

func twoMirrors(scope config.Scope) *plantest.Cluster {
	cluster := plantest.NewCluster(pushedTo("app,ops", "one"), mirrorIn("app", "one"), mirrorIn("ops", "one"))
	cluster.Scope = scope
	return cluster
}

func TestWhenHeldMirrorsGo(t *testing.T) {
	scope := config.Scope{DeleteGrace: 5 * time.Minute, MassDeleteGrace: time.Hour, MassDeleteThreshold: 2}
	for name, row := range map[string]struct {
		// lists are the source's, a minute apart.
		lists []string
		// goneAt has the minute of each deletion.
		goneAt []int
	}{
		"one":                {[]string{"app"}, []int{5}},
		"undone":             {[]string{"nowhere", "app,ops"}, nil},
		"undone, and redone": {[]string{"app", "app,ops", "app"}, []int{7}},
		"many at once":       {[]string{"nowhere"}, []int{60, 60}},
		"one after another":  {[]string{"app", "nowhere"}, []int{60, 61}},
		"partly undone":      {[]string{"nowhere", "app"}, []int{60}},
		"too far apart":      {[]string{"app", "app", "app", "app", "app", "app", "nowhere"}, []int{5, 11}},
	} {
		t.Run(name, func(t *testing.T) {
			play(t, twoMirrors(scope), nil, func(t *testing.T, f *fakeCluster) {
				var goneAt []int
				for minute := range 90 {
					if minute < len(row.lists) {
						f.change(sourceRef, pushedTo(row.lists[minute], "one"))
					}
					for len(goneAt) < f.deletions() {
						goneAt = append(goneAt, minute)
					}
					f.after(time.Minute - time.Second)
					assert.Len(t, goneAt, f.deletions(), "a second early")
					f.after(time.Second)
				}
				assert.Equal(t, row.goneAt, goneAt)
			})
		})
	}
}

func markedMirror(deleteAt string) *plan.Object {
	return plantest.Secret("app/db", "one", plantest.Automatic, plantest.Notes{annotation.DeleteAt: deleteAt})
}

func TestEditsOfTheMarkPutNothingOff(t *testing.T) {
	for _, forged := range []string{"", "soon", "2999-01-01T00:00:00Z", "2000-01-01T00:08:00Z"} {
		play(t, twoMirrors(config.Scope{DeleteGrace: 5 * time.Minute}), nil, func(t *testing.T, f *fakeCluster) {
			f.change(sourceRef, pushedTo("ops", "one"))
			for range 5 {
				assert.Zero(t, f.deletions(), forged)
				f.change(mirrorRef, markedMirror(forged))
				f.after(time.Minute)
			}
			assert.Equal(t, 1, f.deletions(), forged)
		})
	}
}

func TestKeepMarkThatComesDuringAHoldIsUndone(t *testing.T) {
	play(t, twoMirrors(config.Scope{DeleteGrace: time.Minute}), nil, func(t *testing.T, f *fakeCluster) {
		f.change(sourceRef, nil)
		forged := plantest.Notes{annotation.ReflectedKeep: "true"}
		f.change(mirrorRef, plantest.Secret("app/db", "one", plantest.Automatic, forged))
		assert.Empty(t, annotation.ReflectedKeep.In(f.Objects[mirrorRef].Annotations))
		f.after(time.Minute)
		assert.Equal(t, 2, f.deletions())
	})
}

func TestKeepMarkOfAReplicaThatHasFilledTheMirrorCounts(t *testing.T) {
	play(t, twoMirrors(config.Scope{DeleteGrace: time.Minute}), nil, func(t *testing.T, f *fakeCluster) {
		f.change(sourceRef, nil)
		filled := plantest.Notes{annotation.ReflectedKeep: "true", annotation.ReflectedVersion: "9"}
		f.change(mirrorRef, plantest.Secret("app/db", "two", plantest.Automatic, filled))
		f.after(time.Hour)
		assert.Equal(t, plan.KeepOnDelete, f.statuses[mirrorRef].Reason)
	})
}

// The other replica saw the source return, paused or unchanged, so its write brought no new value.
func TestKeepMarkOfAReplicaThatHasEndedTheHoldCounts(t *testing.T) {
	play(t, twoMirrors(config.Scope{DeleteGrace: time.Minute}), nil, func(t *testing.T, f *fakeCluster) {
		f.change(sourceRef, nil)
		marked := plantest.Notes{annotation.ReflectedKeep: "true", annotation.ReflectedUID: "returned"}
		f.change(mirrorRef, plantest.Secret("app/db", "one", plantest.Automatic, marked))
		f.after(time.Hour)
		assert.Equal(t, plan.KeepOnDelete, f.statuses[mirrorRef].Reason)
	})
}

// This replica has missed the end of the first hold. The other one has filled the mirror, and begun a second hold.
func TestMirrorThatAnotherReplicaHasFilledGetsAWholeGrace(t *testing.T) {
	for name, source := range map[string]string{"from the same source": "vault/db", "from another source": "gone/db"} {
		t.Run(name, func(t *testing.T) {
			play(t, twoMirrors(config.Scope{DeleteGrace: 5 * time.Minute}), nil, func(t *testing.T, f *fakeCluster) {
				f.change(sourceRef, pushedTo("ops", "one"))
				f.after(4 * time.Minute)
				filled := plantest.Notes{annotation.Reflects: source, annotation.ReflectedVersion: "9"}
				f.change(mirrorRef, plantest.Secret("app/db", "two", plantest.Automatic, filled))
				f.after(5*time.Minute - time.Second)
				assert.Zero(t, f.deletions())
				f.after(time.Second)
				assert.Equal(t, 1, f.deletions())
			})
		})
	}
}

func TestSlipDuringTheWriteThatEndsAHoldGetsAWholeGrace(t *testing.T) {
	play(t, twoMirrors(config.Scope{DeleteGrace: 5 * time.Minute}), script{}, func(t *testing.T, f *fakeCluster) {
		f.change(sourceRef, pushedTo("ops", "one"))
		f.after(4 * time.Minute)
		f.script["update app/db"] = append(f.script["update app/db"], func() error {
			f.put(sourceRef, pushedTo("ops", "one"))
			return nil
		})
		f.change(sourceRef, pushedTo("app,ops", "one"))
		f.after(4 * time.Minute)
		assert.Zero(t, f.deletions())
		f.after(time.Minute)
		assert.Equal(t, 1, f.deletions())
	})
}

func TestMirrorsInUseStartNoMassHold(t *testing.T) {
	scope := config.Scope{MassDeleteGrace: time.Hour, MassDeleteThreshold: 2}
	play(t, twoMirrors(scope), nil, func(t *testing.T, f *fakeCluster) {
		pod := []object.Ref{{Kind: "Pod", Name: "web"}}
		f.Users = map[object.Ref][]object.Ref{mirrorRef: pod, plantest.Ref("ops/db"): pod}
		f.change(sourceRef, pushedTo("ops", "one"))
		f.change(sourceRef, pushedTo("nowhere", "one"))
		f.after(10 * time.Minute)
		assert.Equal(t, plan.MirrorInUse, f.statuses[mirrorRef].Reason)
	})
}

func TestDeadlineFromBeforeTheMirrorWasMadeIsVoid(t *testing.T) {
	restored := markedMirror("1999-01-01T00:00:00Z")
	restored.CreatedAt = time.Date(1999, time.June, 1, 0, 0, 0, 0, time.UTC)
	cluster := plantest.NewCluster(restored)
	cluster.Scope.DeleteGrace = time.Minute
	play(t, cluster, nil, func(t *testing.T, f *fakeCluster) {
		assert.Equal(t, plan.DeleteGrace, f.statuses[mirrorRef].Reason)
	})
}

func TestMirrorGoesWithinAMinuteOfItsLastUser(t *testing.T) {
	play(t, twoMirrors(config.Scope{DeleteGrace: time.Minute}), nil, func(t *testing.T, f *fakeCluster) {
		f.Users = map[object.Ref][]object.Ref{mirrorRef: {{Kind: "Pod", Namespace: "app", Name: "web"}}}
		f.change(sourceRef, pushedTo("ops", "two"))
		f.after(time.Minute - time.Second)
		assert.Zero(t, f.count("read users app/db"), "the deletion is not due")
		f.after(time.Hour)
		assert.Equal(t, "pod app/web", f.statuses[mirrorRef].KeptBy)
		assert.LessOrEqual(t, f.count("read users app/db"), 2*60)
		f.Users = nil
		f.after(time.Minute)
		assert.Equal(t, 1, f.deletions())
	})
}

func TestHandoverConfirmsBothSources(t *testing.T) {
	heir := plantest.Secret("ops/db", "one", plantest.Pushed, plantest.Notes{annotation.AllowedNamespaces: "app"})
	cluster := plantest.NewCluster(heir, mirrorIn("app", "one"))
	cluster.Scope.DeleteGrace = time.Hour
	play(t, cluster, nil, func(t *testing.T, f *fakeCluster) {
		want := []string{"read source ops/db", "read certificates vault/db", "read source vault/db", "update app/db"}
		assert.Equal(t, want, f.requests)
	})
}

func TestReplacementKeepsOthersLabelsThoughItsCreateFailsOnce(t *testing.T) {
	old := plantest.With(mirrorIn("app", "old"), func(o *plan.Object) {
		o.Body.Immutable = true
		o.Labels = map[string]string{"theirs": "kept"}
	})
	cluster := plantest.NewCluster(pushedTo("app", "new"), old)
	play(t, cluster, script{"create app/db": {refusal}}, func(t *testing.T, f *fakeCluster) {
		f.after(time.Second)
		assert.Equal(t, 2, f.count("create app/db"))
		assert.Equal(t, old.Labels, f.Objects[mirrorRef].Labels)
		assert.Equal(t, 1, f.count("delete "+plan.BackupRef(mirrorRef).Path()))
	})
}
