package rules

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"

	"github.com/dlclark/regexp2/v2"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Limits on what one annotation may cost.
const (
	MaxValueBytes = 64 << 10
	MaxPatterns   = 500
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_/-]+$`)

// list is a set of patterns, each of which must match a whole name.
type list struct {
	annotation Annotation
	names      sets.Set[string]
	patterns   []*regexp2.Regexp
	// invalid is set for an entry that might have matched anything.
	invalid bool
	budget  budget
}

func (p *parser) fits(a Annotation) bool {
	size := len(a.In(p.annotations))
	if size > MaxValueBytes {
		p.report(InvalidAnnotation, a, fmt.Sprintf("is %d bytes long; shorten it to %d or less", size, MaxValueBytes))
	}
	return size <= MaxValueBytes
}

// list returns nil for a blank annotation. doubt says why an entry cannot be
// what was meant, or returns "".
func (p *parser) list(a Annotation, doubt func(entry string) string) *list {
	return p.entries(a, doubt, false)
}

// restriction is a list that fails closed: a doubtful entry counts as invalid.
func (p *parser) restriction(a Annotation, doubt func(entry string) string) *list {
	return p.entries(a, doubt, true)
}

func (p *parser) entries(a Annotation, doubt func(entry string) string, strict bool) *list {
	value := a.In(p.annotations)
	if value == "" {
		return nil
	}
	unusable := &list{annotation: a, invalid: true}
	if !p.fits(a) {
		return unusable
	}
	l := &list{annotation: a, names: sets.New[string]()}
	attempts := 0
	for _, entry := range splitPatterns(value) {
		why := doubt(entry)
		var pattern *regexp2.Regexp
		if !plainName.MatchString(entry) {
			if attempts++; attempts > MaxPatterns {
				p.report(InvalidAnnotation, a, fmt.Sprintf("has more than %d patterns; use plain names, or a selector", MaxPatterns))
				return unusable
			}
			var err error
			if pattern, err = compile(entry); err != nil {
				p.report(InvalidAnnotation, a, Quote(entry)+" is not a valid regular expression: "+cmp.Or(why, "check its brackets and quantifiers"))
				l.invalid = true
				continue
			}
		}
		if why != "" {
			p.report(SuspiciousPattern, a, Quote(entry)+" cannot be what was meant: "+why)
		}
		switch {
		case why != "" && strict:
			l.invalid = true
		case pattern == nil:
			l.names.Insert(entry)
		default:
			l.patterns = append(l.patterns, pattern)
		}
	}
	return l
}

func compile(entry string) (pattern *regexp2.Regexp, err error) {
	// Any tenant can write a pattern, and it is compiled outside a work item.
	defer func() {
		if recover() != nil {
			pattern, err = nil, errors.New("the pattern cannot be compiled")
		}
	}()
	// Alone first, or "a)|(b" would break out of the anchors.
	if _, err := regexp2.Compile(entry); err != nil {
		return nil, err
	}
	if pattern, err = regexp2.Compile(`\A(?:` + entry + `)\z`); err == nil {
		pattern.MatchTimeout = matchTimeout
	}
	return pattern, err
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
