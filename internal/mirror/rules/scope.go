package rules

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
)

// Globs is a list of namespace globs from a flag: * is any run of characters,
// and ? is one.
type Globs []string

var globSyntax = regexp.MustCompile(`^[a-z0-9*?-]+$`)

// ParseGlobs reads a list. Case is ignored, as namespaces have only one.
func ParseGlobs(text string) (Globs, error) {
	globs := Globs(splitNames(strings.ToLower(text)))
	for _, glob := range globs {
		if !globSyntax.MatchString(glob) {
			return nil, fmt.Errorf("%s is not a namespace glob; use letters, digits, -, * and ?", Quote(glob))
		}
	}
	return globs, nil
}

// Match reports whether any glob matches the whole name.
func (g Globs) Match(name string) bool {
	return slices.ContainsFunc(g, func(glob string) bool {
		matched, _ := path.Match(glob, name) // ParseGlobs admits no malformed glob.
		return matched
	})
}

// Scope is where the controller acts. Whatever falls outside is frozen: it is
// neither written nor deleted.
type Scope struct {
	// Excluded namespaces have their sources and direct mirrors ignored.
	Excluded Globs
}

// Flag is the one that keeps the controller out of a namespace, or "".
type Flag string

const excludedFlag Flag = "--excluded-namespaces"

// BarsReads says why sources in the namespace do not count.
func (s Scope) BarsReads(namespace string) Flag {
	if s.Excluded.Match(namespace) {
		return excludedFlag
	}
	return ""
}

// BarsWrites says why an automatic or a direct mirror in the namespace may not be touched.
func (s Scope) BarsWrites(namespace string, automatic bool) Flag {
	if !automatic && s.Excluded.Match(namespace) {
		return excludedFlag
	}
	return ""
}

// Reads reports whether nothing BarsReads.
func (s Scope) Reads(namespace string) bool { return s.BarsReads(namespace) == "" }

// Writes reports whether nothing BarsWrites.
func (s Scope) Writes(namespace string, automatic bool) bool {
	return s.BarsWrites(namespace, automatic) == ""
}
