package main

import (
	"context"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/stretchr/testify/require"
)

// stage stands in for a testing.T, so that the demo checks all that it shows.
type stage struct {
	failed   atomic.Bool
	mu       sync.Mutex
	cleanups []func()
}

// perform runs the show, cleans up after it, and returns an exit status.
func perform(ctx context.Context, endless bool, show func(*stage)) int {
	s := &stage{}
	done := make(chan struct{})
	go func() {
		defer close(done)
		show(s)
	}()
	interrupted := false
	select {
	case <-done:
	case <-ctx.Done():
		interrupted = !endless
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
	if s.Failed() || interrupted {
		return 1
	}
	return 0
}

func (s *stage) Helper()      {}
func (s *stage) Failed() bool { return s.failed.Load() }

func (s *stage) Logf(format string, args ...any) { fmt.Fprintf(os.Stderr, format+"\n", args...) }

func (s *stage) Errorf(format string, args ...any) {
	s.failed.Store(true)
	s.Logf(format, args...)
}

func (s *stage) FailNow() {
	s.failed.Store(true)
	runtime.Goexit()
}

func (s *stage) Cleanup(cleanup func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cleanups = append(s.cleanups, cleanup)
}

func (s *stage) TempDir() string {
	dir, err := os.MkdirTemp("", "reflector-demo-")
	require.NoError(s, err)
	s.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}
