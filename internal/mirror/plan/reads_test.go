package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

var (
	selected  = Notes{annotation.AllowedSelector: "env=prod"}
	sourceRef = Ref("vault/db")
	mirrorRef = Ref("app/db")
)

func ago(d time.Duration) time.Time { return Now.Add(-d) }

// readAt says when the object's content was first seen, and last confirmed.
func readAt(seen, current time.Time) func(*plan.Object) {
	return func(o *plan.Object) {
		o.Body.SeenAt = seen
		o.Body.CurrentAt = current
	}
}

// play follows Next to its write, and lists the reads on the way. meanwhile runs during each read.
func play(t *testing.T, w *Cluster, meanwhile func(plan.ReadKind)) (reads []plan.ReadKind, _ plan.Decision) {
	t.Helper()
	attempt := plan.Attempt{Began: Now}
	clock := Now
	for range 10 {
		d := plan.Next(w.World(), mirrorRef, attempt)
		if d.Read.IsZero() {
			return reads, d
		}
		clock = clock.Add(time.Millisecond)
		result := plan.ReadResult{Began: clock, Ended: clock.Add(time.Microsecond)}
		switch d.Read.What {
		case plan.ReadSource:
			if source := w.Objects[sourceRef]; source != nil && !source.Foreign {
				result.Object = Secret("vault/db", "new")
				result.Object.Version = source.Version
				result.Object.Rules = source.Rules
				result.Object.Body.CurrentAt = clock
				result.Object.Body.SeenAt = clock
				if source.Body != nil {
					result.Object.Body.SeenAt = source.Body.SeenAt
				}
				w.Objects[sourceRef] = result.Object
			} else {
				result.Object = source
			}
		case plan.ReadNamespace:
			w.NamespacesByName["app"].CurrentAt = clock
		case plan.ReadMirror, plan.ListCertificates:
		}
		reads = append(reads, d.Read.What)
		attempt = attempt.After(d, result)
		if meanwhile != nil {
			meanwhile(d.Read.What)
		}
	}
	require.Fail(t, "the reads never end", "%v", reads)
	return nil, plan.Decision{}
}

func TestLiveReadsBeforeAWrite(t *testing.T) {
	justRead := readAt(ago(time.Hour), ago(100*time.Millisecond))
	readLongAgo := readAt(ago(time.Hour), ago(time.Minute))
	source := func(read func(*plan.Object), more ...Notes) *plan.Object {
		return With(Secret("vault/db", "new", append(more, Pushed)...), read)
	}
	mirror := func() *plan.Object { return Secret("app/db", "old", Automatic) }
	labelled := func(seen, current time.Time) func(*Cluster) {
		return func(w *Cluster) {
			ns := w.NamespacesByName["app"]
			ns.Labels["env"] = "prod"
			ns.SeenAt = seen
			ns.CurrentAt = current
		}
	}
	for name, row := range map[string]struct {
		objects []*plan.Object
		arrange func(*Cluster)
		reads   []plan.ReadKind
		action  plan.Action
	}{
		"a recent read will do": {objects: []*plan.Object{source(justRead)}, action: plan.Create},
		"an old read will not": {
			objects: []*plan.Object{source(readLongAgo)},
			reads:   []plan.ReadKind{plan.ReadSource},
			action:  plan.Create,
		},
		"drift may be a newer value": {
			objects: []*plan.Object{source(justRead), With(mirror(), readAt(ago(time.Millisecond), Now))},
			reads:   []plan.ReadKind{plan.ReadSource},
			action:  plan.Update,
		},
		"a replacement deletes, so it reads afresh": {
			objects: []*plan.Object{source(justRead), With(mirror(), func(o *plan.Object) { o.Body.Immutable = true })},
			reads:   []plan.ReadKind{plan.ReadSource},
			action:  plan.Replace,
		},
		"a label confirmed after the value will do": {
			objects: []*plan.Object{source(justRead, selected)},
			arrange: labelled(ago(2*time.Hour), ago(time.Minute)),
			action:  plan.Create,
		},
		"a label confirmed before the value will not": {
			objects: []*plan.Object{source(justRead, selected)},
			arrange: labelled(ago(3*time.Hour), ago(2*time.Hour)),
			reads:   []plan.ReadKind{plan.ReadNamespace},
			action:  plan.Create,
		},
		"a new label needs a newer read of the value": {
			objects: []*plan.Object{source(justRead, selected)},
			arrange: labelled(ago(time.Millisecond), Now),
			reads:   []plan.ReadKind{plan.ReadSource},
			action:  plan.Create,
		},
		"no read is recent enough for a deletion": {
			objects: []*plan.Object{source(justRead, Notes{annotation.AllowedNamespaces: "ops"}), mirror()},
			reads:   []plan.ReadKind{plan.ReadSource},
			action:  plan.Delete,
		},
		"an orphan's source is read last": {
			objects: []*plan.Object{mirror()},
			reads:   []plan.ReadKind{plan.ListCertificates, plan.ReadSource},
			action:  plan.Delete,
		},
		"a source without annotations": {
			objects: []*plan.Object{Foreign("vault/db"), mirror()},
			reads:   []plan.ReadKind{plan.ReadSource},
			action:  plan.Delete,
		},
		"a label that is gone": {
			objects: []*plan.Object{source(justRead, selected), mirror()},
			reads:   []plan.ReadKind{plan.ReadNamespace, plan.ReadSource},
			action:  plan.Delete,
		},
		"a stale watcher of objects": {
			objects: []*plan.Object{mirror()},
			arrange: func(w *Cluster) { w.Stale = object.KindSecret },
		},
		"a stale watcher of namespaces": {
			objects: []*plan.Object{source(justRead, selected), mirror()},
			arrange: func(w *Cluster) { w.Stale = object.KindNamespace },
		},
		"a stale watcher stops no create": {
			objects: []*plan.Object{source(justRead)},
			arrange: func(w *Cluster) { w.Stale = object.KindSecret },
			action:  plan.Create,
		},
	} {
		w := NewCluster(row.objects...)
		if row.arrange != nil {
			row.arrange(w)
		}
		reads, d := play(t, w, nil)
		assert.Equal(t, row.reads, reads, name)
		assert.Equal(t, row.action, d.Action, name)
		assert.Equal(t, row.action == plan.None, !d.RetryAt.IsZero(), name)
	}
}

