package adopt

import (
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// everywhere is written out, as a blank list is easily taken for a slip.
const everywhere = ".*"

// reach is a set of namespaces, as Reflector writes it. The zero reach is none.
type reach struct {
	list     []string
	selector string
	// asNames holds what Reflector has no words for, and so became the names of the namespaces that it matches now.
	asNames []string
}

func (r reach) isZero() bool { return r.list == nil && r.selector == "" }

func (r *reach) add(entries ...string) {
	for _, entry := range entries {
		if !slices.Contains(r.list, entry) {
			r.list = append(r.list, entry)
		}
	}
}

// addOrName adds the translation if Reflector takes it, and agrees with the old tool about every namespace.
// Otherwise it adds their names.
func (r *reach) addOrName(
	original string, translated reach, matches func(*rules.Namespace) bool, namespaces []*rules.Namespace,
) {
	parsed := rules.Parse(object.Ref{}, map[string]string{
		string(annotation.Allowed):           "true",
		string(annotation.AllowedNamespaces): strings.Join(translated.list, ","),
		string(annotation.AllowedSelector):   translated.selector,
	})
	disagrees := func(ns *rules.Namespace) bool { return parsed.Source.Allows(ns).Answer != rules.AnswerOf(matches(ns)) }
	if !translated.isZero() && len(parsed.Problems()) == 0 && !slices.ContainsFunc(namespaces, disagrees) {
		r.add(translated.list...)
		r.selector += translated.selector
		return
	}
	r.asNames = append(r.asNames, original)
	for _, ns := range namespaces {
		if matches(ns) {
			r.add(ns.Name)
		}
	}
}

// addSelector takes a valid selector. An empty one matches everything.
func (r *reach) addSelector(text string, selector labels.Selector, namespaces []*rules.Namespace) {
	translated := reach{selector: strings.Join(strings.Fields(text), " ")}
	if selector.Empty() {
		translated = reach{list: []string{everywhere}}
	}
	r.addOrName(text, translated, func(ns *rules.Namespace) bool { return selector.Matches(ns.Labels) }, namespaces)
}

// addPatterns takes a list of kubernetes-replicator's. That cuts at every comma, anchors each entry
// without grouping it, and skips one that is invalid.
// So * matches everything, and a|b what starts with a or ends with b.
func (r *reach) addPatterns(text string, namespaces []*rules.Namespace) {
	for entry := range strings.SplitSeq(text, ",") {
		entry = strings.TrimSpace(entry)
		anchored := "^" + strings.TrimSuffix(strings.TrimPrefix(entry, "^"), "$") + "$"
		if pattern, err := regexp.Compile(anchored); err == nil && entry != "" {
			matches := func(ns *rules.Namespace) bool { return pattern.MatchString(ns.Name) }
			r.addOrName(entry, reach{list: wholeNamePatterns(anchored)}, matches, namespaces)
		}
	}
}

var (
	// commonSyntax means the same in Go's regular expressions and in .NET's.
	commonSyntax = regexp.MustCompile(`^(?:[a-z0-9.*+?|()^$-]|\{\d+\}|\\[dw.-]|\[\^?[a-z0-9-]+\])*$`)
	// starredLetter would be taken for a glob.
	starredLetter = regexp.MustCompile(`(^|[^\\])([a-z0-9-])\*`)
)

// wholeNamePatterns turns a pattern that is searched for into ones that must match the whole name.
// It is nil where it cannot.
func wholeNamePatterns(searched string) (patterns []string) {
	if !commonSyntax.MatchString(searched) {
		return nil
	}
	for _, branch := range branches(searched) {
		// An anchor that may occur no times anchors nothing.
		if rest, anchored := strings.CutPrefix(branch, "^"); !anchored || strings.HasPrefix(rest, "*") {
			branch = ".*" + strings.TrimPrefix(rest, "*")
		} else {
			branch = rest
		}
		if rest, anchored := strings.CutSuffix(branch, "$"); anchored {
			branch = rest
		} else if !strings.HasSuffix(branch, ".*") || strings.HasSuffix(branch, `\.*`) {
			branch += ".*"
		}
		if branch != "" {
			patterns = append(patterns, starredLetter.ReplaceAllString(branch, "$1[$2]*"))
		}
	}
	return patterns
}

// branches cuts at each | outside parentheses.
func branches(pattern string) (parts []string) {
	depth := 0
	start := 0
	for i, r := range pattern {
		switch {
		case r == '(':
			depth++
		case r == ')':
			depth--
		case r == '|' && depth == 0:
			parts = append(parts, pattern[start:i])
			start = i + 1
		}
	}
	return append(parts, pattern[start:])
}
