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
	oldEtcdVersion  = "3.4.16"
	// These two are what test/tools/controlplane/go.mod requires.
	builtVersion     = "1.37.2"
	builtEtcdVersion = "3.7.4"
)

// Root is the checkout's top directory.
func Root() string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "..", "..", "..")
}

// Binaries are the paths of a control plane's programs.
type Binaries struct{ Etcd, APIServer string }

var binaries = sync.OnceValues(func() (Binaries, error) {
	if dir := os.Getenv("KUBEBUILDER_ASSETS"); dir != "" {
		b := Binaries{filepath.Join(dir, "etcd"), filepath.Join(dir, "kube-apiserver")}
		for _, path := range []string{b.Etcd, b.APIServer} {
			if _, err := exec.LookPath(path); err != nil {
				return b, fmt.Errorf("correct or unset KUBEBUILDER_ASSETS: %w", err)
			}
		}
		return b, nil
	}
	etcd, err := etcdDir()
	if err != nil {
		return Binaries{}, err
	}
	apiServer, err := apiServerDir()
	return Binaries{filepath.Join(etcd, "etcd"), filepath.Join(apiServer, "kube-apiserver")}, err
})

// Prepare gets etcd and kube-apiserver, which can take minutes the first time, and says where they are.
func Prepare() (Binaries, error) { return binaries() }

// etcdDir builds a current etcd. conda-forge's is too old for the API server to
// serve consistent reads from its cache, as today's clusters do.
func etcdDir() (string, error) {
	if os.Getenv("OLD_ETCD") != "" {
		return packaged("etcd", oldEtcdVersion)
	}
	return built("etcd", builtEtcdVersion, "go.etcd.io/etcd/server/v3", "")
}

func apiServerDir() (string, error) {
	version := os.Getenv("KUBE_VERSION")
	if version != "" && version != builtVersion {
		return packaged("kubernetes-server", version)
	}
	if version == "" {
		dir, err := packaged("kubernetes-server", packagedVersion)
		if err == nil {
			return dir, nil
		}
		fmt.Fprintf(os.Stderr, "No packaged kube-apiserver is to be had (%v)\n", err)
	}
	parts := strings.Split(builtVersion, ".")
	stamp := fmt.Sprintf("-X %[1]s.gitVersion=v%s -X %[1]s.gitMajor=%[3]s -X %[1]s.gitMinor=%[4]s",
		"k8s.io/component-base/version", builtVersion, parts[0], parts[1])
	return built("kube-apiserver", builtVersion, "k8s.io/kubernetes/cmd/kube-apiserver", stamp)
}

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
	_, err = os.Stat(done)
	if err != nil {
		err = os.RemoveAll(dir)
		if err == nil {
			err = fill(dir)
		}
		if err == nil {
			err = os.WriteFile(done, nil, 0o600)
		}
	}
	return filepath.Join(dir, "bin"), err
}

func packaged(name, version string) (string, error) {
	return cached("conda-"+name+"-"+version, func(dir string) error {
		if _, err := exec.LookPath("micromamba"); err != nil {
			return fmt.Errorf("%s %s needs micromamba: %w", name, version, err)
		}
		return announce("Installing "+name+" "+version+" from conda-forge", "",
			"micromamba", "create", "--yes", "--quiet", "--prefix", dir,
			"--override-channels", "--channel", "conda-forge", name+"="+version)
	})
}

func built(name, version, pkg, ldflags string) (string, error) {
	return cached("built-"+name+"-"+version, func(dir string) error {
		return announce("Building "+name+" "+version+", once; it takes some minutes",
			filepath.Join(Root(), "test", "tools", "controlplane"),
			"go", "build", "-ldflags=-s -w "+ldflags, "-o", filepath.Join(dir, "bin", name), pkg)
	})
}

// announce runs a slow command, and shows that it is still going.
func announce(what, dir, name string, args ...string) error {
	fmt.Fprintln(os.Stderr, what)
	cmd := exec.CommandContext(context.Background(), name, args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
	cmd.Stdout = os.Stderr
	cmd.Stderr = os.Stderr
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
