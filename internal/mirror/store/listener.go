package store

import (
	"sync/atomic"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Listener hears of changes. Its methods run under a cache's lock, so they may
// only take note.
type Listener interface {
	// ObjectChanged tells of a new version. Either object may be nil.
	ObjectChanged(key rules.Key, old, updated *plan.Object)
	NamespaceChanged(name string)
	// CertificateChanged tells of a Certificate that names, or named, the Secret.
	CertificateChanged(secret rules.Key)
	// CheckAll asks for a look at everything.
	CheckAll()
}

// audience is the one Listener that a store may have.
type audience struct{ listener atomic.Pointer[Listener] }

// Listen sends changes to the listener, until stop is called.
func (a *audience) Listen(listener Listener) (stop func()) {
	a.listener.Store(&listener)
	return func() { a.listener.Store(nil) }
}

func (a *audience) tell(news func(Listener)) {
	if listener := a.listener.Load(); listener != nil {
		news(*listener)
	}
}
