// Package store holds the caches of one cluster, and makes every request about an
// object. It decides nothing.
//
// It watches metadata alone, keeps content for sources alone, and remembers a
// digest of each mirror that it has read or written. The answer to every request
// goes into the cache, so a lagging watch never hides it.
package store

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// Config says what to look at, and how.
type Config struct {
	Scope rules.Scope
	Watch watch.Settings
	// QPS caps the reads and writes of single objects. Zero is no cap.
	QPS float32
	// ReadOnly is set for a command, whose user may have fewer rights than the controller.
	ReadOnly bool
}

// Store is the cached view of one cluster. It is a plan.Cluster.
type Store struct {
	listeners
	index

	// name is empty, and hub is the store itself, unless it is another cluster's.
	name    string
	hub     *Store
	remotes remotes
	peers   peers

	cluster *kube.Cluster
	config  Config
	limiter flowcontrol.RateLimiter

	resources    map[rules.Kind]*resource
	namespaces   namespaces
	certificates certificates
	accounts     accounts
	// watchers are in the order in which they start.
	watchers []watcher
}

// Open prepares a store. It sends no request.
func Open(cluster *kube.Cluster, config Config) (*Store, error) {
	return open(cluster, config, "", nil)
}

func open(cluster *kube.Cluster, config Config, name string, hub *Store) (*Store, error) {
	s := &Store{
		name: name, cluster: cluster, config: config, limiter: flowcontrol.NewFakeAlwaysRateLimiter(),
		resources: map[rules.Kind]*resource{}, index: index{clusterName: name, scope: config.Scope},
	}
	s.hub = cmp.Or(hub, s)
	if config.QPS > 0 {
		s.limiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, max(1, int(config.QPS)))
	}
	if err := s.watchNamespaces(); err != nil {
		return nil, err
	}
	for _, kind := range s.Kinds() {
		if kind == rules.KindSecret {
			if err := s.watchCertificates(); err != nil {
				return nil, err
			}
		}
		if err := s.watchObjects(kind); err != nil {
			return nil, err
		}
	}
	if config.Scope.AttachPullSecrets && config.Scope.Mirrors(rules.KindSecret) {
		return s, s.watchAccounts()
	}
	return s, nil
}

// Kinds lists those that are mirrored.
func (s *Store) Kinds() []rules.Kind { return s.Scope().Kinds }

// Scope is where the controller acts.
func (s *Store) Scope() rules.Scope { return s.config.Scope }

// World is what the planner may know now, for the mirrors in this store's cluster.
func (s *Store) World() plan.World {
	w := plan.World{Source: s.hub, Target: s, TargetName: s.name, ClusterProblem: s.clusterProblem, Unidentified: s.unidentified, Scope: s.Scope(), Now: time.Now()}
	if s.WatchesAccounts() {
		w.Accounts = s
	}
	return w
}

// Watchers of single namespaces start this far apart, or closer if they are too
// many to fit the span, so that their requests do not come in bursts.
const (
	stagger     = 50 * time.Millisecond
	staggerSpan = 30 * time.Second
)

// headStart is how long Secrets wait for the first list of Certificates, so that
// a claimed name is known before it could be created.
const headStart = time.Second

// Run keeps the caches fresh until the context ends.
func (s *Store) Run(ctx context.Context) {
	var group sync.WaitGroup
	if s == s.hub {
		group.Go(func() { s.rereadSources(ctx) })
	}
	start := time.Now()
	for _, w := range s.watchers {
		group.Go(func() { w.Run(ctx) })
		for w.AwaitingFirstList() && time.Since(start) < headStart && ctx.Err() == nil {
			kube.Sleep(ctx, 5*time.Millisecond)
		}
		if s.Scope().Watched != nil {
			kube.Sleep(ctx, min(stagger, staggerSpan/time.Duration(len(s.watchers))))
		}
	}
	group.Wait()
}

// Disconnect closes the connections of a store that is no longer run.
func (s *Store) Disconnect() { s.cluster.Disconnect() }

// List fills the caches once, for a caller that does not Run the store.
func (s *Store) List(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, w := range s.watchers {
		group.Go(func() error { return w.ListSince(ctx, time.Time{}) })
	}
	return group.Wait()
}

// ListUnwatched lists again whatever no watch keeps fresh, for a command whose user may have no right to watch.
func (s *Store) ListUnwatched(ctx context.Context, since time.Time) error {
	for _, w := range s.watchers {
		if w.Fresh() {
			continue
		}
		if err := w.ListSince(ctx, since); err != nil {
			return err
		}
	}
	return nil
}

// Denied returns the refusal that hides an optional resource, or nil.
func (s *Store) Denied() error {
	for _, w := range s.watchers {
		if err := w.Absence(); kube.ClassOf(err) == kube.Forbidden {
			return err
		}
	}
	return nil
}

// Synced reports whether every cache that is not optional has been filled.
func (s *Store) Synced() bool {
	return !slices.ContainsFunc(s.watchers, func(w watcher) bool { return !w.Synced() && !w.AwaitingFirstList() })
}

// Fresh implements plan.Cluster.
func (s *Store) Fresh(ref rules.Ref) bool {
	if s != s.hub {
		// So that nothing is deleted there while reflector_cluster_healthy is 0.
		return s.Monitor().StaleWatchers() == nil
	}
	switch {
	case ref.Kind != rules.KindNamespace:
		return s.watcherOf(ref).Fresh()
	case s.namespaces.watcher == nil:
		return s.namespaces.pollers[ref.Name].Fresh()
	default:
		return s.namespaces.watcher.Fresh()
	}
}

// Subjects lists, in order, every source that a mirror names, whether or not it
// exists, and every other object that may have Warnings.
func (s *Store) Subjects() []rules.Ref {
	if s != s.hub {
		return s.remoteSubjects()
	}
	subjects := append(s.subjects(), s.certificates.misplaced()...)
	for _, ns := range s.AllNamespaces() {
		if ns.Problems != nil {
			subjects = append(subjects, rules.Ref{Kind: rules.KindNamespace, Name: ns.Name})
		}
	}
	return rules.SortRefs(subjects)
}

// Sources lists, in order, the objects in scope that permit mirrors.
func (s *Store) Sources() (sources []*plan.Object) {
	for _, ref := range rules.SortRefs(s.subjects()) {
		if o, _ := s.Object(ref); o != nil && o.Rules.Shares() && s.Scope().Reads(ref.Namespace) {
			sources = append(sources, o)
		}
	}
	return sources
}
