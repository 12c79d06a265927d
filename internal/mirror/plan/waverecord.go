package plan

import (
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/object"
)

// This file has what is kept of a mirror's wait for its wave: two marks, which outlast the controller, and a record.

// waitMarks are the times in those marks. Each is zero if its mark is absent.
type waitMarks struct {
	// since is when the mirror began to wait. nextSince is when no earlier wave was waiting any more.
	since, nextSince time.Time
}

// waitMarks passes over a time from before the mirror was made, as a backup would bring back.
func (o *Object) waitMarks() waitMarks {
	read := func(mark annotation.Key) time.Time {
		at, err := time.Parse(time.RFC3339, mark.In(o.Annotations))
		if err != nil || at.Before(o.CreatedAt) {
			return time.Time{}
		}
		return at
	}
	return waitMarks{since: read(annotation.WaitingSince), nextSince: read(annotation.NextSince)}
}

// WaitingSince is when an update for the mirror was first held by waves or a pause, by its mark. It is zero if none is.
func (o *Object) WaitingSince() time.Time { return o.waitMarks().since }

func (o *Object) hasWaitMarks() bool {
	return annotation.WaitingSince.In(o.Annotations) != "" || annotation.NextSince.In(o.Annotations) != ""
}

func (m waitMarks) setIn(annotations map[string]string) {
	set := func(mark annotation.Key, at time.Time) {
		setMark(annotations, mark, "")
		if !at.IsZero() {
			setMark(annotations, mark, display.Time(at))
		}
	}
	set(annotation.WaitingSince, m.since)
	set(annotation.NextSince, m.nextSince)
}

// WaveRecord is what a controller remembers of a mirror whose source has waves or a pause.
// Without its record, a mirror only waits longer. The zero WaveRecord is none.
type WaveRecord struct {
	// waitMarks stand in for marks that cannot be written, or that someone removes.
	waitMarks
	// values counts the different contents that the mirror has waited for. The last of them is lastValue.
	values    int
	lastValue object.Digest
	// firstReady is when the earlier waves first had one of those.
	firstReady time.Time

	// content is what the mirror held when it was last seen without drift. lastWrite is its mark of that time.
	content   *outline.Outline
	lastWrite string
}

// lastWrite changes with each write by a controller.
func (o *Object) lastWrite() string {
	return o.sourceVersion() + " " + annotation.ReflectedDataAt.In(o.Annotations)
}

// nextRecord brings the record up to date. The decision's Schedule must know whether the change is an update.
func (d Decision) nextRecord(w World, record WaveRecord) WaveRecord {
	if d.Schedule.IsUpdate || len(d.changedKeys()) == 0 {
		record.content = d.Current.Outline
		record.lastWrite = d.Current.lastWrite()
	}
	if !d.Schedule.IsUpdate {
		return record.withoutWait()
	}

	// What is remembered counts first, so an edit of the marks gains nothing while the controller runs.
	now := w.Now.Truncate(time.Second)
	marked := d.Current.waitMarks()
	if record.since.IsZero() {
		record.since = Earliest(marked.since, now)
		if !marked.nextSince.IsZero() {
			record.nextSince = Earliest(marked.nextSince, now)
		}
	}
	if value := d.Desired.Body.Digest; value != record.lastValue {
		record.lastValue = value
		record.values++
	}
	return record
}

func (r WaveRecord) withoutWait() WaveRecord {
	return WaveRecord{content: r.content, lastWrite: r.lastWrite}
}

func (r *WaveRecord) stopLimits() {
	r.nextSince = time.Time{}
	r.firstReady = time.Time{}
	r.values = 0
}

// IsWaiting reports whether waves, a pause, or a mistake in those, holds the mirror's update.
func (d Decision) IsWaiting() bool {
	return d.Schedule != nil && (d.State().Summary() == Waiting || d.Reason == InvalidWaves)
}

// WaveRecord is the record to keep after the decision, which must have a Schedule.
func (d Decision) WaveRecord() WaveRecord {
	_, isHeld := upkeepFor[d.Reason]
	if isHeld && !d.IsWaiting() {
		return d.Schedule.record.withoutWait() // The time for which another gate holds the update is no part of a wait.
	}
	return d.Schedule.record
}

// wantedWaitMarks are for the upkeep of a held mirror.
func (d Decision) wantedWaitMarks() waitMarks {
	if !d.IsWaiting() {
		return waitMarks{}
	}
	return d.Schedule.record.waitMarks
}
