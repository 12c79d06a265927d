package store

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/watch"
)

// watchedLock calls look each time that it is unlocked, which is whenever a reader could get in.
type watchedLock struct{ look func() }

func (watchedLock) Lock()     {}
func (l watchedLock) Unlock() { l.look() }

func TestClaimedNameNeverLooksFreeWhileItsCertificateChanges(t *testing.T) {
	secret := object.Ref{Kind: object.KindSecret, Namespace: "app", Name: "tls"}
	old := &certmanager.Certificate{UID: "1", Secret: secret}
	updated := &certmanager.Certificate{UID: "2", Secret: secret}
	var s Store
	var claims []int
	s.certificates.mu = watchedLock{look: func() { claims = append(claims, len(s.certificates.bySecret[secret])) }}

	s.certificateChanged(watch.Change[certmanager.Certificate]{New: old})
	s.certificateChanged(watch.Change[certmanager.Certificate]{Old: old, New: updated})
	assert.Equal(t, []int{1, 1}, claims)
}
