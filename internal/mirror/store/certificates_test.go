package store

import (
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

func TestClaimedNameNeverLooksFreeWhileItsCertificateChanges(t *testing.T) {
	secret := rules.Ref{Kind: rules.KindSecret, Namespace: "app", Name: "tls"}
	versions := []*certmanager.Certificate{{UID: "1", Secret: secret}, {UID: "2", Secret: secret}}
	var s Store
	s.hub = &s
	s.certificateChanged(watch.Change[certmanager.Certificate]{New: versions[0]})

	var changes sync.WaitGroup
	changes.Go(func() {
		for i := range 50_000 {
			s.certificateChanged(watch.Change[certmanager.Certificate]{Old: versions[i%2], New: versions[1-i%2]})
		}
	})
	free := 0
	for range 50_000 {
		if len(s.certificates.naming(secret)) == 0 {
			free++
		}
	}
	changes.Wait()
	assert.Zero(t, free)
}
