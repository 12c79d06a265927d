package offer

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
)

// This file tells a key that a source has withdrawn from one that a mistake has left out of the offer.

// fate is what an offer does with a key that a mirror has from the source.
type fate uint8

const (
	given fate = iota
	// withheld keys are kept back by the source's rules.
	withheld
	// removed keys have left the source's data, and no annotation names them.
	removed
	// mislaid keys are not given, and that looks like a mistake.
	mislaid
)

// Withheld names the mirror's keys that the source's rules no longer let out.
func (o *Offer) Withheld(m Mirror) sets.Set[string] { return o.keysWith(m, withheld) }

// Withdrawn is Withheld, and also names the keys that have left the source's data.
func (o *Offer) Withdrawn(m Mirror) sets.Set[string] { return o.keysWith(m, withheld, removed) }

func (o *Offer) keysWith(m Mirror, wanted ...fate) sets.Set[string] {
	keys := sets.New[string]()
	if o.Keys.Invalid || m.Mapping.Invalid {
		return keys
	}
	for name, f := range o.fates(m) {
		if slices.Contains(wanted, f) {
			keys.Insert(name)
		}
	}
	return keys
}

// evidence is what the keys of one mirror are judged by.
type evidence struct {
	// missing are the keys that the source's lists name in vain. typos are those of them that the mirror never had.
	missing sets.Set[string]
	typos   []string
	// given are the keys that the offer gives. newValues has the digest of each one that the mirror lacks.
	given     []string
	newValues sets.Set[object.Digest]
	// newKeys are those keys themselves.
	newKeys []string
}

func (o *Offer) evidenceFor(m Mirror) evidence {
	e := evidence{missing: o.missingListedKeys(), given: o.givenKeys(), newValues: sets.New[object.Digest]()}
	for _, key := range sets.List(e.missing) {
		switch {
		case !m.Holds.Has(m.nameOf(key)):
			e.typos = append(e.typos, key)
		case m.WithheldEarlier(key):
			e.missing.Delete(key)
		}
	}
	for _, key := range e.given {
		if !m.Holds.Has(m.nameOf(key)) {
			e.newKeys = append(e.newKeys, key)
			e.newValues.Insert(o.offers.Content().Sum(key))
		}
	}
	return e
}

// fates judges each of the mirror's written keys.
func (o *Offer) fates(m Mirror) map[string]fate {
	e := o.evidenceFor(m)
	fates := make(map[string]fate, len(m.Written))
	anyStays := false
	isOutput := func(name string) bool { return m.MadeFrom[name] != nil }
	for _, name := range slices.DeleteFunc(slices.Clone(m.Written), isOutput) {
		fates[name] = o.fateOf(name, m, e)
		anyStays = anyStays || fates[name] == given || fates[name] == mislaid
	}

	// If the mirror would be left with nothing, only a rule that is plainly meant takes a key away.
	rulesAreSound := len(e.missing) == 0 || len(e.given) > 0
	for name, f := range fates {
		switch {
		case f != given && o.isPrivateIn(m, name):
			fates[name] = withheld
		case !anyStays && (f == removed || !rulesAreSound):
			fates[name] = mislaid
		}
	}
	for _, name := range m.Written {
		if isOutput(name) {
			fates[name] = o.fateOfOutput(name, m, fates)
		}
	}
	return fates
}

// fateOfOutput judges a key that one of the mirror's templates has made, by the fates of the mirror's other keys.
func (o *Offer) fateOfOutput(name string, m Mirror, fates map[string]fate) fate {
	if m.Holds.Leaks(name) {
		return withheld
	}
	result := given
	for _, input := range m.MadeFrom[name] {
		inputFate, mirrorHasInput := fates[m.nameOf(input)]
		switch {
		case o.Gives(input), mirrorHasInput && inputFate == mislaid:
			continue
		case mirrorHasInput && inputFate == removed && o.Keys.Admits(input):
			result = removed
		default:
			return withheld
		}
	}
	return result
}

// fateOf judges one of a mirror's keys alone.
func (o *Offer) fateOf(name string, m Mirror, e evidence) fate {
	key, mapped := o.originOf(m, name)
	named := mapped || m.Templates.Names(key) || o.offers.source.Rules.Source.Templates().Names(key)
	switch {
	case o.Gives(key):
		return given
	case e.missing.Has(key), resemblesAny(key, e.typos):
		return mislaid
	case o.offers.Content().Has(key):
		return withheld
	case e.newValues.Has(m.Holds.Sum(name)), mapped && resemblesAny(key, e.given):
		return mislaid // The offer gives the key under another name than a mapping had for it.
	case m.WithheldEarlier(key), named && !o.Keys.Admits(key):
		return withheld
	case o.sourceIsEmpty() && o.Keys.Admits(key):
		return mislaid
	case named, m.Unwanted && len(e.newKeys) > 0, m.Waiting && resemblesAny(key, e.newKeys):
		return mislaid
	default:
		return removed
	}
}

func (o *Offer) sourceIsEmpty() bool { return o.offers.source.Body.Content.Len() == 0 }

// isPrivateIn reports whether the mirror holds, under the name, what an offer of public keys never lets out.
func (o *Offer) isPrivateIn(m Mirror, name string) bool {
	key, _ := o.originOf(m, name)
	sameValue := m.Holds.Sum(name) == o.offers.Content().Sum(key)
	return m.Holds.Leaks(name) || o.offers.privateKeys().Has(key) && (sameValue || m.Holds.HasPrivateKey(name))
}

// missingListedKeys picks the keys that the source's lists name, and that are absent or withheld as private.
func (o *Offer) missingListedKeys() sets.Set[string] {
	source := o.offers.source.Rules.Source
	if source == nil {
		return sets.New[string]()
	}
	has := o.offers.Content().Has
	filter := source.KeyFilter(annotation.Keys)
	missing := sets.New(slices.DeleteFunc(filter.Names.UnsortedList(), has)...)
	if o.toConfigMap || source.SharesOnlyConfigMap() {
		for key := range source.KeyFilter(annotation.ConfigMapKeys).Names {
			if filter.Admits(key) && (!has(key) || o.offers.privateKeys().Has(key)) {
				missing.Insert(key)
			}
		}
	}
	return missing
}

// resemblesAny reports whether one of the names differs from the key in case, or by a letter or two.
func resemblesAny(key string, names []string) bool {
	const (
		typoDistance = 2
		// maxNames bounds the work, as any tenant can write a list of thousands.
		maxNames = 20
	)
	return slices.ContainsFunc(names[:min(len(names), maxNames)], func(name string) bool {
		allowed := min(typoDistance, len(key)/3)
		closeInLength := max(len(key)-len(name), len(name)-len(key)) <= allowed
		return closeInLength && levenshtein.ComputeDistance(strings.ToLower(key), strings.ToLower(name)) <= allowed
	})
}
