// Package store holds the caches of one cluster, and makes every request about an object there.
// It decides nothing, and knows of no other cluster.
//
// A store watches metadata alone, keeps content for sources alone, and remembers an outline of each mirror
// that it has read or written. The answer to every request goes into the cache, so a lagging watch never hides it.
package store

import (
	"context"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/health"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// Config says what to look at, and how.
type Config struct {
	// Name is the cluster's name, or "" for the hub. In another cluster, all but the hub's own mirrors are foreign.
	Name  string
	Scope config.Scope
	Watch watch.Settings
	// QPS caps the reads and writes of single objects. Zero is no cap.
	QPS float32
	// ReadOnly is set for a command, whose user may have fewer rights than the controller.
	ReadOnly bool
	// BeyondWatched has the Secrets and ConfigMaps of all namespaces cached, whatever --watch-namespaces says.
	BeyondWatched bool
	// OnAnnotations, if set, is shown the annotations of every Secret and ConfigMap, even a foreign one.
	OnAnnotations func(object.Ref, map[string]string)
}

// Store is the cached view of one cluster. It is a plan.Cluster.
type Store struct {
	listeners
	index

	cluster *kube.Cluster
	config  Config
	limiter flowcontrol.RateLimiter

	resources    map[object.Kind]*resource
	namespaces   namespaces
	certificates certificates
	accounts     *Accounts
	users        users
	// watchers are in the order in which they start.
	watchers []watcher
}

// Open prepares a store. It sends no request.
func Open(cluster *kube.Cluster, c Config) (*Store, error) {
	s := &Store{
		cluster:      cluster,
		config:       c,
		limiter:      flowcontrol.NewFakeAlwaysRateLimiter(),
		resources:    map[object.Kind]*resource{},
		certificates: certificates{mu: &sync.Mutex{}},
		index:        index{clusterName: c.Name, scope: c.Scope},
	}
	if c.QPS > 0 {
		s.limiter = flowcontrol.NewTokenBucketRateLimiter(c.QPS, max(1, int(c.QPS)))
	}
	if err := s.users.dial(cluster); err != nil {
		return nil, err
	}
	if err := s.watchNamespaces(); err != nil {
		return nil, err
	}
	mirrorsSecrets := c.Scope.Mirrors(object.KindSecret)
	if mirrorsSecrets {
		if err := s.watchCertificates(); err != nil {
			return nil, err
		}
	}
	for _, kind := range s.Kinds() {
		if err := s.watchObjects(kind); err != nil {
			return nil, err
		}
	}
	if mirrorsSecrets && c.Scope.AttachPullSecrets {
		return s, s.watchAccounts()
	}
	return s, nil
}

// Name is the cluster's name, or "" for the hub.
func (s *Store) Name() string { return s.config.Name }

// Kinds lists the kinds that are mirrored.
func (s *Store) Kinds() []object.Kind { return s.config.Scope.Kinds }

// Scope is where the controller acts. The caller must not change it.
func (s *Store) Scope() *config.Scope { return &s.config.Scope }

// Monitor knows whether the store's watchers are fresh.
func (s *Store) Monitor() *health.Monitor { return s.config.Watch.Monitor }

const (
	// Watchers of single namespaces start stagger apart, or closer if they are too
	// many to fit staggerSpan, so that their requests do not come in bursts.
	stagger     = 50 * time.Millisecond
	staggerSpan = 30 * time.Second
	// headStart is how long Secrets wait for the first list of Certificates, so that
	// a claimed name is known before a mirror could be created under it.
	headStart = time.Second
)

// Run keeps the caches fresh until the context ends.
func (s *Store) Run(ctx context.Context) {
	var group sync.WaitGroup
	s.cluster.SetCheck(s.anyResource().watchers.first(s.Scope().Watched).CheckServer)
	group.Go(func() { s.spotCheck(ctx) })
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

// MayServe is false if the cluster is known not to have the API.
func (s *Store) MayServe(ctx context.Context, apiVersion string) bool {
	return s.cluster.MayServe(ctx, apiVersion)
}

// Synced reports whether every cache that is not optional has been filled.
func (s *Store) Synced() bool {
	return !slices.ContainsFunc(s.watchers, func(w watcher) bool { return !w.Synced() && !w.AwaitingFirstList() })
}

// Fresh implements plan.Cluster.
func (s *Store) Fresh(ref object.Ref) bool {
	switch {
	case ref.Kind != object.KindNamespace:
		return s.watcherOf(ref).Fresh()
	case s.namespaces.watcher == nil:
		return s.namespaces.pollers[ref.Name].Fresh()
	default:
		return s.namespaces.watcher.Fresh()
	}
}

// ObjectsToCheck lists, in order, every source that a mirror names, whether
// or not the source exists, and every other object that may have Warnings.
func (s *Store) ObjectsToCheck() []object.Ref {
	refs := append(s.annotated(), s.certificates.misplaced()...)
	for _, ns := range s.AllNamespaces() {
		if ns.Problems != nil {
			refs = append(refs, object.Ref{Cluster: s.Name(), Kind: object.KindNamespace, Name: ns.Name})
		}
	}
	return object.SortRefs(refs)
}

// ObjectsToCheckIn is the part of ObjectsToCheck that lies in a namespace, and the Namespace itself.
func (s *Store) ObjectsToCheckIn(namespace string) []object.Ref {
	elsewhere := func(ref object.Ref) bool { return ref.Namespace != namespace }
	refs := append(s.annotatedIn(namespace), slices.DeleteFunc(s.certificates.misplaced(), elsewhere)...)
	if s.Namespace(namespace).Problems != nil {
		refs = append(refs, object.Ref{Cluster: s.Name(), Kind: object.KindNamespace, Name: namespace})
	}
	return object.SortRefs(refs)
}

// Sources lists, in order, the objects in scope that permit mirrors.
func (s *Store) Sources() (sources []*plan.Object) {
	for _, ref := range object.SortRefs(s.annotated()) {
		o, _ := s.Object(ref)
		if o != nil && o.Rules.Shares() && s.Scope().Reads(ref.Namespace) {
			sources = append(sources, o)
		}
	}
	return sources
}
