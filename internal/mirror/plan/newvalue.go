package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file tells a source's update, which waves and a pause hold back, from the other changes to a mirror's data.
// The decision must have its Current and its Desired.

// bringsNewValue is false for a first fill, for keys that only go, and for what only a stub's own annotations change.
func (d Decision) bringsNewValue() bool {
	mirror := d.Current
	holdsNothing := len(slices.DeleteFunc(mirror.Outline.Keys(), d.ownKeys())) == 0
	switch {
	case !mirror.wasFilled(), mirror.FilledFromAnother(), holdsNothing:
		return false
	case d.Reason == TypeDiffers:
		return true
	case d.Automatic:
		return len(d.changedKeys(d.given)) > 0
	}
	// The mirror has every input of its own templates, so their output is new only if some other key is.
	asBefore := d.offer().Direct(d.filledMapping(), rules.Templates{})
	return !asBefore.Problem.IsZero() || len(d.changedKeys(asBefore.Body.Content)) > 0
}

// wasFilled is Filled, also for a stub whose tool keeps reflected-at blank.
func (o *Object) wasFilled() bool {
	return o.Filled() || annotation.ReflectedOrigin.In(o.Annotations) != ""
}

// changedKeys lists the keys of the content that the mirror lacks, or has with another value.
func (d Decision) changedKeys(content *object.Content) []string {
	have := d.Current.Outline
	return slices.DeleteFunc(content.Keys(), func(key string) bool {
		return have.Has(key) && have.Sum(key) == content.Sum(key)
	})
}

// repairsDrift reports whether anything shows that someone else has changed a key which the write would set.
// No mark may depend on a value, so without such a sign the change counts as the source's.
func (d Decision) repairsDrift(last WaveRecord) bool {
	mirror := d.Current
	source := d.SourceObject
	if !source.Declared && mirror.sourceVersion() == source.Version {
		return true
	}
	written, _ := mirror.markedKeys()
	seenSinceLastWrite := last.content != nil && last.lastWrite == mirror.lastWrite()
	return slices.ContainsFunc(d.changedKeys(d.given), func(key string) bool {
		switch {
		case seenSinceLastWrite:
			return last.content.Sum(key) != mirror.Outline.Sum(key)
		case !mirror.Outline.Has(key):
			return !d.Automatic && written.Has(key)
		default:
			// The keys of a stub that has never needed a value have always been another field manager's.
			hasHadValue := !mirror.MarkedDataAge().Changed.IsZero()
			return hasHadValue && mirror.Body.Extras != nil && mirror.Body.Extras.Edited.Has(key)
		}
	})
}
