package clusters

import (
	"context"
	"errors"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kube"
)

// This file decides whether a context leads to a cluster of its own. Two contexts for one
// cluster would each put their sources there, and delete the other's mirrors.

// othersPatience is how long a context that has answered waits for the first answers of the others.
const othersPatience = 5 * time.Second

// pin is the cluster that a context must lead to, for as long as its server is as it was.
type pin struct {
	server string
	id     types.UID
}

// identify finds out which cluster the context leads to, and accepts it unless there is a reason for refusal.
func (s *Set) identify(ctx context.Context, m *member) (accepted bool) {
	id, hub, err := s.readIDs(ctx, m)
	s.noteAnswer(m, id)
	if err == nil {
		s.awaitOthers(ctx)
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.members[m.name] != m {
		return false // Its context has changed meanwhile.
	}
	before := m.Context
	switch {
	case kube.ClassOf(err) == kube.WrongCluster:
		m.Context = Context{Refusal: kube.ErrWrongCluster}
	case err != nil:
		m.Context = Context{Failure: err}
	default:
		m.Context = Context{Refusal: s.refusal(m, hub)}
	}
	switch {
	case m.Refusal == nil && m.Failure == nil:
		m.Cluster = m.opened
		m.ID = id
		m.server.Pin(id)
		s.pins[m.name] = pin{m.settings.server, id}
	case fmt.Sprint(before.Refusal, before.Failure) == fmt.Sprint(m.Refusal, m.Failure):
		return false
	case m.Refusal != nil:
		m.log.Error("refusing the context", "error", m.Refusal)
	default:
		m.log.Warn("cannot reach the cluster, and will keep trying", "error", m.Failure)
	}
	s.publish()
	// At a start, the last context to be tried does this for all, or the work would grow with the square of their number.
	if !s.Problem(m.name).IsZero() || !s.anyUntried() {
		s.recheckSources()
	}
	return m.Cluster != nil
}

// anyUntried must be called under the lock.
func (s *Set) anyUntried() bool {
	for _, m := range s.members {
		if m.Cluster == nil && m.Refusal == nil && m.Failure == nil {
			return true
		}
	}
	return false
}

func (s *Set) readIDs(ctx context.Context, m *member) (id, hub types.UID, err error) {
	if err := m.server.LogIn(ctx); err != nil {
		return "", "", err
	}
	id, err = m.server.ID(ctx)
	if err == nil {
		hub, err = s.config.Hub.ID(ctx)
	}
	return id, hub, err
}

func (s *Set) noteAnswer(m *member, id types.UID) {
	s.mu.Lock()
	defer s.mu.Unlock()
	m.found = id
	select {
	case <-m.answered:
	default:
		close(m.answered)
	}
}

// awaitOthers waits until every context has been tried once.
// Otherwise, of two that lead to one cluster, the quicker would get it.
func (s *Set) awaitOthers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, othersPatience)
	defer cancel()
	for _, other := range s.usable() {
		select {
		case <-other.answered:
		case <-ctx.Done():
		}
	}
}

// refusal says why the cluster that the member has found cannot be its own, or is nil.
// It must be called under the lock.
func (s *Set) refusal(m *member, hub types.UID) error {
	if m.found == hub {
		return errors.New("it leads back to the hub")
	}
	if s.pins[m.name].id == m.found {
		return nil
	}
	for _, other := range s.members {
		hasIt := s.pins[other.name].id == m.found
		// Two addresses for one cluster may be a failover, and nothing tells whose cluster it is.
		// One address is only two names.
		contests := other.found == m.found && other.server.Host() != m.server.Host()
		if hasIt || contests {
			return fmt.Errorf("it leads to the same cluster as %s", display.Quote(other.name))
		}
	}
	return nil
}

// noteMisrouted refuses each accepted context for as long as its address leads to another cluster.
// Its connections refuse all requests meanwhile by themselves. This only tells the users.
func (s *Set) noteMisrouted() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, m := range s.members {
		if m.Cluster == nil || m.server.Misrouted() == (m.Refusal != nil) {
			continue
		}
		if m.Refusal == nil {
			m.Refusal = kube.ErrWrongCluster
			m.log.Error("refusing the context", "error", m.Refusal)
		} else {
			m.Refusal = nil
			m.log.Info("the context leads to its own cluster again")
		}
		s.publish()
		s.recheckSources()
	}
}
