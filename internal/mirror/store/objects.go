package store

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// This file is the cache of Secrets and ConfigMaps: what is kept of each, and who hears of a change.

// resource is the watchers and the clients for Secrets, or for ConfigMaps. Its
// requests have a connection of their own, so one kind's trouble does not stop the other.
type resource struct {
	cluster  string
	kind     object.Kind
	watchers watchersByNamespace[plan.Object]
	// bare stands for every foreign object in the watchers' caches, and is never handed out.
	bare        *plan.Object
	annotations annotationPool

	conn     *kube.Conn
	client   rest.Interface
	metadata metadata.Interface
	// bytes and oversized bound the content that is under way.
	bytes, oversized *semaphore.Weighted
	sourceReads      singleflight.Group
}

func (s *Store) watchObjects(kind object.Kind) error {
	client, conn, err := kube.Dial(s.cluster, corev1client.NewForConfigAndClient)
	if err != nil {
		return err
	}
	r := &resource{
		cluster:   s.Name(),
		kind:      kind,
		bare:      &plan.Object{},
		conn:      conn,
		client:    client.RESTClient(),
		bytes:     semaphore.NewWeighted(bytesInFlight),
		oversized: semaphore.NewWeighted(oversizedAtOnce),
	}
	r.metadata, err = kube.Share(conn, metadata.NewForConfigAndClient)
	if err != nil {
		return err
	}
	s.resources[kind] = r
	namespaces := s.Scope().Watched
	if s.config.BeyondWatched {
		namespaces = nil
	}
	r.watchers, err = watchEachNamespace(namespaces, func(namespace string) (*watch.Watcher[plan.Object], error) {
		return watchMetadata(s, s.objectSource(r, namespace))
	})
	return err
}

// objectSource has no client yet.
func (s *Store) objectSource(r *resource, namespace string) watch.Source[plan.Object] {
	return watch.Source[plan.Object]{
		Resource:      r.kind.Resource(),
		Namespace:     namespace,
		FieldSelector: r.fieldSelector(),
		Unselected:    isHelmRelease,
		Bare:          r.bare,
		Shrink:        func(o runtime.Object) *plan.Object { return r.toCache(s.shrink(r, metadataIn(o))) },
		OnChange:      func(c watch.Change[plan.Object]) { s.objectChanged(r, c) },
		OnList:        func(bool) { s.tellRelisted(r.kind, namespace) },
	}
}

// shrink keeps what the planner needs of an object's metadata.
func (s *Store) shrink(r *resource, meta *metav1.ObjectMeta) *plan.Object {
	ref := r.ref(meta.Namespace, meta.Name)
	hub := s.Scope().ClusterName
	annotations, declared := s.effectiveAnnotations(ref, meta.Annotations)
	if s.config.OnAnnotations != nil {
		s.config.OnAnnotations(ref, annotations)
	}
	if !annotation.Relevant(annotations) || ref.Cluster != "" && rules.ParseIn(ref, annotations, hub).Mirror == nil {
		return &plan.Object{Ref: ref, Foreign: true}
	}

	o := &plan.Object{
		Ref:       ref,
		UID:       meta.UID,
		Version:   meta.ResourceVersion,
		SeenAt:    time.Now(),
		CreatedAt: meta.CreationTimestamp.Time,
		Metadata: object.Metadata{
			GenerateName: meta.GenerateName,
			Labels:       meta.Labels,
			Annotations:  annotations,
			Finalizers:   meta.Finalizers,
			Owners:       meta.OwnerReferences,
		},
		Declared:    declared,
		UserApplied: appliesStub(annotations[corev1.LastAppliedConfigAnnotation]),
	}
	if deleted := meta.DeletionTimestamp; deleted != nil {
		o.DeletedAt = &deleted.Time
	}
	s.trim(o)
	// Every write sets this mark again. Without it, the mirrors of a source can share one map.
	placed := annotation.ReflectedIn.In(o.Annotations) == ref.Namespace
	if placed {
		delete(o.Annotations, string(annotation.ReflectedIn))
	}
	if o.HasStaleMarks() && !appliesWriteTimes(meta.ManagedFields) {
		o.ForgetStaleMarks()
	}

	previous, _ := s.Object(ref)
	if previous != nil && maps.Equal(previous.Annotations, o.Annotations) {
		o.Annotations = previous.Annotations
		o.Rules = previous.Rules
	} else {
		o.Annotations, o.Rules = r.annotations.parse(ref, o.Annotations, hub)
	}
	if o.Rules.Mirror != nil {
		o.Applied, o.Writer = otherManagers(meta.ManagedFields)
		o.UserApplied = o.UserApplied || slices.Contains(o.Applied, annotation.Reflects)
		o.Copied = !placed && o.Automatic() && !o.IsBackup() && madeByCopying(meta.ManagedFields)
		// What only a manifest describes has no UID, and will be tracked once it is applied.
		if meta.UID != "" && len(meta.ManagedFields) == 0 {
			o.Tracking = plan.Untracked
		}
		o.Issued = certmanager.Wrote(meta.ManagedFields)
	}
	switch {
	case previous == nil:
	case previous.Version == o.Version:
		o.SeenAt = previous.SeenAt
		o.FormerBody = cmp.Or(previous.Body, previous.FormerBody)
	case o.Rules.Mirror != nil && !previous.Rules.Shares() && !o.Rules.Shares():
		o.FormerBody = cmp.Or(previous.Body, previous.FormerBody)
	}
	return o
}

