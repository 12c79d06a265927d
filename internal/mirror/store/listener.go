package store

import (
	"slices"
	"sync"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/object"
)

// Listener hears of changes.
// Its methods run under a cache's lock, so they may use a store's index, but not its objects.
type Listener interface {
	// ObjectChanged tells of a new version of a Secret or a ConfigMap. Either object may be nil.
	ObjectChanged(ref object.Ref, old, updated *plan.Object)
	NamespaceChanged(namespace object.Ref)
	// CertificateChanged tells of a Certificate that names, or named, the Secret.
	CertificateChanged(secret object.Ref)
	AccountChanged(account object.Ref)
	// Relisted tells that any object of the kind may need a look, in the namespace, or in all if that is empty.
	Relisted(kind object.Kind, namespace string)
}

// listeners holds a store's Listeners. The slice is replaced, and never changed.
type listeners struct {
	listenersMu sync.Mutex
	all         []Listener
}

// Listen sends changes to the listener, until stop is called.
func (l *listeners) Listen(listener Listener) (stop func()) {
	l.listenersMu.Lock()
	defer l.listenersMu.Unlock()
	l.all = append(slices.Clip(l.all), listener)
	return func() {
		l.listenersMu.Lock()
		defer l.listenersMu.Unlock()
		l.all = slices.DeleteFunc(slices.Clone(l.all), func(other Listener) bool { return other == listener })
	}
}

func (l *listeners) listening() []Listener {
	l.listenersMu.Lock()
	defer l.listenersMu.Unlock()
	return l.all
}

func (l *listeners) tellRelisted(kind object.Kind, namespace string) {
	for _, listener := range l.listening() {
		listener.Relisted(kind, namespace)
	}
}

func (l *listeners) tellNamespaceChanged(namespace object.Ref) {
	for _, listener := range l.listening() {
		listener.NamespaceChanged(namespace)
	}
}
