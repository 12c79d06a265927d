package queue

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	// sharedWrites is how many writes in flight the other clusters share.
	// With thousands, the hub's own CPU would delay each answer until the write counted as hung.
	sharedWrites = 128
	// countedFor is how long an unanswered write takes up a place in its cluster's share.
	countedFor = time.Second
)

// WriteShares divides sharedWrites among the clusters that have something to write.
// A cluster that answers gets its equal share, and at least one write, whatever the others hold. So a dark cluster
// delays no writes but its own. A cluster may also use what the others leave. The zero value is ready for use.
type WriteShares struct {
	mu       sync.Mutex
	inFlight int
	// busy has, by name, each cluster with a write that waits or is in flight.
	busy map[string]*clusterWrites
}

type clusterWrites struct {
	inFlight int
	// answered counts the writes that have ended within countedFor.
	answered int
	// waiting has a channel for each write, oldest first, which is closed when the write may go.
	waiting []chan struct{}
}

// Take waits until a write to the cluster may go. Call release once the write has ended.
func (s *WriteShares) Take(ctx context.Context, cluster string) (release func(), err error) {
	admitted := s.join(cluster)
	select {
	case <-admitted:
	case <-ctx.Done():
		s.leave(cluster, admitted, false)
		return nil, ctx.Err()
	}
	expiry := time.AfterFunc(countedFor, func() { s.leave(cluster, admitted, false) })
	return func() {
		if expiry.Stop() {
			s.leave(cluster, admitted, true)
		}
	}, nil
}

func (s *WriteShares) join(cluster string) (admitted chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.busy == nil {
		s.busy = map[string]*clusterWrites{}
	}
	if s.busy[cluster] == nil {
		s.busy[cluster] = &clusterWrites{}
	}
	writes := s.busy[cluster]
	admitted = make(chan struct{})
	writes.waiting = append(writes.waiting, admitted)
	s.admit(writes)
	return admitted
}

// leave takes out a write that has joined, whether the write still waits or is in flight.
func (s *WriteShares) leave(cluster string, admitted chan struct{}, answered bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	writes := s.busy[cluster]
	if i := slices.Index(writes.waiting, admitted); i >= 0 {
		writes.waiting = slices.Delete(writes.waiting, i, i+1)
	} else {
		writes.inFlight--
		s.inFlight--
	}
	if writes.inFlight == 0 && len(writes.waiting) == 0 {
		delete(s.busy, cluster)
	}
	if answered {
		writes.answered++
		s.admit(writes) // Any other cluster may be dark.
	}
	for _, other := range s.busy {
		s.admit(other)
	}
}

func (s *WriteShares) admit(writes *clusterWrites) {
	for len(writes.waiting) > 0 && s.hasRoom(writes) {
		close(writes.waiting[0])
		writes.waiting = writes.waiting[1:]
		writes.inFlight++
		s.inFlight++
	}
}

func (s *WriteShares) hasRoom(writes *clusterWrites) bool {
	if s.inFlight < sharedWrites {
		return true
	}
	share := max(1, sharedWrites/len(s.busy))
	// Shares shrink as more clusters get work. Growing by one for each answer keeps the first from overshooting.
	return writes.inFlight < min(share, writes.answered+1)
}
