package offer

import (
	"slices"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/scan"
	"github.com/reflector/reflector/internal/object"
)

// This file picks the labels and annotations that are copied. Some tools keep a copy of the data
// there, so a label or an annotation stays behind if it holds a value that the offer withholds.

// maxSearchedKeys bounds the search. A source that has more keys, and withholds any, has no metadata copied.
const maxSearchedKeys = 1000

// Copies is the labels, or the annotations, that an offer includes. The zero Copies is none.
type Copies struct {
	Entries map[string]string
	// refused lists the keys that the source asks to have copied, and that would give a value away.
	refused []string

	rule  rules.Copying
	offer *Offer
}

func (o *Offer) copies(metadata map[string]string, rule rules.Copying) Copies {
	if rule.Off() {
		return Copies{}
	}
	c := Copies{Entries: map[string]string{}, rule: rule, offer: o}
	for key, text := range metadata {
		switch {
		case rule.Copies(key) != rules.Yes:
		case o.revealedBy(text):
			c.refused = append(c.refused, key)
		default:
			c.Entries[key] = text
		}
	}
	return c
}

// Off reports whether the source asks for no copies.
func (c Copies) Off() bool { return c.rule.Off() }

// Freezes reports whether a mirror should keep an earlier copy as it is, because of a mistake in the source's rule.
func (c Copies) Freezes(key, text string) bool {
	return c.rule.Copies(key) == rules.Unknown && !c.offer.revealedBy(text)
}

// revealedBy reports whether the text holds, or may hold, something that the offer withholds.
func (o *Offer) revealedBy(text string) bool {
	search := o.offers.search()
	switch {
	case o.toConfigMap && o.offers.source.Rules.Mirror != nil:
		return true // The text may hold what an earlier link of the chain has kept back.
	case o.Keys.All():
		return false
	case search.content.Len() > maxSearchedKeys:
		return true
	}
	isWithheld := func(key string) bool { return !o.Keys.Admits(key) }
	return slices.ContainsFunc(search.keysIn(text), isWithheld) || o.toConfigMap && search.hasPrivateKey(text)
}

// search looks through each text once, however many mirrors ask.
type search struct {
	content *object.Content

	values       memo[scan.Value]
	keysByText   memo[[]string]
	privateTexts memo[bool]
}

// keysIn lists the keys whose values are in the text.
func (s *search) keysIn(text string) []string {
	return s.keysByText.get(text, func() (keys []string) {
		searched := scan.NewText(text)
		for _, key := range s.content.Keys() {
			value := s.values.get(key, func() scan.Value { return scan.NewValue(s.content.Value(key)) })
			if searched.Holds(value) {
				keys = append(keys, key)
			}
		}
		return keys
	})
}

func (s *search) hasPrivateKey(text string) bool {
	return s.privateTexts.get(text, func() bool { return scan.HoldsPrivateKey([]byte(text)) })
}
