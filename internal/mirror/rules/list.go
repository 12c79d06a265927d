package rules

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// Limits on what one annotation may cost.
const (
	MaxValueBytes = 64 << 10
	MaxPatterns   = 500
	MaxOwnKeys    = 100
	MaxMappings   = 1000
)

var (
	plainName = regexp.MustCompile(`^[A-Za-z0-9_/-]+$`)
	// ordinaryEntry is valid and beyond suspicion, which saves the checks for most entries.
	ordinaryEntry = regexp.MustCompile(`^\^?(?:[a-z0-9-]|(?:\.|\\d|\\w|\[(?:a-z|0-9)+-?\])[*+])+\$?$`)
)

// list is a set of patterns, each of which must match a whole name.
type list struct {
	annotation Annotation
	names      sets.Set[string]
	patterns   []pattern
	// invalid is set for an entry that might have matched anything.
	invalid bool
	budget  budget
}

func (p *parser) fits(a Annotation) bool {
	size := len(a.In(p.annotations))
	if size > MaxValueBytes {
		p.report(InvalidAnnotation, a, fmt.Sprintf("is %d bytes long", size), fmt.Sprintf("shorten it to %d or less", MaxValueBytes))
	}
	return size <= MaxValueBytes
}

// list returns nil for a blank annotation.
func (p *parser) list(a Annotation, suspect suspicion) *list {
	return p.entries(a, suspect, false)
}

// restriction is a list in which a suspicious entry does not even match what it says.
func (p *parser) restriction(a Annotation, suspect suspicion) *list {
	return p.entries(a, suspect, true)
}

func (p *parser) entries(a Annotation, suspect suspicion, strict bool) *list {
	value := a.In(p.annotations)
	unusable := &list{annotation: a, invalid: true}
	if p.misspelt(a) {
		return unusable
	}
	if value == "" {
		return nil
	}
	if !p.fits(a) {
		return unusable
	}
	l := &list{annotation: a, names: sets.New[string]()}
	attempts := 0
	for _, entry := range splitPatterns(value) {
		if !plainName.MatchString(entry) {
			if attempts++; attempts > MaxPatterns {
				p.report(InvalidAnnotation, a, fmt.Sprintf("has more than %d patterns", MaxPatterns), "use plain names, or a selector")
				return unusable
			}
		}
		p.addEntry(l, entry, suspect, strict)
	}
	return l
}

func (p *parser) addEntry(l *list, entry string, suspect suspicion, strict bool) {
	var why, fix string
	if !ordinaryEntry.MatchString(entry) {
		why, fix = suspect(entry)
	}
	var parsed pattern
	isName := plainName.MatchString(entry)
	if !isName {
		var err error
		if parsed, err = newPattern(entry); err != nil {
			cause := strings.TrimSuffix(Quote(entry)+" is not a valid regular expression: "+why, ": ")
			p.report(InvalidAnnotation, l.annotation, cause, cmp.Or(fix, "check its brackets and quantifiers"))
			l.invalid = true
			return
		}
	}
	if why != "" {
		p.report(SuspiciousPattern, l.annotation, Quote(entry)+" cannot be what was meant: "+why, fix)
		// What was meant might have matched anything, so the list's No must delete nothing.
		l.invalid = true
	}
	switch {
	case why != "" && strict:
	case isName:
		l.names.Insert(entry)
	default:
		l.patterns = append(l.patterns, parsed)
	}
}

func (l *list) matches(name string) Answer {
	if l.names.Has(name) {
		return Yes
	}
	answer := No
	if l.invalid {
		answer = Unknown
	}
	if len(l.patterns) == 0 {
		return answer
	}
	return max(answer, l.matchPatterns(name))
}
