package store

import (
	"slices"
	"time"

	"golang.org/x/sync/semaphore"
	"golang.org/x/sync/singleflight"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// Store is the view of one kind. It is a plan.World.
type Store struct {
	audience
	index

	view         *View
	kind         plan.Kind
	objects      shards[plan.Object]
	certificates certificates

	conn     *kube.Conn
	client   rest.Interface
	inFlight *semaphore.Weighted
	reads    singleflight.Group
}

func (v *View) openStore(kind plan.Kind) (*Store, error) {
	client, conn, err := kube.Dial(v.cluster, corev1client.NewForConfigAndClient)
	if err != nil {
		return nil, err
	}
	s := &Store{view: v, kind: kind, conn: conn, client: client.RESTClient(), inFlight: semaphore.NewWeighted(bytesInFlight)}
	if kind == plan.Secret {
		if s.certificates.shards, err = newShards(v, s.watchCertificates); err != nil {
			return nil, err
		}
	}
	s.objects, err = newShards(v, func(namespace string) (*watch.Watcher[plan.Object], error) {
		return watchMetadata(v, watch.Source[plan.Object]{
			Resource: kind.Resource(), Namespace: namespace, FieldSelector: s.fieldSelector(),
			OnChange: s.changed,
			OnList:   func(bool) { s.tell(Listener.CheckAll) },
		}, func(meta *metav1.ObjectMeta) *plan.Object {
			previous, _ := s.Object(keyOf(meta))
			return shrink(meta, previous)
		})
	})
	return s, err
}

// fieldSelector leaves Helm's releases on the server.
func (s *Store) fieldSelector() string {
	if s.kind == plan.Secret {
		return "type!=helm.sh/release.v1"
	}
	return ""
}

func (s *Store) changed(c watch.Change[plan.Object]) {
	s.reindex(c.Key, c.Old, c.New)
	if !c.Initial {
		s.tell(func(l Listener) { l.ObjectChanged(c.Key, c.Old, c.New) })
	}
}

// Kind implements plan.World.
func (s *Store) Kind() plan.Kind { return s.kind }

// Scope implements plan.World.
func (s *Store) Scope() rules.Scope { return s.view.config.Scope }

// Object implements plan.World.
func (s *Store) Object(key rules.Key) (*plan.Object, bool) {
	if w := s.objects.of(key.Namespace); w != nil {
		return w.Get(key)
	}
	return nil, false
}

// Now implements plan.World.
func (s *Store) Now() time.Time { return time.Now() }

// Pushers implements plan.World.
func (s *Store) Pushers(name string) []*plan.Object {
	keys := s.pushersOf(name)
	slices.SortFunc(keys, rules.CompareKeys)
	var sources []*plan.Object
	for _, key := range keys {
		if source, _ := s.Object(key); source != nil && source.Rules.Pushes() {
			sources = append(sources, source)
		}
	}
	return sources
}

// Targets lists the mirrors of the source called key, the names that it wants
// for more, and itself if it is a mirror. A key may occur twice.
func (s *Store) Targets(key rules.Key) []rules.Key {
	targets := s.MirrorsOf(key)
	source, _ := s.Object(key)
	if source != nil && source.Rules.Mirror != nil {
		return append(targets, key)
	}
	if source == nil || !source.Rules.Pushes() || !s.Scope().Reads(key.Namespace) {
		return targets
	}
	for _, ns := range s.Namespaces() {
		target := rules.Key{Namespace: ns.Name, Name: source.MirrorName()}
		if plan.Wants(source, target, ns).Answer == rules.Yes {
			targets = append(targets, target)
		}
	}
	return targets
}

// Subjects lists, in no order, every source that a mirror names, whether or not
// it exists, and every other key that may have Warnings.
func (s *Store) Subjects() []rules.Key {
	subjects := s.subjects()
	for _, w := range s.certificates.shards {
		for _, c := range w.Values() {
			if c.Problem.Reason != "" {
				subjects.Insert(c.Secret)
			}
		}
	}
	if s.SpeaksForNamespaces() {
		for _, ns := range s.Namespaces() {
			if ns.Problems != nil {
				subjects.Insert(rules.Key{Namespace: ns.Name})
			}
		}
	}
	return subjects.UnsortedList()
}

// Sources lists the objects that permit mirrors, in no order.
func (s *Store) Sources() []*plan.Object {
	var sources []*plan.Object
	for _, key := range s.Subjects() {
		if o, _ := s.Object(key); o != nil && o.Rules.Shares() && s.Scope().Reads(key.Namespace) {
			sources = append(sources, o)
		}
	}
	return sources
}

// Expiry is the earliest among the source called key and its mirrors. It is
// zero unless that is a TLS source, or a missing one whose mirrors are held.
func (s *Store) Expiry(key rules.Key) time.Time {
	source, _ := s.Object(key)
	expiry := source.Expiry()
	if !s.Scope().Reads(key.Namespace) || source != nil && (expiry.IsZero() || !source.Rules.Shares()) {
		return time.Time{}
	}
	for _, mirror := range s.MirrorsOf(key) {
		if d := plan.Decide(s, mirror); d.State != "" && (source != nil || d.Held != "") {
			expiry = plan.Earliest(expiry, d.Expiry())
		}
	}
	return expiry
}
