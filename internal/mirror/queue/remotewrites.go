package queue

import (
	"context"
	"sync"
	"time"
)

const (
	// maxRemoteWrites bounds the writes in flight to all other clusters together.
	// With thousands, the hub's own CPU would delay each answer until the write counted as hung.
	maxRemoteWrites = 128
	// maxUnprovenWrites bounds the writes to all clusters that have not answered lately, beyond one for each.
	maxUnprovenWrites = 32
	// overdueAfter is how long a write counts against those bounds, and how long an answer counts as recent.
	overdueAfter = time.Second
)

// slots is a semaphore that a select can wait for. A send takes a slot, and a receive frees one.
type slots chan struct{}

// RemoteWrites bounds the writes in flight to other clusters, and keeps dark clusters from using up the bound.
// Writes go in the order in which they came, as those to one cluster are cheapest when they are sent together.
type RemoteWrites struct {
	all, unproven slots
}

// NewRemoteWrites returns bounds that nothing uses yet.
func NewRemoteWrites() *RemoteWrites {
	return &RemoteWrites{all: make(slots, maxRemoteWrites), unproven: make(slots, maxUnprovenWrites)}
}

// ClusterWrites is one cluster's use of the RemoteWrites.
type ClusterWrites struct {
	shared *RemoteWrites
	// probe is the one write that the cluster may always have, whatever other unproven clusters hold.
	probe slots

	mu         sync.Mutex
	answeredAt time.Time
	// overdue is set from a write that has outlasted overdueAfter until one ends in time.
	overdue bool
	// nextAnswer is closed, and replaced, each time that a write ends in time.
	nextAnswer chan struct{}
}

// ForCluster adds a cluster.
func (r *RemoteWrites) ForCluster() *ClusterWrites {
	return &ClusterWrites{shared: r, probe: make(slots, 1), nextAnswer: make(chan struct{})}
}

// Take waits until a write may go. Call release once the write has ended.
func (c *ClusterWrites) Take(ctx context.Context) (release func(), err error) {
	held := c.acquire(ctx)
	free := func() {
		for _, s := range held {
			<-s
		}
	}
	if ctx.Err() != nil {
		free()
		return nil, ctx.Err()
	}
	expiry := time.AfterFunc(overdueAfter, func() {
		c.noteOverdue()
		free()
	})
	return func() {
		if expiry.Stop() {
			c.noteAnswer()
			free()
		}
	}, nil
}

// acquire returns once it holds the slots that a write needs, or once the context has ended.
func (c *ClusterWrites) acquire(ctx context.Context) (held []slots) {
	if proven, nextAnswer := c.proof(); !proven {
		select {
		case c.probe <- struct{}{}:
			held = append(held, c.probe)
		case c.shared.unproven <- struct{}{}:
			held = append(held, c.shared.unproven)
		case <-nextAnswer:
		case <-ctx.Done():
		}
	}
	if held != nil && c.isOverdue() {
		return held // A write that will probably hang costs the hub no CPU.
	}
	select {
	case c.shared.all <- struct{}{}:
		held = append(held, c.shared.all)
	case <-ctx.Done():
	}
	return held
}

// proof reports whether the cluster has answered lately.
func (c *ClusterWrites) proof() (proven bool, nextAnswer <-chan struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return !c.overdue && time.Since(c.answeredAt) < overdueAfter, c.nextAnswer
}

func (c *ClusterWrites) isOverdue() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.overdue
}

func (c *ClusterWrites) noteOverdue() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.overdue = true
}

func (c *ClusterWrites) noteAnswer() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.overdue = false
	c.answeredAt = time.Now()
	close(c.nextAnswer)
	c.nextAnswer = make(chan struct{})
}
