package rules

import (
	"errors"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Globs is a list of namespace globs from a flag: * is any run of characters,
// and ? is one.
type Globs []string

var globSyntax = regexp.MustCompile(`^[a-z0-9*?-]+$`)

// ParseGlobs reads a list. Case is ignored, as namespaces have only one.
func ParseGlobs(text string) (Globs, error) {
	globs := Globs(splitNames(strings.ToLower(text)))
	return globs, globs.check()
}

// SplitGlobs is ParseGlobs as emberstack's controller does it: an entry that is no glob matches no namespace, and is no error.
func SplitGlobs(text string) (globs Globs, others []string) {
	for _, entry := range splitNames(strings.ToLower(text)) {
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
			return fmt.Errorf("%s is not a namespace glob; use letters, digits, -, * and ?", Quote(glob))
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

// Selection is globs that admit, and globs that deny whatever those say. With
// none of the first, it admits all.
type Selection struct{ admit, deny Globs }

// limit splits a flag that narrows the scope. Separators alone are likely an
// empty template, which must not mean "everywhere".
func limit(text string) ([]string, error) {
	entries := splitNames(strings.ToLower(text))
	if len(entries) == 0 && strings.TrimSpace(text) != "" {
		return nil, errors.New("it names no namespace; name some, or leave it out")
	}
	return entries, nil
}

// ParseSelection reads a list of globs, of which those that start with ! deny.
func ParseSelection(text string) (s Selection, err error) {
	entries, err := limit(text)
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

// ParseNamespaces reads a list of plain names, and sorts it. It is nil for a blank text.
func ParseNamespaces(text string) ([]string, error) {
	names, err := limit(text)
	for _, name := range names {
		if validation.IsDNS1123Label(name) != nil {
			return nil, fmt.Errorf("%s is not the name of a namespace; list plain names", Quote(name))
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(names))), err
}

// DefaultDeleteGrace is long enough for a tool that deletes a source and creates it again.
const DefaultDeleteGrace = 3 * time.Second

// Scope is where the controller acts. Whatever falls outside is frozen: it is
// neither written nor deleted.
type Scope struct {
	// Excluded namespaces have their sources and direct mirrors ignored.
	Excluded         Globs
	Sources, Targets Selection
	// Watched is sorted, or nil for the whole cluster. With it, Namespaces are polled, and their labels are ignored.
	Watched []string
	// DeleteGrace is how long a source must stay missing, or without annotations, before its automatic mirrors go.
	DeleteGrace time.Duration
	// MassDeleteGrace is how long one source's mirrors are held if MassDeleteThreshold of them are due to go. Zero holds none.
	MassDeleteGrace     time.Duration
	MassDeleteThreshold int
	// Kinds are those that are mirrored. Nil stands for both.
	Kinds             []Kind
	AttachPullSecrets bool
	Declared          Declarations
	// ClusterName is the hub's, by which it knows its mirrors in other clusters.
	ClusterName string
}

// Declarations has the annotations that --sources-file gives to objects, in place of their own.
type Declarations map[Ref]map[string]string

// Mirrors reports whether the kind is among those that are mirrored.
func (s Scope) Mirrors(kind Kind) bool { return s.Kinds == nil || slices.Contains(s.Kinds, kind) }

// Flag is the name of a command-line flag that keeps the controller out of a namespace, or "" if none does.
type Flag string

// Watches reports whether the namespace's objects are seen at all.
func (s Scope) Watches(namespace string) bool {
	_, found := slices.BinarySearch(s.Watched, namespace)
	return found || s.Watched == nil
}

func (s Scope) bars(namespace string, excludable bool, selection Selection, flag Flag) Flag {
	switch {
	case !s.Watches(namespace):
		return "--watch-namespaces"
	case excludable && s.Excluded.Match(namespace):
		return "--excluded-namespaces"
	case !selection.Admits(namespace):
		return flag
	default:
		return ""
	}
}

// BarsReads says why sources in the namespace do not count.
func (s Scope) BarsReads(namespace string) Flag {
	return s.bars(namespace, true, s.Sources, "--source-namespaces")
}

// BarsWrites says why an automatic or a direct mirror in the namespace may not be touched.
func (s Scope) BarsWrites(namespace string, automatic bool) Flag {
	return s.bars(namespace, !automatic, s.Targets, "--target-namespaces")
}

// Reads reports whether nothing BarsReads.
func (s Scope) Reads(namespace string) bool { return s.BarsReads(namespace) == "" }

// Writes reports whether nothing BarsWrites.
func (s Scope) Writes(namespace string, automatic bool) bool {
	return s.BarsWrites(namespace, automatic) == ""
}
