package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/mirror/rules"
)

var (
	selected  = notes{rules.AllowedSelector: "env=prod"}
	sourceRef = refOf("vault/db")
	mirrorRef = refOf("app/db")
)

func ago(d time.Duration) time.Time { return now.Add(-d) }

// readAt says when the object's content was first seen, and last confirmed.
func readAt(seen, current time.Time) func(*Object) {
	return func(o *Object) { o.Body.SeenAt, o.Body.CurrentAt = seen, current }
}

// play follows Next to its write, and lists the reads on the way. meanwhile runs during each read.
func (w *world) play(t *testing.T, meanwhile func(ReadKind)) (reads []ReadKind, _ Decision) {
	t.Helper()
	attempt, clock := Attempt{Began: now}, now
	for range 10 {
		d := Next(w.World(), mirrorRef, attempt)
		if d.Read.IsZero() {
			return reads, d
		}
		clock = clock.Add(time.Millisecond)
		result := ReadResult{Began: clock, Ended: clock.Add(time.Microsecond)}
		switch d.Read.What {
		case ReadSource:
			if source := w.objects[sourceRef]; source != nil && !source.Foreign {
				result.Object = object("vault/db", "new")
				result.Object.Version, result.Object.Rules, result.Object.Body.CurrentAt = source.Version, source.Rules, clock
				if result.Object.Body.SeenAt = clock; source.Body != nil {
					result.Object.Body.SeenAt = source.Body.SeenAt
				}
				w.objects[sourceRef] = result.Object
			} else {
				result.Object = source
			}
		case ReadNamespace:
			w.namespaces["app"].CurrentAt = clock
		case ReadMirror, ListCertificates:
		}
		reads, attempt = append(reads, d.Read.What), attempt.After(d, result)
		if meanwhile != nil {
			meanwhile(d.Read.What)
		}
	}
	require.Fail(t, "the reads never end", "%v", reads)
	return nil, Decision{}
}

func TestLiveReadsBeforeAWrite(t *testing.T) {
	justRead, readLongAgo := readAt(ago(time.Hour), ago(100*time.Millisecond)), readAt(ago(time.Hour), ago(time.Minute))
	source := func(read func(*Object), more ...notes) *Object {
		return with(object("vault/db", "new", append(more, pushed)...), read)
	}
	mirror := func() *Object { return object("app/db", "old", automatic) }
	labelled := func(seen, current time.Time) func(*world) {
		return func(w *world) {
			ns := w.namespaces["app"]
			ns.Labels["env"], ns.SeenAt, ns.CurrentAt = "prod", seen, current
		}
	}
	for name, row := range map[string]struct {
		objects []*Object
		arrange func(*world)
		reads   []ReadKind
		action  Action
	}{
		"a recent read will do": {objects: []*Object{source(justRead)}, action: Create},
		"an old read will not":  {objects: []*Object{source(readLongAgo)}, reads: []ReadKind{ReadSource}, action: Create},
		"drift may be a newer value": {
			objects: []*Object{source(justRead), with(mirror(), readAt(ago(time.Millisecond), now))}, reads: []ReadKind{ReadSource}, action: Update,
		},
		"a replacement deletes, so it reads afresh": {
			objects: []*Object{source(justRead), with(mirror(), func(o *Object) { o.Body.Immutable = true })}, reads: []ReadKind{ReadSource}, action: Replace,
		},
		"a label confirmed after the value will do": {
			objects: []*Object{source(justRead, selected)}, arrange: labelled(ago(2*time.Hour), ago(time.Minute)), action: Create,
		},
		"a label confirmed before the value will not": {
			objects: []*Object{source(justRead, selected)}, arrange: labelled(ago(3*time.Hour), ago(2*time.Hour)), reads: []ReadKind{ReadNamespace}, action: Create,
		},
		"a new label needs a newer read of the value": {
			objects: []*Object{source(justRead, selected)}, arrange: labelled(ago(time.Millisecond), now), reads: []ReadKind{ReadSource}, action: Create,
		},
		"no read is recent enough for a deletion": {
			objects: []*Object{source(justRead, notes{rules.AllowedNamespaces: "ops"}), mirror()}, reads: []ReadKind{ReadSource}, action: Delete,
		},
		"an orphan's source is read last": {objects: []*Object{mirror()}, reads: []ReadKind{ListCertificates, ReadSource}, action: Delete},
		"a source without annotations":    {objects: []*Object{foreign("vault/db"), mirror()}, reads: []ReadKind{ReadSource}, action: Delete},
		"a label that is gone": {
			objects: []*Object{source(justRead, selected), mirror()}, reads: []ReadKind{ReadNamespace, ReadSource}, action: Delete,
		},
		"a stale watcher of objects": {objects: []*Object{mirror()}, arrange: func(w *world) { w.stale = rules.KindSecret }},
		"a stale watcher of namespaces": {
			objects: []*Object{source(justRead, selected), mirror()}, arrange: func(w *world) { w.stale = rules.KindNamespace },
		},
		"a stale watcher stops no create": {objects: []*Object{source(justRead)}, arrange: func(w *world) { w.stale = rules.KindSecret }, action: Create},
	} {
		w := newWorld(row.objects...)
		if row.arrange != nil {
			row.arrange(w)
		}
		reads, d := w.play(t, nil)
		assert.Equal(t, row.reads, reads, name)
		assert.Equal(t, row.action, d.Action, name)
		assert.Equal(t, row.action == None, !d.RetryAt.IsZero(), name)
	}
}

