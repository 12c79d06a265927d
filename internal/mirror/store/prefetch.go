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
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// A list by name scans the whole resource on the server, so it pays only for a
// large enough share of it.
const (
	fewestListed      = 20
	scansPerRead      = 50
	smallestListPage  = 64
	unpagedListBudget = 2 * bytesInFlight
)

// Prefetch reads a source and, where one list is cheaper than a read of each,
// all of its unread mirrors.
func (s *Store) Prefetch(ctx context.Context, key rules.Key) error {
	source, _ := s.Object(key)
	if source == nil || !source.Rules.Shares() || !s.Scope().Reads(key.Namespace) {
		return nil
	}
	source, err := s.readSince(ctx, key, time.Time{})
	if err != nil || source == nil || source.Body == nil {
		return err
	}
	unread := 0
	for _, mirror := range s.MirrorsOf(key) {
		if o, _ := s.Object(mirror); o != nil && o.Body == nil && mirror.Name == source.MirrorName() {
			unread++
		}
	}
	size := source.Body.Size + 1<<10
	if all := s.objects.whole(); all == nil || unread < fewestListed || unread*scansPerRead < all.Len() || bytesInFlight/size < smallestListPage {
		return nil
	}
	// The server's cache will do, as only the versions in ours are taken. It ignores limits.
	cached := size*unread <= unpagedListBudget
	return s.listContent(ctx, "metadata.name="+source.MirrorName(), bytesInFlight/size, cached)
}

// PrefetchAll reads every source and mirror in one list, where they are most of
// what the cluster holds. It does not bound memory, so it is for commands alone.
func (s *Store) PrefetchAll(ctx context.Context) error {
	subjects := s.Subjects()
	wanted := len(subjects)
	for _, key := range subjects {
		wanted += len(s.MirrorsOf(key))
	}
	if all := s.objects.whole(); all == nil || len(subjects) < fewestListed || 2*wanted < all.Len() {
		return nil
	}
	return s.listContent(ctx, s.fieldSelector(), 500, false)
}

func (s *Store) listContent(ctx context.Context, selector string, pageSize int, cached bool) error {
	for next := ""; ; {
		page, err := s.send(ctx, "list", s.kind.Resource(), bytesInFlight, func(c rest.Interface) *rest.Request {
			request := c.Get().Param("fieldSelector", selector)
			if cached {
				return request.Param("resourceVersion", "0")
			}
			return request.Param("limit", strconv.Itoa(pageSize)).Param("continue", next)
		})
		if err != nil {
			return err
		}
		list, ok := page.(metav1.ListInterface)
		if !ok || meta.EachListItem(page, s.enrich) != nil {
			return kube.Explain("list", s.kind.Resource(), errUnexpected)
		}
		if next = list.GetContinue(); next == "" {
			return nil
		}
	}
}

func (s *Store) enrich(item runtime.Object) error {
	f, ok := fromAPI(item)
	if !ok {
		return errUnexpected
	}
	key := keyOf(f.meta)
	if o, _ := s.Object(key); o != nil && o != plan.Foreign && o.Body == nil {
		s.objects.of(key.Namespace).Enrich(key, f.meta.ResourceVersion, s.describe(f, time.Time{}))
	}
	return nil
}
