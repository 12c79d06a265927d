package kube

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// This file finds a healthy API server behind a load balancer. The balancer chooses where a
// connection goes, so all that a client can do is open several, and keep one that passes a Check.

const (
	// A search opens one connection, and the other candidates unless that has passed within firstCandidateLead.
	candidates         = 4
	firstCandidateLead = 250 * time.Millisecond
	// After fruitlessSearches in a row, every server seems sick, and one search is made in each searchPause.
	fruitlessSearches = 3
	searchPause       = 15 * time.Second
)

// search returns a new session that has passed the check, or nil.
func (r *redialer) search(check Check) *session {
	budget := &r.cluster.searches
	budget.searching.Lock()
	defer budget.searching.Unlock()
	// The search before this one may have lasted long enough to show that no server answers.
	if r.cluster.outages.isDown() || !budget.begin() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), promptAnswer)
	defer cancel()

	var group sync.WaitGroup
	var overloaded atomic.Bool
	winner := make(chan *session, 1)
	try := func() {
		s, err := r.tryCandidate(ctx, check)
		if err != nil {
			overloaded.Store(ClassOf(err) == Throttled || ClassOf(err) == Unavailable)
			return
		}
		select {
		case winner <- s:
			cancel()
		default:
			s.dialer.CloseAll()
		}
	}
	group.Go(try)
	if Sleep(ctx, firstCandidateLead) {
		more := candidates - 1
		if overloaded.Load() {
			more = 1 // Such answers soon cause the next search anyway.
		}
		for range more {
			group.Go(try)
		}
	}
	group.Wait()
	close(winner)

	found := <-winner
	budget.end(found != nil)
	return found
}

// tryCandidate opens a session, and closes it again unless it passes the check.
func (r *redialer) tryCandidate(ctx context.Context, check Check) (*session, error) {
	s, err := r.newSession()
	if err != nil {
		return nil, err
	}
	if err := check.run(ctx, s); err != nil {
		s.dialer.CloseAll()
		return nil, err
	}
	s.proven = true
	s.checkedAt = time.Now()
	return s, nil
}

// searchBudget keeps a cluster's searches from adding to the load of servers that are all in trouble.
type searchBudget struct {
	// searching is held for the length of a search.
	searching sync.Mutex

	mu        sync.Mutex
	fruitless int
	lastBegan time.Time
}

func (b *searchBudget) due() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.allows()
}

func (b *searchBudget) allows() bool {
	return b.fruitless < fruitlessSearches || time.Since(b.lastBegan) >= searchPause
}

// begin reports whether a search may begin. If so, the caller must call end.
func (b *searchBudget) begin() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.allows() {
		return false
	}
	if time.Since(b.lastBegan) >= 4*searchPause {
		b.fruitless = 0 // That was another fault.
	}
	b.lastBegan = time.Now()
	return true
}

func (b *searchBudget) end(found bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.fruitless++
	if found {
		b.fruitless = 0
	}
}
