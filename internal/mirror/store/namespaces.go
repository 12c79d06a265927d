package store

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/mirror/reach"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// namespaces is the cache of Namespaces, and its index.
type namespaces struct {
	// Under --watch-namespaces, watcher is nil, and each watched namespace has a poller instead.
	watcher *watch.Watcher[rules.Namespace]
	pollers map[string]*namespacePoller

	// outdated is set by each change, and cleared when the index is built again.
	outdated atomic.Bool
	mu       sync.Mutex
	index    *reach.Namespaces

	selectors selectorReads
}

func (s *Store) watchNamespaces() (err error) {
	s.namespaces.outdated.Store(true)
	if s.Scope().Watched != nil {
		s.pollNamespaces()
		return nil
	}
	s.namespaces.watcher, err = watchMetadata(s, watch.Source[rules.Namespace]{
		Resource:      object.KindNamespace.Resource(),
		ClusterScoped: true,
		Shrink:        func(o runtime.Object) *rules.Namespace { return shrinkNamespace(metadataIn(o)) },
		OnChange:      s.namespaceChanged,
		OnList:        s.namespacesListed,
	})
	return err
}

func (s *Store) namespaceChanged(c watch.Change[rules.Namespace]) {
	if sameNamespace(c.Old, c.New) {
		return
	}
	s.namespaces.outdated.Store(true)
	if !c.Initial {
		s.tellNamespaceChanged(object.Ref{Cluster: s.Name(), Kind: object.KindNamespace, Name: c.Key.Name})
	}
}

func (s *Store) namespacesListed(first bool) {
	s.namespaces.selectors.forget()
	if !first {
		return
	}
	for _, kind := range s.Kinds() {
		s.tellRelisted(kind, metav1.NamespaceAll)
	}
}

func shrinkNamespace(meta *metav1.ObjectMeta) *rules.Namespace {
	ns := &rules.Namespace{
		Name: meta.Name, UID: meta.UID, Exists: rules.Yes, Terminating: meta.DeletionTimestamp != nil, Labels: meta.Labels,
		Version: meta.ResourceVersion, SeenAt: time.Now(),
	}
	ns.AutoDisabled, ns.Problems = rules.ParseNamespace(meta.Annotations)
	if ns.Labels == nil {
		ns.Labels = labels.Set{}
	}
	return ns
}

func sameNamespace(a, b *rules.Namespace) bool {
	return a != nil && b != nil && a.UID == b.UID && a.Exists == b.Exists && a.Terminating == b.Terminating &&
		a.Unreadable == b.Unreadable &&
		maps.Equal(a.Labels, b.Labels) && a.AutoDisabled == b.AutoDisabled && slices.Equal(a.Problems, b.Problems)
}

// Namespace implements plan.Cluster.
func (s *Store) Namespace(name string) *rules.Namespace {
	if poller := s.namespaces.pollers[name]; poller != nil {
		return poller.namespace()
	}
	if s.namespaces.watcher == nil {
		return &rules.Namespace{Name: name, Exists: rules.No}
	}
	switch ns, known := s.namespaces.watcher.Get(watch.Key{Name: name}); {
	case !known:
		return &rules.Namespace{Name: name, Exists: rules.Unknown}
	case ns == nil:
		return &rules.Namespace{Name: name, Exists: rules.No}
	default:
		return ns
	}
}

// AllNamespaces lists, by name, the namespaces that are known to exist.
func (s *Store) AllNamespaces() []*rules.Namespace { return s.Namespaces([]rules.Hint{{}}) }

// Namespaces implements plan.Cluster.
func (s *Store) Namespaces(hints []rules.Hint) []*rules.Namespace {
	n := &s.namespaces
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.outdated.Swap(false) {
		n.index = reach.NewNamespaces(s.existingNamespaces())
	}
	return n.index.Covered(hints)
}

func (s *Store) existingNamespaces() (all []*rules.Namespace) {
	if w := s.namespaces.watcher; w != nil {
		return w.Values()
	}
	for _, name := range s.Scope().Watched {
		if ns := s.Namespace(name); ns.Exists == rules.Yes {
			all = append(all, ns)
		}
	}
	return all
}
