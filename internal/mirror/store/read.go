package store

import (
	"context"
	"time"

	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Read makes the read that a decision names, and puts what it finds into the caches.
func (s *Store) Read(ctx context.Context, d plan.Decision) (result plan.ReadResult, err error) {
	switch read := d.Read; read.What {
	case plan.ReadSource:
		return s.hub.readSince(ctx, read.Ref, read.Since)
	case plan.ReadMirror:
		_, err = s.get(ctx, read.Ref, read.Size)
	case plan.ReadNamespace:
		err = s.readNamespace(ctx, s.resources[d.Mirror.Kind], read)
	case plan.ListCertificates:
		err = s.hub.listCertificates(ctx, read.Ref.Namespace, read.Since)
	}
	return plan.ReadResult{Ended: time.Now()}, err
}

// Get fetches an object, and returns nil if there is none.
func (s *Store) Get(ctx context.Context, ref rules.Ref) (*plan.Object, error) {
	return s.get(ctx, ref, 0)
}

// Refresh brings the cache's copy of a mirror or a ServiceAccount up to date.
func (s *Store) Refresh(ctx context.Context, ref rules.Ref) (err error) {
	if ref.Kind != rules.KindServiceAccount {
		_, err = s.Get(ctx, ref)
		return err
	}
	if err := s.limiter.Wait(ctx); err != nil {
		return err
	}
	return s.exchangeAccount(ctx, "get", ref, rest.Interface.Get)
}

func (s *Store) get(ctx context.Context, ref rules.Ref, size int) (*plan.Object, error) {
	s = s.For(ref.Cluster)
	release, err := s.Reserve(ctx, ref.Kind, size)
	if err != nil {
		return nil, err
	}
	defer release()
	object, _, err := s.exchange(ctx, "get", ref, nil, func(c rest.Interface) *rest.Request { return c.Get().Name(ref.Name) })
	if kube.ClassOf(err) == kube.NotFound {
		return nil, nil //nolint:nilnil // As everywhere, a nil Object is one that does not exist.
	}
	return object, err
}

// readSince returns the object as a read begun after since found it. All the
// workers that wait for one source share their reads.
func (s *Store) readSince(ctx context.Context, ref rules.Ref, since time.Time) (plan.ReadResult, error) {
	for {
		if o, _ := s.Object(ref); o != nil && o.Body != nil && !o.Body.CurrentAt.Before(since) {
			return plan.ReadResult{Object: o, Began: o.Body.CurrentAt}, nil
		}
		shared, err, _ := s.resources[ref.Kind].sourceReads.Do(ref.Path(), func() (any, error) {
			began := time.Now()
			object, err := s.Get(ctx, ref)
			return plan.ReadResult{Object: object, Began: began}, err
		})
		if result, _ := shared.(plan.ReadResult); err != nil || !result.Began.Before(since) {
			return result, err
		}
	}
}
