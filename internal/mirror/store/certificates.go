package store

import (
	"context"
	"slices"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmclient "github.com/cert-manager/cert-manager/pkg/client/clientset/versioned/typed/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// certificates is cert-manager's Certificates, by the Secret that each names.
type certificates struct {
	// watcher is nil in the store of ConfigMaps.
	watcher *watch.Watcher[certmanager.Certificate]

	mu       sync.RWMutex
	bySecret Groups[rules.Key]
}

func (s *Store) watchCertificates() error {
	client, conn, err := kube.Dial(s.view.cluster, cmclient.NewForConfigAndClient)
	if err != nil {
		return err
	}
	resource := client.Certificates("")
	s.certificates.watcher = addWatcher(s.view, watch.Source[certmanager.Certificate]{
		Resource: certmanager.Resource, Optional: true, Conn: conn, Watch: resource.Watch,
		List: func(ctx context.Context, options metav1.ListOptions) (watch.List, error) {
			return resource.List(ctx, options)
		},
		Shrink: func(o runtime.Object) *certmanager.Certificate {
			if c, ok := o.(*cmapi.Certificate); ok {
				return certmanager.Shrink(c)
			}
			return nil
		},
		OnChange: s.certificateChanged,
		OnList: func(first bool) {
			if first {
				s.tell(Listener.CheckAll)
			}
		},
	})
	return nil
}

func (s *Store) certificateChanged(c watch.Change[certmanager.Certificate]) {
	if certmanager.Alike(c.Old, c.New) {
		return
	}
	for i, certificate := range []*certmanager.Certificate{c.Old, c.New} {
		if certificate == nil {
			continue
		}
		s.certificates.mu.Lock()
		s.certificates.bySecret.Put(certificate.Secret, c.Key, i == 1)
		s.certificates.mu.Unlock()
		if !c.Initial {
			s.tell(func(l Listener) { l.CertificateChanged(certificate.Secret) })
		}
	}
}

// Certificates implements plan.World.
func (s *Store) Certificates(secret rules.Key) (found []*certmanager.Certificate, known bool) {
	w := s.certificates.watcher
	if w == nil {
		return nil, true
	}
	// First, as it waits for a change that is under way.
	known = w.Synced()
	s.certificates.mu.RLock()
	keys := s.certificates.bySecret.Keys(secret)
	s.certificates.mu.RUnlock()
	slices.SortFunc(keys, rules.CompareKeys)
	for _, key := range keys {
		if c, _ := w.Get(key); c != nil {
			found = append(found, c)
		}
	}
	return found, known
}

// Subjects lists every object with rules or problems of its own, every source
// that a mirror names, and the Secret of each Certificate with a problem,
// whether or not these exist.
func (s *Store) Subjects() []rules.Key {
	subjects := s.subjects()
	if w := s.certificates.watcher; w != nil {
		for _, c := range w.Values() {
			if c.Problem.Reason != "" {
				subjects.Insert(c.Secret)
			}
		}
	}
	return subjects.UnsortedList()
}

// listCertificates fails with ErrStale, whatever the cause, so that trouble
// with Certificates does not pause the writes that need none.
func (s *Store) listCertificates(ctx context.Context, since time.Time) error {
	if w := s.certificates.watcher; w != nil && (!w.Fresh() || w.ListSince(ctx, since) != nil) {
		return ErrStale
	}
	return nil
}
