//go:build bench

package bench

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
