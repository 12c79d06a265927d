package watch

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/reflector/reflector/internal/kube"
)

// This file compares single objects with etcd. Watches and whole lists come from the API server's
// cache, so nothing else can show that this cache has lost changes while its revision moved on.
//
// Each request here is a list of one name. At an exact revision, that reads one key from etcd.
// A get would do as well, but stock audit rules report each get of a Secret.

// recentRevision is how old a revision may be for a spot check.
const recentRevision = 2 * time.Second

// audit is what a watcher knows of its server's cache.
type audit struct {
	// witness holds a change that a request has seen and the watch has not delivered, or nil.
	// A server is fit to watch only if its cache has that change.
	witness atomic.Pointer[keyVersion]
	// The next two are for the watcher's own goroutine. serverWrong is set while the server's
	// cache lacks the witness. Reads up to the version cleared are known not to be such changes.
	serverWrong bool
	cleared     version

	mu sync.Mutex
	// revision is etcd's, as of revisionAt. nextRevision is nil unless someone waits for the next one.
	revision     version
	revisionAt   time.Time
	nextRevision chan struct{}
}

// auditServer ends a round. It asks the server about a change that the round should have delivered, and has not.
func (w *Watcher[T]) auditServer(ctx context.Context, r *round) error {
	a := &w.audit
	position, _ := w.progress()
	if a.cleared > position || a.serverWrong && a.witness.Load().version > position {
		// etcd has been restored, and the cache with it.
		a.serverWrong = false
		a.cleared = 0
	}
	if !a.serverWrong {
		a.witness.Store(nil)
		if r.read.version <= max(w.resume.last.version, a.cleared) || r.read.version > max(position, r.expected) {
			return nil
		}
		a.witness.Store(&r.read)
	}
	witness := *a.witness.Load()
	if position < witness.version {
		return nil // The watch is only late, which is for the prover to judge.
	}

	err := w.checkWitness(ctx, witness)
	wasWrong := a.serverWrong || errors.Is(err, kube.ErrCacheWrong)
	if errors.Is(err, kube.ErrCacheWrong) {
		w.source.Conn.Redial()
		err = w.checkWitness(ctx, witness)
	}
	a.serverWrong = wasWrong && err != nil
	switch {
	case a.serverWrong:
		return w.request("watch").Explain(kube.ErrCacheWrong)
	case err != nil:
		return nil //nolint:nilerr // The prover reports a server that does not answer.
	}
	a.witness.Store(nil)
	a.cleared = witness.version
	if wasWrong {
		w.settings.Log.Warn("an API server's cache had lost changes, so listing again from one that has them", "part", w.name)
		return errRewound
	}
	return nil
}

// checkWitness returns ErrCacheWrong if the server's cache has gone past the change, and does not have it.
func (w *Watcher[T]) checkWitness(ctx context.Context, witness keyVersion) error {
	cached, err := w.versionAt(ctx, witness.key, witness.version, metav1.ResourceVersionMatchNotOlderThan)
	if err != nil || cached >= witness.version {
		return err
	}
	// That is right if the object has been deleted since, or etcd has been restored.
	revision, err := w.listAbsentName(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	stored, err := w.versionAt(ctx, witness.key, revision, metav1.ResourceVersionMatchExact)
	if err != nil || stored == cached {
		return err
	}
	return kube.ErrCacheWrong
}

// CheckServer is a kube.Check. It passes if the server reaches etcd, and the server's cache keeps up.
func (w *Watcher[T]) CheckServer(ctx context.Context) error {
	_, err := w.listAbsentName(ctx, metav1.ListOptions{})
	if w.absent(err) {
		return nil
	}
	return err
}

// checkConnection is the kube.Check of the watcher's own connection.
func (w *Watcher[T]) checkConnection(ctx context.Context) error {
	err := w.CheckServer(ctx)
	if witness := w.audit.witness.Load(); witness != nil && err == nil {
		err = w.checkWitness(ctx, *witness)
	}
	return err
}

// SpotCheck waits until the watcher has next learnt etcd's revision, and then
// reports whether the cache is behind for that object. It fetches no content.
func (w *Watcher[T]) SpotCheck(ctx context.Context, key Key) (behind bool, err error) {
	revision, err := w.audit.awaitRevision(ctx)
	if err != nil {
		return false, err
	}
	stored, err := w.versionAt(ctx, key, revision, metav1.ResourceVersionMatchExact)
	cached := w.versionOf(key)
	behind = err == nil && cached != stored && cached <= revision
	if behind && stored == 0 {
		w.noteGone(key, revision)
	}
	return behind, err
}

func (a *audit) noteRevision(revision version) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.revision = revision
	a.revisionAt = time.Now()
	if a.nextRevision != nil {
		close(a.nextRevision)
		a.nextRevision = nil
	}
}

// awaitRevision returns at once if the last revision is recent.
func (a *audit) awaitRevision(ctx context.Context) (version, error) {
	for {
		revision, next := a.recentOrNext()
		if next == nil {
			return revision, nil
		}
		select {
		case <-next:
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}
}

func (a *audit) recentOrNext() (_ version, next <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if time.Since(a.revisionAt) < recentRevision {
		return a.revision, nil
	}
	if a.nextRevision == nil {
		a.nextRevision = make(chan struct{})
	}
	return 0, a.nextRevision
}

// listAbsentName returns the answer's revision, which is etcd's unless the options name another.
func (w *Watcher[T]) listAbsentName(ctx context.Context, options metav1.ListOptions) (version, error) {
	// Across all namespaces, a list by name would scan the resource.
	key := Key{Namespace: cmp.Or(w.source.Namespace, metav1.NamespaceDefault), Name: absentName}
	if w.source.ClusterScoped {
		key.Namespace = ""
	}
	page, err := w.listName(ctx, key, options)
	if err != nil {
		return 0, err
	}
	revision := parseVersion(page.GetResourceVersion())
	if options.ResourceVersion == "" {
		w.audit.noteRevision(revision)
	}
	return revision, nil
}

// versionAt returns the object's version at a revision, or zero if there was no such object.
func (w *Watcher[T]) versionAt(
	ctx context.Context, key Key, revision version, match metav1.ResourceVersionMatch,
) (found version, err error) {
	page, err := w.listName(ctx, key, metav1.ListOptions{ResourceVersion: revision.String(), ResourceVersionMatch: match})
	if err != nil {
		return 0, err
	}
	err = meta.EachListItem(page, func(o runtime.Object) (err error) {
		_, found, err = identify(o)
		return err
	})
	return found, err
}

func (w *Watcher[T]) listName(ctx context.Context, key Key, options metav1.ListOptions) (List, error) {
	options.FieldSelector = "metadata.name=" + key.Name
	return w.listPage(ctx, key.Namespace, options)
}
