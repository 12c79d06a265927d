package annotation

import (
	"math"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// typoDistance is the most letters by which a typo differs from what was meant. A swap of two counts as two.
const typoDistance = 2

// restrictionWord marks a name that is meant as a restriction, however far from a real one: reflection-namespaces.
var restrictionWord = regexp.MustCompile(`(^|-)(namespaces?|selectors?|keys?|excluded?)(-|$)`)

// Resembles reports whether the unknown key k was likely meant to be the row's annotation.
func (k Key) Resembles(row Row) bool {
	if k.ResemblesTemplate() {
		return row.Key == Template
	}
	name := k.spelling()
	if isTypo(name, row.Key) {
		return true
	}
	if !row.Restricts || !restrictionWord.MatchString(name) {
		return false
	}
	nearest := k.Nearest()
	if nearest == row.Key {
		return true
	}
	return !isTypo(name, nearest) && restrictionByWords(name) == row.Key
}

// Nearest returns the annotation that the unknown key k was most likely meant to be:
// one that is a typo away, or else the one that shares the most words with k.
func (k Key) Nearest() Key {
	if k.ResemblesTemplate() {
		return Template
	}
	name := k.spelling()
	words := strings.Split(name, "-")
	var nearest Key
	least := math.MaxInt
	for _, row := range Table {
		if cost := mismatch(name, words, row.Key); cost < least {
			nearest = row.Key
			least = cost
		}
	}
	return nearest
}

// mismatch is lower the likelier it is that the name, which has the words, stands for the annotation.
func mismatch(name string, words []string, key Key) int {
	const typoBonus, wordBonus = 10_000, 100
	distance := levenshtein.ComputeDistance(name, key.Name())
	if distance <= typoDistance {
		return distance - typoBonus
	}
	for word := range strings.SplitSeq(key.Name(), "-") {
		singular := word[:len(word)-1]
		if slices.Contains(words, word) || slices.Contains(words, singular) {
			distance -= wordBonus
		}
	}
	return distance
}

// spelling is the key's name, whatever its prefix, case and separators are.
func (k Key) spelling() string {
	name := string(k)
	if slash := strings.LastIndex(name, "/"); slash >= 0 {
		name = name[slash+1:]
	} else if len(name) > len(Prefix) {
		name = name[len(Prefix)-1:] // The slash itself is what went wrong.
	}
	return strings.ReplaceAll(strings.ToLower(name), "_", "-")
}

// isTypo reports whether the name is the annotation's, but for a letter or two.
func isTypo(name string, key Key) bool {
	lengthsDiffer := max(len(name), len(key.Name())) - min(len(name), len(key.Name()))
	return lengthsDiffer <= typoDistance && levenshtein.ComputeDistance(name, key.Name()) <= typoDistance
}

// restrictionByWords goes by what a name is about. For reflection-allowed-keys, Nearest gives reflection-allowed.
func restrictionByWords(name string) Key {
	has := func(word string) bool { return strings.Contains(name, word) }
	switch {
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
