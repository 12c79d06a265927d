// Package pattern matches names against the lists of regular expressions that annotations hold.
//
// Any tenant can write a list, so each has a budget of time, and an entry that cannot
// be what was meant makes the list uncertain about every name that it does not match.
package pattern

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/problem"
)

// MaxPatterns limits the entries of a list that are not plain names.
const MaxPatterns = 500

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9_/-]+$`)
	// ordinaryEntry is valid and beyond suspicion, which saves the checks for most entries.
	ordinaryEntry = regexp.MustCompile(`^\^?(?:[a-z0-9-]|(?:\.|\\d|\\w|\[(?:a-z|0-9)+-?\])[*+])+\$?$`)
)

// List is a set of patterns, each of which must match a whole name.
type List struct {
	names    sets.Set[string]
	patterns []pattern
	// doubtful is set if an entry is a mistake, as what was meant might have matched anything.
	doubtful bool
	budget   budget
}

// Options say what a list is for.
type Options struct {
	// Namespaces makes an entry suspicious if no namespace could have such a name.
	Namespaces bool
	// Strict keeps a suspicious entry from matching even what it says.
	Strict bool
}

// Parse reads a list, and passes each mistake to report.
func Parse(text string, options Options, report func(problem.Problem)) *List {
	l := &List{names: sets.New[string]()}
	patterns := 0
	for _, entry := range Split(text) {
		if !IsPlainName(entry) {
			patterns++
		}
		if patterns > MaxPatterns {
			cause := fmt.Sprintf("has more than %d patterns", MaxPatterns)
			report(problem.Invalid("", cause, "use plain names, or a selector"))
			return &List{doubtful: true}
		}
		if mistake := l.add(entry, options); !mistake.IsZero() {
			l.doubtful = true
			report(mistake)
		}
	}
	return l
}

// IsPlainName reports whether the entry matches only itself.
func IsPlainName(entry string) bool { return plainName.MatchString(entry) }

// IsValid reports whether the entry is a regular expression.
func IsValid(entry string) bool {
	_, err := newPattern(entry)
	return err == nil
}

// add returns what is wrong with the entry, if anything.
func (l *List) add(entry string, options Options) (mistake problem.Problem) {
	why, fix := suspect(entry, options)
	if why != "" {
		mistake = problem.SuspiciousPattern(entry, why, fix)
	}
	counts := why == "" || !options.Strict

	if IsPlainName(entry) {
		if counts {
			l.names.Insert(entry)
		}
		return mistake
	}
	parsed, err := newPattern(entry)
	if err != nil {
		return invalidEntry(entry, why, fix)
	}
	if counts {
		l.patterns = append(l.patterns, parsed)
	}
	return mistake
}

// invalidEntry takes what is suspicious about the entry, which may be nothing.
func invalidEntry(entry, why, fix string) problem.Problem {
	cause := display.Quote(entry) + " is not a valid regular expression"
	if why != "" {
		cause += ": " + why
	}
	mistake := problem.Invalid("", cause, cmp.Or(fix, "check its brackets and quantifiers"))
	mistake.Entry = entry
	return mistake
}

// Match tests a name. A match is always certain. A miss is not, if an entry is a mistake or ran out of time.
func (l *List) Match(name string) (matched, certain bool) {
	if l.names.Has(name) {
		return true, true
	}
	certain = !l.doubtful
	for _, p := range l.patterns {
		matched, decided := l.matchPattern(p, name)
		if matched {
			return true, true
		}
		certain = certain && decided
	}
	return false, certain
}

func (l *List) matchPattern(p pattern, name string) (matched, decided bool) {
	if p.rulesOut(name) {
		return false, true
	}
	if p.matcher == nil {
		return true, true
	}
	compiled, err := p.matcher()
	if err != nil {
		return false, false
	}
	return l.budget.match(compiled, name, allowancePerName/time.Duration(len(l.patterns)))
}

// MatchesEverything reports whether an entry is ".*".
func (l *List) MatchesEverything() bool {
	return slices.ContainsFunc(l.patterns, func(p pattern) bool { return p.matcher == nil && p.prefix == "" })
}

// TooSlow reports whether the list has ever run out of time.
func (l *List) TooSlow() bool { return l.budget.everRanOut() }
