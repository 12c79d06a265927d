package plan_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// waveNames are namespaces, one for each wave, in order.
var waveNames = []string{"staging", "canary", "europe", "rest"}

// rollout plays a controller on a clock of whole minutes. The wait is 30 minutes, so a wave takes 31.
type rollout struct {
	*Cluster
	plan.NoMemory
	minute, version int
	notes           Notes
	// sick is a namespace in which every write fails.
	sick           string
	began, retryAt time.Time
	records        map[object.Ref]plan.WaveRecord
	// arrived has the minute at which each namespace first got each value, as "namespace value".
	arrived  map[string]int
	cutShort []problem.Problem
}

const waveMinutes = 31

func newRollout() *rollout {
	r := &rollout{Cluster: NewCluster(), arrived: map[string]int{}}
	r.notes = Notes{annotation.Waves: "env=staging; env=canary; env=europe"}
	r.NamespacesByName = map[string]*rules.Namespace{}
	for _, name := range waveNames {
		r.NamespacesByName[name] = &rules.Namespace{Name: name, Exists: rules.Yes, Labels: labels.Set{"env": name}}
	}
	r.minute = -1000
	r.restart()
	r.set("old")
	r.run(1000)
	return r
}

func (r *rollout) now() time.Time { return Now.Add(time.Duration(r.minute) * time.Minute) }

func (r *rollout) world() plan.World {
	w := r.World()
	w.Memory = r
	w.Now = r.now()
	return w
}

func (r *rollout) Rollout(source *plan.Object) *plan.Rollout {
	return plan.SurveyRollout(source, []plan.World{r.world()})
}
func (r *rollout) WaveRecord(mirror object.Ref) plan.WaveRecord { return r.records[mirror] }
func (r *rollout) Began() time.Time                             { return r.began }

func (r *rollout) restart() {
	r.began = r.now()
	r.records = map[object.Ref]plan.WaveRecord{}
}

// set gives the source a new version, with the value and the present notes.
func (r *rollout) set(value string) { r.setData(map[string]string{"value": value}) }

func (r *rollout) setData(data map[string]string) {
	r.version++
	source := With(Secret("vault/db", "", Pushed, r.notes), func(o *plan.Object) { o.Body = Body(data) })
	source.Version = fmt.Sprint(r.version)
	r.Objects[source.Ref] = source
}

func (r *rollout) annotate(key annotation.Key, text string) {
	r.notes[key] = text
	r.set(r.value("vault"))
}

func (r *rollout) value(namespace string) string {
	return string(r.Objects[Ref(namespace+"/db")].Body.Content.Value("value"))
}

// run lets some minutes pass. The mirrors get turns after each write, and when a decision has asked for one.
// The last wave is first, as that is the harder order.
func (r *rollout) run(minutes int) {
	for end := r.minute + minutes; r.minute < end; {
		for wrote := true; wrote; {
			wrote = false
			r.retryAt = time.Time{}
			for _, namespace := range slices.Backward(waveNames) {
				wrote = r.turn(namespace) || wrote
			}
		}
		r.minute++
		for r.minute < end && (r.retryAt.IsZero() || r.now().Before(r.retryAt)) {
			r.minute++
		}
	}
}

func (r *rollout) turn(namespace string) (wrote bool) {
	d := plan.Decide(r.world(), Ref(namespace+"/db"))
	r.retryAt = plan.Earliest(r.retryAt, d.RetryAt)
	if d.Schedule != nil {
		r.records[d.Mirror] = d.WaveRecord()
	}
	if d.Action == plan.None || namespace == r.sick {
		return false
	}
	written := plan.Stamp(d, r.now())
	r.Complete(written, d.Donor())
	r.Objects[d.Mirror] = Parsed(written)
	if d.Withheld.Action == plan.None {
		delete(r.records, d.Mirror)
	}
	if d.EndsWait() {
		r.arrived[namespace+" "+r.value(namespace)] = r.minute
		r.cutShort = problem.NonZero(append(r.cutShort, d.Schedule.CutShort)...)
	}
	return true
}

