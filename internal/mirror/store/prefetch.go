package store

import (
	"context"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// A list by name scans the whole resource on the server, so it pays only for a
// large enough share of it.
const (
	fewestListed      = 20
	scansPerRead      = 50
	smallestListPage  = 64
	unpagedListBudget = 2 * bytesInFlight
	// unpaged is the page size of a list from the server's cache.
	unpaged = 0
)

// Prefetch reads a source and, where one list is cheaper than a read of each,
// all of its unread mirrors.
func (s *Store) Prefetch(ctx context.Context, ref rules.Ref) error {
	if source, _ := s.Object(ref); source == nil || !source.Rules.Shares() || !s.Scope().Reads(ref.Namespace) {
		return nil
	}
	read, err := s.hub.readSince(ctx, ref, time.Time{})
	source := read.Object
	if err != nil || source == nil || source.Body == nil {
		return err
	}
	unread := 0
	for _, mirror := range s.MirrorsOf(ref) {
		if o, _ := s.Object(mirror); o != nil && o.Body == nil && mirror.Kind == ref.Kind && mirror.Name == source.MirrorName() {
			unread++
		}
	}
	r, size := s.resources[ref.Kind], source.Body.Size+1<<10
	if all := r.watchers.clusterWide(); all == nil || unread < fewestListed || unread*scansPerRead < all.Len() || bytesInFlight/size < smallestListPage {
		return nil
	}
	// Up to Kubernetes 1.33, each later page reads every object from etcd. The server's cache ignores
	// limits, but it will do, as only the versions that are in our own cache are taken.
	pageSize := bytesInFlight / size
	if size*unread <= unpagedListBudget {
		pageSize = unpaged
	}
	return s.listContent(ctx, r, "metadata.name="+source.MirrorName(), pageSize)
}

// PrefetchAll reads every source and mirror of a kind in one list, where they are most of
// what the cluster holds. It does not bound memory, so it is for commands alone.
func (s *Store) PrefetchAll(ctx context.Context, kind rules.Kind) error {
	subjects, wanted := 0, 0
	for _, ref := range s.Subjects() {
		if ref.Kind == kind {
			subjects, wanted = subjects+1, wanted+1+len(s.MirrorsOf(ref))
		}
	}
	r := s.resources[kind]
	if all := r.watchers.clusterWide(); all == nil || subjects < fewestListed || 2*wanted < all.Len() {
		return nil
	}
	return s.listContent(ctx, r, r.fieldSelector(), 500)
}

func (s *Store) listContent(ctx context.Context, r *resource, selector string, pageSize int) error {
	for next := ""; ; {
		var err error
		if next, err = s.listPage(ctx, r, selector, pageSize, next); err != nil || next == "" {
			return err
		}
	}
}

// listPage returns the token of the next page, or "".
func (s *Store) listPage(ctx context.Context, r *resource, selector string, pageSize int, token string) (string, error) {
	release, err := s.Reserve(ctx, r.kind, bytesInFlight)
	if err != nil {
		return "", err
	}
	defer release()
	request := kube.Request{Verb: "list", Resource: r.kind.Resource()}
	page, err := r.send(ctx, request, func(c rest.Interface) *rest.Request {
		if pageSize == unpaged {
			return c.Get().Param("fieldSelector", selector).Param("resourceVersion", "0")
		}
		return c.Get().Param("fieldSelector", selector).Param("limit", strconv.Itoa(pageSize)).Param("continue", token)
	})
	if err != nil {
		return "", err
	}
	list, ok := page.(metav1.ListInterface)
	if !ok || meta.EachListItem(page, func(item runtime.Object) error { return s.enrich(r, item) }) != nil {
		return "", request.Explain(kube.ErrWrongAnswer)
	}
	return list.GetContinue(), nil
}

// enrich gives a cached object its content, if the listed one has the same version.
func (s *Store) enrich(r *resource, item runtime.Object) error {
	full := fromAPI(item)
	if full == nil {
		return kube.ErrWrongAnswer
	}
	ref := r.ref(full.Meta.Namespace, full.Meta.Name)
	if o, _ := s.Object(ref); tracked(o) && o.Body == nil {
		s.watcherOf(ref).Enrich(keyOf(ref), full.Meta.ResourceVersion, r.toCache(s.describe(r, full, time.Time{})))
	}
	return nil
}
