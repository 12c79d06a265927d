package rules

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// typoDistance is the most letters by which a typo differs from what was meant. A swap of two counts as two.
const typoDistance = 2

// unknownKeys yields the keys that are meant for Reflector, and that it does not have.
func unknownKeys(annotations map[string]string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for key := range Ours(annotations) {
			if !slices.Contains(Annotations, Annotation(key)) && !yield(key) {
				return
			}
		}
	}
}

// spelling is a key's name, whatever its prefix, case and separators.
func spelling(key string) string {
	if slash := strings.LastIndex(key, "/"); slash >= 0 {
		key = key[slash+1:]
	} else if len(key) > len(Prefix) {
		key = key[len(Prefix)-1:] // The slash itself is what went wrong.
	}
	return strings.ReplaceAll(strings.ToLower(key), "_", "-")
}

// isTypoOf reports whether the spelling is that of the annotation, but for a letter or two.
func isTypoOf(name string, a Annotation) bool {
	return max(len(name)-len(a.Name()), len(a.Name())-len(name)) <= typoDistance && levenshtein.ComputeDistance(name, a.Name()) <= typoDistance
}

// nearest returns the annotation that key was most likely meant to be: one a
// typo away, or else the one that shares the most words with it.
func nearest(key string) Annotation {
	name := spelling(key)
	words := strings.Split(name, "-")
	cost := func(a Annotation) int {
		distance := levenshtein.ComputeDistance(name, a.Name())
		if distance <= typoDistance {
			return distance - 10_000
		}
		for word := range strings.SplitSeq(a.Name(), "-") {
			if slices.Contains(words, word) || slices.Contains(words, word[:len(word)-1]) { // As key for keys.
				distance -= 100
			}
		}
		return distance
	}
	best, least := Annotations[0], cost(Annotations[0])
	for _, a := range Annotations[1:] {
		if c := cost(a); c < least {
			best, least = a, c
		}
	}
	return best
}

// restrictions are the annotations whose absence shares more.
var restrictions = []Annotation{AllowedNamespaces, AllowedSelector, AutoNamespaces, AutoSelector, ExcludedNamespaces, Keys, IncludedLabels, IncludedAnnotations}

// restrictionWord marks a name that is meant as a restriction, however far it is from a real one, such as reflection-namespaces.
var restrictionWord = regexp.MustCompile(`(^|-)(namespaces?|selectors?|keys?|excluded?)(-|$)`)

// resembles reports whether the unknown key was likely meant to be the annotation.
func resembles(key string, a Annotation) bool {
	name := spelling(key)
	if isTypoOf(name, a) {
		return true
	}
	if !slices.Contains(restrictions, a) || !restrictionWord.MatchString(name) {
		return false
	}
	meant := nearest(key)
	return meant == a || !isTypoOf(name, meant) && restrictionByWords(name) == a
}

// restrictionByWords goes by what a name is about. For reflection-allowed-keys, the nearest name would be reflection-allowed.
func restrictionByWords(name string) Annotation {
	switch has := func(word string) bool { return strings.Contains(name, word) }; {
	case has("mapping"), has("own-"), has("configmap"):
		return ""
	case has("key"):
		return Keys
	case has("exclude"):
		return ExcludedNamespaces
	case has("auto") && has("selector"):
		return AutoSelector
	case has("auto"):
		return AutoNamespaces
	case has("selector"):
		return AllowedSelector
	default:
		return AllowedNamespaces
	}
}

// misspelt reports whether the annotation is absent, and an unknown one was likely meant to be it.
// What it would have said is then unknown.
func (p *parser) misspelt(a Annotation) bool {
	if a.In(p.annotations) != "" {
		return false
	}
	return slices.ContainsFunc(p.unknown, func(key string) bool { return resembles(key, a) })
}

func (p *parser) checkKeys() {
	for _, key := range p.unknown[:min(len(p.unknown), maxProblems)] {
		meant, cause := nearest(key), "unknown annotation, which has no effect"
		if slices.ContainsFunc(restrictions, func(a Annotation) bool { return a.In(p.annotations) == "" && resembles(key, a) }) {
			cause = "unknown annotation that looks like a restriction, so nothing more is shared and nothing is deleted"
		}
		p.report(UnknownAnnotation, Annotation(key), cause, "the nearest real one is "+string(meant))
	}
}

// Surplus lists the unknown annotations beyond those that get a Warning.
func Surplus(annotations map[string]string) []string {
	if len(annotations) <= maxProblems {
		return nil
	}
	unknown := slices.Sorted(unknownKeys(annotations))
	return unknown[min(len(unknown), maxProblems):]
}
