package plan

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file works out how far a source's present value has come, wave by wave, from its mirrors in all clusters.

// Rollout is that, for one version of the source. It is never changed.
type Rollout struct {
	Version string
	Rules   rules.Waves
	Waves   []Wave
	// Unseen names the clusters that have not been listed, and may have mirrors in any wave. The hub is "".
	Unseen []string
	// Unread names the objects that must be read before it is known how some mirrors stand.
	Unread []object.Ref
}

// Wave is how the mirrors of one wave stand. Each of them has the value, waits, or lags.
type Wave struct {
	// Current counts the mirrors that have the value. Arrived is when the last of them got it.
	Current int
	Arrived time.Time
	// Waiting lists the mirrors whose turn has not come, or that have yet to be read.
	Waiting []object.Ref
	// Lagging lists the mirrors that should have the value by now. laggingSince is the oldest of their last writes.
	Lagging      []object.Ref
	laggingSince time.Time
	// Next is the Schedule of the waiting mirror that goes first, or nil.
	Next *Schedule
}

// Mirrors counts the wave's mirrors.
func (w Wave) Mirrors() int { return w.Current + len(w.Waiting) + len(w.Lagging) }

// SurveyRollout takes a source that has waves and has been read, and the World of each cluster that has been listed.
func SurveyRollout(source *Object, worlds []World) *Rollout {
	waves := source.Rules.Source.Waves()
	r := &Rollout{Version: source.Version, Rules: waves, Waves: make([]Wave, waves.Count())}
	unseen := sets.New(source.Rules.Source.Clusters()...).Insert("")
	members := make([][]member, waves.Count())
	for _, w := range worlds {
		unseen.Delete(w.TargetName)
		w.Source = withSource{Cluster: w.Source, source: source}
		w.SkipWaves = true
		w.Scope.MassDeleteGrace = 0 // The count for that grace would ask for this very Rollout.
		for _, ref := range DirectTargets(w, source.Ref) {
			if d := Decide(w, ref); d.Source == source.Ref && d.countsInWave() {
				members[d.Schedule.Wave-1] = append(members[d.Schedule.Wave-1], newMember(&w, d))
			}
		}
	}
	r.Unseen = sets.List(unseen)
	// In order, as it depends on the earlier waves whether a mirror still waits.
	for i := range r.Waves {
		r.Waves[i] = r.tally(members[i])
	}
	return r
}

// countsInWave leaves out a mirror that CannotBeFilled, as that holds no old value.
func (d Decision) countsInWave() bool {
	if d.Schedule == nil || d.Schedule.Wave == 0 || !d.State().Counts() {
		return false
	}
	return !d.CannotBeFilled()
}

// CannotBeFilled picks a mirror that has never had the data, and that a user must first make way for.
func (d Decision) CannotBeFilled() bool {
	return d.State() == Blocked && (d.Current == nil || !d.Current.wasFilled() || d.Unrelated())
}

// member is what a Rollout needs of a decision.
type member struct {
	world    *World
	ref      object.Ref
	current  *Object
	schedule *Schedule
	reason   Reason
	// passes is set if no gate but the one for waves objects to the mirror's change.
	passes bool
	read   Read
}

func newMember(w *World, d Decision) member {
	passes := d.Action != None && d.Withheld.Action == None
	return member{
		world: w, ref: d.Mirror, current: d.Current, schedule: d.Schedule, reason: d.Reason, passes: passes, read: d.Read,
	}
}

func (r *Rollout) tally(members []member) (wave Wave) {
	var arrival arrival
	for _, m := range members {
		if m.reason == AwaitsRead {
			r.Unread = append(r.Unread, m.read.Ref)
		}
		switch {
		case m.reason == Matches, m.reason == MetadataDiffers, m.reason == AlteredByAdmission:
			wave.Current++
			arrival.add(m.current)
		case m.reason == AwaitsRead && m.world.Target.Fresh(m.ref) && !m.world.Memory.Stalled(m.ref):
			wave.Waiting = append(wave.Waiting, m.ref)
		case r.stillWaits(m):
			wave.Waiting = append(wave.Waiting, m.ref)
			if wave.Next == nil || Earliest(wave.Next.Start, m.schedule.Start) != wave.Next.Start {
				wave.Next = m.schedule
			}
		default:
			wave.addLagging(m)
		}
	}
	wave.Arrived = arrival.time()
	return wave
}

