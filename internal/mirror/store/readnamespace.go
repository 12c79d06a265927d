package store

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// singleReads is how many namespaces are read one by one for one value of a
// source. If more follow, one list of all that its selector matches is cheaper.
const singleReads = 8

// selectorReads counts the reads of namespaces that each selector has caused lately.
type selectorReads struct {
	mu     sync.Mutex
	counts map[string]*selectorRead
}

type selectorRead struct {
	since time.Time
	count int
	// listed is closed when the one list has ended.
	listed chan struct{}
}

// add counts one more read, and returns how many the selector has caused since that time.
func (s *selectorReads) add(selector string, since time.Time) (count int, listed chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[string]*selectorRead{}
	}
	read := s.counts[selector]
	if read == nil || read.since.Before(since) {
		read = &selectorRead{since: time.Now(), listed: make(chan struct{})}
		s.counts[selector] = read
	}
	read.count++
	return read.count, read.listed
}

func (s *selectorReads) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts = nil
}

// readNamespace makes the cache's copy of one Namespace current.
func (s *Store) readNamespace(ctx context.Context, read plan.Read) error {
	name := read.Ref.Name
	r := s.resources[read.For]
	w := s.namespaces.watcher
	if w == nil {
		return s.namespaces.pollers[name].read(ctx, r)
	}
	if read.Selector != "" && s.confirmedByList(ctx, r, read) {
		return nil
	}

	inflight := w.Begin(watch.Key{Name: name})
	defer inflight.Close()
	began := time.Now()
	meta, err := s.listOneNamespace(ctx, r, name)
	switch {
	case err != nil:
		return err
	case meta == nil:
		inflight.Gone()
	default:
		inflight.Found(meta.ResourceVersion, s.confirmed(meta, began))
	}
	return nil
}

// confirmedByList says whether a list of all that the selector matches has shown the Namespace to be current.
// The first reader past singleReads makes that list, and later readers wait for the list to end.
func (s *Store) confirmedByList(ctx context.Context, r *resource, read plan.Read) bool {
	count, listed := s.namespaces.selectors.add(read.Selector, read.Since)
	if count <= singleReads {
		return false
	}
	if count == singleReads+1 {
		defer close(listed)
		s.confirmNamespaces(ctx, r, read.Selector)
	} else {
		done := kube.Waiting(ctx)
		defer done()
		select {
		case <-listed:
		case <-ctx.Done():
		}
	}
	return !s.Namespace(read.Ref.Name).CurrentAt.Before(read.Since)
}

// confirmNamespaces marks as current the cached namespaces that the server has at
// the same version. Any other namespaces, and all after a failure, are then read one by one.
func (s *Store) confirmNamespaces(ctx context.Context, r *resource, selector string) {
	began := time.Now()
	options := metav1.ListOptions{LabelSelector: selector, Limit: 500}
	for {
		list, err := s.listNamespaces(ctx, r, options)
		if err != nil {
			return
		}
		for i := range list.Items {
			meta := &list.Items[i].ObjectMeta
			s.namespaces.watcher.Enrich(watch.Key{Name: meta.Name}, meta.ResourceVersion, s.confirmed(meta, began))
		}
		options.Continue = list.Continue
		if options.Continue == "" {
			return
		}
	}
}

// confirmed describes a Namespace that a read begun at that time has found.
func (s *Store) confirmed(meta *metav1.ObjectMeta, began time.Time) *rules.Namespace {
	ns := *s.Namespace(meta.Name)
	if ns.Version != meta.ResourceVersion {
		ns = *shrinkNamespace(meta)
	}
	if ns.CurrentAt.Before(began) {
		ns.CurrentAt = began
	}
	return &ns
}

// getNamespace returns nil for a Namespace that does not exist.
func (s *Store) getNamespace(ctx context.Context, r *resource, name string) (*metav1.ObjectMeta, error) {
	request := kube.Request{Verb: "get", Resource: object.KindNamespace.Resource(), Name: name}
	if err := s.awaitLimiter(ctx); err != nil {
		return nil, request.Explain(err)
	}
	found, err := kube.Call(ctx, r.conn, request, func(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
		return r.metadataOf(request.Resource).Get(ctx, name, metav1.GetOptions{})
	})
	switch {
	case kube.ClassOf(err) == kube.NotFound:
		return nil, nil //nolint:nilnil // As everywhere, nil stands for an object that does not exist.
	case err != nil:
		return nil, err
	case found.Name != name:
		return nil, request.Explain(kube.ErrWrongAnswer)
	default:
		return &found.ObjectMeta, nil
	}
}

// listOneNamespace is getNamespace for a role that has no right to get one, such as the
// chart's ClusterRole or emberstack's.
func (s *Store) listOneNamespace(ctx context.Context, r *resource, name string) (*metav1.ObjectMeta, error) {
	list, err := s.listNamespaces(ctx, r, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0].ObjectMeta, nil
}

func (s *Store) listNamespaces(
	ctx context.Context, r *resource, options metav1.ListOptions,
) (*metav1.PartialObjectMetadataList, error) {
	request := kube.Request{Verb: "list", Resource: object.KindNamespace.Resource()}
	if err := s.awaitLimiter(ctx); err != nil {
		return nil, request.Explain(err)
	}
	return kube.Call(ctx, r.conn, request, func(ctx context.Context) (*metav1.PartialObjectMetadataList, error) {
		list, err := r.metadataOf(request.Resource).List(ctx, options)
		if err == nil && list.ResourceVersion == "" {
			err = kube.ErrWrongAnswer
		}
		return list, err
	})
}
