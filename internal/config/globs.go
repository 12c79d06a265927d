package config

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
)

// Globs is a list of namespace globs from a flag: * is any run of characters, and ? is one.
type Globs []string

var globSyntax = regexp.MustCompile(`^[a-z0-9*?-]+$`)

// split ignores case, as the names of namespaces have only one.
func split(text string) []string { return pattern.SplitNames(strings.ToLower(text)) }

// splitScope is split for a flag that narrows the scope. Separators alone are likely an
// empty template, which must not mean "everywhere".
func splitScope(text string) ([]string, error) {
	entries := split(text)
	if len(entries) == 0 && strings.TrimSpace(text) != "" {
		return nil, errors.New("it names no namespace; name some, or leave it out")
	}
	return entries, nil
}

// ParseGlobs reads a list of globs.
func ParseGlobs(text string) (Globs, error) {
	globs := Globs(split(text))
	return globs, globs.check()
}

// SplitGlobs is ParseGlobs as emberstack's controller has it: an entry that is no glob is
// no error, and matches nothing.
func SplitGlobs(text string) (globs Globs, others []string) {
	for _, entry := range split(text) {
		if globSyntax.MatchString(entry) {
			globs = append(globs, entry)
		} else {
			others = append(others, entry)
		}
	}
	return globs, others
}

func (g Globs) check() error {
	for _, glob := range g {
		if !globSyntax.MatchString(glob) {
			return fmt.Errorf("%s is not a namespace glob; use letters, digits, -, * and ?", display.Quote(glob))
		}
	}
	return nil
}

// Match reports whether any glob matches the whole name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		matched, _ := path.Match(glob, name) // check admits no malformed glob.
		return matched
	})
}

// Selection is globs that admit, and globs that deny in spite of them. Without any that admit, all are admitted.
type Selection struct{ admit, deny Globs }

// ParseSelection reads a list of globs. A glob that starts with ! denies.
func ParseSelection(text string) (Selection, error) {
	var s Selection
	entries, err := splitScope(text)
	for _, entry := range entries {
		if glob, denies := strings.CutPrefix(entry, "!"); denies {
			s.deny = append(s.deny, glob)
		} else {
			s.admit = append(s.admit, glob)
		}
	}
	return s, errors.Join(err, s.admit.check(), s.deny.check())
}

// IsZero reports whether no glob is given.
func (s Selection) IsZero() bool { return s.admit == nil && s.deny == nil }

// Admits tests a namespace.
func (s Selection) Admits(name string) bool {
	return (s.admit == nil || s.admit.Match(name)) && !s.deny.Match(name)
}

// ParseNamespaces reads a list of plain names, and sorts it. The result is nil for a blank text.
func ParseNamespaces(text string) ([]string, error) {
	names, err := splitScope(text)
	for _, name := range names {
		if validation.IsDNS1123Label(name) != nil {
			return nil, fmt.Errorf("%s is not the name of a namespace; list plain names", display.Quote(name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}
