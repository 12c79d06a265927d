package plan_test

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/problem"
)

func TestMarksAloneTellWhenAStarvedWaveStarts(t *testing.T) {
	r := newRollout()
	for _, value := range []string{"a", "b", "c"} {
		r.set(value)
		r.run(20)
	}
	byController := plan.Decide(r.world(), Ref("canary/db")).Schedule
	r.restart()
	r.began = time.Time{}
	byCommand := plan.Decide(r.world(), Ref("canary/db")).Schedule
	assert.Equal(t, problem.CutShortByChanges(), byController.CutShort)
	assert.Equal(t, byController.WhenItStarts(), byCommand.WhenItStarts())
}

func TestEditingTheMarksHurriesNothing(t *testing.T) {
	r := newRollout()
	r.set("new")
	r.run(1)
	With(r.Objects[Ref("canary/db")], func(o *plan.Object) {
		const long = `"2000-01-01T00:00:00Z"`
		o.Annotations[string(annotation.ReflectedWait)] = `{"since":` + long + `,"starvedAt":` + long + `}`
	})
	r.run(100)
	assert.Equal(t, []int{0, 31, 62, 93}, r.minutesOf("new"))
}

func TestFillThatTheControllerHasMissedEndsItsRecordOfTheWait(t *testing.T) {
	r := newRollout()
	canary := Ref("canary/db")
	r.set("a")
	r.run(20)
	r.set("b")
	r.run(20)
	stale := r.records[canary]
	r.run(1000)
	r.records[canary] = stale
	r.set("c")
	r.run(100)
	assert.Equal(t, []int{1040, 1071, 1102, 1133}, r.minutesOf("c"))
}

// Another replica has filled the mirror, and this one's watch has yet to show that version of the source.
func TestWaitForAValueOlderThanTheMirrorsCountsForNothing(t *testing.T) {
	r := newRollout()
	canary := Ref("canary/db")
	var outdated []*plan.Object
	for _, value := range []string{"a", "b", "c"} {
		r.set(value)
		outdated = append(outdated, r.Objects[Ref("vault/db")])
	}
	r.set("d")
	r.run(1000)

	r.sick = "canary"
	for _, source := range outdated {
		r.Objects[source.Ref] = source
		r.run(20)
	}
	r.sick = ""
	require.NotZero(t, r.records[canary].StarvedAt)
	r.set("e")
	r.run(100)
	assert.Equal(t, []int{1060, 1091, 1122, 1153}, r.minutesOf("e"))
}

func TestWaitEndsThoughTheMirrorNamesAVersionFromAnotherCluster(t *testing.T) {
	r := newRollout()
	With(r.Objects[Ref("canary/db")], func(o *plan.Object) { o.Annotations[string(annotation.ReflectedVersion)] = "999" })
	r.set("new")
	r.run(100)
	assert.Equal(t, []int{0, 31, 62, 93}, r.minutesOf("new"))
}

func TestReplicasThatRememberAWaitDifferentlyStopWriting(t *testing.T) {
	for _, paused := range []string{"true", "false"} {
		r := newRollout()
		r.annotate(annotation.Paused, paused)
		other := maps.Clone(r.records)
		r.set("new")
		r.run(5)
		// The other replica has yet to see the mark.
		r.records, other = other, r.records
		delete(r.Objects[Ref("canary/db")].Annotations, string(annotation.ReflectedWait))
		r.run(1)

		r.records, other = other, r.records
		assert.False(t, r.turn("canary"), "paused: %s", paused)
		r.records = other
		assert.False(t, r.turn("canary"), "paused: %s", paused)
	}
}

func TestWaitMarkThatIsRemovedComesBack(t *testing.T) {
	r := newRollout()
	r.set("new")
	r.run(5)
	delete(r.Objects[Ref("canary/db")].Annotations, string(annotation.ReflectedWait))
	r.run(1)
	assert.Equal(t, Now.UTC(), r.Objects[Ref("canary/db")].WaitingSince())
}

// The clock stands still here, so all the writes fall in one second.
func TestKeyThatIsTakenBackAndReturnsAtOnceWaitsForItsWave(t *testing.T) {
	canary := Ref("canary/db")
	for name, test := range map[string]struct {
		takenBack      []string
		template       string
		byOtherReplica bool
	}{
		"one key":                {takenBack: []string{"a"}},
		"one after another":      {takenBack: []string{"a", "b"}},
		"by another replica":     {takenBack: []string{"a", "b"}, byOtherReplica: true},
		"while a template fails": {takenBack: []string{"a"}, template: "$(absent)", byOtherReplica: true},
	} {
		r := newRollout()
		data := map[string]string{"value": "old", "a": "1", "b": "2"}
		r.setData(data)
		delete(r.Objects, canary)
		r.turn("canary")
		r.turn("canary")
		before := r.records[canary]

		data["value"] = "new"
		if test.template != "" {
			r.notes[annotation.TemplateFor("url")] = test.template
		}
		for _, key := range test.takenBack {
			delete(data, key)
			r.setData(data)
			require.True(t, r.turn("canary"), name)
			require.False(t, r.Objects[canary].Outline.Has(key), name)
		}
		if test.byOtherReplica {
			r.records[canary] = before
		}
		delete(r.notes, annotation.TemplateFor("url"))
		r.setData(map[string]string{"value": "new", "a": "1", "b": "2"})
		r.turn("canary")
		assert.Equal(t, "old", r.value("canary"), name)
	}
}
