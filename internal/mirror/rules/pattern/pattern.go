package pattern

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
	// matcher compiles on first use. It is nil for a prefix followed by .*, which needs no regular expression.
	matcher func() (matcher, error)
}

// matcher is a compiled regular expression. MatchString fails if it runs out of time.
type matcher interface {
	MatchString(name string) (bool, error)
}

var prefixPattern = regexp.MustCompile(`^[a-z0-9-]*\.\*$`)

func newPattern(entry string) (pattern, error) {
	var p pattern
	p.prefix, p.literal = requiredText(entry)
	if prefixPattern.MatchString(entry) {
		return p, nil
	}
	// The entry must be valid alone, or "a)|(b" would break out of the anchors.
	if !ordinaryEntry.MatchString(entry) {
		if _, err := compile(entry); err != nil {
			return p, err
		}
	}
	p.matcher = sync.OnceValues(func() (matcher, error) { return compile(`\A(?:` + entry + `)\z`) })
	if p.literal != "" {
		// The pattern is compiled, and takes memory, only if some name holds the literal.
		return p, nil
	}
	_, err := p.matcher()
	return p, err
}

func (p pattern) rulesOut(name string) bool {
	if !strings.HasPrefix(name, p.prefix) {
		return true
	}
	return len(p.literal) > len(p.prefix) && !strings.Contains(name, p.literal)
}

func compile(expression string) (compiled *regexp2.Regexp, err error) {
	// Any tenant can write a pattern, so a panic in the library must not end the process.
	defer func() {
		if recover() != nil {
			err = errors.New("the pattern cannot be compiled")
		}
	}()
	compiled, err = regexp2.Compile(expression)
	if err != nil {
		return nil, err
	}
	compiled.MatchTimeout = matchTimeout
	return compiled, nil
}

// unusualSyntax is what requiredText does not understand: options and named groups,
// escapes that take arguments, and brackets that nest or start with ].
var unusualSyntax = regexp.MustCompile(`\(\?[^:!=]|\\[^dws.-]|\[\^?\]|\[[^\]]*\[`)

// requiredText returns the text that every match of the entry starts with, and the
// longest text that every match holds. For an entry that it does not understand, both are empty.
func requiredText(entry string) (prefix, longest string) {
	if unusualSyntax.MatchString(entry) {
		return "", ""
	}
	entry = strings.TrimPrefix(entry, "^")
	closes := enclosures(entry)
	for i := 0; i < len(entry); i++ {
		start := i
		for i < len(entry) && isNameByte(entry[i]) {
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

func isNameByte(b byte) bool { return b == '-' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' }