// effectiveAnnotations puts the annotations from --sources-file in the place of the object's own Reflector annotations.
func (s *Store) effectiveAnnotations(ref object.Ref, own map[string]string) (_ map[string]string, declared bool) {
	if s.Scope().Declared[ref] == nil {
		return own, false
	}
	merged := maps.Clone(s.Scope().Declared[ref])
	for key, value := range own {
		if !annotation.MeantForUs(key) {
			merged[key] = value
		}
	}
	return merged, true
}

// describe is shrink for an object that has been read in full, by a request begun at currentAt.
func (s *Store) describe(r *resource, full *FullObject, currentAt time.Time) *plan.Object {
	o := s.shrink(r, full.Meta)
	if o.Foreign {
		// By these, a kept mirror tells a source that was made again from one that has lost its annotations.
		o.UID = full.Meta.UID
		o.CreatedAt = full.Meta.CreationTimestamp.Time
		o.SeenAt = time.Now()
		return o
	}
	body := *full.Body
	if mirror := o.Rules.Mirror; mirror != nil {
		var added, admitted []string
		if !o.Automatic() || o.Copied {
			added = addedKeys(full.Meta.ManagedFields, body.Content)
		}
		if !full.asSent {
			admitted = slices.DeleteFunc(admittedKeys(full.Meta.ManagedFields, body.Content), mirror.OwnKeys.Names.Has)
		}
		body.SetExtras(added, admitted)
		if o.Writer != "" && !full.asSent {
			body.SetEdited(editedKeys(full.Meta.ManagedFields, body.Content, o.Automatic()))
		}
		if mirror.Valid() && mirror.Source.Kind != o.Ref.Kind {
			body.FindCertificates()
		}
	}
	body.CurrentAt = currentAt
	body.SeenAt = time.Now()
	if o.FormerBody != nil && o.FormerBody.Digest == body.Digest {
		body.SeenAt = o.FormerBody.SeenAt
	}
	o.SetBody(&body)
	if !o.Rules.Shares() || !s.Scope().Reads(o.Ref.Namespace) {
		o.DropContent()
	}
	return o
}

func (s *Store) objectChanged(r *resource, c watch.Change[plan.Object]) {
	ref := r.ref(c.Key.Namespace, c.Key.Name)
	old := r.fromCache(ref, c.Old)
	updated := r.fromCache(ref, c.New)
	s.reindex(ref, old, updated)
	if c.Initial {
		return
	}
	for _, listener := range s.listening() {
		listener.ObjectChanged(ref, old, updated)
	}
}

// Object implements plan.Cluster. Nothing is known of an object in another cluster.
func (s *Store) Object(ref object.Ref) (_ *plan.Object, known bool) {
	w := s.watcherOf(ref)
	if w == nil {
		return nil, false
	}
	o, known := w.Get(keyOf(ref))
	return s.resources[ref.Kind].fromCache(ref, o), known
}

// AutoSources implements plan.Cluster.
func (s *Store) AutoSources(mirror object.Ref, ns *rules.Namespace) (sources []*plan.Object) {
	for _, candidate := range s.sourcesReaching(mirror, ns) {
		if source, _ := s.Object(candidate); source != nil && source.Rules.Pushes() {
			sources = append(sources, source)
		}
	}
	return sources
}

// watcherOf returns nil for a cluster, a kind or a namespace that the store does not watch.
func (s *Store) watcherOf(ref object.Ref) *watch.Watcher[plan.Object] {
	r := s.resources[ref.Kind]
	if r == nil || ref.Cluster != s.Name() {
		return nil
	}
	return r.watchers.of(ref.Namespace)
}

func (r *resource) ref(namespace, name string) object.Ref {
	return object.Ref{Cluster: r.cluster, Kind: r.kind, Namespace: namespace, Name: name}
}

func (r *resource) toCache(o *plan.Object) *plan.Object {
	if o.Foreign {
		return r.bare
	}
	return o
}

func (r *resource) fromCache(ref object.Ref, o *plan.Object) *plan.Object {
	if o == r.bare {
		return &plan.Object{Ref: ref, Foreign: true}
	}
	return o
}

const helmRelease = "helm.sh/release.v1"

// fieldSelector leaves Helm's releases on the server.
func (r *resource) fieldSelector() string {
	if r.kind == object.KindSecret {
		return "type!=" + helmRelease
	}
	return ""
}

// isHelmRelease goes by the name, as metadata has no type.
func isHelmRelease(o runtime.Object) bool {
	meta := metadataIn(o)
	return strings.HasPrefix(meta.Name, "sh.helm.release.v1.") && !annotation.Relevant(meta.Annotations)
}
