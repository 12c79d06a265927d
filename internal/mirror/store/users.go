package store

import (
	"context"
	"strings"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file looks for the pods, Ingresses and Gateways that use a mirror.
// Nothing watches those. They are listed when a deletion is due, and forgotten soon after.

const (
	usersPageSize = 250
	// usersLifetime is longer than the planner goes by a list.
	usersLifetime = 2 * time.Minute
	// manyNamespaces is the number of namespaces, each within a second of the last, from which a look tries
	// the whole cluster first. If one page has all its pods, or all its Ingresses, the other looks share that page.
	manyNamespaces = 8
)

// users has the client for those lists, and what the latest lists have found.
type users struct {
	conn *kube.Conn
	core *corev1client.CoreV1Client

	mu    sync.Mutex
	lists map[userScope]*userList
	// denied has the resources that have been refused so far.
	denied sets.Set[string]
	// inARow counts the looks up to lastLook that came with no pause between them.
	inARow   int
	lastLook time.Time
}

// userScope is one kind in one namespace, or in metav1.NamespaceAll.
type userScope struct {
	kind      object.Kind
	namespace string
}

type userList struct {
	// listing is held for the length of a list, so that all who need the same one share it.
	listing sync.Mutex
	expiry  *time.Timer
	// latest is under users.mu.
	latest listed
}

type listed struct {
	index        usage.Index
	err          error
	began, ended time.Time
	// partial is set for a list of the whole cluster that was given up after one page.
	partial bool
}

// coversCluster takes a list of the whole cluster, and reports whether it answers for each namespace.
func (l listed) coversCluster() bool { return !l.began.IsZero() && l.err == nil && !l.partial }

func (u *users) dial(cluster *kube.Cluster) (err error) {
	u.lists = map[userScope]*userList{}
	u.denied = sets.New[string]()
	u.core, u.conn, err = kube.Dial(cluster, corev1client.NewForConfigAndClient)
	return err
}

// eachUserScope visits all that could use an object in the namespace. visit returns the scope's list.
func (s *Store) eachUserScope(namespace string, visit func(userScope) listed) {
	// A Gateway can name a Secret in another namespace.
	others := s.Scope().Watched
	if others == nil && kube.ClassOf(visit(userScope{usage.KindGateway, metav1.NamespaceAll}).err) == kube.Forbidden {
		others = []string{namespace} // A Role may still allow this much.
	}
	for _, other := range others {
		if kube.ClassOf(visit(userScope{usage.KindGateway, other}).err) == kube.NotFound {
			break // The Gateway API is not installed.
		}
	}
	visit(userScope{usage.KindIngress, namespace})
	visit(userScope{usage.KindPod, namespace})
}

// Usage implements plan.Cluster.
func (s *Store) Usage(mirror object.Ref) (found plan.Usage) {
	complete := true
	var lastEnded time.Time
	s.eachUserScope(mirror.Namespace, func(scope userScope) listed {
		list := s.users.latestFor(scope)
		complete = complete && !list.began.IsZero()
		found.Users = append(found.Users, list.index.UsersOf(mirror)...)
		found.Began = plan.Earliest(found.Began, list.began)
		found.Ended = plan.Earliest(found.Ended, list.ended)
		lastEnded = list.ended
		if class := kube.ClassOf(list.err); list.err != nil && class != kube.Forbidden && class != kube.NotFound {
			found.Failure = list.err.Error()
		}
		return list
	})
	if !complete {
		return plan.Usage{}
	}
	if found.Failure != "" {
		found.Ended = lastEnded // A list that hung has made the ones before it old.
	}
	return found
}

// listUsers makes each list that has not been begun since the time.
// A failure is no error, but a part of the Usage: it must not count against the writes that need no list.
func (s *Store) listUsers(ctx context.Context, namespace string, since time.Time) error {
	denied := sets.New[string]()
	oneOfMany := s.users.countLook() >= manyNamespaces && s.Scope().Watched == nil
	s.eachUserScope(namespace, func(scope userScope) listed {
		if oneOfMany && scope.kind != usage.KindGateway {
			if whole := s.tryWholeCluster(ctx, scope.kind, since); whole.coversCluster() {
				return whole
			}
		}
		list := s.listSince(ctx, scope, since)
		if kube.ClassOf(list.err) == kube.Forbidden && scope.namespace == namespace {
			denied.Insert(scope.kind.Resource())
		}
		return list
	})
	if s.users.noteDenied(denied) {
		s.config.Watch.Log.Warn("no right to list "+strings.Join(sets.List(denied), ", ")+
			", so a mirror is deleted at its deadline even if those use it; grant the verb list on them",
			"namespace", object.Ref{Cluster: s.Name(), Namespace: namespace}.Place())
	}
	return ctx.Err()
}

// countLook returns the number of looks in a row, with this one.
func (u *users) countLook() int {
	u.mu.Lock()
	defer u.mu.Unlock()
	if time.Since(u.lastLook) > time.Second {
		u.inARow = 0
	}
	u.lastLook = time.Now()
	u.inARow++
	return u.inARow
}

// tryWholeCluster does not repeat a try that was in vain, until that has been forgotten.
func (s *Store) tryWholeCluster(ctx context.Context, kind object.Kind, since time.Time) listed {
	scope := userScope{kind, metav1.NamespaceAll}
	if last := s.users.latest(scope); !last.began.IsZero() && !last.coversCluster() {
		return last
	}
	return s.listSince(ctx, scope, since)
}

// UnlistedUsers lists, in order, the resources that a look for users has been refused.
func (s *Store) UnlistedUsers() []string {
	s.users.mu.Lock()
	defer s.users.mu.Unlock()
	return sets.List(s.users.denied)
}

// noteDenied reports whether any of the resources is refused for the first time.
func (u *users) noteDenied(resources sets.Set[string]) (isNews bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	isNews = !u.denied.IsSuperset(resources)
	u.denied = u.denied.Union(resources)
	return isNews
}

func (s *Store) listSince(ctx context.Context, scope userScope, since time.Time) listed {
	list := s.users.retain(scope)
	done := kube.Waiting(ctx)
	list.listing.Lock()
	defer list.listing.Unlock()
	done()
	// All who have waited for a list that failed take the failure, or each would wait for it in turn.
	latest := s.users.latest(scope)
	if !latest.began.Before(since) || kube.ClassOf(latest.err).Transient() && !latest.ended.Before(since) {
		return latest
	}

	result := listed{index: usage.Index{}, began: time.Now()}
	options := metav1.ListOptions{Limit: usersPageSize}
	for {
		options.Continue, result.err = s.listUserPage(ctx, scope, options, result.index.Add)
		if options.Continue == "" {
			break
		}
		if scope.namespace == metav1.NamespaceAll && scope.kind != usage.KindGateway {
			result.partial = true
			break
		}
	}
	result.ended = time.Now()
	if ctx.Err() == nil {
		s.users.mu.Lock()
		defer s.users.mu.Unlock()
		list.latest = result
	}
	return result
}

// latest is zero for a scope that has not been listed lately.
func (u *users) latest(scope userScope) listed {
	u.mu.Lock()
	defer u.mu.Unlock()
	if list := u.lists[scope]; list != nil {
		return list.latest
	}
	return listed{}
}

// latestFor is latest, unless a newer list of the whole cluster answers for the scope.
func (u *users) latestFor(scope userScope) listed {
	own := u.latest(scope)
	whole := u.latest(userScope{scope.kind, metav1.NamespaceAll})
	if whole.coversCluster() && whole.began.After(own.began) {
		return whole
	}
	return own
}

// retain returns the scope's entry, and keeps it for another usersLifetime.
func (u *users) retain(scope userScope) *userList {
	u.mu.Lock()
	defer u.mu.Unlock()
	if list := u.lists[scope]; list != nil {
		list.expiry.Reset(usersLifetime)
		return list
	}
	u.lists[scope] = &userList{expiry: time.AfterFunc(usersLifetime, func() {
		u.mu.Lock()
		defer u.mu.Unlock()
		delete(u.lists, scope)
	})}
	return u.lists[scope]
}
