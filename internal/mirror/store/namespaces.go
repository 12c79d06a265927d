package store

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

const namespaces = "namespaces"

func (v *View) watchNamespaces() (err error) {
	v.namespaces, err = watchMetadata(v, watch.Source[rules.Namespace]{
		Resource: namespaces,
		OnChange: func(c watch.Change[rules.Namespace]) {
			if !c.Initial && !sameNamespace(c.Old, c.New) {
				v.tell(func(l Listener) { l.NamespaceChanged(c.Key.Name) })
			}
		},
		OnList: func(first bool) {
			if first {
				v.tell(Listener.CheckAll)
			}
		},
	}, shrinkNamespace)
	return err
}

func (v *View) tell(news func(Listener)) {
	for _, s := range v.Stores {
		s.tell(news)
	}
}

func shrinkNamespace(meta *metav1.ObjectMeta) *rules.Namespace {
	ns := &rules.Namespace{
		Name: meta.Name, UID: meta.UID, Exists: rules.Yes, Terminating: meta.DeletionTimestamp != nil, Labels: meta.Labels, SeenAt: time.Now(),
	}
	ns.AutoDisabled, ns.Problems = rules.ParseNamespace(meta.Annotations)
	if ns.Labels == nil {
		ns.Labels = labels.Set{}
	}
	return ns
}

func sameNamespace(a, b *rules.Namespace) bool {
	return a != nil && b != nil && a.UID == b.UID && a.Terminating == b.Terminating && maps.Equal(a.Labels, b.Labels) &&
		a.AutoDisabled == b.AutoDisabled && slices.Equal(a.Problems, b.Problems)
}

// Namespace implements plan.World.
func (s *Store) Namespace(name string) *rules.Namespace {
	if s.view.namespaces == nil {
		return &rules.Namespace{Name: name, Exists: rules.AnswerOf(s.Scope().Watches(name))}
	}
	ns, known := s.view.namespaces.Get(rules.Key{Name: name})
	switch {
	case !known:
		return &rules.Namespace{Name: name, Exists: rules.Unknown}
	case ns == nil:
		return &rules.Namespace{Name: name, Exists: rules.No}
	default:
		return ns
	}
}

// Namespaces returns those known to exist, in no order.
func (s *Store) Namespaces() []*rules.Namespace {
	if s.view.namespaces != nil {
		return s.view.namespaces.Values()
	}
	var watched []*rules.Namespace
	for _, name := range s.Scope().Watched {
		watched = append(watched, s.Namespace(name))
	}
	return watched
}

// SpeaksForNamespaces is true for one store, so that their problems are told once.
func (s *Store) SpeaksForNamespaces() bool { return s == s.view.Stores[0] }

// readNamespace lists by name, as emberstack's role has no right to get a Namespace.
func (s *Store) readNamespace(ctx context.Context, name string) error {
	ticket := s.view.namespaces.Ticket(rules.Key{Name: name})
	defer ticket.Close()
	result, err := s.send(ctx, "list", namespaces, 0, func(c rest.Interface) *rest.Request {
		return c.Get().Param("fieldSelector", "metadata.name="+name)
	})
	if err != nil {
		return err
	}
	if list, ok := result.(*corev1.NamespaceList); ok && len(list.Items) > 0 {
		ticket.Found(list.Items[0].ResourceVersion, shrinkNamespace(&list.Items[0].ObjectMeta))
	} else {
		ticket.Gone()
	}
	return nil
}
