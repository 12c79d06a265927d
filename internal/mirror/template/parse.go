// Package template makes one value out of others, as in "postgres://app:$(password | url)@db/app".
//
// A template has text, placeholders and $$ for a dollar sign. It has no loops, conditions or lookups.
// The package does no I/O, and no error of it holds a value.
package template

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/display"
)

// MaxEscapes is how many escapes one placeholder may have.
const MaxEscapes = 3

// Template is never changed once it is parsed.
type Template struct {
	parts []part
	// inputs lists the keys of all placeholders, in order and without repeats.
	inputs []string
}

// part is a placeholder if it has a key, and else text.
type part struct {
	text    string
	key     string
	escapes []escape
}

// Mistake is bad syntax, and how to mend it.
type Mistake struct{ Cause, Fix string }

// Parse returns a Template, or else the first Mistake.
func Parse(text string) (*Template, *Mistake) {
	t := &Template{}
	for rest := text; rest != ""; {
		next, length, mistake := parsePart(rest)
		if mistake != nil {
			position := utf8.RuneCountInString(text[:len(text)-len(rest)]) + 1
			mistake.Cause = fmt.Sprintf("at character %d, %s", position, mistake.Cause)
			return nil, mistake
		}
		t.parts = append(t.parts, next)
		if next.key != "" {
			t.inputs = append(t.inputs, next.key)
		}
		rest = rest[length:]
	}
	slices.Sort(t.inputs)
	t.inputs = slices.Compact(t.inputs)
	return t, nil
}

// Inputs lists, in order, the keys that the template names. A nil Template has none.
func (t *Template) Inputs() []string {
	if t == nil {
		return nil
	}
	return t.inputs
}

// parsePart reads the part with which the text starts, and returns its length in bytes.
func parsePart(text string) (_ part, length int, _ *Mistake) {
	switch {
	case strings.HasPrefix(text, "$$"):
		return part{text: "$"}, len("$$"), nil
	case strings.HasPrefix(text, "$("):
		return parsePlaceholder(text)
	case strings.HasPrefix(text, "$"):
		// Taken as text, ${password} would go out in the place of the password.
		return part{}, 0, &Mistake{"a $ has no ( after it", "write $(key) for a key's value, or $$ for a dollar sign"}
	default:
		plain, _, _ := strings.Cut(text, "$")
		return part{text: plain}, len(plain), nil
	}
}

func parsePlaceholder(text string) (_ part, length int, _ *Mistake) {
	inside, after, closed := strings.Cut(strings.TrimPrefix(text, "$("), ")")
	if !closed {
		return part{}, 0, &Mistake{"a $( is not closed", "add the ), or write $$ for a dollar sign"}
	}
	words := strings.Split(inside, "|")
	placeholder := part{key: strings.TrimSpace(words[0])}
	if validation.IsConfigMapKey(placeholder.key) != nil {
		return part{}, 0, &Mistake{"a $( ) holds no valid key", "write $(key) or $(key | url), or $$ for a dollar sign"}
	}
	if len(words)-1 > MaxEscapes {
		return part{}, 0, &Mistake{fmt.Sprintf("a $( ) has more than %d escapes", MaxEscapes), "use fewer"}
	}
	for _, word := range words[1:] {
		name := strings.TrimSpace(word)
		if escapes[name] == nil {
			known := strings.Join(slices.Sorted(maps.Keys(escapes)), ", ")
			return part{}, 0, &Mistake{display.Quote(name) + " is not an escape", "use one of " + known}
		}
		placeholder.escapes = append(placeholder.escapes, escapes[name])
	}
	return placeholder, len(text) - len(after), nil
}
