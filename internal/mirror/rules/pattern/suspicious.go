package pattern

import (
	"regexp"
	"strings"

	"github.com/reflector/reflector/internal/display"
)

var (
	variable = regexp.MustCompile(`\$[{(A-Za-z_]|\{\{`)
	yamlList = regexp.MustCompile(`^\[[^\[\]]*(?:[,\s]|[a-z]{3})[^\[\]]*\]$`)
	// syntax is what a regular expression may hold that stands for no literal text.
	syntax = regexp.MustCompile(`\\[pP]\{[^}]*\}|\\k<\w+>|\\.|\[(?:\\.|[^\]\\])*\]|` +
		`\(\?(?:<\w+>|'\w+'|<?[=!]|>|[a-z-]*[:)])|\{\d*,?\d*\}`)
	// globStar is a * that repeats one literal character, or nothing.
	globStar  = regexp.MustCompile(`(^|[A-Za-z0-9/_|(-])\*`)
	notInName = regexp.MustCompile(`[^a-zA-Z0-9.|()*+?^$\x00-]`)
)

// suspect says why a list's entry cannot be what was meant, and what to write instead. Both are empty for a good entry.
func suspect(entry string, options Options) (cause, fix string) {
	if ordinaryEntry.MatchString(entry) {
		return "", ""
	}
	cause, fix = suspectPattern(entry)
	if cause == "" && options.Namespaces {
		return suspectNamespace(entry)
	}
	return cause, fix
}

// literals blanks out the syntax in a pattern, and keeps the offsets.
func literals(entry string) string {
	return syntax.ReplaceAllStringFunc(entry, func(s string) string { return strings.Repeat("\x00", len(s)) })
}

// suspectPattern looks for what is wrong in any list.
func suspectPattern(entry string) (cause, fix string) {
	text := literals(entry)
	switch {
	case variable.MatchString(text):
		return "it holds a template variable that was not expanded", "write the value itself"
	case yamlList.MatchString(entry):
		return "brackets match a single character", "write the list without them, as a,b"
	case strings.ContainsAny(text, "\"'`“”‘’„"):
		return "the quotation marks are part of the value", "remove them"
	}
	stars := globStar.FindAllStringIndex(text, -1)
	if stars == nil {
		return "", ""
	}
	var fixed strings.Builder
	from := 0
	for _, star := range stars {
		fixed.WriteString(entry[from:star[1]-1] + ".*")
		from = star[1]
	}
	return "entries are regular expressions, not globs", "write " + display.Quote(fixed.String()+entry[from:])
}

// suspectNamespace looks for what no namespace's name can hold.
func suspectNamespace(entry string) (cause, fix string) {
	text := literals(entry)
	switch stray := notInName.FindString(text); {
	case stray == "=":
		return "it looks like a label selector", "move it to the annotation that ends in -selector"
	case stray == "!":
		return `a list cannot negate with "!"`, `write a lookahead such as "(?!kube-system$).*"`
	case stray != "":
		return "no namespace has " + display.Quote(stray) + " in its name", "remove it"
	case text != strings.ToLower(text) && !strings.Contains(entry, "(?i"):
		return "namespaces are lower case", "write " + display.Quote(strings.ToLower(entry))
	}
	return "", ""
}
