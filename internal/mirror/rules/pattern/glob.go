package pattern

import (
	"regexp"
	re2 "regexp/syntax"
	"strings"
)

// This file simplifies a pattern so far that an index can find the names that it may match.

const (
	// Gap stands for any text in a glob.
	Gap = "*"
	// maxGlobs is the most that one entry gives. A part with more alternatives becomes a Gap.
	maxGlobs = 16
	// maxClassSize is the largest character class that counts as alternatives.
	maxClassSize = 4
)

var globText = regexp.MustCompile(`^[a-z0-9*-]*$`)

// Globs returns globs that together match every namespace that the entry does. They may match more.
func Globs(entry string) []string {
	if !unusualSyntax.MatchString(entry) {
		// Where Go's syntax differs from .NET's, Go either fails, or finds characters that no namespace has.
		parsed, err := re2.Parse(entry, re2.Perl)
		if err == nil {
			if globs := globsOf(parsed); globText.MatchString(strings.Join(globs, "")) {
				return globs
			}
		}
	}
	prefix, longest := requiredText(entry)
	if longest == prefix {
		return []string{prefix + Gap}
	}
	return []string{prefix + Gap + longest + Gap}
}

func globsOf(re *re2.Regexp) (globs []string) {
	switch re.Op {
	case re2.OpEmptyMatch, re2.OpBeginText, re2.OpEndText:
		globs = []string{""}
	case re2.OpLiteral:
		if re.Flags&re2.FoldCase == 0 {
			globs = []string{string(re.Rune)}
		}
	case re2.OpCharClass:
		globs = members(re.Rune)
	case re2.OpCapture:
		globs = globsOf(re.Sub[0])
	case re2.OpQuest:
		globs = append(globsOf(re.Sub[0]), "")
	case re2.OpPlus:
		globs = concatenate(globsOf(re.Sub[0]), []string{Gap})
	case re2.OpAlternate:
		for _, sub := range re.Sub {
			globs = append(globs, globsOf(sub)...)
		}
	case re2.OpConcat:
		globs = []string{""}
		for _, sub := range re.Sub {
			globs = concatenate(globs, globsOf(sub))
		}
	default:
	}
	if len(globs) == 0 || len(globs) > maxGlobs {
		return []string{Gap}
	}
	return globs
}

// members takes the first and the last rune of each range of a class. It returns nil for a large class.
func members(ranges []rune) (all []string) {
	for i := 0; i < len(ranges); i += 2 {
		for r := ranges[i]; r <= ranges[i+1]; r++ {
			if len(all) == maxClassSize {
				return nil
			}
			all = append(all, string(r))
		}
	}
	return all
}

func concatenate(heads, tails []string) (globs []string) {
	if len(heads)*len(tails) > maxGlobs {
		tails = []string{Gap}
	}
	for _, head := range heads {
		for _, tail := range tails {
			globs = append(globs, head+tail)
		}
	}
	return globs
}