// stillWaits completes the member's Schedule, by the waves that have been tallied.
func (r *Rollout) stillWaits(m member) bool {
	switch {
	case m.reason == SourcePaused, m.reason == InvalidWaves:
		return true
	case !m.passes, !m.schedule.MustWait, m.schedule.hasStarted(m.world.Now):
		return false
	}
	m.schedule.follow(*m.world, r)
	return !m.schedule.hasStarted(m.world.Now)
}

func (w *Wave) addLagging(m member) {
	var written time.Time
	if m.current != nil {
		written = m.current.WrittenAt()
	}
	if w.Lagging == nil || written.Before(w.laggingSince) {
		w.laggingSince = written
	}
	w.Lagging = append(w.Lagging, m.ref)
}

// arrival finds when a wave got the value. A mirror that was made with the value counts only
// if no other was updated. Otherwise each new namespace in a wave would start the next wave's wait again.
type arrival struct{ lastUpdate, firstCreation time.Time }

func (a *arrival) add(mirror *Object) {
	changed := mirror.MarkedDataAge().Latest
	if changed.IsZero() {
		changed = latest(mirror.WrittenAt(), mirror.CreatedAt)
	}
	if changed.After(mirror.CreatedAt.Add(time.Second)) {
		a.lastUpdate = latest(a.lastUpdate, changed)
	} else {
		a.firstCreation = Earliest(a.firstCreation, changed)
	}
}

func (a *arrival) time() time.Time {
	if a.lastUpdate.IsZero() {
		return a.firstCreation
	}
	return a.lastUpdate
}

// earlierWaves sums up the waves before some wave.
type earlierWaves struct {
	mirrors int
	waiting bool
	arrived time.Time
	// laggards names the places in the nearest wave with mirrors that lack the value, and the clusters not seen.
	// A laggard further back does not count, as the waves after it have already gone on without it.
	laggards     []string
	laggingSince time.Time
}

func (e earlierWaves) haveValue() bool { return !e.waiting && len(e.laggards) == 0 }

func (r *Rollout) before(number int) (e earlierWaves) {
	var nearest Wave
	for _, wave := range r.Waves[:number-1] {
		e.mirrors += wave.Mirrors()
		e.waiting = e.waiting || wave.Waiting != nil
		e.arrived = latest(e.arrived, wave.Arrived)
		if wave.Mirrors() > 0 {
			nearest = wave
		}
	}
	e.laggingSince = nearest.laggingSince
	e.laggards = r.laggards(nearest)
	return e
}

// laggards names at most a few places, as each waiting mirror asks for them.
func (r *Rollout) laggards(wave Wave) (places []string) {
	const maxPlaces = 3
	for _, cluster := range r.Unseen {
		places = append(places, object.Ref{Cluster: cluster, Namespace: "*"}.Place())
	}
	for _, mirror := range wave.Lagging[:min(len(wave.Lagging), maxPlaces)] {
		places = append(places, mirror.Place())
	}
	if len(wave.Lagging) > maxPlaces {
		places = append(places, "others")
	}
	return slices.Compact(places)
}

// Behind lists the mirrors in the later waves that lack the value, whose decisions depend on the Rollout.
func (r *Rollout) Behind() (mirrors []object.Ref) {
	for _, wave := range r.Waves[1:] {
		mirrors = slices.Concat(mirrors, wave.Waiting, wave.Lagging)
	}
	return mirrors
}

// DecidesAlike reports whether each mirror would get the same Schedule from both. other may be nil.
func (r *Rollout) DecidesAlike(other *Rollout) bool {
	if other == nil || other.Version != r.Version || len(other.Waves) != len(r.Waves) {
		return false
	}
	for number := 2; number <= len(r.Waves); number++ {
		a := r.before(number)
		b := other.before(number)
		sameTimes := a.arrived.Equal(b.arrived) && a.laggingSince.Equal(b.laggingSince)
		if !sameTimes || a.waiting != b.waiting || a.mirrors != b.mirrors || !slices.Equal(a.laggards, b.laggards) {
			return false
		}
	}
	return true
}

// HasRollout reports whether the object is a source with waves that can be told apart, and has been read.
func (o *Object) HasRollout() bool {
	return o != nil && o.Rules.Shares() && o.Rules.Source.Waves().Count() > 0 && o.Offers != nil
}
