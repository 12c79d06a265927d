package plan

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/object"
)

// This file tells the keys that a mirror has from a source from those that are its own. The mirror must have its Body.

// maxDataMark bounds reflected-data. A mirror with more keys than that can list goes by its managed fields.
const maxDataMark = 64 << 10

// ownKeys picks the keys that no write may remove. On an automatic mirror, those
// are the keys in reflection-own-keys. On a direct one, also each key that the controller did not write.
func (d Decision) ownKeys() func(key string) bool {
	listed := d.Current.Rules.Mirror.OwnKeys.Names
	if d.Automatic {
		return listed.Has
	}
	extras := cmp.Or(d.Current.Body.Extras, &object.Extras{})
	written, marked := d.Current.markedKeys()
	return func(key string) bool {
		switch {
		case listed.Has(key):
			return true
		case slices.Contains(extras.Admitted, key):
			return false // The webhook adds the key again.
		case marked:
			return !written.Has(key)
		case d.keysUnrecorded():
			return true // The write that records them follows at once.
		default:
			// A controller that wrote no such mark removed every other key, so only a key added since is the mirror's.
			return !d.Current.Filled() || extras.Added.Has(key)
		}
	}
}

// MirroredKeys lists the keys under which a mirror holds a value that a source may have given it. Unlike
// ownKeys, it counts what a stub was made with, as a stub that was made with the right data needs no write.
func (o *Object) MirroredKeys() []string {
	if o.Outline == nil {
		return nil
	}
	isOwn := o.Rules.Mirror.OwnKeys.Names.Has
	if o.Filled() {
		isOwn = Decision{Status: Status{Automatic: o.Automatic()}, Current: o}.ownKeys()
	}
	return slices.DeleteFunc(o.Outline.Keys(), func(key string) bool {
		return isOwn(key) || o.isPlaceholder(key)
	})
}

func (o *Object) isPlaceholder(key string) bool {
	return o.Outline.ValueSize(key) == 0 || o.Outline.Sum(key) == object.Placeholder(key).Sum(key)
}

// LeftoverKeys lists the keys of a direct mirror that may hold an old value of its source, or of an earlier one in its
// chain: such a source has a key of that name, and the mirror is given none but keeps another value there unlisted.
func (d Decision) LeftoverKeys(earlier *Object) []string {
	given := d.offer()
	if given == nil || d.Automatic || d.Current.Outline == nil {
		return nil
	}
	want := d.data(given).Body.Content
	return slices.DeleteFunc(d.Current.Outline.Keys(), func(key string) bool {
		sum := d.Current.Outline.Sum(key)
		differs := d.SourceObject.hasOtherValue(key, sum) || earlier.hasOtherValue(key, sum)
		isMeant := want == nil || want.Has(key) || d.Current.Rules.Mirror.OwnKeys.Names.Has(key)
		return !differs || isMeant || d.Current.isPlaceholder(key)
	})
}

// hasOtherValue is false unless the object exists, and its content has been read.
func (o *Object) hasOtherValue(key string, sum object.Digest) bool {
	if o == nil || o.Body == nil || o.Body.Content == nil {
		return false
	}
	return o.Body.Content.Has(key) && o.Body.Content.Sum(key) != sum
}

// keepOwnKeys adds the mirror's own keys to the body that its source gives. Where both have a key, the source wins.
func (d Decision) keepOwnKeys(want *object.Body) {
	if own := d.Current.Outline.Filter(d.ownKeys()); own.Len() > 0 {
		want.SetContent(want.Content.With(own))
	}
}

// forChecks describes the mirror to its source's offer.
func (d Decision) forChecks(w World) offer.Mirror {
	written := slices.DeleteFunc(d.Current.Outline.Keys(), d.ownKeys())
	if extras := d.Current.Body.Extras; extras != nil {
		written = slices.DeleteFunc(written, sets.New(extras.Admitted...).Has)
	}
	mapping := d.mapping()
	if d.IsWaiting() {
		mapping = d.filledMapping()
	}
	return offer.Mirror{
		Holds:           d.Current.Outline,
		Written:         written,
		Mapping:         mapping,
		Waiting:         d.IsWaiting(),
		Templates:       d.templates(),
		MadeFrom:        d.Current.madeFrom(),
		Unwanted:        !d.permitted,
		WithheldEarlier: func(key string) bool { return withheldFrom(w, d.SourceObject, key) },
	}
}

// markedKeys reads what setDataMark has recorded.
func (o *Object) markedKeys() (written sets.Set[string], marked bool) {
	mark, marked := o.Annotations[string(annotation.ReflectedData)]
	return sets.New(strings.Split(mark, ",")...), marked
}

// setDataMark records the keys that the controller has written to a direct mirror. The mark may be empty.
func setDataMark(annotations map[string]string, written []string) {
	mark := dataMark(written)
	if len(mark) > maxDataMark {
		delete(annotations, string(annotation.ReflectedData))
	} else {
		annotations[string(annotation.ReflectedData)] = mark
	}
}

func dataMark(written []string) string { return strings.Join(written, ",") }
