package plan

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
)

// This file tells a source's update, which waves and a pause hold back, from the other changes to a mirror's data.
// The decision must have its Current and its Desired.

// bringsNewValue is false for a first fill, for keys that only go, and for what only a stub's own annotations change.
func (d Decision) bringsNewValue() bool {
	switch {
	case !d.Current.wasFilled(), d.Current.FilledFromAnother():
		return false
	case d.Reason == TypeDiffers:
		return true
	default:
		return slices.ContainsFunc(d.changedKeys(), d.hasNewValue())
	}
}

// wasFilled is Filled, also for a stub whose tool keeps reflected-at blank.
func (o *Object) wasFilled() bool {
	return o.Filled() || annotation.ReflectedOrigin.In(o.Annotations) != ""
}

// changedKeys lists the keys that the source gives, and that the mirror lacks or has with another value.
func (d Decision) changedKeys() []string {
	have := d.Current.Outline
	return slices.DeleteFunc(d.given.Keys(), func(key string) bool {
		return have.Has(key) && have.Sum(key) == d.given.Sum(key)
	})
}

// hasNewValue picks, of the changed keys, the ones by which the mirror would get a value that it has not had.
func (d Decision) hasNewValue() func(key string) bool {
	have := d.Current.Outline
	held := sets.New[object.Digest]()
	for _, key := range have.Keys() {
		held.Insert(have.Sum(key))
	}
	return func(key string) bool {
		// The output of the mirror's own template is new only if an input is, and the mirror has each input too.
		isRenamed := !d.Automatic && !have.Has(key) && held.Has(d.given.Sum(key))
		return !isRenamed && !d.templates().Makes(key)
	}
}

// repairsDrift reports whether anything shows that someone else has changed a key which the write would set.
// No mark may depend on a value, so without such a sign the change counts as the source's.
func (d Decision) repairsDrift(last WaveRecord) bool {
	mirror := d.Current
	source := d.SourceObject
	if !source.Declared && mirror.sourceVersion() == source.Version {
		return true
	}
	written := sets.New(strings.Split(annotation.ReflectedData.In(mirror.Annotations), ",")...)
	seenSinceLastWrite := last.content != nil && last.lastWrite == mirror.lastWrite()
	return slices.ContainsFunc(d.changedKeys(), func(key string) bool {
		switch {
		case seenSinceLastWrite:
			return last.content.Sum(key) != mirror.Outline.Sum(key)
		case !mirror.Outline.Has(key):
			return !d.Automatic && written.Has(key)
		default:
			return mirror.Body.Extras != nil && mirror.Body.Extras.Edited.Has(key)
		}
	})
}
