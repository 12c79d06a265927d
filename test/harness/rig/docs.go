package rig

import (
	"os"
	"path/filepath"
	"regexp"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
)

// Example returns the first block in a language, such as sh, under a heading of a page in docs.
func Example(t T, page, heading, language string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(cluster.Root(), "docs", page))
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)# " + regexp.QuoteMeta(heading) + "\n.*?```" + language + "\n(.*?)```").
		FindSubmatch(text)
	require.NotNil(t, block, "%s has no %s under %q", page, language, heading)
	return string(block[1])
}
