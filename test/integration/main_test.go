// Package integration tests the built binary against a real API server.
package integration

import (
	"fmt"
	"os"
	"testing"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

var (
	binary string
	pool   Pool
)

func TestMain(m *testing.M) {
	_, err := cluster.Prepare()
	if err == nil {
		binary, err = Build("reflector-test", "-race")
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	defer pool.Close()
	m.Run()
}

// lease runs the test in parallel, on an empty cluster with the namespaces vault, app and ops.
func lease(t *testing.T) *Rig {
	t.Helper()
	t.Parallel()
	r := pool.Lease(t, binary)
	r.Namespaces("vault", "app", "ops")
	return r
}

// dedicated is lease for a test that leaves its cluster unfit for others.
func dedicated(t *testing.T) *Rig {
	t.Helper()
	t.Parallel()
	r := pool.UseUp(t, binary)
	r.Namespaces("vault", "app", "ops")
	return r
}

// eachKind runs the test for Secrets and for ConfigMaps.
func eachKind(t *testing.T, test func(*testing.T, *Rig)) {
	t.Helper()
	t.Parallel()
	for _, kind := range Kinds {
		t.Run(string(kind), func(t *testing.T) { test(t, lease(t).As(kind)) })
	}
}

// eachRole is eachKind under the least role, and again under emberstack's.
func eachRole(t *testing.T, test func(*testing.T, *Rig)) {
	t.Helper()
	eachKind(t, test)
	for _, kind := range Kinds {
		t.Run(string(kind)+" under upstream's role", func(t *testing.T) {
			r := lease(t).As(kind)
			r.Role = UpstreamRole()
			test(t, r)
		})
	}
}

const quickResync = "--resync-period=300ms"
