package plan

import (
	"encoding/json"
	"time"

	"k8s.io/apimachinery/pkg/util/resourceversion"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/object"
)

// This file has what is kept of a mirror's wait for its wave: a mark, which outlasts the controller, and a record.

// waitMark is the JSON in reflected-wait. The zero waitMark is none. Its times have whole seconds.
type waitMark struct {
	// Since is when the mirror began to wait.
	Since time.Time `json:"since"`
	// LimitFrom is when its limit began to run, as no earlier wave was waiting any more.
	LimitFrom time.Time `json:"limitFrom,omitzero"`
	// LimitRenewed is set once the limit has been started again, as it had passed while no controller ran.
	LimitRenewed bool `json:"limitRenewed,omitzero"`
	// StarvedAt is set for a mirror whose source keeps changing. From then on it needs no wait after the wave before.
	StarvedAt time.Time `json:"starvedAt,omitzero"`
}

// waitMark passes over a mark from before the mirror was made, as a backup would bring back.
func (o *Object) waitMark() (mark waitMark) {
	err := json.Unmarshal([]byte(annotation.ReflectedWait.In(o.Annotations)), &mark)
	if err != nil || mark.Since.Before(o.CreatedAt) {
		return waitMark{}
	}
	return mark
}

// WaitingSince is when waves or a pause first held an update for the mirror, by its mark. It is zero if none do.
func (o *Object) WaitingSince() time.Time { return o.waitMark().Since }

func (m waitMark) setIn(annotations map[string]string) {
	var encoded []byte
	if !m.Since.IsZero() {
		encoded, _ = json.Marshal(m) // Times up to the present always encode.
	}
	setMark(annotations, annotation.ReflectedWait, string(encoded))
}

func wholeSecond(t time.Time) time.Time { return t.UTC().Truncate(time.Second) }

// WaveRecord is what a controller remembers of a mirror whose source has waves or a pause.
// Without its record, a mirror only waits longer. The zero WaveRecord is none.
type WaveRecord struct {
	// waitMark stands in for a mark that cannot be written, or that someone edits.
	waitMark
	// published is the record's waitMark as of the last time that the mirror had the same.
	published waitMark
	// filledFrom is the version of the source that the mirror has had throughout the wait.
	filledFrom string
	// sourceWasOlder is set if the source was last seen at a version from before filledFrom.
	sourceWasOlder bool
	// values counts the different contents that the mirror has waited for. The last of them is lastValue.
	values    int
	lastValue object.Digest
	// firstArrival is when the earlier waves were first found to have one of those.
	firstArrival time.Time

	// content is what the mirror held when it was last seen without drift. lastWrite is its mark of that time.
	content   *outline.Outline
	lastWrite string
}

// lastWrite changes with each write of data by a controller.
func (o *Object) lastWrite() string {
	marks := o.Annotations
	return o.sourceVersion() + " " + annotation.ReflectedDataAt.In(marks) + " " + annotation.ReflectedData.In(marks)
}

// nextRecord brings the record up to date. The decision's Schedule must know whether the change MustWait.
func (d Decision) nextRecord(w World, record WaveRecord) WaveRecord {
	if d.Schedule.MustWait || len(d.changedKeys(d.given)) == 0 {
		record.content = d.Current.Outline
		record.lastWrite = d.Current.lastWrite()
	}
	if !d.Schedule.MustWait {
		return record.withoutWait()
	}

	filledFrom := d.Current.sourceVersion()
	sourceIsOlder := isOlder(d.SourceObject.Version, filledFrom)
	switch {
	case filledFrom != record.filledFrom:
		// Another replica has ended that wait, or a write whose answer was lost.
		record = record.withoutWait()
	case record.sourceWasOlder && !sourceIsOlder:
		// The watch has caught up with another replica's write. The wait so far was for no update at all.
		record = record.withoutWait()
		record.Since = wholeSecond(w.Now)
	}
	record.filledFrom = filledFrom
	record.sourceWasOlder = sourceIsOlder
	if record.Since.IsZero() {
		record.waitMark = d.Current.waitMark()
	}
	if record.Since.IsZero() || record.Since.After(w.Now) || record.LimitFrom.After(w.Now) {
		record.waitMark = waitMark{Since: wholeSecond(w.Now)}
	}
	if record.waitMark == d.Current.waitMark() {
		record.published = record.waitMark
	}
	if value := d.Desired.Body.Digest; value != record.lastValue {
		record.lastValue = value
		record.values++
	}
	return record
}

// isOlder is false if either is no resource version.
func isOlder(version, other string) bool {
	order, err := resourceversion.CompareResourceVersion(version, other)
	return err == nil && order < 0
}

func (r *WaveRecord) withoutWait() WaveRecord {
	return WaveRecord{content: r.content, lastWrite: r.lastWrite}
}

// stopLimits forgets all that could let the update go before its usual time.
func (r *WaveRecord) stopLimits() {
	stopped := r.withoutWait()
	stopped.Since = r.Since
	stopped.published = r.published
	stopped.filledFrom = r.filledFrom
	stopped.sourceWasOlder = r.sourceWasOlder
	*r = stopped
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

// wantedWaitMark is for the upkeep of a held mirror. Another writer's mark stays until the record has news.
// Otherwise two replicas that saw the wait begin in different seconds would overwrite each other until it ends.
func (d Decision) wantedWaitMark() waitMark {
	if !d.IsWaiting() {
		return waitMark{}
	}
	record := d.Schedule.record
	if present := d.Current.waitMark(); !present.Since.IsZero() && record.waitMark == record.published {
		return present
	}
	return record.waitMark
}
