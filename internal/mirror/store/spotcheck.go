package store

import (
	"context"
	"math/rand/v2"
	"time"

	"golang.org/x/time/rate"

	"github.com/reflector/reflector/internal/object"
)

// spotChecksAtOnce follow each proof of freshness. By default that is what the watchers leave of a request a second.
const spotChecksAtOnce = 3

// spotCheck compares one object after another with etcd, for as long as the context lasts.
// Watches and lists come from the API server's cache, so only this finds a change that is missing there.
func (s *Store) spotCheck(ctx context.Context) {
	staleAfter := s.Monitor().StaleAfter()
	limiter := rate.NewLimiter(rate.Every(staleAfter*3/20), spotChecksAtOnce)
	if s.Name() != "" {
		// Another cluster has no sources, and spends requests on showing which cluster it is.
		limiter = rate.NewLimiter(rate.Every(staleAfter/2), 1)
	}
	for ctx.Err() == nil {
		began := time.Now()
		for _, ref := range s.nextSpotChecks() {
			if limiter.Wait(ctx) != nil {
				return
			}
			s.spotCheckOne(ctx, ref, staleAfter)
		}
		select {
		case <-ctx.Done():
		case <-time.After(staleAfter/10 - time.Since(began)):
		}
	}
}

// nextSpotChecks lists every source. While those are few, mirrors that are drawn by lot take the spare turns.
func (s *Store) nextSpotChecks() (refs []object.Ref) {
	for _, source := range s.Sources() {
		refs = append(refs, source.Ref)
	}
	if len(refs) >= spotChecksAtOnce {
		return refs
	}
	var mirrors []object.Ref
	if named := s.annotated(); len(named) > 0 {
		mirrors = s.MirrorsOf(named[rand.N(len(named))]) //nolint:gosec // The lot needs no secrecy.
	}
	for len(mirrors) > 0 && len(refs) < spotChecksAtOnce {
		i := rand.N(len(mirrors)) //nolint:gosec // As above.
		refs = append(refs, mirrors[i])
		mirrors[i] = mirrors[len(mirrors)-1]
		mirrors = mirrors[:len(mirrors)-1]
	}
	return refs
}

// spotCheckOne reads the object only if the cache turns out to be behind. The watchers report a server in trouble.
func (s *Store) spotCheckOne(ctx context.Context, ref object.Ref, patience time.Duration) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	if behind, _ := s.watcherOf(ref).SpotCheck(ctx, keyOf(ref)); behind {
		_, _ = s.Get(ctx, ref)
	}
}
