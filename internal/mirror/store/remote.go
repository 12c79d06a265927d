package store

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// This file joins the hub's store with those of other clusters. A remote store holds only
// this hub's mirrors, and takes all else there for foreign. For sources it asks the hub's.

// Remote is one of the contexts in --clusters-kubeconfig.
type Remote struct {
	// Store is nil until the cluster has been reached and accepted.
	Store *Store
	// ID tells its cluster from all others. It is empty until that has been reached.
	ID types.UID
	// Refusal says why the context cannot be used. Failure says why it has not been reached yet.
	Refusal, Failure error
}

type remotes struct {
	mu sync.RWMutex
	// byName is nil without --clusters-kubeconfig.
	byName map[string]Remote
}

// OpenRemote prepares the store of another cluster. It sends no request.
func (s *Store) OpenRemote(name string, cluster *kube.Cluster, settings watch.Settings) (*Store, error) {
	config := s.config
	config.Watch, config.Scope.AttachPullSecrets = settings, false
	return open(cluster, config, name, s)
}

// SetRemotes replaces them all.
func (s *Store) SetRemotes(byName map[string]Remote) {
	s.remotes.mu.Lock()
	s.remotes.byName = byName
	s.remotes.mu.Unlock()
	s.tell(Listener.RemotesChanged)
	// A name in any source's reflection-clusters may have become right or wrong.
	for _, kind := range s.Kinds() {
		s.relisted(kind)
	}
}

// Remotes returns a map that is never changed, or nil without --clusters-kubeconfig.
func (s *Store) Remotes() map[string]Remote {
	s.hub.remotes.mu.RLock()
	defer s.hub.remotes.mu.RUnlock()
	return s.hub.remotes.byName
}

// Reached lists, by name, the stores of the other clusters that have been reached.
func (s *Store) Reached() (stores []*Store) {
	remotes := s.Remotes()
	for _, name := range slices.Sorted(maps.Keys(remotes)) {
		if remote := remotes[name].Store; remote != nil {
			stores = append(stores, remote)
		}
	}
	return stores
}

// For returns the store of a cluster, which is the hub's for "". It is nil for one that has not been reached.
func (s *Store) For(cluster string) *Store {
	switch cluster {
	case s.name:
		return s
	case "":
		return s.hub
	default:
		return s.Remotes()[cluster].Store
	}
}

// Name is the cluster's, or "" for the hub.
func (s *Store) Name() string { return s.name }

// Monitor is the one that knows whether this store's watchers are fresh.
func (s *Store) Monitor() *health.Monitor { return s.config.Watch.Monitor }

// clusterProblem implements plan.World's ClusterProblem.
func (s *Store) clusterProblem(name string) rules.Problem {
	problem, remotes := rules.Problem{Reason: rules.ClusterUnavailable, Annotation: rules.Clusters}, s.Remotes()
	switch remote, exists := remotes[name]; {
	case kube.ClassOf(remote.Failure) == kube.Unauthorized, kube.ClassOf(remote.Failure) == kube.Forbidden:
		problem.Cause, problem.Fix = "the context "+rules.Quote(name)+" is turned away: "+remote.Failure.Error(), "correct it in --clusters-kubeconfig"
	case remotes == nil && s.config.ReadOnly, exists && remote.Refusal == nil:
		return rules.Problem{}
	case remotes == nil:
		problem.Cause, problem.Fix = "has no effect, as the controller runs without --clusters-kubeconfig", "set the chart's value clusters.existingSecret"
	case exists:
		problem.Cause, problem.Fix = "the context "+rules.Quote(name)+" is refused: "+remote.Refusal.Error(), "correct it in --clusters-kubeconfig"
	default:
		problem.Cause = "--clusters-kubeconfig has no context " + rules.Quote(name) + ", so no mirror is deleted for being left off this list"
		problem.Fix = "correct the name, or take it off the list"
	}
	return problem
}

// unidentified implements plan.World's Unidentified.
func (s *Store) unidentified(name string) bool {
	remote, exists := s.Remotes()[name]
	return exists && remote.ID == ""
}

// tellRemotes passes on a change at the hub that may matter to a mirror elsewhere. Either object may be nil.
func (s *Store) tellRemotes(ref rules.Ref, old, updated *plan.Object) {
	for name, remote := range s.Remotes() {
		if remote.Store == nil {
			continue
		}
		if !tracked(updated) && (tracked(old) || old == nil) {
			remote.Store.noteMissing(ref)
		}
		if remote.Store.Reflected(ref) || pushesTo(old, name) || pushesTo(updated, name) {
			remote.Store.tell(func(l Listener) { l.SourceChanged(ref) })
		}
	}
}

func pushesTo(o *plan.Object, cluster string) bool {
	return o != nil && o.Rules.Pushes() && slices.Contains(o.Rules.Source.Clusters(), cluster)
}

// relisted tells this store's listener, and from the hub also those of the other clusters.
func (s *Store) relisted(kind rules.Kind) {
	stores := []*Store{s}
	if s == s.hub {
		stores = append(stores, s.Reached()...)
	}
	for _, store := range stores {
		store.tell(func(l Listener) { l.Relisted(kind) })
	}
}

// remoteSubjects lists the sources that have, or want, a mirror in this cluster.
func (s *Store) remoteSubjects() (subjects []rules.Ref) {
	for _, source := range s.hub.Sources() {
		if pushesTo(source, s.name) {
			subjects = append(subjects, source.Ref)
		}
	}
	return rules.SortRefs(slices.DeleteFunc(append(subjects, s.subjects()...), func(ref rules.Ref) bool { return ref.Cluster != "" }))
}

// Unreached says, by name, why each cluster that is not refused has yet to be listed.
func (s *Store) Unreached() map[string]string {
	unreached := map[string]string{}
	for name, remote := range s.Remotes() {
		if remote.Refusal == nil && (remote.Store == nil || !remote.Store.Synced()) {
			unreached[name] = "the cluster " + name + " has not been reached: " + cmp.Or(remote.Failure, kube.ErrNoAnswer).Error()
		}
	}
	return unreached
}
