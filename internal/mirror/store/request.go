package store

import (
	"context"
	"errors"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// This file has the requests about one Secret or ConfigMap. Each answer goes into the cache.

// FieldManager is the name under which every write is made.
const FieldManager = "reflector"

// Read makes the read that a decision names. The Ref must be in this store's cluster.
func (s *Store) Read(ctx context.Context, read plan.Read) (_ plan.ReadResult, err error) {
	switch read.What {
	case plan.ReadSource:
		return s.readSource(ctx, read.Ref, read.Since)
	case plan.ReadMirror:
		_, err = s.getSized(ctx, read.Ref, read.Size)
	case plan.ReadNamespace:
		err = s.readNamespace(ctx, read)
	case plan.ListUsers:
		err = s.listUsers(ctx, read.Ref.Namespace, read.Since)
	case plan.ListCertificates:
		err = s.listCertificates(ctx, read.Ref.Namespace, read.Since)
	}
	return plan.ReadResult{Ended: time.Now()}, err
}

// errReaderLeft is the outcome of a shared read whose own caller's context has ended.
var errReaderLeft = errors.New("the caller that made the read has left")

// readSource returns the source as a read begun after since found it. All who wait for one source share their reads.
func (s *Store) readSource(ctx context.Context, ref object.Ref, since time.Time) (plan.ReadResult, error) {
	for ctx.Err() == nil {
		if o, _ := s.Object(ref); o != nil && o.Body != nil && !o.Unloaded() && !o.Body.CurrentAt.Before(since) {
			return plan.ReadResult{Object: o, Began: o.Body.CurrentAt}, nil
		}
		done := kube.Waiting(ctx)
		shared, err, _ := s.resources[ref.Kind].sourceReads.Do(ref.Path(), func() (any, error) {
			began := time.Now()
			source, err := s.Get(ctx, ref)
			if err != nil && ctx.Err() != nil {
				err = errReaderLeft
			}
			return plan.ReadResult{Object: source, Began: began}, err
		})
		done()

		result, _ := shared.(plan.ReadResult)
		switch {
		case errors.Is(err, errReaderLeft):
			// The failure says nothing of the source, so one of the callers that are left reads again.
		case err != nil, !result.Began.Before(since):
			return result, err
		}
	}
	return plan.ReadResult{}, ctx.Err()
}

// Get fetches an object, and returns nil if there is none.
func (s *Store) Get(ctx context.Context, ref object.Ref) (*plan.Object, error) {
	return s.getSized(ctx, ref, 0)
}

// getSized is Get for an object whose size is roughly known.
func (s *Store) getSized(ctx context.Context, ref object.Ref, size int) (*plan.Object, error) {
	release, err := s.Reserve(ctx, ref.Kind, size)
	if err != nil {
		return nil, err
	}
	defer release()
	found, _, err := s.exchange(kube.WithMaxBytes(ctx, s.answerLimit(ref, size)), "get", ref, nil, get(ref))
	if errors.Is(err, kube.ErrTooLarge) {
		found, err = s.getOversized(ctx, ref)
	}
	if kube.ClassOf(err) == kube.NotFound {
		err = nil
	}
	return found, err
}

// getOversized reads an object that has turned out much larger than expected.
func (s *Store) getOversized(ctx context.Context, ref object.Ref) (*plan.Object, error) {
	release, err := s.reserveOversized(ctx, ref.Kind)
	if err != nil {
		return nil, err
	}
	defer release()
	found, _, err := s.exchange(ctx, "get", ref, nil, get(ref))
	return found, err
}

// Create makes the object, and returns its body as the server stored it. Like every write, it must follow a Reserve.
func (s *Store) Create(ctx context.Context, o *plan.Object) (stored *object.Body, err error) {
	_, stored, err = s.exchange(ctx, "create", o.Ref, o.Body, post(o))
	return stored, err
}

// TryCreate is a dry run. It returns nil if nothing but the present object would refuse the create.
func (s *Store) TryCreate(ctx context.Context, o *plan.Object) error {
	_, err := s.fetch(ctx, "create", o.Ref, func(c rest.Interface) *rest.Request {
		return post(o)(c).Param("dryRun", metav1.DryRunAll)
	})
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

// Update overwrites the version of the object that o names, and no other.
func (s *Store) Update(ctx context.Context, o *plan.Object) (stored *object.Body, err error) {
	_, stored, err = s.exchange(ctx, "update", o.Ref, o.Body, func(c rest.Interface) *rest.Request {
		return c.Put().UseProtobufAsDefault().Name(o.Ref.Name).Param("fieldManager", FieldManager).Body(toAPI(o))
	})
	return stored, err
}

// Delete removes that version of the object, and no other. An object that is already gone is no error.
func (s *Store) Delete(ctx context.Context, o *plan.Object) error {
	inflight := s.watcherOf(o.Ref).Begin(keyOf(o.Ref))
	defer inflight.Close()
	request := kube.Request{Verb: "delete", Resource: o.Ref.Kind.Resource(), Name: o.Ref.Name}
	options := &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: &o.UID, ResourceVersion: &o.Version}}
	result, err := s.resources[o.Ref.Kind].send(ctx, request, func(c rest.Interface) *rest.Request {
		return c.Delete().UseProtobufAsDefault().Namespace(o.Ref.Namespace).Name(o.Ref.Name).Body(options)
	})
	if status, ok := result.(*metav1.Status); ok && (status.Details == nil || status.Details.Name != o.Ref.Name) {
		return request.Explain(kube.ErrWrongAnswer)
	}
	if err != nil && kube.ClassOf(err) != kube.NotFound {
		return err
	}
	if len(o.Finalizers) == 0 {
		inflight.Deleted(o.Version)
		return nil
	}
	_, err = s.Get(ctx, o.Ref)
	return err
}

