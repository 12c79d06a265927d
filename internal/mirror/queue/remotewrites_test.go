package queue

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	workersPerCluster = 28
	writesPerWorker   = 4
	writeTime         = 100 * time.Millisecond
)

// fleet plays the workers of many clusters, on the clock of a synctest bubble.
type fleet struct {
	t       *testing.T
	writes  *RemoteWrites
	writers sync.WaitGroup

	mu                     sync.Mutex
	inFlight, mostInFlight int
}

func withFleet(t *testing.T, play func(*testing.T, *fleet)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) { play(t, &fleet{t: t, writes: NewRemoteWrites()}) })
}

// hang starts writes that get no answer, in each of that many new clusters.
func (f *fleet) hang(clusters int) {
	for range clusters {
		cluster := f.writes.ForCluster()
		for range workersPerCluster {
			go func() { _, _ = cluster.Take(f.t.Context()) }()
		}
		synctest.Wait()
	}
}

// rotate returns how long that many new clusters need for their writes.
func (f *fleet) rotate(clusters int, eachWrite time.Duration) time.Duration {
	began := time.Now()
	for range clusters {
		cluster := f.writes.ForCluster()
		for range workersPerCluster {
			f.writers.Go(func() { f.work(cluster, eachWrite) })
		}
		synctest.Wait()
	}
	f.writers.Wait()
	return time.Since(began)
}

func (f *fleet) work(cluster *ClusterWrites, eachWrite time.Duration) {
	for range writesPerWorker {
		release, err := cluster.Take(f.t.Context())
		if err != nil {
			f.t.Error(err)
			return
		}
		f.count(1)
		time.Sleep(eachWrite)
		f.count(-1)
		release()
	}
}

func (f *fleet) count(writes int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.inFlight += writes
	f.mostInFlight = max(f.mostInFlight, f.inFlight)
}

func TestDarkClustersDoNotSlowTheRest(t *testing.T) {
	for _, size := range []struct{ dark, up int }{{1, 3}, {2, 18}, {10, 1}, {10, 90}, {50, 450}, {60, 4}} {
		t.Run(fmt.Sprintf("%d dark and %d up", size.dark, size.up), func(t *testing.T) {
			withFleet(t, func(t *testing.T, f *fleet) {
				allUp := f.rotate(size.dark+size.up, writeTime)
				f.hang(size.dark) // The dark clusters come first, and take all that they can.
				// A cluster that finds no unproven slot free sends its first write alone.
				assert.LessOrEqual(t, f.rotate(size.up, writeTime), allUp+writeTime)
			})
		})
	}
}

func TestOverdueClustersLeaveTheWholeBoundToTheRest(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		f.hang(200)
		time.Sleep(2*overdueAfter + writeTime)
		assert.Equal(t, (1+writesPerWorker)*writeTime, f.rotate(4, writeTime))
	})
}

func TestOneClusterIsNeverHeldBack(t *testing.T) {
	for _, eachWrite := range []time.Duration{writeTime, 6 * time.Second} {
		withFleet(t, func(t *testing.T, f *fleet) {
			assert.Equal(t, writesPerWorker*eachWrite, f.rotate(1, eachWrite))
		})
	}
}

func TestRemoteWritesStayBounded(t *testing.T) {
	for _, clusters := range []int{5, 100, 200} {
		withFleet(t, func(t *testing.T, f *fleet) {
			f.rotate(clusters, writeTime)
			assert.Equal(t, maxRemoteWrites, f.mostInFlight)
		})
	}
}

func TestWriteThatStopsWaitingKeepsNoSlot(t *testing.T) {
	withFleet(t, func(t *testing.T, f *fleet) {
		f.hang(maxRemoteWrites)
		cluster := f.writes.ForCluster()
		ctx, cancel := context.WithTimeout(t.Context(), writeTime)
		defer cancel()
		_, err := cluster.Take(ctx)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Empty(t, cluster.probe)
	})
}
