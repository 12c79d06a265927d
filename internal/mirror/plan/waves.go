package plan

import (
	"cmp"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/problem"
)

// This file has the gate for a source's waves and its pause, and says when an update may pass that gate.
// Which changes count as updates is in newvalue.go, and how the earlier waves stand is in rollout.go.
//
// An update in a later wave goes at the earliest of these times:
//
//	The earlier waves have the value, and the wait has passed   the usual case
//	They have it, and newer values keep starting the wait again  so that no wave starves
//	A limit has passed, whatever they have                       so that no namespace holds the rest for ever
//	The mirror's certificate is about to expire                  even during a pause

const (
	// markSlack is added to a wait, as a mark has whole seconds, and is made before its write arrives.
	markSlack = 2 * time.Second
	// shortestStep is the least that the limit allows for one wave, however short the wait is.
	shortestStep = 10 * time.Second
	// stalledAfter is the longest that a wave may lack the value before a Warning.
	stalledAfter = time.Minute
	// valuesToStarve is how many values a mirror must have waited for, before a further one starts no new wait.
	valuesToStarve = 3
	// patienceWithWaves stretches the limit while an earlier wave waits again, so that the waves keep their order.
	patienceWithWaves = 3
	// certificateMargin is how long before its certificate expires a mirror gets the next one.
	certificateMargin = 30 * time.Minute
)

// Schedule is the place of a mirror in its source's rollout.
type Schedule struct {
	// Wave is 0 if the source has no waves, or the mirror's is not known.
	Wave int
	// MustWait is set if the mirror's change is an update that waves and a pause apply to, even if its turn has come.
	MustWait bool
	// Start is when that update may go, or zero if that is not known yet.
	Start time.Time
	// CutShort is set if the Start is earlier than the waves and the pause would have it, and says why.
	CutShort problem.Problem
	// Rollout is nil unless the update comes after an earlier wave, and the World knows how those stand.
	Rollout *Rollout

	record WaveRecord
	// trouble is what is wrong with the earlier waves, from troubleAt on.
	trouble   problem.Problem
	troubleAt time.Time
}

// startBy moves the Start to the time, if that is earlier. A zero time changes nothing.
func (s *Schedule) startBy(at time.Time, cutShort problem.Problem) {
	if !at.IsZero() && (s.Start.IsZero() || at.Before(s.Start)) {
		s.Start = at
		s.CutShort = cutShort
	}
}

// IsStartSettled is false if the Start is not known, or is only the latest that it can be.
func (s *Schedule) IsStartSettled() bool {
	earlierHaveValue := s.Rollout != nil && s.Rollout.before(s.Wave).haveValue()
	return !s.Start.IsZero() && earlierHaveValue
}

func (s *Schedule) hasStarted(now time.Time) bool { return !s.Start.IsZero() && !now.Before(s.Start) }

// Waves are those of the decision's source, which must exist.
func (d Decision) Waves() rules.Waves { return d.SourceObject.Rules.Source.Waves() }

// schedule takes a decision that has not met the gates. It does nothing unless the source has waves or a pause.
func schedule(w World, d *Decision) {
	if !d.permitted || !d.SourceObject.Rules.Source.HoldsUpdates() {
		return
	}
	waves := d.Waves()
	s := &Schedule{Wave: waves.Of(d.namespace), record: w.Memory.WaveRecord(d.Mirror)}
	d.Schedule = s
	if d.Desired == nil || d.Current == nil {
		return
	}
	s.MustWait = d.bringsNewValue() && !d.repairsDrift(s.record)
	s.record = d.nextRecord(w, s.record)
	if !s.MustWait {
		return
	}

	switch {
	case waves.Paused, waves.Invalid != "", s.Wave == 0:
		// The limits must not run meanwhile, or every wave would go at once afterwards.
		s.record.stopLimits()
	case s.Wave == 1:
		s.Start = w.Now
	case !w.SkipWaves:
		s.follow(w, w.Memory.Rollout(d.SourceObject))
	}
	if !s.hasStarted(w.Now) {
		s.startBy(d.certificateDeadline(), problem.CutShortByCertificate())
	}
}

// follow sets the Start of an update in a later wave, and brings the record up to date. The rollout may be nil.
func (s *Schedule) follow(w World, rollout *Rollout) {
	if rollout == nil {
		return
	}
	s.Rollout = rollout
	earlier := rollout.before(s.Wave)
	wait := rollout.Rules.Wait
	if wait > 0 {
		wait += markSlack
	}

	if earlier.haveValue() {
		s.startBy(latest(earlier.arrived, s.record.Since).Add(wait), problem.Problem{})
		if s.hasStarted(w.Now) {
			s.record.stopLimits() // If the write fails, a newer value must not find that the limits have passed.
			return
		}
		s.startOnceStarved(w, wait)
	}
	step := max(wait, shortestStep)
	s.startAtLimit(w, earlier, step)

	switch {
	case s.record.LimitFrom.IsZero():
	case len(earlier.laggards) > 0:
		s.trouble = problem.WaveStalled(earlier.laggards)
		s.troubleAt = latest(s.record.LimitFrom, earlier.laggingSince).Add(min(step, stalledAfter))
	case earlier.mirrors == 0:
		s.trouble = problem.WaveEmpty()
	}
}

