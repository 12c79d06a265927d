package store

import (
	"context"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

const (
	// bytesInFlight bounds the content under way for one kind. A request holds several copies of its object at once.
	bytesInFlight = 4 << 20
	// smallObject is the size below which a request does not queue behind large ones.
	smallObject = 32 << 10
)

// Reserve waits until --kube-api-qps and the bound on memory allow one request about an object of roughly that size.
// Reads reserve for themselves.
// A write's caller reserves first, so that nothing waits between the live reads and the write.
func (s *Store) Reserve(ctx context.Context, kind object.Kind, size int) (release func(), err error) {
	if err := s.awaitLimiter(ctx); err != nil {
		return nil, err
	}
	if size <= smallObject {
		return func() {}, nil
	}
	done := kube.Waiting(ctx)
	defer done()
	bytes := s.resources[kind].bytes
	weight := int64(min(size, bytesInFlight))
	if err := bytes.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { bytes.Release(weight) }, nil
}

func (s *Store) awaitLimiter(ctx context.Context) error {
	if s.config.QPS == 0 {
		return nil
	}
	done := kube.Waiting(ctx)
	defer done()
	return s.limiter.Wait(ctx)
}