func TestDeletionReadsTheNamespaceAgainIfTheSourceChanged(t *testing.T) {
	w := newWorld(object("vault/db", "new", pushed, selected), object("app/db", "old", automatic))
	changed := false
	reads, d := w.play(t, func(ReadKind) {
		if !changed {
			changed, w.objects[sourceRef] = true, with(object("vault/db", "new", pushed, selected), func(o *Object) { o.Version = "8" })
		}
	})
	assert.Equal(t, []ReadKind{ReadNamespace, ReadNamespace, ReadSource}, reads)
	assert.Equal(t, Delete, d.Action)
}

func TestSourceThatChangesDuringEveryReadStillArrives(t *testing.T) {
	unread := func(version string, n ...notes) *Object {
		return with(object("vault/db", "", n...), func(o *Object) { o.Version, o.Body = version, nil })
	}
	w := newWorld(unread("1", pushed, selected))
	w.namespaces["app"].Labels["env"] = "prod"
	reads, d := w.play(t, func(read ReadKind) { w.objects[sourceRef] = unread("during "+string(read), pushed, selected) })
	assert.Equal(t, []ReadKind{ReadSource, ReadNamespace}, reads)
	assert.Equal(t, Create, d.Action)
	assert.Equal(t, "1", d.SourceObject.Version)

	w.objects[sourceRef] = unread("1", pushed, selected)
	_, d = w.play(t, func(ReadKind) { w.objects[sourceRef] = unread("2", allowed) })
	assert.Equal(t, None, d.Action, "a newer version that no longer wants the mirror ends the attempt")
}

func TestChainIsWrittenFromItsFarEnd(t *testing.T) {
	w := newWorld(object("vault/db", "new", allowed), object("ops/relay", "old", direct, allowed), object("app/db", "older", notes{rules.Reflects: "ops/relay"}))
	for _, o := range w.objects {
		o.Body.CurrentAt = now
	}
	world, attempt := w.World(), Attempt{Began: now}
	assert.Equal(t, []rules.Ref{refOf("ops/relay")}, Upstream(world, mirrorRef))
	assert.Equal(t, []rules.Ref{mirrorRef, refOf("ops/relay")}, Targets(world, sourceRef))
	assert.Equal(t, None, Next(world, mirrorRef, attempt).Action)
	world.Stalled = func(rules.Ref) bool { return true }
	assert.Equal(t, Update, Next(world, mirrorRef, attempt).Action, "a link that cannot be written holds up nothing")
}
