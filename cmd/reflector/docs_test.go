package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/internal/mirror/rules"
)

const checkout = "../.."

func read(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(checkout, path))
	require.NoError(t, err)
	return string(text)
}

func assertDocumented(t *testing.T, page string, names []string) {
	t.Helper()
	require.NotEmpty(t, names)
	text := read(t, page)
	for _, name := range names {
		assert.True(t, regexp.MustCompile("`"+regexp.QuoteMeta(name)+"[` ]").MatchString(text), "%s lacks %s", page, name)
	}
}

// inCode returns the pattern's group from each place where it matches the program's own code.
func inCode(t *testing.T, pattern string) (found []string) {
	t.Helper()
	for _, dir := range []string{"cmd", "internal"} {
		require.NoError(t, fs.WalkDir(os.DirFS(checkout), dir, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(read(t, path), -1) {
					found = append(found, match[1])
				}
			}
			return err
		}))
	}
	return found
}

func flagsOf(cmd *cobra.Command) (names []string) {
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) { names = append(names, "--"+flag.Name) })
	return names
}

func TestEveryFlagIsDocumented(t *testing.T) {
	root := newRoot(os.Getenv)
	assertDocumented(t, "docs/operations.md", append(flagsOf(root), inCode(t, `"(ES_\w+)"`)...))
	for _, cmd := range root.Commands() {
		assertDocumented(t, "docs/commands.md", append(flagsOf(cmd), cmd.Name()))
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	assertDocumented(t, "docs/operations.md", inCode(t, `"(reflector_\w+)"`))
}

func TestEveryAnnotationAndReasonIsDocumented(t *testing.T) {
	assertDocumented(t, "docs/annotations.md", inCode(t, `\bReason += "(\w+)"`))
	names := inCode(t, `Annotation += Prefix \+ "([\w-]+)"`)
	assert.Len(t, rules.Annotations, len(names))
	assertDocumented(t, "docs/annotations.md", names)
}

func TestEveryChartValueIsDocumented(t *testing.T) {
	table := read(t, "charts/reflector/README.md")
	var check func(path string, value any)
	check = func(path string, value any) {
		if regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(path) + ` \|.*\| \S[^|]*\|$`).MatchString(table) {
			return
		}
		children, _ := value.(map[string]any)
		assert.NotEmpty(t, children, "describe %s in values.yaml, and run make docs", path)
		for key, child := range children {
			check(strings.TrimPrefix(path+"."+key, "."), child)
		}
	}
	var values any
	require.NoError(t, yaml.Unmarshal([]byte(read(t, "charts/reflector/values.yaml")), &values))
	check("", values)
}
