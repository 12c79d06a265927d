package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// This file has the marks that a write puts on a mirror, and says which of them are worth a write.

// marksDiffer passes over a mark that an earlier release did not write. The next write adds that one.
func (d Decision) marksDiffer() bool {
	changesHands := d.HandsOver() || d.Automatic && d.Current.Copied
	recordDiffers := d.originDiffers() || d.mustRecordKeys() || d.inputsMarkDiffers() || d.mappingMarkDiffers()
	wasHeld := d.Current.hasDeadlineMark() || annotation.ReflectedWait.In(d.Current.Annotations) != ""
	// A stub that was made with the right data would count as new at its first update, and not wait.
	mustBeMarked := d.SourceObject.Rules.Source.HoldsUpdates() && !d.Current.wasFilled()
	return changesHands || wasHeld || d.keepMarksDiffer() || recordDiffers || mustBeMarked
}

func (d Decision) mustRecordKeys() bool {
	if d.given == nil || !d.keysUnrecorded() && !d.recordLacksKey() {
		return false
	}
	return len(dataMark(d.given.Keys())) <= maxDataMark
}

// recordLacksKey picks a direct mirror with a key from its source that is neither recorded nor a user's. Another
// controller has written that key, in a way that HasStaleMarks cannot see, as within a second of our own write.
func (d Decision) recordLacksKey() bool {
	if d.Automatic {
		return false
	}
	written, marked := d.Current.markedKeys()
	extras := d.Current.Body.Extras
	return marked && slices.ContainsFunc(d.given.Keys(), func(key string) bool {
		isUsers := extras != nil && extras.Added.Has(key)
		return d.Current.Outline.Has(key) && !written.Has(key) && !isUsers
	})
}

// keysUnrecorded picks a direct mirror, once automatic, on which nothing tells our keys from the user's.
func (d Decision) keysUnrecorded() bool {
	_, marked := d.Current.Annotations[string(annotation.ReflectedData)]
	return !d.Automatic && !marked && d.Current.Tracking == Untracked
}

// ChainOrigin is where the object's data comes from, as its direct mirrors record that in reflected-origin.
func (o *Object) ChainOrigin() string {
	mirror := o.Rules.Mirror
	if mirror == nil || !mirror.Valid() {
		return rules.Origin(o.Ref, "")
	}
	return cmp.Or(annotation.ReflectedOrigin.In(o.Annotations), rules.Origin(mirror.Source, ""))
}

func (d Decision) wantedOrigin() string {
	if d.Automatic {
		return ""
	}
	return d.SourceObject.ChainOrigin()
}

func (d Decision) originDiffers() bool {
	origin := annotation.ReflectedOrigin.In(d.Current.Annotations)
	return origin != "" && (origin != d.wantedOrigin() || d.Current.FilledFromAnother())
}

func (d Decision) wantedVia() string {
	if via := rules.Origin(d.Source, ""); !d.Automatic && via != d.wantedOrigin() {
		return via
	}
	return ""
}

// FilledFromAnother reports whether a direct mirror was last filled from a source that it no longer names.
func (o *Object) FilledFromAnother() bool {
	filledFrom := cmp.Or(annotation.ReflectedVia.In(o.Annotations), annotation.ReflectedOrigin.In(o.Annotations))
	return filledFrom != "" && filledFrom != rules.Origin(o.Rules.Mirror.Source, "")
}

// keepMarks say that a mirror is to outlive its source. Once the source has gone, nothing else can say so.
type keepMarks struct{ keep, sourceUID string }

func (o *Object) keepMarks() keepMarks {
	return keepMarks{
		keep:      annotation.ReflectedKeep.In(o.Annotations),
		sourceUID: annotation.ReflectedUID.In(o.Annotations),
	}
}

func (m keepMarks) setIn(annotations map[string]string) {
	setMark(annotations, annotation.ReflectedKeep, m.keep)
	setMark(annotations, annotation.ReflectedUID, m.sourceUID)
}

func (d Decision) wantedKeepMarks() keepMarks {
	if !d.Automatic || d.SourceObject.Rules.Source.Enabled(annotation.KeepOnDelete) == rules.No {
		return keepMarks{}
	}
	return keepMarks{keep: "true", sourceUID: string(d.SourceObject.UID)}
}

func (d Decision) keepMarksDiffer() bool {
	have := d.Current.keepMarks()
	want := d.wantedKeepMarks()
	return (have.keep == "") != (want.keep == "") || have.sourceUID != "" && have.sourceUID != want.sourceUID
}

// setMark removes a mark whose value is empty.
func setMark(annotations map[string]string, mark annotation.Key, value string) {
	if value == "" {
		delete(annotations, string(mark))
	} else {
		annotations[string(mark)] = value
	}
}

// Stamp returns the object to write for a decision: Desired, with the marks that every write renews.
func Stamp(d Decision, now time.Time) *Object {
	stamped := *d.Desired
	stamped.Tracking = d.wantedTracking()
	stamped.Annotations = make(map[string]string, len(d.Desired.Annotations)+6)
	maps.Copy(stamped.Annotations, d.Desired.Annotations)
	if d.Automatic {
		setMark(stamped.Annotations, annotation.ReflectedIn, d.Mirror.Namespace)
	}
	d.markDataAge(stamped.Annotations, now)
	if !d.upkeep {
		d.markAsFilled(stamped.Annotations, now)
	}
	return &stamped
}

// markAsFilled sets the marks of a mirror that has just got what its source gives.
func (d Decision) markAsFilled(annotations map[string]string, now time.Time) {
	mark := func(key annotation.Key, value string) {
		// Taking a field from a tool that applies the stub would make that tool's next apply conflict.
		if d.Automatic || !slices.Contains(d.Current.Applied, key) {
			annotations[string(key)] = value
		}
	}

	setDeadlineMarks(annotations, Deadline{})
	waitMark{}.setIn(annotations)
	d.markMapping(annotations)
	d.wantedKeepMarks().setIn(annotations)
	setMark(annotations, annotation.ReflectedOrigin, d.wantedOrigin())
	setMark(annotations, annotation.ReflectedVia, d.wantedVia())
	setMark(annotations, annotation.ReflectedInputs, d.inputsMark())
	setMark(annotations, annotation.ReflectedFrom, "")
	switch {
	case d.fromSecret() || d.Hub != "":
		// With reflects, the mirror would look like an orphan to a controller that knows no better.
		setMark(annotations, annotation.Reflects, "")
		mark(annotation.ReflectedFrom, rules.Origin(d.Source, d.Hub))
	case d.Automatic:
		mark(annotation.Reflects, d.Source.Path())
	}
	if d.Automatic {
		mark(annotation.AutoReflects, "True")
	} else {
		mark(annotation.AutoReflects, "False")
		setDataMark(annotations, d.given.Keys())
	}
	if d.Automatic && d.Mirror.Name != d.Source.Name {
		mark(annotation.ReflectedAs, d.Mirror.Name)
	}
	// emberstack's documentation has a stub declare a blank version, which the stub's tool then expects to find.
	version, declared := annotations[string(annotation.ReflectedVersion)]
	if d.Automatic || !declared || strings.TrimSpace(version) != "" {
		mark(annotation.ReflectedVersion, d.SourceObject.Version)
	}
	mark(annotation.ReflectedAt, display.Time(now))
}