// minutesOf lists when each wave got the value, with -1 for never.
func (r *rollout) minutesOf(value string) (minutes []int) {
	for _, namespace := range waveNames {
		minute, arrived := r.arrived[namespace+" "+value]
		if !arrived {
			minute = -1
		}
		minutes = append(minutes, minute)
	}
	return minutes
}

func TestWavesGoOneWaitApart(t *testing.T) {
	r := newRollout()
	r.set("new")
	r.run(1)
	d := plan.Decide(r.world(), Ref("canary/db"))
	assert.Equal(t, plan.Waiting, d.State())
	assert.Equal(t, Now.Add(30*time.Minute+2*time.Second).UTC(), d.RetryAt.UTC())
	r.run(200)
	assert.Equal(t, []int{0, 31, 62, 93}, r.minutesOf("new"))
	assert.Empty(t, r.cutShort)
	assert.Zero(t, r.Objects[Ref("rest/db")].WaitingSince())
}

func TestOneNewerValueGetsEveryWaitInFull(t *testing.T) {
	for at := 1; at < 100; at += 7 {
		r := newRollout()
		r.set("new")
		r.run(at)
		r.set("newer")
		r.run(200)
		assert.Equal(t, []int{at, at + 31, at + 62, at + 93}, r.minutesOf("newer"))
	}
}

func TestSourceThatKeepsChangingStarvesNoWaveAndKeepsTheOrder(t *testing.T) {
	for _, every := range []int{3, 7, 17, 29} {
		r := newRollout()
		var values []string
		for r.minute < 15*waveMinutes {
			values = append(values, fmt.Sprint("v", r.minute))
			r.set(values[len(values)-1])
			r.run(every)
		}
		assert.NotEqual(t, "old", r.value("rest"), every)
		assert.Contains(t, r.cutShort, problem.CutShortByChanges())
		for _, value := range values {
			minutes := r.minutesOf(value)
			for wave := 1; wave < len(minutes); wave++ {
				skipsAWave := minutes[wave] >= 0 && (minutes[wave-1] < 0 || minutes[wave-1] > minutes[wave])
				assert.False(t, skipsAWave, "every %d minutes, %s arrived at %v", every, value, minutes)
			}
		}
	}
}

func TestSickNamespaceHoldsTheRestOnlyUpToALimit(t *testing.T) {
	for sick, want := range map[string][]int{
		"staging": {-1, 91, 122, 153},
		"canary":  {0, -1, 152, 183},
		"rest":    {0, 31, 62, -1},
	} {
		r := newRollout()
		r.sick = sick
		r.set("new")
		r.run(400)
		assert.Equal(t, want, r.minutesOf("new"), sick)
	}

	r := newRollout()
	r.sick = "staging"
	r.set("new")
	r.run(2)
	assert.Equal(t, problem.WaveStalled([]string{"staging"}), plan.Decide(r.world(), Ref("canary/db")).Problem)
	r.run(40)
	r.sick = ""
	r.run(200)
	assert.Equal(t, []int{42, 73, 104, 135}, r.minutesOf("new"), "once it has healed, the whole wait follows")
}

func TestNoRestartOrPauseShortensAWait(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for range 200 {
		r := newRollout()
		r.set("new")
		value := "new"
		for range 1 + random.IntN(5) {
			r.run(random.IntN(40))
			length := random.IntN(300)
			pauses := random.IntN(2) == 0
			if pauses {
				r.annotate(annotation.Paused, "true")
				before := maps.Clone(r.arrived)
				r.run(length + 1)
				require.Equal(t, before, r.arrived, "nothing goes during a pause")
			} else {
				r.minute += length
				r.restart()
			}
			if random.IntN(2) == 0 {
				value = fmt.Sprint("v", r.version)
				r.set(value)
			}
			r.annotate(annotation.Paused, "false")
		}
		r.run(4 * waveMinutes)
		minutes := r.minutesOf(value)
		for wave := 1; wave < len(minutes); wave++ {
			require.GreaterOrEqual(t, minutes[wave], minutes[wave-1]+waveMinutes, minutes)
		}
	}
}

