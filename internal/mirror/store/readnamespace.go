package store

import (
	"context"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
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
	list  sync.Once
}

// many returns nil while the selector has caused only a few reads since that time.
func (s *selectorReads) many(selector string, since time.Time) *selectorRead {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.counts == nil {
		s.counts = map[string]*selectorRead{}
	}
	read := s.counts[selector]
	if read == nil || read.since.Before(since) {
		read = &selectorRead{since: time.Now()}
		s.counts[selector] = read
	}
	if read.count++; read.count <= singleReads {
		return nil
	}
	return read
}

func (s *selectorReads) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts = nil
}

// readNamespace makes the cache's copy of one Namespace current.
func (s *Store) readNamespace(ctx context.Context, r *resource, read plan.Read) error {
	name, w := read.Ref.Name, s.namespaces.watcher
	if w == nil {
		return s.namespaces.pollers[name].read(ctx, r)
	}
	if read.Selector != "" {
		if shared := s.namespaces.selectors.many(read.Selector, read.Since); shared != nil {
			shared.list.Do(func() { s.confirmNamespaces(ctx, r, read.Selector) })
			if !s.Namespace(name).CurrentAt.Before(read.Since) {
				return nil
			}
		}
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

// confirmNamespaces marks as current the cached namespaces that the server has at
// the same version. Any others, and all after a failure, are then read one by one.
func (s *Store) confirmNamespaces(ctx context.Context, r *resource, selector string) {
	began := time.Now()
	for options := (metav1.ListOptions{LabelSelector: selector, Limit: 500}); ; {
		list, err := s.listNamespaces(ctx, r, options)
		if err != nil {
			return
		}
		for i := range list.Items {
			meta := &list.Items[i].ObjectMeta
			s.namespaces.watcher.Enrich(watch.Key{Name: meta.Name}, meta.ResourceVersion, s.confirmed(meta, began))
		}
		if options.Continue = list.Continue; options.Continue == "" {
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

// getNamespace returns nil for one that does not exist.
func (s *Store) getNamespace(ctx context.Context, r *resource, name string) (*metav1.ObjectMeta, error) {
	request := kube.Request{Verb: "get", Resource: rules.KindNamespace.Resource(), Name: name}
	if err := s.limiter.Wait(ctx); err != nil {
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

// listOneNamespace is getNamespace for a role that has no right to get one, such as the chart's ClusterRole or emberstack's.
func (s *Store) listOneNamespace(ctx context.Context, r *resource, name string) (*metav1.ObjectMeta, error) {
	list, err := s.listNamespaces(ctx, r, metav1.ListOptions{FieldSelector: "metadata.name=" + name})
	if err != nil || len(list.Items) == 0 {
		return nil, err
	}
	return &list.Items[0].ObjectMeta, nil
}

func (s *Store) listNamespaces(ctx context.Context, r *resource, options metav1.ListOptions) (*metav1.PartialObjectMetadataList, error) {
	request := kube.Request{Verb: "list", Resource: rules.KindNamespace.Resource()}
	if err := s.limiter.Wait(ctx); err != nil {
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
