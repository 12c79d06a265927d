// Package display makes users' text short and safe enough to show in a message.
package display

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// Shorten cuts a long text short.
func Shorten(text string) string {
	const maxRunes = 80
	if runes := []rune(text); len(runes) > maxRunes {
		return string(runes[:maxRunes]) + "…"
	}
	return text
}

// Quote puts the text in quotation marks, and cuts a long one short.
func Quote(text string) string {
	text = Shorten(text)
	needsEscapes := strings.ContainsAny(text, `"\`)
	if needsEscapes && strconv.CanBackquote(text) && Printable(text) == text {
		return "`" + text + "`"
	}
	return strconv.Quote(text)
}

// Printable puts a space for each character that could upset a terminal.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

// Enumerate sorts the names, gives the first five, and counts the rest.
func Enumerate(names []string) string {
	const maxNames = 5
	names = slices.Sorted(slices.Values(names))
	if len(names) <= maxNames {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:maxNames], ", "), len(names)-maxNames)
}

// Count writes a number with its noun, as in "1 mirror" and "2 mirrors".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// Date writes the day in UTC.
func Date(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Time writes the second in UTC.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }
