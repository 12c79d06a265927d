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
	"github.com/reflector/reflector/internal/mirror/rules"
)

// ErrUnsettled means that the objects kept changing while they were read. Try again later.
var ErrUnsettled = errors.New("the objects keep changing")

// Judge decides about key in w, which must be s or lie over it, and makes the
// reads that the planner asks for.
func (s *Store) Judge(ctx context.Context, w plan.World, key rules.Key) (d plan.Decision, err error) {
	for range 8 {
		switch d = plan.Decide(w, key); d.Action {
		case plan.ReadSource:
			_, err = s.readSince(ctx, d.Source, time.Time{})
		case plan.ReadMirror:
			_, err = s.Read(ctx, key, d.From.Body.Size)
		default:
			return d, nil
		}
		if err != nil {
			return d, err
		}
	}
	return d, ErrUnsettled
}

// Read fetches an object of about the given size, and returns nil if there is none.
func (s *Store) Read(ctx context.Context, key rules.Key, size int) (*plan.Object, error) {
	object, err := s.exchange(ctx, "get", key, size, func(c rest.Interface) *rest.Request { return c.Get().Name(key.Name) })
	if kube.ClassOf(err) == kube.NotFound {
		return nil, nil //nolint:nilnil // As everywhere, a nil Object is one that does not exist.
	}
	return object, err
}

func currentSince(o *plan.Object, since time.Time) bool {
	return o != nil && o.Body != nil && !o.Body.CurrentAt.Before(since)
}

// readSince returns the object as a read begun after since found it. All the
// workers that wait for one source share their reads.
func (s *Store) readSince(ctx context.Context, key rules.Key, since time.Time) (*plan.Object, error) {
	type read struct {
		object *plan.Object
		began  time.Time
	}
	for {
		if object, _ := s.Object(key); currentSince(object, since) {
			return object, nil
		}
		shared, err, _ := s.reads.Do(key.String(), func() (any, error) {
			began := time.Now()
			object, err := s.Read(ctx, key, 0)
			return read{object, began}, err
		})
		if r, _ := shared.(read); err != nil || !r.began.Before(since) {
			return r.object, err
		}
	}
}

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
	if unread < fewestListed || unread*scansPerRead < s.objects.Len() || bytesInFlight/size < smallestListPage {
		return nil
	}
	return s.listByName(ctx, source.MirrorName(), size, unread)
}

func (s *Store) listByName(ctx context.Context, name string, size, expected int) error {
	for next := ""; ; {
		page, err := s.send(ctx, "list", s.kind.Resource(), bytesInFlight, func(c rest.Interface) *rest.Request {
			request := c.Get().Param("fieldSelector", "metadata.name="+name)
			if size*expected <= unpagedListBudget {
				// The server's cache will do, as only the versions in ours are taken. It ignores limits.
				return request.Param("resourceVersion", "0")
			}
			return request.Param("limit", strconv.Itoa(bytesInFlight/size)).Param("continue", next)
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
	if o, _ := s.Object(key); o != nil && o.Rules.Mirror != nil && o.Body == nil {
		s.cache(key.Namespace).Enrich(key, f.meta.ResourceVersion, s.describe(f, time.Time{}))
	}
	return nil
}
