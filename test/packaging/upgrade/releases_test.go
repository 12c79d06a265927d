//go:build chart

package upgrade

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

// release is a version of the project, with its files and its binary.
type release struct {
	version, commit string
	tree, binary    string
}

// releases has each earlier release, the oldest first.
var releases = []release{
	{version: "0.1.0", commit: "925a8c6"},
	{version: "0.2.0", commit: "3d0f477"},
}

// has reports whether an earlier release has what came with the version. Every release has the empty version.
func (rel release) has(version string) bool {
	position := func(version string) int {
		return slices.IndexFunc(releases, func(other release) bool { return other.version == version })
	}
	return position(rel.version) >= position(version)
}

// on returns a rig on the same cluster that runs the release's binary.
func (rel release) on(r *Rig) *Rig {
	other := *r
	other.Binary = rel.binary
	return &other
}

func (rel release) chart() string { return filepath.Join(rel.tree, "charts", "reflector") }

// build unpacks and compiles the commit in the user's cache, unless an earlier run has done so.
func (rel *release) build() error {
	cache, err := os.UserCacheDir()
	if err != nil {
		return err
	}
	rel.tree = filepath.Join(cache, "reflector", "release-"+rel.commit)
	rel.binary = filepath.Join(rel.tree, "bin", "reflector")
	if exists(rel.binary) {
		return nil
	}

	if err := os.MkdirAll(filepath.Dir(rel.tree), 0o750); err != nil {
		return err
	}
	scratch, err := os.MkdirTemp(filepath.Dir(rel.tree), "building-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	for _, step := range [][]string{
		{"git", "-C", cluster.Root(), "archive", "--output=" + filepath.Join(scratch, "tree.tar"), rel.commit},
		{"tar", "-xf", "tree.tar"},
		// With no flag that changes the compiler's output, the libraries come from the same cache as today's.
		{"go", "build", "-buildvcs=false", "-o", "bin/reflector", "./cmd/reflector"},
	} {
		cmd := exec.CommandContext(context.Background(), step[0], step[1:]...)
		cmd.Dir = scratch
		if output, err := cmd.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s from git's history: %v: %w: %s", rel.version, step, err, output)
		}
	}
	// Another run may have finished first.
	if err := os.Rename(scratch, rel.tree); err != nil && !exists(rel.binary) {
		return err
	}
	return nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
