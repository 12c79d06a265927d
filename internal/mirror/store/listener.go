package store

import (
	"sync/atomic"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Listener hears of changes. Its methods run under a cache's lock, so they may
// use the store's index, but not its objects.
type Listener interface {
	// ObjectChanged tells of a new version. Either object may be nil.
	ObjectChanged(ref rules.Ref, old, updated *plan.Object)
	NamespaceChanged(namespace rules.Ref)
	// CertificateChanged tells of a Certificate that names, or named, the Secret.
	CertificateChanged(secret rules.Ref)
	AccountChanged(account rules.Ref)
	// SourceChanged tells another cluster's listener of a source at the hub. RemotesChanged tells the hub's of those clusters.
	SourceChanged(source rules.Ref)
	RemotesChanged()
	// Relisted tells that any object of the kind may need a look.
	Relisted(rules.Kind)
}

// listeners holds the one Listener that a store may have.
type listeners struct{ listener atomic.Pointer[Listener] }

// Listen sends changes to the listener, until stop is called.
func (l *listeners) Listen(listener Listener) (stop func()) {
	l.listener.Store(&listener)
	return func() { l.listener.Store(nil) }
}

func (l *listeners) tell(news func(Listener)) {
	if listener := l.listener.Load(); listener != nil {
		news(*listener)
	}
}
