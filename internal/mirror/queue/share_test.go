package queue

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	workersPerCluster = 28
	writesPerWorker   = 10
	writeTime         = 100 * time.Millisecond
)

// fleet plays the workers of many clusters, on the clock of a synctest bubble.
type fleet struct {
	t        *testing.T
	shares   WriteShares
	inFlight atomic.Int32
	writers  sync.WaitGroup
}

// hang starts clusters whose writes get no answer.
func (f *fleet) hang(clusters int) {
	for i := range clusters * workersPerCluster {
		go func() { _, _ = f.shares.Take(f.t.Context(), fmt.Sprint("dark-", i/workersPerCluster)) }()
		synctest.Wait()
	}
}

// write starts clusters that answer, one after the other.
func (f *fleet) write(prefix string, clusters int) {
	for i := range clusters * workersPerCluster {
		f.writers.Go(func() {
			for range writesPerWorker {
				release, err := f.shares.Take(f.t.Context(), fmt.Sprint(prefix, i/workersPerCluster))
				assert.NoError(f.t, err)
				f.inFlight.Add(1)
				time.Sleep(writeTime)
				f.inFlight.Add(-1)
				release()
			}
		})
		synctest.Wait()
	}
}

func (f *fleet) finish() time.Duration {
	began := time.Now()
	f.writers.Wait()
	return time.Since(began)
}

func TestDarkClustersLeaveTheOthersTheirShare(t *testing.T) {
	for _, size := range []struct{ dark, up int }{{0, 1}, {0, 4}, {1, 1}, {10, 1}, {2, 18}, {10, 90}, {60, 4}, {150, 2}} {
		t.Run(fmt.Sprintf("%d dark and %d up", size.dark, size.up), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := fleet{t: t}
				f.hang(size.dark) // The dark clusters come first, and take all that they can.
				f.write("up-", size.up)

				share := min(workersPerCluster, ceilDiv(sharedWrites, size.dark+size.up))
				rounds := ceilDiv(workersPerCluster*writesPerWorker, share)
				// In the last rounds, some of a cluster's workers have nothing left to write.
				assert.LessOrEqual(t, f.finish(), time.Duration(rounds+1)*writeTime)
			})
		})
	}
}

func ceilDiv(a, b int) int { return (a + b - 1) / b }

func TestWritesInFlightStayBounded(t *testing.T) {
	for _, clusters := range []int{5, 100, 200} {
		synctest.Test(t, func(t *testing.T) {
			f := fleet{t: t}
			f.write("up-", clusters)
			// The clusters that came first had a larger share, for one write.
			time.Sleep(writeTime * 3 / 2)
			assert.GreaterOrEqual(t, int(f.inFlight.Load()), sharedWrites)
			assert.Less(t, int(f.inFlight.Load()), sharedWrites+clusters)
			f.finish()
			assert.Empty(t, f.shares.busy)
			assert.Zero(t, f.shares.inFlight)
		})
	}
}

func TestWritesThatHungLongAgoTakeNoShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleet{t: t}
		f.hang(50)
		time.Sleep(workersPerCluster * countedFor)
		f.write("up-", 4)
		assert.Equal(t, writesPerWorker*writeTime, f.finish())
	})
}

func TestWriteThatStopsWaitingTakesNoShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var shares WriteShares
		var releases []func()
		for range sharedWrites {
			release, err := shares.Take(t.Context(), "edge")
			require.NoError(t, err)
			releases = append(releases, release)
		}
		ctx, cancel := context.WithTimeout(t.Context(), countedFor/2)
		defer cancel()
		_, err := shares.Take(ctx, "edge")
		require.ErrorIs(t, err, context.DeadlineExceeded)

		for _, release := range releases {
			release()
			release()
		}
		assert.Empty(t, shares.busy)
		assert.Zero(t, shares.inFlight)
	})
}
