package rig

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/reflector/reflector/test/harness/cluster"
)

// Build compiles the controller into bin/name, and returns its path.
func Build(name string, flags ...string) (string, error) {
	return BuildPackage(cluster.Root(), "./cmd/reflector", name, flags...)
}

// BuildPackage compiles a program of the module in dir into the checkout's bin/name.
func BuildPackage(dir, pkg, name string, flags ...string) (string, error) {
	path := filepath.Join(cluster.Root(), "bin", name)
	cmd := exec.CommandContext(context.Background(), "go",
		slices.Concat([]string{"build", "-o", path}, flags, []string{pkg})...)
	cmd.Dir = dir
	cmd.Stdout = os.Stderr
	cmd.Stderr = os.Stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("building %s: %w", name, err)
	}
	return path, nil
}
