// Package clusters joins the hub, which holds the sources, with the other clusters that get mirrors.
//
// Each context in --clusters-kubeconfig has a store, connections and a health monitor of
// its own, so a cluster that is dark affects neither the others nor the hub's probes.
package clusters

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/store"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Config says how to reach the hub, and where the other clusters are listed.
type Config struct {
	Hub *kube.Cluster
	// Store is for the hub. Each other cluster gets the same, with a monitor, metrics and a log of its own.
	Store store.Config
	// Path is --clusters-kubeconfig, or empty.
	Path string
}

// Set is the hub and the other clusters. It is a plan.Contexts.
type Set struct {
	Hub    *Cluster
	config Config

	// contexts holds nil without --clusters-kubeconfig. The map is replaced, and never changed.
	contexts atomic.Pointer[map[string]Context]
	changed  chan struct{}
	// file is for reload alone. brokenFile holds its error.
	file       clustersFile
	brokenFile atomic.Pointer[error]

	mu      sync.Mutex
	members map[string]*member
	// pins has the cluster to which each context has led. A pin outlasts a change of credentials.
	pins map[string]pin
}

// Context is how one context of --clusters-kubeconfig stands.
type Context struct {
	// Cluster is nil until the cluster has been reached and accepted.
	Cluster *Cluster
	// ID tells the cluster from all others. It is empty until the cluster has been reached.
	ID types.UID
	// Refusal says why the context cannot be used. Failure says why the cluster has not been reached yet.
	Refusal, Failure error
}

// Open prepares the hub's store, and reads --clusters-kubeconfig. It sends no request.
func Open(c Config) (*Set, error) {
	hub, err := store.Open(c.Hub, c.Store)
	if err != nil {
		return nil, err
	}
	s := &Set{config: c, changed: make(chan struct{}, 1), members: map[string]*member{}, pins: map[string]pin{}}
	s.Hub = &Cluster{Store: hub, set: s}
	if c.Path == "" {
		return s, nil
	}
	hub.Listen(forwarder{s})
	s.file.path = c.Path
	err = s.reload()
	if errors.Is(err, errEmptyFile) {
		err = nil // The file may be a placeholder, and the hub's own mirrors need none.
	}
	return s, err
}

// Contexts returns a map that is never changed, or nil without --clusters-kubeconfig.
func (s *Set) Contexts() map[string]Context {
	if contexts := s.contexts.Load(); contexts != nil {
		return *contexts
	}
	return nil
}

// Changed delivers a value after the Contexts have changed. It is for one receiver.
func (s *Set) Changed() <-chan struct{} { return s.changed }

func (s *Set) setContexts(contexts map[string]Context) {
	s.contexts.Store(&contexts)
	select {
	case s.changed <- struct{}{}:
	default:
	}
}

// Others lists, by name, the other clusters that have been reached.
func (s *Set) Others() (others []*Cluster) {
	contexts := s.Contexts()
	for _, name := range slices.Sorted(maps.Keys(contexts)) {
		if cluster := contexts[name].Cluster; cluster != nil {
			others = append(others, cluster)
		}
	}
	return others
}

// All lists the hub, and then the Others.
func (s *Set) All() []*Cluster { return append([]*Cluster{s.Hub}, s.Others()...) }

// Named returns a cluster, which is the hub for "". It is nil for a cluster that has not been reached.
func (s *Set) Named(name string) *Cluster {
	if name == "" {
		return s.Hub
	}
	return s.Contexts()[name].Cluster
}

// HasMirrors reports whether the source has a mirror in any cluster.
func (s *Set) HasMirrors(source object.Ref) bool {
	return slices.ContainsFunc(s.All(), func(c *Cluster) bool { return c.HasMirrors(source) })
}

// Unreached says, by name, why each cluster that is not refused has yet to be listed.
func (s *Set) Unreached() map[string]string {
	unreached := map[string]string{}
	for name, c := range s.Contexts() {
		if c.Refusal == nil && (c.Cluster == nil || !c.Cluster.Synced()) {
			unreached[name] = "the cluster " + name + " has not been reached: " + cmp.Or(c.Failure, kube.ErrNoAnswer).Error()
		}
	}
	return unreached
}

// Problem implements plan.Contexts.
func (s *Set) Problem(name string) problem.Problem {
	contexts := s.Contexts()
	c, exists := contexts[name]
	failure := kube.ClassOf(c.Failure)
	fileError := s.FileError()
	switch {
	case contexts == nil && s.config.Store.ReadOnly:
		return problem.Problem{} // The controller may have a file that the command was not given.
	case contexts == nil:
		return problem.NoClustersFile()
	case fileError != nil:
		return problem.ClustersFileBroken(fileError)
	case !exists:
		return problem.NoSuchContext(name)
	case failure == kube.Unauthorized, failure == kube.Forbidden:
		return problem.ContextTurnedAway(name, c.Failure)
	case c.Refusal != nil:
		return problem.ContextRefused(name, c.Refusal)
	default:
		return problem.Problem{}
	}
}

// Unidentified implements plan.Contexts.
func (s *Set) Unidentified(name string) bool {
	c, exists := s.Contexts()[name]
	return exists && c.ID == ""
}

// Run keeps the caches of every cluster fresh until the context ends.
func (s *Set) Run(ctx context.Context) {
	var group sync.WaitGroup
	if s.config.Path != "" {
		group.Go(func() { s.followFile(ctx) })
	}
	s.Hub.Run(ctx)
	group.Wait()
}
