package rules

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
	"github.com/reflector/reflector/internal/problem"
)

// Limits on what one annotation may cost.
const (
	MaxValueBytes = 64 << 10
	MaxClusters   = 1000
)

// values has an object's parsed annotations. An annotation that is unset has the nil value.
type values map[annotation.Key]*value

// value is one parsed annotation. Its syntax says which of the fields is filled.
type value struct {
	// invalid is set if the value is not known. misspelt is set too if the cause is a slip in the annotation's name.
	invalid, misspelt bool

	enabled   bool
	name      string
	clusters  []string
	list      *pattern.List
	selector  labels.Selector
	selectors []labels.Selector
	duration  time.Duration
	keys      sets.Set[string]
	pairs     []Pair
}

// parseText reads a value that is not blank.
func (p *parser) parseText(row annotation.Row, text string) *value {
	key := row.Key
	switch row.Syntax {
	case annotation.Boolean:
		return p.boolean(key, text)
	case annotation.ObjectName:
		return p.objectName(key, text)
	case annotation.ConfigMapName:
		return p.configMapName(key, text)
	case annotation.Duration:
		return p.duration(key, text)
	}

	// All other syntaxes are lists.
	if p.isTooLong(key, text) {
		return &value{invalid: true}
	}
	if row.Syntax == annotation.Selector {
		return p.selector(key, text)
	}
	if !pattern.HasEntries(text) {
		// Helm renders "{{.a}},{{.b}}" like this when neither is set. What was meant might have matched anything.
		return p.invalid(key, "has separators but no entry, so nothing new is shared and nothing is deleted",
			"look for a template variable that is not set, and list the entries")
	}
	switch row.Syntax {
	case annotation.SelectorList:
		return p.selectorList(key, text)
	case annotation.ClusterList:
		return p.clusterList(key, text)
	case annotation.KeyFilter, annotation.OwnKeyList:
		return p.keyList(row, text)
	case annotation.Mapping:
		return p.mapping(key, text)
	default:
		return p.patternList(row, text)
	}
}

// isTooLong reports the mistake, if there is one.
func (p *parser) isTooLong(key annotation.Key, text string) bool {
	if len(text) <= MaxValueBytes {
		return false
	}
	p.invalid(key, fmt.Sprintf("is %d bytes long", len(text)), fmt.Sprintf("shorten it to %d or less", MaxValueBytes))
	return true
}

func (p *parser) boolean(key annotation.Key, text string) *value {
	switch strings.ToLower(text) {
	case "true":
		return &value{enabled: true}
	case "false":
		return &value{}
	default:
		return p.invalid(key, display.Quote(text)+" is not a boolean", `write "true" or "false"`)
	}
}

// answer is the value of a boolean.
func (v *value) answer() Answer {
	switch {
	case v == nil:
		return No
	case v.invalid:
		return Unknown
	default:
		return AnswerOf(v.enabled)
	}
}

func (p *parser) objectName(key annotation.Key, text string) *value {
	if validation.IsDNS1123Subdomain(text) != nil {
		return p.invalid(key, display.Quote(text)+" is not a valid name", "use lower-case letters, digits, - and .")
	}
	return &value{name: text}
}

func (p *parser) configMapName(key annotation.Key, text string) *value {
	if validation.IsDNS1123Subdomain(text) != nil || text == "true" || text == "false" {
		return p.invalid(key, display.Quote(text)+" cannot be the ConfigMap's name",
			"write that name, in lower-case letters, digits, - and .")
	}
	return &value{name: text, enabled: true}
}

// notAContext allows what the cloud providers put in the names that they make.
var notAContext = regexp.MustCompile(`[^\w.:/@-]|://`)

// clusterList keeps the valid names, in order, even if another name is a mistake.
func (p *parser) clusterList(key annotation.Key, text string) *value {
	names := sets.List(sets.New(pattern.SplitNames(text)...))
	if len(names) > MaxClusters {
		return p.invalid(key, fmt.Sprintf("has more than %d names", MaxClusters), "list fewer")
	}
	v := &value{}
	if i := slices.IndexFunc(names, notAContext.MatchString); i >= 0 {
		v = p.invalid(key, display.Quote(names[i])+" is not the name of a context",
			"list plain names, and no patterns or addresses")
	}
	v.clusters = slices.DeleteFunc(names, notAContext.MatchString)
	return v
}

func (p *parser) patternList(row annotation.Row, text string) *value {
	options := pattern.Options{Namespaces: row.Syntax == annotation.NamespaceList, Strict: row.Strict}
	report := func(mistake problem.Problem) { p.report(mistake.Of(row.Key)) }
	return &value{list: pattern.Parse(text, options, report)}
}

// matches tests a name against a list of patterns. An unset list matches nothing.
func (v *value) matches(name string) Answer {
	switch {
	case v == nil:
		return No
	case v.invalid:
		return Unknown
	}
	matched, certain := v.list.Match(name)
	if !certain {
		return Unknown
	}
	return AnswerOf(matched)
}

// Kubernetes reads "a in ()" as "a has the empty value", and "a notin ()" as
// nearly everything. An empty template variable is the likelier meaning.
var emptyValueSet = regexp.MustCompile(`\([\s,]*\)`)

func parseSelector(text string) (_ labels.Selector, ok bool) {
	parsed, err := labels.Parse(text)
	return parsed, err == nil && !parsed.Empty() && !emptyValueSet.MatchString(text)
}

func (p *parser) selector(key annotation.Key, text string) *value {
	parsed, ok := parseSelector(text)
	if !ok {
		return p.invalid(key, display.Quote(text)+" is not a label selector",
			`write one such as "env=prod" or "team in (a,b)"`)
	}
	return &value{selector: parsed}
}

// selects tests labels against a selector that is set. Nil labels are not known.
func (v *value) selects(set labels.Set) Answer {
	if v.invalid || set == nil {
		return Unknown
	}
	return AnswerOf(v.selector.Matches(set))
}
