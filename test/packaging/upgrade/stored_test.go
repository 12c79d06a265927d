//go:build chart

package upgrade

// These tests stop an earlier release, and start today's on what it has left.

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestMirrorsNeedNoWriteAndStillFollow(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		s := newSite(t, old)
		s.startOld().Stop()
		s.assertNoStrayMirror()
		before := s.versions()

		p := s.start(today)
		s.settle(p)
		assert.Empty(t, p.writes())
		assert.Equal(t, before, s.versions())
		p.AwaitMetric(p.Metrics().Sum("reflector_mirrors"), "reflector_mirrors", "state=synced")

		s.rotate("second")
		s.assertNoStrayMirror()
		s.deleteSources(p)
	})
}

func TestOldMarksSayWhatMayBeTakenBack(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		s := newSite(t, old)
		s.startOld().Stop()
		for _, kind := range Kinds {
			r := s.As(kind)
			r.Change("app/direct", setKey("added", "mine"))
			r.Change("vault/db", dropKey("user"))
			r.Change("app/renamed", Label("theirs", "kept"))
			r.Change("vault/shaped", Annotate("reflection-labels", "false"), Annotate("reflection-annotations", "false"))
			require.Equal(t, "web", r.Get("app/renamed").Annotations["owner"])
			r.Change("vault/selected", Annotate("reflection-auto-enabled", "false"))
		}

		s.start(today)
		for _, kind := range Kinds {
			r := s.As(kind)
			r.AwaitData("app/direct", Data{"password": "password-first", "added": "mine"})
			r.AwaitData("ops/mapped", Data{"PASS": "password-first"})
			for _, key := range []string{"app/db", "app/blank", "plain/end"} {
				r.AwaitData(key, Data{"password": "password-first"})
			}
			renamed := r.AwaitThat("app/renamed", func(o *Object) bool { return o.Annotations["owner"] == "" })
			assert.Equal(t, map[string]string{"theirs": "kept"}, renamed.Labels)
			r.AwaitGone("gold/selected")
		}
	})
}

// No earlier release stored a deadline, so a hold starts again.
func TestHeldMirrorGetsAWholeGrace(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := lease(t)
		c := old.on(r).Start("--delete-grace=1h")
		r.Create("vault/db", Value("one"), PushedTo("app"))
		before := r.Await("app/db", "one")
		r.Delete("vault/db")
		c.AwaitMetric(1, "reflector_mirrors", "state=pending")
		c.Stop()

		upgraded := time.Now()
		c = r.Link().WithDefaultGrace().Start()
		held := r.AwaitThat("app/db", func(o *Object) bool { return o.Annotation("reflected-delete-at") != "" })
		deadline, err := time.Parse(time.RFC3339, held.Annotation("reflected-delete-at"))
		require.NoError(t, err)
		assert.WithinRange(t, deadline, upgraded.Add(5*time.Minute), time.Now().Add(5*time.Minute+time.Second))
		assert.Equal(t, before.UID, held.UID)
		assert.Equal(t, before.Data, held.Data)
		c.Stop()

		t.Log("after a rollback the mirror follows a source that is back, and a second upgrade ends the hold")
		r.Create("vault/db", Value("two"), PushedTo("app"))
		c = old.on(r).Start()
		r.Await("app/db", "two")
		c.Stop()
		r.Link().WithDefaultGrace().Start()
		ended := r.AwaitThat("app/db", func(o *Object) bool { return o.Annotation("reflected-delete-at") == "" })
		assert.Equal(t, before.UID, ended.UID)
	})
}

func TestKeptMirrorStaysUntilItsSourceIsBack(t *testing.T) {
	eachReleaseSince(t, "0.2.0", func(t *testing.T, old release) {
		r := lease(t)
		source := []Edit{PushedTo("app"), Annotate("reflection-keep-on-delete", "true")}
		c := old.on(r).Start()
		r.Create("vault/db", append(source, Value("one"))...)
		kept := r.Await("app/db", "one")
		r.Delete("vault/db")
		c.AwaitMetric(1, "reflector_mirrors", "state=kept")
		c.Stop()

		c = r.Start()
		c.AwaitMetric(1, "reflector_mirrors", "state=kept")
		r.Create("vault/db", Value("two")) // With no annotations yet.
		c.Settle()
		r.Untouched(kept)

		r.Change("vault/db", source...)
		assert.Equal(t, kept.UID, r.Await("app/db", "two").UID)
	})
}
