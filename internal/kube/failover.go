package kube

import (
	"context"
	"errors"
	"time"
)

// This file checks the connection of a slow request, and leaves its API server if a search finds a better one.

const (
	// slowAnswer is how long a request waits before its connection is checked. That is repeated each recheckPeriod.
	slowAnswer    = 1500 * time.Millisecond
	recheckPeriod = 4 * time.Second
	// promptAnswer is the deadline of a Check. A server whose cache has stalled takes 3 s.
	promptAnswer = 2 * time.Second
	// abandonAfter is how long a Check may hang on a replaced connection, before the requests that wait there are ended.
	abandonAfter = 6 * time.Second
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
