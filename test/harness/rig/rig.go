// Package rig drives the built binary against a real control plane, as a user
// would. The tests, the benchmarks and the demo share it.
//
// It imports nothing from the controller, so every name in it is spelt as
// users spell it.
package rig

import (
	"context"
	"fmt"
	"time"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"

	"github.com/reflector/reflector/test/harness/cluster"
)

// T is the part of testing.TB that the rig needs.
type T interface {
	require.TestingT
	Helper()
	Logf(format string, args ...any)
	Cleanup(func())
	Failed() bool
	TempDir() string
}

// Rig is one test's hold on a cluster.
type Rig struct {
	T       T
	Client  kubernetes.Interface
	Cluster *cluster.Cluster
	// Kind is what the methods on objects work with.
	Kind Kind
	// Role is what the next account may do.
	Role Role
	// Binary is the path of the controller.
	Binary string
	// Patience is how long a condition has to come true. It is no target for speed.
	Patience time.Duration

	// server is the URL that links lead to.
	server string
	dryRun bool
}

// New uses a cluster that the caller stops.
func New(t T, c *cluster.Cluster, binary string) *Rig {
	return &Rig{
		T:        t,
		Client:   c.Client,
		Cluster:  c,
		Kind:     Secret,
		Role:     LeastRole(),
		Binary:   binary,
		Patience: time.Minute,
		server:   c.Config.Host,
	}
}

// Dedicated starts a cluster, with extra flags for its API server, for this rig alone.
func Dedicated(t T, binary string, flags ...string) *Rig {
	t.Helper()
	c, err := cluster.Start(flags...)
	require.NoError(t, err)
	t.Cleanup(c.Stop)
	return New(t, c, binary)
}

// As returns a rig on the same cluster for the given kind.
func (r *Rig) As(kind Kind) *Rig {
	other := *r
	other.Kind = kind
	return &other
}

// DryRun returns a rig whose writes of objects pass admission, and are not stored.
func (r *Rig) DryRun() *Rig {
	other := *r
	other.dryRun = true
	return &other
}

// Ctx is the context for requests, also during clean-up.
func (r *Rig) Ctx() context.Context { return context.Background() }

// Must fails the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	require.NoError(r.T, err)
}

// Eventually waits until the check returns nil, and says how long that took.
func (r *Rig) Eventually(check func() error) time.Duration {
	r.T.Helper()
	start := time.Now()
	for {
		asked := time.Now()
		err := check()
		waited := time.Since(start)
		if err == nil {
			return waited
		}
		require.Less(r.T, waited, r.Patience, "gave up waiting: %v", err)
		// A check that was slow earns a longer pause, so that polling does not add to a busy machine's load.
		time.Sleep(min(5*time.Millisecond+waited/10, 100*time.Millisecond) + min(2*time.Since(asked), 200*time.Millisecond))
	}
}

// Until waits for a condition, which what describes.
func (r *Rig) Until(what string, holds func() bool) time.Duration {
	r.T.Helper()
	return r.Eventually(func() error {
		if !holds() {
			return fmt.Errorf("not yet: %s", what)
		}
		return nil
	})
}
