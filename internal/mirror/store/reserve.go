package store

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

const (
	// bytesInFlight bounds the content under way for one kind. A request holds several copies of its object at once.
	bytesInFlight = 4 << 20
	// smallObject is the size below which a request does not queue behind large ones.
	smallObject = 32 << 10
	// sizeMargin is by how much an answer may pass twice its expected size, before it counts as oversized.
	sizeMargin = 128 << 10
	// oversizedAtOnce bounds the reads of such objects, for one kind.
	oversizedAtOnce = 2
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
	return acquire(ctx, s.resources[kind].bytes, int64(min(size, bytesInFlight)))
}

// answerLimit is the most that a read may fetch on the strength of its reservation, or of the cached content.
func (s *Store) answerLimit(ref object.Ref, reserved int) int64 {
	if cached, _ := s.Object(ref); cached != nil && cached.Offers != nil {
		reserved = max(reserved, cached.Body.Size)
	}
	return int64(2*reserved + sizeMargin)
}

// reserveOversized has a bound of its own. The writes that hold all the other bytes may be waiting for this very read.
func (s *Store) reserveOversized(ctx context.Context, kind object.Kind) (release func(), err error) {
	if err := s.awaitLimiter(ctx); err != nil {
		return nil, err
	}
	return acquire(ctx, s.resources[kind].oversized, 1)
}

func acquire(ctx context.Context, from *semaphore.Weighted, weight int64) (release func(), err error) {
	done := kube.Waiting(ctx)
	defer done()
	if err := from.Acquire(ctx, weight); err != nil {
		return nil, err
	}
	return func() { from.Release(weight) }, nil
}

func (s *Store) awaitLimiter(ctx context.Context) error {
	if s.config.QPS == 0 {
		return nil
	}
	done := kube.Waiting(ctx)
	defer done()
	return s.limiter.Wait(ctx)
}
