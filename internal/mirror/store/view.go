// Package store is the planner's view of a cluster, and the only way to change it.
//
// It watches metadata alone, keeps content for sources alone, and remembers a
// digest of each mirror that it has read or written. The result of every
// request goes into the cache, so a lagging watch never hides it.
package store

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/metadata"
	"k8s.io/client-go/util/flowcontrol"

	"github.com/reflector/reflector/internal/kube"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/watch"
)

// Config says what to look at, and how.
type Config struct {
	Kinds []plan.Kind
	Scope rules.Scope
	Watch watch.Settings
	// QPS caps the reads and writes of single objects. Zero is no cap.
	QPS float32
}

// watcher is a watch.Watcher of any type.
type watcher interface {
	Run(context.Context)
	ListSince(context.Context, time.Time) error
	Absence() error
	Unheard() bool
}

// View holds the namespaces, and a Store for each kind.
type View struct {
	Stores []*Store

	cluster *kube.Cluster
	config  Config
	// namespaces is nil where only some are watched.
	namespaces *watch.Watcher[rules.Namespace]
	watchers   []watcher
	limiter    flowcontrol.RateLimiter
}

// Open prepares a view. It sends no request.
func Open(cluster *kube.Cluster, config Config) (*View, error) {
	v := &View{cluster: cluster, config: config, limiter: flowcontrol.NewFakeAlwaysRateLimiter()}
	if config.QPS > 0 {
		v.limiter = flowcontrol.NewTokenBucketRateLimiter(config.QPS, max(1, int(config.QPS)))
	}
	if config.Scope.Watched == nil {
		if err := v.watchNamespaces(); err != nil {
			return nil, err
		}
	}
	for _, kind := range config.Kinds {
		s, err := v.openStore(kind)
		if err != nil {
			return nil, err
		}
		v.Stores = append(v.Stores, s)
	}
	return v, nil
}

// Watchers of single namespaces start this far apart, or closer if they are too
// many to fit the span. Each then keeps to its own beat.
const (
	stagger     = 50 * time.Millisecond
	staggerSpan = 30 * time.Second
)

// headStart is how long Secrets wait for the first list of Certificates, so that
// a claimed name is known before it could be created.
const headStart = time.Second

// Run keeps the view fresh until the context ends.
func (v *View) Run(ctx context.Context) {
	var group sync.WaitGroup
	start := time.Now()
	for _, w := range v.watchers {
		group.Go(func() { w.Run(ctx) })
		for w.Unheard() && time.Since(start) < headStart && ctx.Err() == nil {
			kube.Sleep(ctx, 5*time.Millisecond)
		}
		if v.config.Scope.Watched != nil {
			kube.Sleep(ctx, min(stagger, staggerSpan/time.Duration(len(v.watchers))))
		}
	}
	group.Wait()
}

// List fills the view once, for a caller that does not Run it.
func (v *View) List(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(4)
	for _, w := range v.watchers {
		group.Go(func() error { return w.ListSince(ctx, time.Time{}) })
	}
	return group.Wait()
}

// Denied returns the refusal that hides an optional resource, or nil.
func (v *View) Denied() error {
	for _, w := range v.watchers {
		if err := w.Absence(); kube.ClassOf(err) == kube.Forbidden {
			return err
		}
	}
	return nil
}

// watchMetadata completes a source with a metadata client on a connection of its own.
func watchMetadata[T any](v *View, source watch.Source[T], shrink func(*metav1.ObjectMeta) *T) (*watch.Watcher[T], error) {
	client, conn, err := kube.Dial(v.cluster, metadata.NewForConfigAndClient)
	if err != nil {
		return nil, err
	}
	resource := client.Resource(schema.GroupVersionResource{Version: "v1", Resource: source.Resource}).Namespace(source.Namespace)
	source.Conn, source.Watch = conn, resource.Watch
	source.List = func(ctx context.Context, options metav1.ListOptions) (watch.List, error) {
		return resource.List(ctx, options)
	}
	source.Shrink = func(o runtime.Object) *T {
		if partial, ok := o.(*metav1.PartialObjectMetadata); ok {
			return shrink(&partial.ObjectMeta)
		}
		return nil
	}
	return addWatcher(v, source), nil
}

func addWatcher[T any](v *View, source watch.Source[T]) *watch.Watcher[T] {
	w := watch.New(source, v.config.Watch)
	v.watchers = append(v.watchers, w)
	return w
}