func TestDeletionReadsTheNamespaceAgainIfTheSourceChanged(t *testing.T) {
	w := NewCluster(Secret("vault/db", "new", Pushed, selected), Secret("app/db", "old", Automatic))
	changed := false
	reads, d := play(t, w, func(plan.ReadKind) {
		if !changed {
			changed = true
			w.Objects[sourceRef] = With(Secret("vault/db", "new", Pushed, selected), func(o *plan.Object) { o.Version = "8" })
		}
	})
	assert.Equal(t, []plan.ReadKind{plan.ReadNamespace, plan.ReadNamespace, plan.ReadSource}, reads)
	assert.Equal(t, plan.Delete, d.Action)
}

func TestSourceThatChangesDuringEveryReadStillArrives(t *testing.T) {
	unread := func(version string, n ...Notes) *plan.Object {
		return With(Secret("vault/db", "", n...), func(o *plan.Object) {
			o.Version = version
			o.Body = nil
		})
	}
	w := NewCluster(unread("1", Pushed, selected))
	w.NamespacesByName["app"].Labels["env"] = "prod"
	reads, d := play(t, w, func(read plan.ReadKind) {
		w.Objects[sourceRef] = unread("during "+string(read), Pushed, selected)
	})
	assert.Equal(t, []plan.ReadKind{plan.ReadSource, plan.ReadNamespace}, reads)
	assert.Equal(t, plan.Create, d.Action)
	assert.Equal(t, "1", d.SourceObject.Version)

	w.Objects[sourceRef] = unread("1", Pushed, selected)
	_, d = play(t, w, func(plan.ReadKind) { w.Objects[sourceRef] = unread("2", Allowed) })
	assert.Equal(t, plan.None, d.Action, "a newer version that no longer wants the mirror ends the attempt")
}

func TestChainIsWrittenFromItsFarEnd(t *testing.T) {
	w := NewCluster(Secret("vault/db", "new", Allowed), Secret("ops/relay", "old", Direct, Allowed),
		Secret("app/db", "older", Notes{annotation.Reflects: "ops/relay"}))
	for _, o := range w.Objects {
		o.Body.CurrentAt = Now
	}
	world := w.World()
	attempt := plan.Attempt{Began: Now}
	assert.Equal(t, []object.Ref{Ref("ops/relay")}, plan.Upstream(world, mirrorRef))
	assert.Equal(t, []object.Ref{mirrorRef, Ref("ops/relay")}, plan.Targets(world, sourceRef))
	assert.Equal(t, plan.None, plan.Next(world, mirrorRef, attempt).Action)
	world.Memory = &Memory{StalledMirror: Ref("ops/relay")}
	assert.Equal(t, plan.Update, plan.Next(world, mirrorRef, attempt).Action,
		"a link that cannot be written holds up nothing")
}
