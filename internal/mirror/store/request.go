package store

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

const (
	// bytesInFlight bounds the content under way for one kind. A request holds
	// several copies of its object at once.
	bytesInFlight = 4 << 20
	// smallObject is the size below which a request does not queue behind large ones.
	smallObject = 32 << 10
)

// Reserve waits until --kube-api-qps and the bound on memory allow one request
// about an object of roughly that size. Reads reserve for themselves. A write's
// caller does it first, so that nothing waits between its live reads and the write.
func (s *Store) Reserve(ctx context.Context, kind rules.Kind, size int) (release func(), err error) {
	if err := s.limiter.Wait(ctx); err != nil {
		return nil, err
	}
	if size <= smallObject {
		return func() {}, nil
	}
	bytes, weight := s.resources[kind].bytes, int64(min(size, bytesInFlight))
	return func() { bytes.Release(weight) }, bytes.Acquire(ctx, weight)
}

// builder makes a request's verb, parameters and body.
type builder func(rest.Interface) *rest.Request

// send makes one request, for which the caller has reserved.
func (r *resource) send(ctx context.Context, request kube.Request, build builder) (runtime.Object, error) {
	built := build(r.client).UseProtobufAsDefault().Resource(request.Resource).MaxRetries(0)
	if request.Verb == "get" || request.Verb == "list" {
		return kube.Call(ctx, r.conn, request, func(ctx context.Context) (runtime.Object, error) { return built.Do(ctx).Get() })
	}
	// The server queues a request for at most a quarter of its timeout, and a webhook may then take 30 s.
	// It gives up a little before we would, so that a slow webhook is not taken for a dead connection.
	limit := r.conn.Timeout() * 5 / 2
	return kube.Call(ctx, r.conn.WithTimeout(limit+r.conn.Timeout()/4), request, func(ctx context.Context) (runtime.Object, error) {
		began := time.Now()
		result, err := built.Param("timeout", limit.String()).Do(ctx).Get()
		if err != nil && ctx.Err() == nil && time.Since(began) >= limit && request.Explain(err).Class.ServerWide() {
			// A server that runs out of time in mid-answer resets the stream, which a proxy turns into a 502.
			return nil, apierrors.NewTimeoutError("", 0)
		}
		return result, err
	})
}

// fetch is send for a request that answers with one object.
func (s *Store) fetch(ctx context.Context, verb string, ref rules.Ref, build builder) (*Whole, error) {
	request := kube.Request{Verb: verb, Resource: ref.Kind.Resource(), Name: ref.Name}
	result, err := s.resources[ref.Kind].send(ctx, request, func(c rest.Interface) *rest.Request { return build(c).Namespace(ref.Namespace) })
	if err != nil {
		return nil, err
	}
	full := fromAPI(result)
	if full == nil || full.Meta.Namespace != ref.Namespace || full.Meta.Name != ref.Name {
		return nil, request.Explain(kube.ErrWrongAnswer)
	}
	return full, nil
}

// exchange is fetch, with the answer put into the cache. It returns the object as
// the cache keeps it, and its body with all of its content. sent is nil for a read.
func (s *Store) exchange(ctx context.Context, verb string, ref rules.Ref, sent *plan.Body, build builder) (*plan.Object, *plan.Body, error) {
	r, inflight := s.resources[ref.Kind], s.watcherOf(ref).Begin(keyOf(ref))
	defer inflight.Close()
	began := time.Now()
	full, err := s.fetch(ctx, verb, ref, build)
	if err != nil {
		if kube.ClassOf(err) == kube.NotFound {
			inflight.Gone()
		}
		return nil, nil, err
	}
	full.asSent = sent != nil && sent.Digest == full.Body.Digest
	object := s.describe(r, full, began)
	if full.Body.Type == helmRelease {
		inflight.FoundUnselected(full.Meta.ResourceVersion, r.toCache(object))
	} else {
		inflight.Found(full.Meta.ResourceVersion, r.toCache(object))
	}
	return object, full.Body, nil
}