// startOnceStarved is for an update whose earlier waves have the value.
func (s *Schedule) startOnceStarved(w World, wait time.Duration) {
	record := &s.record
	record.firstArrival = cmp.Or(record.firstArrival, wholeSecond(w.Now))
	if record.values >= valuesToStarve {
		record.StarvedAt = cmp.Or(record.StarvedAt, record.firstArrival.Add(2*wait).Truncate(time.Second))
	}
	if !record.StarvedAt.IsZero() {
		s.startBy(latest(record.StarvedAt, w.Memory.Began().Add(2*wait)), problem.CutShortByChanges())
	}
}

// startAtLimit leaves one newer value the time to pass through all the earlier waves, also after a restart.
// step is the time that it allows for one wave.
func (s *Schedule) startAtLimit(w World, earlier earlierWaves, step time.Duration) {
	record := &s.record
	if !earlier.waiting {
		record.LimitFrom = cmp.Or(record.LimitFrom, wholeSecond(w.Now))
	}
	if record.LimitFrom.IsZero() {
		return
	}
	length := time.Duration(s.Wave) * step
	if earlier.waiting {
		length *= patienceWithWaves
	}
	limit := latest(record.LimitFrom.Add(step), w.Memory.Began()).Add(length)

	// --once has no Began. Were the limit renewed at every run, a source that keeps changing would starve the wave.
	if w.Now.After(limit.Add(step)) && !record.LimitRenewed {
		record.LimitFrom = wholeSecond(w.Now)
		record.LimitRenewed = true
		limit = record.LimitFrom.Add(step + length)
	}
	s.startBy(limit, problem.CutShortByLimit(earlier.laggards))
}

// certificateDeadline is when the mirror must have the update, as that renews a certificate. It is zero if none.
func (d Decision) certificateDeadline() (deadline time.Time) {
	for _, key := range d.changedKeys(d.given) {
		end := d.Current.Outline.LeafEnd(key)
		if !end.IsZero() && outline.LeafEnd(d.given.Value(key)).After(end) {
			deadline = Earliest(deadline, end.Add(-certificateMargin))
		}
	}
	return deadline
}

// awaitedWave holds an update until its Start.
func awaitedWave(w World, d Decision) Hold {
	s := d.Schedule
	if s == nil || !s.MustWait || s.hasStarted(w.Now) {
		return Hold{}
	}
	switch waves := d.Waves(); {
	case waves.Invalid != "", s.Wave == 0 && waves.Count() > 0 && w.Scope.Watched != nil:
		return Hold{Reason: InvalidWaves, Until: s.Start} // The source has a Warning of its own.
	case waves.Paused:
		return Hold{Reason: SourcePaused, Until: s.Start, Problem: problem.UpdatesPaused()}
	case s.Wave == 0:
		return Hold{Reason: AwaitsCache, Until: s.Start}
	case w.SkipWaves:
		return Hold{}
	case w.Now.Before(s.troubleAt):
		return Hold{Reason: AwaitsWave, Until: Earliest(s.Start, s.troubleAt)}
	default:
		return Hold{Reason: AwaitsWave, Until: s.Start, Problem: s.trouble}
	}
}

// GoesInWave reports whether the decision's write is an update that the mirror's wave lets out.
func (d Decision) GoesInWave() bool {
	return d.EndsWait() && d.Schedule.Wave != 0
}

// EndsWait reports whether the decision's write is an update that waves and a pause have let through.
func (d Decision) EndsWait() bool {
	return d.Schedule != nil && d.Schedule.MustWait && d.Withheld.Action == None
}

// waveSelector is empty unless the namespace's labels have put an update into one of the listed waves.
func (d Decision) waveSelector(w World) string {
	if !d.EndsWait() || w.Scope.Watched != nil {
		return ""
	}
	return d.Waves().Selector(d.Schedule.Wave)
}

func explainWave(d Decision) Cause {
	s := d.Schedule
	cause := Cause{
		Rule: annotation.Waves.Name(),
		Why:  "it is in " + d.Waves().Name(s.Wave) + ", which " + s.WhenItStarts(),
		Fix:  "to go on sooner, shorten " + annotation.WaveWait.Name(),
	}
	if !d.Problem.IsZero() {
		cause.Why += "; " + d.Problem.Why()
		cause.Fix = d.Problem.Fix
	}
	return cause
}

// WhenItStarts says that of a wave which waits, as in "starts at 2027-01-02T09:30:00Z".
func (s *Schedule) WhenItStarts() string {
	const usual = "starts once the wave before it has the value, and the wait has passed"
	switch {
	case s.Start.IsZero():
		return usual
	case s.IsStartSettled():
		return "starts at " + display.Time(s.Start)
	default:
		return usual + ", or else at " + display.Time(s.Start)
	}
}

func explainInvalidWaves(d Decision) Cause {
	return unreadable(cmp.Or(d.Waves().Invalid, annotation.Waves))(d)
}
