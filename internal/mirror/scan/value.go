package scan

import (
	"bytes"
	"encoding/base64"
	"slices"
)

// shortestValue is the fewest bytes that are looked for inside a longer text, where fewer would be found by chance.
const shortestValue = 4

// Value is something to look for in a Text.
type Value struct{ original, compact []byte }

// NewValue prepares a value for many searches.
func NewValue(value []byte) Value { return Value{value, withoutSpace(value)} }

// Text is something to search.
type Text struct {
	// forms are the text's decodings, without white space. The first is the text itself.
	forms [][]byte
}

// NewText prepares a text for many searches.
func NewText(text string) Text {
	forms := decodings([]byte(text))
	for i, form := range forms {
		forms[i] = withoutSpace(form)
	}
	return Text{forms}
}

// Holds reports whether the value is in the text, plainly or encoded. White space is ignored.
func (t Text) Holds(value Value) bool {
	switch {
	case len(value.compact) == 0:
		return false
	case len(value.compact) < shortestValue:
		return t.is(value.original) || t.is(value.compact)
	default:
		return slices.ContainsFunc(t.forms, func(form []byte) bool { return bytes.Contains(form, value.compact) })
	}
}

// is reports whether the whole text is the value, plainly or in base64.
func (t Text) is(value []byte) bool {
	text := t.forms[0]
	unpadded := string(bytes.TrimRight(text, "="))
	return bytes.Equal(text, value) || unpadded == base64.RawStdEncoding.EncodeToString(value)
}
