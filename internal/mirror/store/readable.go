package store

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// This file fills the caches for a user who may not list the whole cluster.
// Such a store is never Run, and knows nothing of an object in a place that it does not see.

const listsAtOnce = 16

// ListReadable is List, but passes over each list that is forbidden. So does List from then on.
func (s *Store) ListReadable(ctx context.Context) error {
	if err := listUnlessForbidden(ctx, s.watchers); err != nil {
		return err
	}
	for _, r := range s.resources {
		r.dropUnlisted()
	}
	s.watchers = slices.DeleteFunc(s.watchers, func(w watcher) bool { return !w.Synced() })
	return nil
}

// ListAlso adds the namespaces in which a kind may be listed, though it may not be in the whole cluster.
func (s *Store) ListAlso(ctx context.Context, namespaces []string) error {
	for _, r := range s.resources {
		var added []watcher
		for _, namespace := range slices.Compact(slices.Sorted(slices.Values(namespaces))) {
			if r.watchers.of(namespace) == nil {
				r.watchers[namespace] = watch.New(s.listOnlySource(r, namespace), s.config.Watch)
				added = append(added, r.watchers[namespace])
			}
		}
		if err := listUnlessForbidden(ctx, added); err != nil {
			return err
		}
		r.dropUnlisted()
	}
	return nil
}

// listOnlySource shares the connection of the kind's requests, as the namespaces to try may be thousands.
func (s *Store) listOnlySource(r *resource, namespace string) watch.Source[plan.Object] {
	client := r.metadata.Resource(corev1.SchemeGroupVersion.WithResource(r.kind.Resource()))
	source := s.objectSource(r, namespace)
	source.Conn = r.conn
	source.List = func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.List, error) {
		return client.Namespace(namespace).List(ctx, options)
	}
	return source
}

func listUnlessForbidden(ctx context.Context, watchers []watcher) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(listsAtOnce)
	for _, w := range watchers {
		group.Go(func() error {
			if err := w.ListSince(ctx, time.Time{}); kube.ClassOf(err) != kube.Forbidden {
				return err
			}
			return nil
		})
	}
	return group.Wait()
}

func (r *resource) dropUnlisted() {
	for namespace, w := range r.watchers {
		if !w.Synced() {
			delete(r.watchers, namespace)
		}
	}
}

// Sees reports whether the cache has the objects of a kind in a namespace, or in metav1.NamespaceAll.
func (s *Store) Sees(kind object.Kind, namespace string) bool {
	return s.watcherOf(object.Ref{Cluster: s.Name(), Kind: kind, Namespace: namespace}) != nil
}

// SeesNamespaces reports whether AllNamespaces is complete.
func (s *Store) SeesNamespaces() bool {
	return s.namespaces.watcher == nil || s.namespaces.watcher.Synced()
}