func TestRunsOfOnceLetOneWaveGoEach(t *testing.T) {
	const day = 24 * 60
	r := newRollout()
	r.set("new")
	for range waveNames {
		r.restart()
		r.began = time.Time{}
		r.run(1)
		r.minute += day - 1
	}
	assert.Equal(t, []int{0, day, 2 * day, 3 * day}, r.minutesOf("new"))
}

func TestRunsOfOnceNeitherHurryASecondValueNorStarve(t *testing.T) {
	r := newRollout()
	r.annotate(annotation.Waves, "env=staging")
	for _, step := range []struct{ value, rest string }{{"a", "old"}, {"b", "old"}, {"c", "c"}} {
		r.set(step.value)
		r.restart()
		r.began = time.Time{}
		r.run(1)
		assert.Equal(t, step.rest, r.value("rest"))
		r.minute += 24 * 60
	}
}

func TestMirrorThatHasRefusedOneValueStillWaitsForTheNext(t *testing.T) {
	r := newRollout()
	r.sick = "canary"
	for _, value := range []string{"a", "b", "c"} {
		r.set(value)
		r.run(1000)
	}
	r.sick = ""
	r.set("d")
	r.run(100)
	assert.Equal(t, []int{3000, 3031, 3062, 3093}, r.minutesOf("d"))
}

func TestTimeOfAPauseCountsTowardsTheWait(t *testing.T) {
	r := newRollout()
	r.set("new")
	r.run(5)
	r.annotate(annotation.Paused, "true")
	r.run(500)
	r.annotate(annotation.Paused, "false")
	r.run(100)
	assert.Equal(t, []int{0, 505, 536, 567}, r.minutesOf("new"))
}

func TestEmptyWaveIsSkippedButNeverTheOnlyWait(t *testing.T) {
	r := newRollout()
	r.annotate(annotation.Waves, "env=staging; env=nowhere; env=canary")
	r.set("new")
	r.run(100)
	assert.Equal(t, []int{0, 31, 62, 62}, r.minutesOf("new"))

	r = newRollout()
	r.annotate(annotation.Waves, "staging; canary")
	r.set("new")
	r.run(1)
	assert.Equal(t, problem.WaveEmpty(), plan.Decide(r.world(), Ref("rest/db")).Problem)
	r.run(100)
	assert.Equal(t, []int{31, 31, 31, 31}, r.minutesOf("new"))
}

func TestCertificateGoesBeforeItExpiresWhateverHoldsIt(t *testing.T) {
	old, _ := KeyPair(Now.Add(40 * time.Minute))
	renewed, _ := KeyPair(Now.Add(24 * time.Hour))
	for key, text := range map[annotation.Key]string{
		annotation.WaveWait: "24h", annotation.Paused: "true", annotation.Waves: "a b c",
	} {
		r := newRollout()
		r.set(old)
		for _, namespace := range waveNames {
			delete(r.Objects, Ref(namespace+"/db"))
		}
		r.run(1)
		r.notes[key] = text
		r.set(old + "\n")
		r.run(15)
		assert.Equal(t, old, r.value("rest"), "what renews nothing still waits")
		r.set(renewed)
		r.run(1)
		assert.Equal(t, renewed, r.value("rest"), key)
		assert.Contains(t, r.cutShort, problem.CutShortByCertificate())
	}
}

func TestCertificateInsideATemplateIsNotHeldEither(t *testing.T) {
	old, _ := KeyPair(Now.Add(10 * time.Minute))
	renewed, _ := KeyPair(Now.Add(24 * time.Hour))
	for _, text := range []string{`{"ca": "$(value | json)"}`, "ca: $(value | base64)\nuser: a", "?ca=$(value | url)"} {
		r := newRollout()
		r.notes = Notes{annotation.TemplateFor("config"): text, annotation.Keys: "config"}
		r.set(old)
		r.run(1)
		before := r.Objects[Ref("rest/db")].Body.Digest
		r.notes[annotation.Paused] = "true"
		r.set(renewed)
		r.run(1)
		assert.NotEqual(t, before, r.Objects[Ref("rest/db")].Body.Digest, text)
	}
}
