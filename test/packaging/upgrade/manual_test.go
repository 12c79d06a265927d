//go:build chart

package upgrade

// This file reads what a release documents.

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func (rel release) read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(rel.tree, path))
	require.NoError(t, err)
	return string(text)
}

// manual is all the pages under docs, one after another.
func (rel release) manual(t *testing.T) string {
	t.Helper()
	pages, err := os.ReadDir(filepath.Join(rel.tree, "docs"))
	require.NoError(t, err)
	var text strings.Builder
	for _, page := range pages {
		text.WriteString(rel.read(t, filepath.Join("docs", page.Name())))
	}
	return text.String()
}

// tableRows returns the rows of each table in the text whose head starts with the given cells.
func tableRows(t *testing.T, text, head string) (rows [][]string) {
	t.Helper()
	table := regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(head) + ` \|.*\n.*\n((?:\|.*\n)+)`)
	for _, match := range table.FindAllStringSubmatch(text, -1) {
		for line := range strings.Lines(match[1]) {
			rows = append(rows, strings.Split(strings.Trim(line, "|\n"), "|"))
		}
	}
	require.NotEmpty(t, rows, "no table starts with %q", head)
	return rows
}

// findAll returns, once each, what the pattern's first group matches in the text.
func findAll(pattern, text string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		found = append(found, match[1])
	}
	slices.Sort(found)
	return slices.Compact(found)
}

// codeWords returns each name that stands alone in backticks.
func codeWords(text string) []string { return findAll("`([A-Za-z][A-Za-z_]*)`", text) }

// missing returns what want has and have lacks.
func missing(want, have []string) []string {
	return slices.DeleteFunc(slices.Clone(want), func(item string) bool { return slices.Contains(have, item) })
}
