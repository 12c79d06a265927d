package store

import (
	"context"
	"errors"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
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

// PrefetchMirrors reads the unread mirrors of a source in one list, if that is cheaper than a read of each.
// The source must have its Body.
func (s *Store) PrefetchMirrors(ctx context.Context, source *plan.Object) error {
	unread := 0
	for _, mirror := range s.MirrorsOf(source.Ref) {
		o, _ := s.Object(mirror)
		if o != nil && o.Body == nil && mirror.Kind == source.Ref.Kind && mirror.Name == source.MirrorName() {
			unread++
		}
	}
	r := s.resources[source.Ref.Kind]
	all := r.watchers.clusterWide()
	size := source.Body.Size + 1<<10
	pageSize := bytesInFlight / size
	if all == nil || unread < fewestListed || unread*scansPerRead < all.Len() || pageSize < smallestListPage {
		return nil
	}
	// Up to Kubernetes 1.33, each later page reads every object from etcd. The server's cache ignores
	// limits, but will do, as only the versions that are in our own cache are taken.
	if size*unread <= unpagedListBudget {
		pageSize = unpaged
	}
	// Other objects of that name may be of any size. If they are large, each mirror is read by itself.
	ctx = kube.WithMaxBytes(ctx, unpagedListBudget+bytesInFlight)
	err := s.listContent(ctx, r, "metadata.name="+source.MirrorName(), pageSize)
	if errors.Is(err, kube.ErrTooLarge) {
		return nil
	}
	return err
}

// PrefetchKind reads every object of a kind in one list, if the sources and their mirrors are most of those objects.
func (s *Store) PrefetchKind(ctx context.Context, kind object.Kind, sources []object.Ref) error {
	var sourcesOfKind, wanted int
	for _, source := range sources {
		if source.Kind == kind {
			sourcesOfKind++
			wanted += 1 + len(s.MirrorsOf(source))
		}
	}
	r := s.resources[kind]
	all := r.watchers.clusterWide()
	if all == nil || sourcesOfKind < fewestListed || 2*wanted < all.Len() {
		return nil
	}
	return s.listContent(ctx, r, r.fieldSelector(), 500)
}

func (s *Store) listContent(ctx context.Context, r *resource, selector string, pageSize int) error {
	var token string
	for {
		next, err := s.listPage(ctx, r, selector, pageSize, token)
		if err != nil || next == "" {
			return err
		}
		token = next
	}
}

// listPage returns the token of the next page, or "".
func (s *Store) listPage(
	ctx context.Context, r *resource, selector string, pageSize int, token string,
) (string, error) {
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

// Unload forgets a source's values. They are read again when a mirror needs them.
func (s *Store) Unload(source *plan.Object) {
	s.watcherOf(source.Ref).Enrich(keyOf(source.Ref), source.Version, source.Unload())
}
