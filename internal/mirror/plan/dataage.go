package plan

import (
	"slices"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
)

// This file has the mark reflected-data-at, by which a command tells which containers started with an older value.
//
//	The mark        The data
//	T               changed with the last write, at T
//	T, as of W      changed at T, and the write at W left it as it was
//	by T, as of W   is no newer than T, and the write at W left it as it was
//
// A controller that knows nothing of the mark leaves it in place, and moves reflected-at past it. That voids the mark.

const (
	markBy   = "by "
	markAsOf = ", as of "
)

// DataAge is what is known of the last change of an object's data, to the second.
type DataAge struct {
	// Changed is a time at which the data is known to have changed, or zero.
	Changed time.Time
	// Latest is the last time at which the data may have changed. It is zero if that is not known.
	Latest time.Time
}

// MarkedDataAge is zero unless the mirror has a mark that covers the last write of any controller.
func (o *Object) MarkedDataAge() DataAge {
	age, asOf := o.readDataAgeMark()
	if asOf.Before(o.WrittenAt()) || slices.Contains(o.Applied, annotation.ReflectedDataAt) {
		return DataAge{}
	}
	return age
}

// readDataAgeMark also returns the time of the write that set the mark. Both are zero if the mark cannot be read.
func (o *Object) readDataAgeMark() (_ DataAge, asOf time.Time) {
	text, asOfText, hasAsOf := strings.Cut(annotation.ReflectedDataAt.In(o.Annotations), markAsOf)
	text, isBound := strings.CutPrefix(text, markBy)
	if !hasAsOf {
		asOfText = text
	}
	at, atErr := time.Parse(time.RFC3339, text)
	asOf, asOfErr := time.Parse(time.RFC3339, asOfText)
	switch {
	case atErr != nil, asOfErr != nil:
		return DataAge{}, time.Time{}
	case isBound:
		return DataAge{Latest: at}, asOf
	default:
		return DataAge{Changed: at, Latest: at}, asOf
	}
}

// markDataAge sets the mark for a write at now.
func (d Decision) markDataAge(annotations map[string]string, now time.Time) {
	mark := display.Time(now)
	if d.Current != nil && !d.Automatic && slices.Contains(d.Current.Applied, annotation.ReflectedDataAt) {
		return // The tool that applies the stub owns the mark.
	}
	switch {
	case d.Current == nil:
	case d.Current.Body.Holds(d.Desired.Body):
		mark = d.Current.lastDataChange(now) + markAsOf + mark
	case d.upkeep:
		// This write only takes keys back. Unless a mark shows that, the missing keys pass for someone's edit.
		mark = display.Time(latest(now, d.Current.MarkedDataAge().Latest.Add(time.Second)))
	}
	setMark(annotations, annotation.ReflectedDataAt, mark)
}

// lastDataChange is the first part of the mark, for a write that leaves the data as it is.
func (o *Object) lastDataChange(now time.Time) string {
	marked := o.MarkedDataAge()
	written := o.WrittenAt()
	switch {
	case !marked.Changed.IsZero():
		return display.Time(marked.Changed)
	case !marked.Latest.IsZero():
		return markBy + display.Time(marked.Latest)
	case slices.Contains(o.Applied, annotation.ReflectedAt), written.IsZero() && o.Tracking == Untracked:
		return markBy + display.Time(now)
	default:
		// What others have written since then shows in the managed fields.
		return markBy + display.Time(latest(written, o.CreatedAt))
	}
}
