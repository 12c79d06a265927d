package store

import (
	"context"
	"errors"
	"time"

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
		switch d = plan.Decide(w, key); {
		case d.Action == plan.ReadSource:
			_, err = s.readSince(ctx, d.Source, time.Time{})
		case d.Action == plan.ReadMirror, frozenUnread(d):
			_, err = s.Read(ctx, key, sizeOf(d.From))
		default:
			return d, nil
		}
		if err != nil {
			return d, err
		}
	}
	return d, ErrUnsettled
}

// frozenUnread picks a mirror that no write needs read, but whose content may
// be falling behind its source's.
func frozenUnread(d plan.Decision) bool {
	return d.Present != nil && d.Present.Body == nil &&
		(d.Held != "" || d.State == plan.Blocked && d.From != nil && d.From.Body != nil && d.From.Rules.Shares())
}

// sizeOf guesses high for a source that is missing.
func sizeOf(source *plan.Object) int {
	if source == nil {
		return bytesInFlight / 8
	}
	return source.Body.Size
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
