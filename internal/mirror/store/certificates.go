package store

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmclient "github.com/cert-manager/cert-manager/pkg/client/clientset/versioned/typed/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// certificates is cert-manager's Certificates, by the Secret that each names.
type certificates struct {
	// watchers is nil unless Secrets are mirrored.
	watchers watchersByNamespace[certmanager.Certificate]

	// mu is a sync.Mutex. A test puts in one that shows what a reader could see between any two steps.
	mu       sync.Locker
	bySecret map[object.Ref]map[object.Ref]*certmanager.Certificate
}

func (s *Store) watchCertificates() (err error) {
	s.certificates.watchers, err = watchEachNamespace(s.Scope().Watched,
		func(namespace string) (*watch.Watcher[certmanager.Certificate], error) {
			client, conn, err := kube.Dial(s.cluster, cmclient.NewForConfigAndClient)
			if err != nil {
				return nil, err
			}
			return addWatcher(s, watch.Source[certmanager.Certificate]{
				Resource:  object.KindCertificate.Resource(),
				Namespace: namespace,
				Optional:  true,
				Conn:      conn,
				Watch:     client.Certificates(namespace).Watch,
				List: func(ctx context.Context, namespace string, options metav1.ListOptions) (watch.List, error) {
					return client.Certificates(namespace).List(ctx, options)
				},
				Shrink: func(o runtime.Object) *certmanager.Certificate {
					if c, ok := o.(*cmapi.Certificate); ok {
						return certmanager.Shrink(s.Name(), c)
					}
					return nil
				},
				OnChange: s.certificateChanged,
				OnList: func(first bool) {
					if first {
						s.tellRelisted(object.KindSecret, namespace)
					}
				},
			}), nil
		})
	return err
}

func (s *Store) certificateChanged(c watch.Change[certmanager.Certificate]) {
	if certmanager.Alike(c.Old, c.New) {
		return
	}
	s.certificates.replace(c.Old, c.New)
	for _, certificate := range []*certmanager.Certificate{c.Old, c.New} {
		if certificate == nil || c.Initial {
			continue
		}
		for _, listener := range s.listening() {
			listener.CertificateChanged(certificate.Secret)
		}
	}
}

// replace is one step under one lock. Between two steps, a claimed name would look free.
func (c *certificates) replace(old, updated *certmanager.Certificate) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if old != nil {
		delete(c.bySecret[old.Secret], old.Ref)
		if len(c.bySecret[old.Secret]) == 0 {
			delete(c.bySecret, old.Secret)
		}
	}
	if updated == nil {
		return
	}
	if c.bySecret == nil {
		c.bySecret = map[object.Ref]map[object.Ref]*certmanager.Certificate{}
	}
	if c.bySecret[updated.Secret] == nil {
		c.bySecret[updated.Secret] = map[object.Ref]*certmanager.Certificate{}
	}
	c.bySecret[updated.Secret][updated.Ref] = updated
}

func (c *certificates) naming(secret object.Ref) []*certmanager.Certificate {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bySecret[secret] == nil {
		return nil
	}
	return slices.SortedFunc(maps.Values(c.bySecret[secret]), func(a, b *certmanager.Certificate) int {
		return object.CompareRefs(a.Ref, b.Ref)
	})
}

// misplaced lists the Secrets whose Certificates have annotations in the wrong place.
func (c *certificates) misplaced() (secrets []object.Ref) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for secret, certificates := range c.bySecret {
		for _, certificate := range certificates {
			if !certificate.Problem.IsZero() {
				secrets = append(secrets, secret)
			}
		}
	}
	return secrets
}

// Certificates implements plan.Cluster.
func (s *Store) Certificates(secret object.Ref) (found []*certmanager.Certificate, known bool) {
	w := s.certificates.watchers.of(secret.Namespace)
	if w == nil || secret.Kind != object.KindSecret {
		return nil, true
	}
	// In this order, as the first list fills the index before it counts as synced.
	known = w.Synced()
	return s.certificates.naming(secret), known
}

// CertificatesDenied returns the refusal that hides the Certificates, or nil.
func (s *Store) CertificatesDenied() error { return s.certificates.watchers.denied() }

// ErrCertificatesUnknown is any failure to list the Certificates, or a list that must wait. Their watcher reports
// a failure's cause, and that must not count against the writes that need none.
var ErrCertificatesUnknown = errors.New("the Certificates cannot be listed")

// The Certificates are listed for a deletion no more often than this for each one that there is.
// Many deletions then share a list, and their cost does not grow with the number of Certificates.
const (
	pausePerCertificate = 10 * time.Millisecond
	longestListPause    = time.Minute
)

func (s *Store) listCertificates(ctx context.Context, namespace string, since time.Time) error {
	w := s.certificates.watchers.of(namespace)
	if w == nil {
		return nil
	}
	pause := min(time.Duration(w.Len())*pausePerCertificate, longestListPause)
	if !w.Fresh() || w.ListSparingly(ctx, since, pause) != nil {
		return ErrCertificatesUnknown
	}
	return nil
}
