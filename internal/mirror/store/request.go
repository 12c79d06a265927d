package store

import (
	"cmp"
	"context"
	"errors"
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

var errUnexpected = errors.New("the answer is of another kind")

// send makes one request about an object, or a page, of roughly the given size.
func (s *Store) send(ctx context.Context, verb, resource string, size int, build func(rest.Interface) *rest.Request) (runtime.Object, error) {
	if err := s.view.limiter.Wait(ctx); err != nil {
		return nil, kube.Explain(verb, resource, kube.ErrNoAnswer)
	}
	if size > smallObject {
		weight := int64(min(size, bytesInFlight))
		if err := s.inFlight.Acquire(ctx, weight); err != nil {
			return nil, kube.Explain(verb, resource, err)
		}
		defer s.inFlight.Release(weight)
	}
	return kube.Call(ctx, s.conn, verb, resource, func(ctx context.Context) (runtime.Object, error) {
		request := build(s.client).UseProtobufAsDefault().Resource(resource).MaxRetries(0)
		if verb == "get" || verb == "list" {
			return request.Do(ctx).Get()
		}
		return writeWithin(ctx, request, s.conn.Timeout()*3/4)
	})
}

// writeWithin has the server give up on a slow webhook before we would give up
// on the server, so that only this mirror backs off.
func writeWithin(ctx context.Context, request *rest.Request, limit time.Duration) (runtime.Object, error) {
	began := time.Now()
	result, err := request.Param("timeout", limit.String()).Do(ctx).Get()
	if err != nil && ctx.Err() == nil && time.Since(began) >= limit && kube.Explain("", "", err).Class.General() {
		// A server that runs out of time in mid-answer resets the stream, which a proxy turns into a 502.
		return nil, apierrors.NewTimeoutError("", 0)
	}
	return result, err
}

// sendFor is send for a request that answers with one object.
func (s *Store) sendFor(ctx context.Context, verb string, key rules.Key, size int, build func(rest.Interface) *rest.Request) (full, error) {
	result, err := s.send(ctx, verb, s.kind.Resource(), size, func(c rest.Interface) *rest.Request {
		return build(c).Namespace(key.Namespace)
	})
	if err != nil {
		return full{}, err
	}
	f, ok := fromAPI(result)
	if !ok {
		return full{}, kube.Explain(verb, s.kind.Resource(), errUnexpected)
	}
	return f, nil
}

// exchange is sendFor, with the answer put into the cache.
func (s *Store) exchange(ctx context.Context, verb string, key rules.Key, size int, build func(rest.Interface) *rest.Request) (*plan.Object, error) {
	ticket := s.objects.of(key.Namespace).Ticket(key)
	defer ticket.Close()
	began := time.Now()
	f, err := s.sendFor(ctx, verb, key, size, build)
	if err != nil {
		if kube.ClassOf(err) == kube.NotFound {
			ticket.Gone()
		}
		return nil, err
	}
	object := s.describe(f, began)
	ticket.Found(f.meta.ResourceVersion, object)
	return object, nil
}

// describe shrinks an object that was the server's at currentAt, or later.
func (s *Store) describe(f full, currentAt time.Time) *plan.Object {
	previous, _ := s.Object(keyOf(f.meta))
	o := shrink(f.meta, previous)
	if o == plan.Foreign {
		return o
	}
	body := plan.NewBody(f.secretType, &f.content)
	body.Immutable, body.SeenAt, body.CurrentAt = f.immutable, time.Now(), currentAt
	if previous != nil && previous.Version == o.Version {
		o.Former = cmp.Or(previous.Body, o.Former)
	}
	if o.Former != nil && o.Former.Digest == body.Digest {
		body.SeenAt = o.Former.SeenAt
	}
	if !o.Rules.Shares() {
		body.Content = nil
	}
	o.Body, o.Former = body, nil
	return o
}
