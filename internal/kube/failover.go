package kube

import (
	"context"
	"errors"
	"sync"
	"time"
)

// This file finds a healthy API server behind a load balancer. The balancer chooses where a
// connection goes, so all that a client can do is open several, and keep one that passes a Check.

const (
	// slowAnswer is how long a request waits before its connection is checked. That is repeated each recheckPeriod.
	slowAnswer    = 1500 * time.Millisecond
	recheckPeriod = 4 * time.Second
	// promptAnswer is the deadline of a Check. A server whose cache has stalled takes 3 s.
	promptAnswer = 2 * time.Second
	// abandonAfter is how long a Check may hang on a replaced connection, before the requests that wait there are ended.
	abandonAfter = 6 * time.Second

	// A search opens one connection, and the other candidates unless that has passed within firstCandidateLead.
	candidates         = 4
	firstCandidateLead = 250 * time.Millisecond
	searchesAtOnce     = 8
	// After fruitlessSearches in a row, every server seems sick, and one search is made in each searchPause.
	fruitlessSearches = 3
	searchPause       = 15 * time.Second
)

// Check makes requests that only a healthy API server answers promptly.
// Whichever of the cluster's clients it uses, the context steers the requests to the connection under test.
type Check func(context.Context) error

// SetCheck gives a Check to each connection that has none of its own. Until then, no connection is checked.
func (c *Cluster) SetCheck(check Check) { c.check.Store(&check) }

// SetCheck replaces the cluster's Check for this connection.
func (c *Conn) SetCheck(check Check) { c.redialer.check.Store(&check) }

// sessionKey has the session under test in a Check's context.
type sessionKey struct{}

// activeCheck is nil while a search would be of no use.
func (r *redialer) activeCheck() Check {
	check := r.check.Load()
	if check == nil {
		check = r.cluster.check.Load()
	}
	if check == nil || !r.lasting || r.cluster.outages.isDown() || !r.cluster.searches.due() {
		return nil
	}
	return *check
}

func (check Check) run(ctx context.Context, s *session) error {
	return check(context.WithValue(ctx, sessionKey{}, s))
}

// search returns a new session that has passed the check, or nil.
func (r *redialer) search(check Check) *session {
	budget := &r.cluster.searches
	if !budget.begin() {
		return nil
	}
	ctx, cancel := context.WithTimeout(context.Background(), promptAnswer)
	defer cancel()

	var group sync.WaitGroup
	winner := make(chan *session, 1)
	try := func() {
		s, err := r.newSession()
		if err != nil {
			return
		}
		if check.run(ctx, s) == nil {
			select {
			case winner <- s:
				cancel()
				return
			default:
			}
		}
		s.dialer.CloseAll()
	}
	group.Go(try)
	if Sleep(ctx, firstCandidateLead) {
		for range candidates - 1 {
			group.Go(try)
		}
	}
	group.Wait()
	close(winner)

	found := <-winner
	budget.end(found != nil)
	if found != nil {
		found.proven = true
		found.checkedAt = time.Now()
	}
	return found
}

// whileWaiting keeps checking the session of a slow request, and calls abandon if its server turns out to be sick.
func (r *redialer) whileWaiting(s *session, answered <-chan struct{}, abandon func()) {
	for {
		go r.examine(s)
		select {
		case <-answered:
			return
		case <-s.abandoned:
			abandon()
			return
		case <-time.After(recheckPeriod):
		}
	}
}

// examine replaces a session that fails the check, if a new one passes. Where all are as slow, nothing changes.
func (r *redialer) examine(s *session) {
	check := r.activeCheck()
	if check == nil || !r.beginExam(s) {
		return
	}
	defer r.release(s)

	ctx, cancel := context.WithTimeout(context.Background(), abandonAfter)
	defer cancel()
	var failure error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		failure = check.run(ctx, s)
	}()
	select {
	case <-ended:
		if failure == nil {
			return
		}
	case <-time.After(promptAnswer):
	}

	if !r.replace(s, check) {
		return
	}
	r.cluster.examineAll()
	<-ended
	if errors.Is(failure, context.DeadlineExceeded) {
		s.abandon()
	}
}

// beginExam holds the session open, unless it has been checked lately.
func (r *redialer) beginExam(s *session) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	closed := s != r.current && s.inFlight == 0
	if closed || time.Since(s.checkedAt) < recheckPeriod {
		return false
	}
	s.checkedAt = time.Now()
	s.inFlight++
	return true
}

// replace reports whether a proven session has taken the place of the sick one.
func (r *redialer) replace(sick *session, check Check) bool {
	r.replacing <- struct{}{}
	defer func() { <-r.replacing }()
	if current := r.session(); current != sick && current != nil && current.proven {
		return true
	}
	found := r.search(check)
	if found != nil {
		r.setSession(found)
	}
	return found != nil
}

// examineAll is for when one connection has had a sick server, which others may have too.
func (c *Cluster) examineAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, r := range c.redialers {
		if s := r.session(); s != nil && s.used.Load() {
			go r.examine(s)
		}
	}
}

// searchBudget keeps a cluster's searches from adding to the load of servers that are all in trouble.
type searchBudget struct {
	slots chan struct{}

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

// begin waits for a slot. If it reports true, the caller must call end.
func (b *searchBudget) begin() bool {
	b.slots <- struct{}{}
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.allows() {
		<-b.slots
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
	<-b.slots
}
