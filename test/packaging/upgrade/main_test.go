//go:build chart

// Package upgrade runs the binaries and charts of earlier releases, and today's after them and beside them, on a real
// API server. It needs the whole git history, and helm and helm3 on PATH; test/tools/install gets those two.
//
// What an earlier release stored or documented must keep working. If a test here fails, mend the product.
package upgrade

import (
	"fmt"
	"os"
	"testing"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

var (
	// today is the checkout.
	today = release{version: "today", tree: cluster.Root()}
	pool  Pool
)

func TestMain(m *testing.M) {
	if err := prepare(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer pool.Close()
	m.Run()
}

func prepare() error {
	if _, err := cluster.Prepare(); err != nil {
		return err
	}
	for i := range releases {
		if err := releases[i].build(); err != nil {
			return err
		}
	}
	var err error
	today.binary, err = Build("reflector")
	return err
}

// eachRelease runs the test for each earlier release, in parallel.
func eachRelease(t *testing.T, test func(t *testing.T, old release)) {
	t.Helper()
	eachReleaseSince(t, releases[0].version, test)
}

// eachReleaseSince is eachRelease for a feature that came with the version.
func eachReleaseSince(t *testing.T, version string, test func(t *testing.T, old release)) {
	t.Helper()
	t.Parallel()
	for _, old := range releases {
		if old.has(version) {
			t.Run(old.version, func(t *testing.T) {
				t.Parallel()
				test(t, old)
			})
		}
	}
}

// lease returns an empty cluster with the namespaces vault, app and ops.
func lease(t *testing.T) *Rig {
	t.Helper()
	r := pool.Lease(t, today.binary)
	r.Role = LeastRole().WithAccounts()
	r.Namespaces("vault", "app", "ops")
	return r
}

func setKey(key, value string) Edit {
	return func(o *Object) {
		if o.Data == nil {
			o.Data = Data{}
		}
		o.Data[key] = value
	}
}

func dropKey(key string) Edit { return func(o *Object) { delete(o.Data, key) } }
