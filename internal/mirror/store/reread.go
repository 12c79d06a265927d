package store

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/object"
)

// rereadSources reads one source after another from etcd, for as long as the
// context lasts. Watches and lists come from the API server's cache, so only this
// finds a change that is missing there.
func (s *Store) rereadSources(ctx context.Context) {
	var turns []object.Ref
	// By default that is one read in 4.5 s, which is what the watchers leave of a request a second.
	interval := s.config.Watch.Monitor.StaleAfter() * 3 / 20
	for pause := interval; kube.Sleep(ctx, pause); {
		pause = interval
		if len(turns) == 0 {
			for _, source := range s.Sources() {
				turns = append(turns, source.Ref)
			}
		}
		if len(turns) > 0 {
			// The watchers report a server in trouble.
			if err := s.reread(ctx, turns[0]); err != nil {
				pause = max(interval, kube.MaxBackoff, kube.Backoff(0, err))
			}
			turns = turns[1:]
		}
	}
}

// reread fetches a source's metadata, and its content only if the cache turns out to be wrong.
func (s *Store) reread(ctx context.Context, ref object.Ref) error {
	r := s.resources[ref.Kind]
	request := kube.Request{Verb: "get", Resource: ref.Kind.Resource(), Name: ref.Name}
	live, err := kube.Call(ctx, r.conn, request, func(ctx context.Context) (*metav1.PartialObjectMetadata, error) {
		return r.metadataOf(request.Resource).Namespace(ref.Namespace).Get(ctx, ref.Name, metav1.GetOptions{})
	})
	if err != nil && kube.ClassOf(err) != kube.NotFound {
		return err
	}
	if cached, _ := s.Object(ref); cached == nil || err == nil && cached.Version == live.ResourceVersion {
		return nil
	}
	_, err = s.Get(ctx, ref)
	return err
}
