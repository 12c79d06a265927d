package queue

import (
	"context"
	"fmt"
	"math/bits"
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
	t       *testing.T
	shares  WriteShares
	writers sync.WaitGroup
	written atomic.Int32
}

// hang starts clusters whose writes get no answer.
func (f *fleet) hang(clusters int) {
	for i := range clusters * workersPerCluster {
		go func() { _, _ = f.shares.Take(f.t.Context(), fmt.Sprint("dark-", i/workersPerCluster)) }()
		synctest.Wait()
	}
}

// write starts clusters that answer, one after the other.
func (f *fleet) write(clusters int) {
	for i := range clusters * workersPerCluster {
		f.writers.Go(func() {
			for range writesPerWorker {
				release, err := f.shares.Take(f.t.Context(), fmt.Sprint("up-", i/workersPerCluster))
				assert.NoError(f.t, err)
				time.Sleep(writeTime)
				f.written.Add(1)
				release()
			}
		})
		synctest.Wait()
	}
}

func TestDarkClustersLeaveTheOthersTheirShare(t *testing.T) {
	for _, size := range []struct{ dark, up int }{{0, 1}, {0, 4}, {1, 1}, {10, 1}, {2, 18}, {10, 90}, {60, 4}, {150, 2}} {
		t.Run(fmt.Sprintf("%d dark and %d up", size.dark, size.up), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := fleet{t: t}
				f.hang(size.dark) // The dark clusters come first, and take all that they can.
				f.write(size.up)

				share := min(workersPerCluster, max(1, sharedWrites/(size.dark+size.up)))
				doublings := bits.Len(uint(share))
				fullRounds := int(countedFor/writeTime) - doublings
				time.Sleep(countedFor - time.Millisecond)
				assert.GreaterOrEqual(t, int(f.written.Load()), size.up*share*fullRounds)
				f.writers.Wait()
			})
		})
	}
}

func TestWritesInFlightStayBounded(t *testing.T) {
	for _, clusters := range []int{1, 5, 100, 200} {
		var shares WriteShares
		clusterOf := map[chan struct{}]string{}
		for i := range clusters {
			for range 2 * sharedWrites {
				clusterOf[shares.join(fmt.Sprint(i))] = fmt.Sprint(i)
			}
		}
		first := inFlight(clusterOf)
		assert.Len(t, first, sharedWrites+clusters-1, "one cluster takes every write, and each other has one more")

		for _, write := range first {
			shares.leave(clusterOf[write], write, true)
			delete(clusterOf, write)
		}
		next := len(inFlight(clusterOf))
		assert.GreaterOrEqual(t, next, max(sharedWrites, clusters))
		assert.LessOrEqual(t, next, len(first))
	}
}

func inFlight(joined map[chan struct{}]string) (writes []chan struct{}) {
	for admitted := range joined {
		select {
		case <-admitted:
			writes = append(writes, admitted)
		default:
		}
	}
	return writes
}

func TestWritesThatHungLongAgoTakeNoShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fleet{t: t}
		f.hang(50)
		time.Sleep(workersPerCluster * countedFor)
		began := time.Now()
		f.write(4)
		f.writers.Wait()
		assert.Equal(t, writesPerWorker*writeTime, time.Since(began))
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
