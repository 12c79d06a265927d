//go:build chart

package upgrade

import (
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

// flagHelp is what --help says of one flag, but for the prose.
type flagHelp struct{ shorthand, valueType, byDefault string }

var flagLine = regexp.MustCompile(`(?m)^ +(?:(-\w), )?(--[a-z-]+)(?: (\w+))? .*?(?:\(default ([^ ]+)\))?$`)

func (rel release) help(t *testing.T, command ...string) string {
	t.Helper()
	result := Run(t, exec.CommandContext(t.Context(), rel.binary, append(slices.Clip(command), "--help")...))
	require.Zero(t, result.Status, "%s %v: %s", rel.version, command, result.Stderr)
	return result.Stdout
}

func (rel release) flags(t *testing.T, command ...string) map[string]flagHelp {
	t.Helper()
	flags := map[string]flagHelp{}
	_, section, _ := strings.Cut(rel.help(t, command...), "\nFlags:")
	for _, match := range flagLine.FindAllStringSubmatch(section, -1) {
		flags[match[2]] = flagHelp{shorthand: match[1], valueType: match[3], byDefault: match[4]}
	}
	require.Contains(t, flags, "--help")
	return flags
}

// commands lists the command, and all that are under it.
func (rel release) commands(t *testing.T, command ...string) [][]string {
	t.Helper()
	all := [][]string{command}
	_, section, _ := strings.Cut(rel.help(t, command...), "Available Commands:")
	section, _, _ = strings.Cut(section, "\n\n")
	for _, name := range findAll(`(?m)^  (\w+) `, section) {
		all = append(all, rel.commands(t, append(slices.Clip(command), name)...)...)
	}
	return all
}

// sameDefault takes 10m0s and 10m for the same.
func sameDefault(a, b string) bool {
	return strings.Replace(a, "m0s", "m", 1) == strings.Replace(b, "m0s", "m", 1)
}

func TestEveryCommandHasItsFlags(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		changelog := today.read(t, "CHANGELOG.md")
		commands := old.commands(t)
		require.Subset(t, today.commands(t), commands)
		for _, command := range commands {
			now := today.flags(t, command...)
			for name, was := range old.flags(t, command...) {
				is, exists := now[name]
				assert.True(t, exists, "%v has lost %s", command, name)
				assert.Equal(t, was.shorthand, is.shorthand, "%v %s", command, name)
				assert.Equal(t, was.valueType, is.valueType, "%v %s", command, name)
				if !sameDefault(was.byDefault, is.byDefault) {
					step := regexp.MustCompile("(?m)^.*`" + name + "`.*`" + regexp.QuoteMeta(is.byDefault) + "`")
					assert.True(t, step.MatchString(changelog), "the changelog lacks the new default of %s", name)
				}
			}
		}
	})
}

// The other tests take their lists from --help, so that must have all that the manual has.
func TestHelpHadEveryDocumentedFlag(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		inHelp := slices.Collect(maps.Keys(old.flags(t)))
		for _, row := range tableRows(t, old.manual(t), "Flag | Default") {
			assert.Subset(t, inHelp, findAll("`(--[a-z-]+)`", row[0]))
		}
	})
}
