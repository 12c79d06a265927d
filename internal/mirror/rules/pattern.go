package rules

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"github.com/dlclark/regexp2/v2"
)

// pattern is a list's entry that is not a plain name. Most names are ruled out by
// its literal text alone, so that hundreds of patterns cost microseconds.
type pattern struct {
	// Every match starts with prefix, and holds literal.
	prefix, literal string
	// regexp is nil for a prefix followed by .*, which needs none.
	regexp func() (*regexp2.Regexp, error)
}

var prefixPattern = regexp.MustCompile(`^[a-z0-9-]*\.\*$`)

func newPattern(entry string) (pattern, error) {
	var p pattern
	if p.prefix, p.literal = requiredText(entry); prefixPattern.MatchString(entry) {
		return p, nil
	}
	// Alone first, or "a)|(b" would break out of the anchors.
	if !ordinaryEntry.MatchString(entry) {
		if _, err := compile(entry); err != nil {
			return p, err
		}
	}
	p.regexp = sync.OnceValues(func() (*regexp2.Regexp, error) { return compile(`\A(?:` + entry + `)\z`) })
	if p.literal != "" {
		return p, nil // It is compiled, and takes memory, only if some name holds the literal.
	}
	_, err := p.regexp()
	return p, err
}

func (p pattern) rulesOut(name string) bool {
	return !strings.HasPrefix(name, p.prefix) || len(p.literal) > len(p.prefix) && !strings.Contains(name, p.literal)
}

func compile(expression string) (compiled *regexp2.Regexp, err error) {
	// Any tenant can write a pattern.
	defer func() {
		if recover() != nil {
			compiled, err = nil, errors.New("the pattern cannot be compiled")
		}
	}()
	if compiled, err = regexp2.Compile(expression); err == nil {
		compiled.MatchTimeout = matchTimeout
	}
	return compiled, err
}

// unusualSyntax is what requiredText does not understand: options and named groups,
// escapes that take arguments, and brackets that nest or start with ].
var unusualSyntax = regexp.MustCompile(`\(\?[^:!=]|\\[^dws.-]|\[\^?\]|\[[^\]]*\[`)

// requiredText returns the text that every match of the entry starts with, and the
// longest text that every match holds. Where it cannot tell, both are empty.
func requiredText(entry string) (prefix, longest string) {
	if unusualSyntax.MatchString(entry) {
		return "", ""
	}
	entry = strings.TrimPrefix(entry, "^")
	closes := enclosures(entry)
	for i := 0; i < len(entry); i++ {
		start := i
		for i < len(entry) && (entry[i] == '-' || '0' <= entry[i] && entry[i] <= '9' || 'a' <= entry[i] && entry[i] <= 'z') {
			i++
		}
		run := entry[start:i]
		if i < len(entry) && run != "" && strings.IndexByte("*?{", entry[i]) >= 0 {
			run = run[:len(run)-1] // The last character may occur no times.
		}
		if start == 0 {
			prefix = run
		}
		if len(run) > len(longest) {
			longest = run
		}
		switch {
		case i == len(entry):
		case entry[i] == '|', entry[i] == '{' && strings.ContainsAny(entry[i:max(i, closes[i])], "|()[]"):
			return "", ""
		case entry[i] == '\\':
			i++
		default:
			i = max(i, closes[i])
		}
	}
	return prefix, longest
}
