package cluster

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	packagedVersion = "1.34.3"
	// builtVersion is the one that test/tools/controlplane/go.mod requires.
	builtVersion = "1.37.2"
)

// Root is the checkout's top directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..")
}

// assets returns a directory that holds etcd and kube-apiserver.
var assets = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		for _, name := range []string{"etcd", "kube-apiserver"} {
			if _, err := exec.LookPath(filepath.Join(dir, name)); err != nil {
				return "", fmt.Errorf("KUBEBUILDER_ASSETS has no %s; correct or unset it: %w", name, err)
			}
		}
		return dir, nil
	}
	_, noMamba := exec.LookPath("micromamba")
	switch version := os.Getenv("KUBE_VERSION"); {
	case version == builtVersion, version == "" && noMamba != nil:
		return cached("built-"+builtVersion, build)
	case noMamba != nil:
		return "", fmt.Errorf("KUBE_VERSION=%s needs micromamba; without it, only %s is to be had", version, builtVersion)
	case version != "":
		return packaged(version)
	}
	dir, err := packaged(packagedVersion)
	if err != nil {
		fmt.Fprintf(os.Stderr, "conda-forge has no control plane for this machine (%v)\n", err)
		return cached("built-"+builtVersion, build)
	}
	return dir, nil
})

// Prepare gets etcd and kube-apiserver, which can take minutes the first time, and says where they are.
func Prepare() (string, error) { return assets() }

// cached fills a directory outside the checkout once, however many processes ask.
func cached(name string, fill func(dir string) error) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(base, "reflector", name)
	if err := os.MkdirAll(filepath.Dir(dir), 0o750); err != nil {
		return "", err
	}
	lock, err := os.Create(dir + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := syscall.Flock(int(lock.Fd()), syscall.LOCK_EX); err != nil {
		return "", err
	}
	done := filepath.Join(dir, "done")
	if _, err = os.Stat(done); err != nil {
		if err = os.RemoveAll(dir); err == nil {
			err = fill(dir)
		}
		if err == nil {
			err = os.WriteFile(done, nil, 0o600)
		}
	}
	return filepath.Join(dir, "bin"), err
}

func packaged(version string) (string, error) {
	return cached("conda-"+version, func(dir string) error {
		return announce("Installing etcd and kube-apiserver "+version+" from conda-forge", "",
			"micromamba", "create", "--yes", "--quiet", "--prefix", dir, "--override-channels", "--channel", "conda-forge",
			"kubernetes-server="+version, "etcd")
	})
}

func build(dir string) error {
	module := filepath.Join(Root(), "test", "tools", "controlplane")
	parts := strings.Split(builtVersion, ".")
	stamp := fmt.Sprintf("-s -w -X %[1]s.gitVersion=v%s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
		"k8s.io/component-base/version", builtVersion, parts[0], parts[1])
	if err := announce("Building etcd, once", module,
		"go", "build", "-ldflags=-s -w", "-o", filepath.Join(dir, "bin", "etcd"), "go.etcd.io/etcd/server/v3"); err != nil {
		return err
	}
	return announce("Building kube-apiserver "+builtVersion+", once; it takes several minutes", module,
		"go", "build", "-ldflags="+stamp, "-o", filepath.Join(dir, "bin", "kube-apiserver"), "k8s.io/kubernetes/cmd/kube-apiserver")
}

// announce runs a slow command, and shows that it is still going.
func announce(what, dir, name string, args ...string) error {
	fmt.Fprintln(os.Stderr, what)
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off"), os.Stderr, os.Stderr
	done := make(chan error, 1)
	go func() { done <- cmd.Run() }()
	for start := time.Now(); ; {
		select {
		case err := <-done:
			return err
		case <-time.After(15 * time.Second):
			fmt.Fprintf(os.Stderr, "  still at it after %s\n", time.Since(start).Round(time.Second))
		}
	}
}
