package cli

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

	"github.com/reflector/reflector/internal/annotation"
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
	root := newRoot(os.Getenv, "test")
	assertDocumented(t, "docs/controller.md", append(flagsOf(root), inCode(t, `"(ES_\w+)"`)...))
	for _, cmd := range root.Commands() {
		assertDocumented(t, "docs/commands.md", append(flagsOf(cmd), cmd.Name()))
	}
}

func TestEveryMetricIsDocumented(t *testing.T) {
	assertDocumented(t, "docs/controller.md", inCode(t, `"(reflector_\w+)"`))
}

func TestEveryAnnotationAndReasonIsDocumented(t *testing.T) {
	assertDocumented(t, "docs/warnings.md", inCode(t, `\bReason += "(\w+)"`))
	var names []string
	for _, row := range annotation.Table {
		names = append(names, row.Key.Name())
	}
	assertDocumented(t, "docs/annotations.md", names)
}

func TestAdmissionPoliciesKnowEveryAnnotation(t *testing.T) {
	policy := read(t, "charts/reflector/templates/policies/_source.tpl")
	for _, row := range annotation.Table {
		if row.On == annotation.Source || row.On == annotation.Mirror {
			assert.Contains(t, policy, "\n- "+row.Key.Name()+"\n", "list it, and if it can widen a push, say so in _push.tpl")
		}
	}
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

// exampleCall finds the arguments of each call of reflector in a shell example.
var exampleCall = regexp.MustCompile(`(?m)^[^#\n]*?\breflector\b([^|&)\n]*)`)

func TestEveryCommandHasAnExampleThatParses(t *testing.T) {
	noEnv := func(string) string { return "" }
	tree := func() *cobra.Command {
		root := newRoot(noEnv, "test")
		addCompletionCommand(root)
		return root
	}
	for _, cmd := range append(tree().Commands(), tree()) {
		t.Run(cmd.Name(), func(t *testing.T) {
			var help strings.Builder
			require.Zero(t, Execute(t.Context(), Process{
				Args:   strings.Fields(cmd.CommandPath() + " --help"),
				Getenv: noEnv,
				Stdout: &help,
				Stderr: &help,
			}))
			require.Contains(t, help.String(), "Examples:\n"+cmd.Example)

			var called []string
			for _, call := range exampleCall.FindAllStringSubmatch(cmd.Example, -1) {
				target, args, err := tree().Find(strings.Fields(strings.ReplaceAll(call[1], "'", "")))
				require.NoError(t, err, call[0])
				require.NoError(t, target.ParseFlags(args), call[0])
				require.NoError(t, target.ValidateArgs(target.Flags().Args()), call[0])
				called = append(called, target.Name())
				if target.HasParent() && target.Parent().HasParent() {
					called = append(called, target.Parent().Name())
				}
			}
			assert.Contains(t, called, cmd.Name(), "no example calls the command itself")
		})
	}
}

// prose is a page without its fenced blocks.
func prose(t *testing.T, page string) string {
	t.Helper()
	return regexp.MustCompile("(?s)```.*?```").ReplaceAllString(read(t, page), "")
}

// anchors are those that GitHub makes of a page's headings.
func anchors(t *testing.T, page string) (found []string) {
	t.Helper()
	punctuation := regexp.MustCompile(`[^\pL\pN _-]`)
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(prose(t, page), -1) {
		found = append(found, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-"))
	}
	return found
}

func assertResolves(t *testing.T, from, file, anchor string) {
	t.Helper()
	if _, err := os.Stat(filepath.Join(checkout, file)); assert.NoError(t, err, "a link in %s", from) && anchor != "" {
		assert.Contains(t, anchors(t, file), anchor, "%s links to %s#%s", from, file, anchor)
	}
}

func TestEveryLinkResolves(t *testing.T) {
	pages, err := fs.Glob(os.DirFS(checkout), "docs/*.md")
	require.NoError(t, err)
	for _, page := range pages {
		assert.Contains(t, read(t, "README.md"), "]("+page+")", "the README lists every page")
	}
	// A link with a colon in it is not relative.
	link := regexp.MustCompile(`\]\(([^:#)]*)#?([^:)]*)\)`)
	for _, page := range append(pages, "README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md",
		"charts/reflector/README.md") {
		for _, match := range link.FindAllStringSubmatch(prose(t, page), -1) {
			file := page
			if match[1] != "" {
				file = filepath.Join(filepath.Dir(page), match[1])
			}
			assertResolves(t, page, file, match[2])
		}
	}

	const alerts = "charts/reflector/files/alerts.yaml"
	runbooks := regexp.MustCompile(`runbook_url: (\S+)#(\S+)`).FindAllStringSubmatch(read(t, alerts), -1)
	require.NotEmpty(t, runbooks)
	for _, match := range runbooks {
		assertResolves(t, alerts, match[1], match[2])
	}
}
