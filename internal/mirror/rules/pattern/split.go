package pattern

import (
	"strings"
	"unicode"
)

func isSeparator(r rune) bool { return r == ',' || r == ';' || unicode.IsSpace(r) }

// Split cuts a list at the separators outside brackets, braces and
// parentheses. A bracket that is never closed encloses nothing, so it spoils only
// its own entry.
func Split(text string) []string {
	closes := enclosures(text)
	var entries []string
	start := 0
	enclosedTo := -1
	for i, r := range text + "," {
		enclosedTo = max(enclosedTo, closes[i])
		if !isSeparator(r) || i > 0 && i <= enclosedTo {
			continue
		}
		if i > start {
			entries = append(entries, text[start:i])
		}
		start = i + len(string(r))
	}
	return entries
}

// enclosures maps the offset of each opener to that of its closer.
func enclosures(text string) map[int]int {
	closes := map[int]int{}
	var parens, braces []int
	pop := func(stack *[]int, at int) {
		if n := len(*stack); n > 0 {
			closes[(*stack)[n-1]] = at
			*stack = (*stack)[:n-1]
		}
	}
	classesClose := true
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '(':
			parens = append(parens, i)
		case ')':
			pop(&parens, i)
		case '{':
			braces = append(braces, i)
		case '}':
			pop(&braces, i)
		case '[':
			if !classesClose {
				continue
			}
			if end := classEnd(text, i); end >= 0 {
				closes[i] = end
				i = end
			} else {
				classesClose = false
			}
		}
	}
	return closes
}

// classEnd finds the bracket that ends the character class at open, or returns -1.
func classEnd(text string, open int) int {
	for i := open + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case ']':
			return i
		}
	}
	return -1
}

// SplitNames cuts a list of plain names or globs.
func SplitNames(text string) []string { return strings.FieldsFunc(text, isSeparator) }

// HasEntries reports whether the text holds anything but separators.
func HasEntries(text string) bool { return strings.TrimFunc(text, isSeparator) != "" }
