package store

import "github.com/reflector/reflector/internal/watch"

// shards is the watchers of one resource: one for each watched namespace, or
// one, under "", for the whole cluster.
type shards[T any] map[string]*watch.Watcher[T]

func newShards[T any](v *View, open func(namespace string) (*watch.Watcher[T], error)) (s shards[T], err error) {
	namespaces := v.config.Scope.Watched
	if namespaces == nil {
		namespaces = []string{""}
	}
	s = shards[T]{}
	for _, namespace := range namespaces {
		if s[namespace], err = open(namespace); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// whole returns nil unless one watcher sees the whole cluster.
func (s shards[T]) whole() *watch.Watcher[T] { return s[""] }

// of returns nil for a namespace that is not watched.
func (s shards[T]) of(namespace string) *watch.Watcher[T] {
	if w := s.whole(); w != nil {
		return w
	}
	return s[namespace]
}
