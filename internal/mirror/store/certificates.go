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
	// shards is nil in the store of ConfigMaps.
	shards shards[certmanager.Certificate]

	mu       sync.RWMutex
	bySecret Groups[rules.Key]
}

func (s *Store) watchCertificates(namespace string) (*watch.Watcher[certmanager.Certificate], error) {
	client, conn, err := kube.Dial(s.view.cluster, cmclient.NewForConfigAndClient)
	if err != nil {
		return nil, err
	}
	resource := client.Certificates(namespace)
	return addWatcher(s.view, watch.Source[certmanager.Certificate]{
		Resource: certmanager.Resource, Namespace: namespace, Optional: true, Conn: conn, Watch: resource.Watch,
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
	}), nil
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
	w := s.certificates.shards.of(secret.Namespace)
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

// listCertificates fails with ErrStale, whatever the cause, so that trouble
// with Certificates does not pause the writes that need none.
func (s *Store) listCertificates(ctx context.Context, namespace string, since time.Time) error {
	if w := s.certificates.shards.of(namespace); w != nil && (!w.Fresh() || w.ListSince(ctx, since) != nil) {
		return ErrStale
	}
	return nil
}
