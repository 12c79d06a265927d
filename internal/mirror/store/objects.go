package store

import (
	"strings"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// resource is the watchers and the clients for Secrets, or for ConfigMaps. Its
// requests have a connection of their own, so one kind's trouble does not stop the other.
type resource struct {
	cluster  string
	kind     rules.Kind
	watchers watchersByNamespace[plan.Object]
	// bare marks a foreign object in the watchers' caches. It never leaves them.
	bare *plan.Object

	conn     *kube.Conn
	client   rest.Interface
	metadata metadata.Interface
	// bytes bounds the content that is under way.
	bytes       *semaphore.Weighted
	sourceReads singleflight.Group
	annotations annotationPool
}

func (s *Store) watchObjects(kind rules.Kind) error {
	client, conn, err := kube.Dial(s.cluster, corev1client.NewForConfigAndClient)
	if err != nil {
		return err
	}
	r := &resource{cluster: s.name, kind: kind, bare: &plan.Object{}, conn: conn, client: client.RESTClient(), bytes: semaphore.NewWeighted(bytesInFlight)}
	if r.metadata, err = kube.Share(conn, metadata.NewForConfigAndClient); err != nil {
		return err
	}
	s.resources[kind] = r
	r.watchers, err = watchEachNamespace(s, func(namespace string) (*watch.Watcher[plan.Object], error) {
		return watchMetadata(s, watch.Source[plan.Object]{
			Resource: kind.Resource(), Namespace: namespace, FieldSelector: r.fieldSelector(), Unselected: isHelmRelease, Companion: conn, Bare: r.bare,
			OnChange: func(c watch.Change[plan.Object]) { s.objectChanged(r, c) },
			OnList:   func(bool) { s.relisted(kind) },
		}, func(meta *metav1.ObjectMeta) *plan.Object { return r.toCache(s.shrink(r, meta)) })
	})
	return err
}

func (s *Store) objectChanged(r *resource, c watch.Change[plan.Object]) {
	ref := r.ref(c.Key.Namespace, c.Key.Name)
	old, updated := r.fromCache(ref, c.Old), r.fromCache(ref, c.New)
	s.reindex(ref, old, updated)
	if !c.Initial {
		s.tell(func(l Listener) { l.ObjectChanged(ref, old, updated) })
		if s == s.hub {
			s.tellRemotes(ref, old, updated)
		}
	}
}

func (r *resource) ref(namespace, name string) rules.Ref {
	return rules.Ref{Cluster: r.cluster, Kind: r.kind, Namespace: namespace, Name: name}
}

func (r *resource) toCache(o *plan.Object) *plan.Object {
	if o.Foreign {
		return r.bare
	}
	return o
}

func (r *resource) fromCache(ref rules.Ref, o *plan.Object) *plan.Object {
	if o == r.bare {
		return &plan.Object{Ref: ref, Foreign: true}
	}
	return o
}

const helmRelease = "helm.sh/release.v1"

// fieldSelector leaves Helm's releases on the server.
func (r *resource) fieldSelector() string {
	if r.kind == rules.KindSecret {
		return "type!=" + helmRelease
	}
	return ""
}

// isHelmRelease goes by the name, as metadata has no type.
func isHelmRelease(o runtime.Object) bool {
	meta, ok := o.(*metav1.PartialObjectMetadata)
	return ok && strings.HasPrefix(meta.Name, "sh.helm.release.v1.") && !rules.Relevant(meta.Annotations)
}

func (r *resource) metadataOf(resource string) metadata.Getter {
	return r.metadata.Resource(corev1.SchemeGroupVersion.WithResource(resource))
}

// watcherOf returns nil for a kind or a namespace that is not watched.
func (s *Store) watcherOf(ref rules.Ref) *watch.Watcher[plan.Object] {
	if r := s.resources[ref.Kind]; r != nil {
		return r.watchers.of(ref.Namespace)
	}
	return nil
}

// Object implements plan.Cluster.
func (s *Store) Object(ref rules.Ref) (*plan.Object, bool) {
	if s = s.For(ref.Cluster); s == nil {
		return nil, false
	}
	w := s.watcherOf(ref)
	if w == nil {
		return nil, false
	}
	o, known := w.Get(keyOf(ref))
	return s.resources[ref.Kind].fromCache(ref, o), known
}

// AutoSources implements plan.Cluster.
func (s *Store) AutoSources(ref rules.Ref, ns *rules.Namespace) (sources []*plan.Object) {
	for _, candidate := range s.sourcesReaching(ref, ns) {
		if source, _ := s.Object(candidate); source != nil && source.Rules.Pushes() {
			sources = append(sources, source)
		}
	}
	return sources
}
