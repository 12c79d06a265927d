package rules

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"github.com/dlclark/regexp2/v2"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Limits on what one annotation may cost.
const (
	MaxValueBytes = 64 << 10
	MaxPatterns   = 500

	matchTimeout = 100 * time.Millisecond
	// A list may take this long per name. Time above it is debt, and a list
	// that runs up maxDebt answers Unknown, unevaluated, for slowPenalty.
	allowancePerName = time.Millisecond
	maxDebt          = 3 * matchTimeout
	slowPenalty      = 10 * time.Minute
)

var plainName = regexp.MustCompile(`^[A-Za-z0-9_/-]+$`)

// list is a set of patterns, each of which must match a whole name.
type list struct {
	annotation Annotation
	names      sets.Set[string]
	patterns   []*regexp2.Regexp
	// invalid is set for an entry that might have matched anything.
	invalid bool

	mu        sync.Mutex
	debt      time.Duration
	timedOut  bool
	slowUntil time.Time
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

func (l *list) matchPatterns(name string) Answer {
	answer, allowance := No, allowancePerName/time.Duration(len(l.patterns))
	for _, pattern := range l.patterns {
		if l.benched() {
			return Unknown
		}
		matched, took := timedMatch(pattern, name, allowance)
		l.charge(took-allowance, matched == Unknown)
		if answer = max(answer, matched); answer == Yes {
			break
		}
	}
	return answer
}

// timedMatch returns the least time of a few tries. The clock also runs while
// the goroutine does not, so one slow match proves nothing.
func timedMatch(pattern *regexp2.Regexp, name string, allowance time.Duration) (answer Answer, least time.Duration) {
	answer, least = Unknown, 2*matchTimeout
	for try := 0; try < 3 && least > allowance; try++ {
		start := time.Now()
		matched, err := pattern.MatchString(name)
		least = min(least, time.Since(start))
		if err == nil {
			answer = AnswerOf(matched)
		}
	}
	return answer, least
}

func (l *list) benched() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Now().Before(l.slowUntil)
}

func (l *list) charge(excess time.Duration, timedOut bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.timedOut = l.timedOut || timedOut
	if l.debt = max(0, l.debt+excess); l.debt >= maxDebt {
		l.debt, l.timedOut, l.slowUntil = 0, true, time.Now().Add(slowPenalty)
	}
}

func (l *list) slowness() []Problem {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.timedOut {
		return nil
	}
	return []Problem{{PatternTooSlow, l.annotation.Name() +
		`: a pattern ran out of time, so it grants and removes nothing; simplify it, for example by removing nested repeats such as "(a+)+"`}}
}
