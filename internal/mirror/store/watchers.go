package store

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// watcher is a watch.Watcher of any type, or a namespacePoller.
type watcher interface {
	Run(context.Context)
	ListSince(context.Context, time.Time) error
	AwaitingFirstList() bool
	Synced() bool
	Fresh() bool
}

// watchersByNamespace is the watchers of one resource: one for each of
// --watch-namespaces, or one, under metav1.NamespaceAll, for the whole cluster.
type watchersByNamespace[T any] map[string]*watch.Watcher[T]

// watchEachNamespace takes nil for the whole cluster.
func watchEachNamespace[T any](
	namespaces []string, open func(namespace string) (*watch.Watcher[T], error),
) (all watchersByNamespace[T], err error) {
	if namespaces == nil {
		namespaces = []string{metav1.NamespaceAll}
	}
	all = watchersByNamespace[T]{}
	for _, namespace := range namespaces {
		all[namespace], err = open(namespace)
		if err != nil {
			return nil, err
		}
	}
	return all, nil
}

// clusterWide returns nil unless one watcher sees the whole cluster.
func (all watchersByNamespace[T]) clusterWide() *watch.Watcher[T] { return all[metav1.NamespaceAll] }

// of returns nil for a namespace that is not watched.
func (all watchersByNamespace[T]) of(namespace string) *watch.Watcher[T] {
	if w := all.clusterWide(); w != nil {
		return w
	}
	return all[namespace]
}

// first takes --watch-namespaces, and returns a watcher for a request that concerns no namespace.
func (all watchersByNamespace[T]) first(watched []string) *watch.Watcher[T] {
	if w := all.clusterWide(); w != nil {
		return w
	}
	return all[watched[0]]
}

// denied returns the refusal that hides an optional resource, or nil.
func (all watchersByNamespace[T]) denied() error {
	for _, w := range all {
		if err := w.Absence(); kube.ClassOf(err) == kube.Forbidden {
			return err
		}
	}
	return nil
}

// watchMetadata completes a source with a metadata client on a connection of its own.
func watchMetadata[T any](s *Store, source watch.Source[T]) (*watch.Watcher[T], error) {
	client, conn, err := kube.Dial(s.cluster, metadata.NewForConfigAndClient)
	if err != nil {
		return nil, err
	}
	resource := client.Resource(corev1.SchemeGroupVersion.WithResource(source.Resource))
	source.Conn = conn
	source.Watch = resource.Namespace(source.Namespace).Watch
	source.List = func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.List, error) {
		return resource.Namespace(namespace).List(ctx, options)
	}
	return addWatcher(s, source), nil
}

// metadataIn takes what a metadata client has delivered.
func metadataIn(o runtime.Object) *metav1.ObjectMeta {
	if partial, ok := o.(*metav1.PartialObjectMetadata); ok {
		return &partial.ObjectMeta
	}
	return &metav1.ObjectMeta{}
}

func addWatcher[T any](s *Store, source watch.Source[T]) *watch.Watcher[T] {
	w := watch.New(source, s.config.Watch)
	s.watchers = append(s.watchers, w)
	return w
}

func keyOf(ref object.Ref) watch.Key { return watch.Key{Namespace: ref.Namespace, Name: ref.Name} }
