package mirror

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/queue"
	"github.com/reflector/reflector/internal/object"
)

// This file lets the mirrors of a later wave know how the earlier waves stand, in every cluster.

// unseenRetry is how often a rollout looks again whether a cluster has been listed.
const unseenRetry = 2 * time.Second

// rollouts has a survey of each source whose update is on its way through waves, so
// that no mirror has to look at all the others. The runs of one term share it.
type rollouts struct {
	began time.Time

	mu sync.Mutex
	// runs has each cluster's, by name. The hub's is under "".
	runs     map[string]*run
	bySource map[object.Ref]*survey
}

type survey struct {
	mu     sync.Mutex
	latest *plan.Rollout
	// announced is set once every mirror that is behind has been queued since latest was made.
	announced bool
}

// newRollouts takes the start of the term, or zero for a term that is too short to wait out anything.
func newRollouts(began time.Time) *rollouts {
	return &rollouts{began: began, runs: map[string]*run{}, bySource: map[object.Ref]*survey{}}
}

// join counts the run's cluster in each survey, until leave is called.
func (r *rollouts) join(member *run) (leave func()) {
	name := member.cluster.Name()
	r.mu.Lock()
	defer r.mu.Unlock()
	r.runs[name] = member
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.runs, name)
	}
}

func (r *rollouts) runIn(cluster string) *run {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.runs[cluster]
}

func (r *rollouts) worlds() (worlds []plan.World) {
	r.mu.Lock()
	runs := maps.Clone(r.runs)
	r.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(runs)) {
		if runs[name].cluster.Synced() {
			worlds = append(worlds, runs[name].world())
		}
	}
	return worlds
}

func (r *rollouts) surveyOf(source object.Ref) *survey {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.bySource[source] == nil {
		r.bySource[source] = &survey{}
	}
	return r.bySource[source]
}

func (r *rollouts) forget(source object.Ref) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.bySource, source)
}

// of makes a survey only if there is none of that version of the source. checkRollout keeps it up to date.
func (r *rollouts) of(source *plan.Object) *plan.Rollout {
	s := r.surveyOf(source.Ref)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == nil || s.latest.Version != source.Version {
		s.latest = plan.SurveyRollout(source, r.worlds())
		s.announced = false
	}
	return s.latest
}

// refresh makes a new survey, and reports whether the mirrors that are behind must hear of it.
func (r *rollouts) refresh(source *plan.Object) (_ *plan.Rollout, isNews bool) {
	s := r.surveyOf(source.Ref)
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.latest
	s.latest = plan.SurveyRollout(source, r.worlds())
	isNews = !s.announced || !s.latest.DecidesAlike(before)
	s.announced = true
	return s.latest, isNews
}

// queueCheck is for news of a source or of one of its mirrors. It does nothing unless a mirror waits for a wave.
func (r *rollouts) queueCheck(source object.Ref, mirrorWaits bool) {
	r.mu.Lock()
	hub := r.runs[""]
	underWay := r.bySource[source] != nil
	r.mu.Unlock()
	if hub != nil && (underWay || mirrorWaits) {
		hub.add(queue.CheckRollout, source, source)
	}
}

// checkRollout surveys a source's waves again, and queues the mirrors whose turn may have come.
func (r *run) checkRollout(turn *queue.Turn) {
	source, _ := r.cluster.World().Source.Object(turn.Ref)
	if !source.HasRollout() {
		r.rollouts.forget(turn.Ref) // If the source has only yet to be read, each mirror gets a turn after that.
		return
	}
	rollout, isNews := r.rollouts.refresh(source)
	behind := rollout.Behind()
	if len(behind) == 0 {
		r.rollouts.forget(source.Ref)
		return
	}
	if len(rollout.Unseen) > 0 && r.once == nil {
		turn.RetryAt(time.Now().Add(unseenRetry))
	}
	if !isNews {
		return
	}
	for _, mirror := range behind {
		if owner := r.rollouts.runIn(mirror.Cluster); owner != nil {
			owner.add(queue.SyncMirror, mirror, source.Ref)
		}
	}
}

// waveRecord is a plan.WaveRecord, and the source that the mirror had.
type waveRecord struct {
	plan.WaveRecord
	source object.Ref
}

// recordWave takes the last decision of a turn.
func (r *run) recordWave(d plan.Decision) {
	old, had := r.memory.waves.get(d.Mirror)
	if d.Schedule != nil {
		r.memory.waves.put(d.Mirror, waveRecord{WaveRecord: d.WaveRecord(), source: d.Source})
		r.rollouts.queueCheck(d.Source, d.Reason == plan.AwaitsWave)
	} else if had {
		r.memory.waves.forget(d.Mirror)
	}
	if had && (d.Schedule == nil || old.source != d.Source) {
		r.rollouts.queueCheck(old.source, false) // The mirror has left its wave.
	}
}

// recordWaveWrite takes a write that has succeeded, as the turn's next decision must go by that.
func (r *run) recordWaveWrite(d plan.Decision) {
	if d.Schedule == nil {
		return
	}
	record := waveRecord{source: d.Source} // After a fill, the next update waits afresh.
	if d.IsWaiting() {
		record.WaveRecord = d.WaveRecord()
	}
	r.memory.waves.put(d.Mirror, record)
}
