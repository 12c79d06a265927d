//go:build bench

package bench

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestLint(t *testing.T) {
	binary := build(t)
	measure := func(n int) (seconds samples) {
		dir := t.TempDir()
		for i := range n {
			manifest := Manifest(Secret, fmt.Sprintf("team-%d/db", i), payload(i, 256),
				PushedTo(fmt.Sprintf(`app-%d, team-%[1]d-.*, ci-\d+`, i)), Label("team", "a"))
			if i%2 == 1 {
				manifest = Manifest(Secret, fmt.Sprintf("app-%d/alias", i-1), Reflects(fmt.Sprintf("team-%d/db", i-1)))
			}
			require.NoError(t, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(manifest), 0o600))
		}
		for range rounds {
			start := time.Now()
			result := Run(t, exec.CommandContext(t.Context(), binary, "lint", dir))
			seconds.add(time.Since(start).Seconds())
			require.Equal(t, Result{Stderr: fmt.Sprint(n, " objects checked: 0 mistakes, 0 notes.\n")}, result)
		}
		return seconds
	}
	few := measure(5000)
	atMost(t, "lint on 5,000 files", few, 2, "s")
	beside(t, "lint on 50,000 files, beside 5,000", measure(50_000), few, 12, "s")
}

// largeInputs are files that are small beside the work which they can ask for.
func largeInputs() map[string][]string {
	source := Manifest(Secret, "vault/db", PushedTo("app"))
	each := func(n int, text func(i int) string) (texts []string) {
		for i := range n {
			texts = append(texts, text(i))
		}
		return texts
	}
	link := func(i int) string { return fmt.Sprintf("team-%d/db", i) }
	chain := func(edits ...Edit) string {
		return strings.Join(each(3000, func(i int) string {
			return Manifest(Secret, link(i+1), append(edits, Value("one"), Reflects(link(i)), AllowedIn("team-.*"))...)
		}), "") + Manifest(Secret, link(0), append(edits, Value("one"), AllowedIn("team-.*"))...)
	}
	configMaps := strings.Join(each(3000, func(i int) string {
		return Manifest(ConfigMap, link(i), Annotate("reflects-secret", link(i)))
	}), "")
	aliases := func(anchor string, n int) []string {
		return each(60, func(i int) string {
			return Manifest(ConfigMap, link(i), AllowedIn("app")) + "data:\n  a: &a " + anchor + "\n" +
				strings.Join(each(n, func(key int) string { return fmt.Sprintf("  k%d: *a\n", key) }), "")
		})
	}
	numbers := "x: [" + strings.Repeat("1,", 10<<20) + "]\n"
	mostValues := source + "x: [" + strings.Repeat("{a: 1},", 249_000) + "]\n"
	return map[string][]string{
		"a list of 20 MiB of numbers":               {numbers},
		"that list in a source":                     {source + numbers},
		"as many values as a document may have":     {mostValues},
		"60 files of 42 KiB with aliases of a text": aliases(strings.Repeat("x", 28<<10), 1200),
		"60 files of 42 KiB with aliases of a list": aliases("["+strings.Repeat("1,", 20<<10)+"]", 45),
		"30,000 sources in one file":                {strings.Repeat(source, 30_000)},
		"20 MiB of empty documents":                 {source + strings.Repeat("---\n", 5<<20)},
		"20 MiB of annotations in a text":           {strings.Repeat(Prefix+"reflects\n", 1<<19)},
		"a chain of 3,000":                          {chain()},
		"that chain, with a ConfigMap of each link": {chain(Annotate("reflection-configmap-keys", "value"), Annotate("reflection-keys", "value")) + configMaps},
		"5,000 sources of one name": each(5000, func(i int) string {
			return Manifest(Secret, link(i), Value("one"), PushedTo(".*"))
		}),
	}
}

func TestLintOnLargeInput(t *testing.T) {
	binary := build(t)
	folders := map[string]string{}
	for name, texts := range largeInputs() {
		folders[name] = t.TempDir()
		for i, text := range texts {
			require.NoError(t, os.WriteFile(filepath.Join(folders[name], fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
		}
	}
	resetPeakMemory(t)

	for _, name := range slices.Sorted(maps.Keys(folders)) {
		dir := folders[name]
		var seconds, memory samples
		for range rounds {
			// The limit is on the data segment, and the program dies if it asks for more.
			cmd := exec.CommandContext(t.Context(), "sh", "-c", `ulimit -d 1048576 && exec "$0" lint "$1"`, binary, dir)
			result := Run(t, cmd)
			require.Regexp(t, `^\d+ objects? checked`, result.Stderr, name)
			if result.Status == 2 {
				require.Regexp(t, `more than \d+`, result.Stdout, "%s: a refusal names its limit", name)
			}
			seconds.add((cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds())
			memory.add(peakMemory(cmd))
		}
		atMost(t, "lint on "+name+", CPU", seconds, 10, "s")
		atMost(t, "lint on "+name+", peak memory", memory, 1024, "MiB")
	}
}

// resetPeakMemory is needed because on Linux, a program's peak memory starts at that of whoever has started it.
func resetPeakMemory(t *testing.T) {
	t.Helper()
	debug.FreeOSMemory()
	require.NoError(t, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0))
}

// peakMemory is in MiB.
func peakMemory(ended *exec.Cmd) float64 {
	return float64(ended.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) / 1024
}

// measureWait changes a source that has n mirrors, and times wait from the last write.
func (s stage) measureWait(o observer, n, number int) {
	link := s.LinkVia("", s.Account())
	s.Change("vault/wide", payload(number, secretSize))
	result := link.Run("wait", "secret/wide", "-n", "vault")
	returned := time.Now()
	require.Zero(s.t, result.Status, result)
	atMost(s.t, fmt.Sprintf("wait on %d mirrors, after the last write", n),
		samples{returned.Sub(o.await(n, number)).Seconds()}, 2, "s")
}