// builder makes a request's verb, parameters and body.
type builder func(rest.Interface) *rest.Request

func get(ref object.Ref) builder {
	return func(c rest.Interface) *rest.Request { return c.Get().Name(ref.Name) }
}

func post(o *plan.Object) builder {
	return func(c rest.Interface) *rest.Request {
		return c.Post().UseProtobufAsDefault().Param("fieldManager", FieldManager).Body(toAPI(o))
	}
}

// exchange is fetch, with the answer put into the cache. It returns the object as the
// cache keeps it, and the body with all of its content. sent is nil for a read.
func (s *Store) exchange(
	ctx context.Context, verb string, ref object.Ref, sent *object.Body, build builder,
) (*plan.Object, *object.Body, error) {
	inflight := s.watcherOf(ref).Begin(keyOf(ref))
	defer inflight.Close()
	began := time.Now()
	full, err := s.fetch(ctx, verb, ref, build)
	if kube.ClassOf(err) == kube.NotFound {
		inflight.Gone()
	}
	if err != nil {
		return nil, nil, err
	}

	r := s.resources[ref.Kind]
	full.asSent = sent != nil && sent.Digest == full.Body.Digest
	found := s.describe(r, full, began)
	if full.Body.Type == helmRelease {
		inflight.FoundUnselected(full.Meta.ResourceVersion, found)
	} else {
		inflight.Found(full.Meta.ResourceVersion, found)
	}
	return found, full.Body, nil
}

// fetch is send for a request that answers with the object called ref.
func (s *Store) fetch(ctx context.Context, verb string, ref object.Ref, build builder) (*FullObject, error) {
	request := kube.Request{Verb: verb, Resource: ref.Kind.Resource(), Name: ref.Name}
	result, err := s.resources[ref.Kind].send(ctx, request, func(c rest.Interface) *rest.Request {
		return build(c).Namespace(ref.Namespace)
	})
	if err != nil {
		return nil, err
	}
	full := fromAPI(result)
	if full == nil || full.Meta.Namespace != ref.Namespace || full.Meta.Name != ref.Name {
		return nil, request.Explain(kube.ErrWrongAnswer)
	}
	return full, nil
}

// send makes one request, for which the caller has reserved.
func (r *resource) send(ctx context.Context, request kube.Request, build builder) (runtime.Object, error) {
	built := build(r.client).UseProtobufAsDefault().Resource(request.Resource).MaxRetries(0)
	if request.Verb == "get" || request.Verb == "list" {
		return kube.Call(ctx, r.conn, request, func(ctx context.Context) (runtime.Object, error) {
			return built.Do(ctx).Get()
		})
	}
	// The server queues a write for at most a quarter of its timeout, and a webhook may then take 30 s.
	// The server gives up a little before we would, so that a slow webhook is not taken for a dead connection.
	limit := r.conn.Timeout() * 5 / 2
	conn := r.conn.WithTimeout(limit + r.conn.Timeout()/4)
	return kube.Call(ctx, conn, request, func(ctx context.Context) (runtime.Object, error) {
		began := time.Now()
		result, err := built.Param("timeout", limit.String()).Do(ctx).Get()
		if err != nil && ctx.Err() == nil && time.Since(began) >= limit && request.Explain(err).Class.ServerWide() {
			// A server that runs out of time in mid-answer resets the stream, which a proxy turns into a 502.
			return nil, apierrors.NewTimeoutError("", 0)
		}
		return result, err
	})
}

// anyResource is for a request that belongs to neither kind, and needs a connection all the same.
func (s *Store) anyResource() *resource { return s.resources[s.Kinds()[0]] }

func (r *resource) metadataOf(resource string) metadata.Getter {
	return r.metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource))
}
