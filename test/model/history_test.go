//go:build chart

package model

import (
	"cmp"
	"context"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file keeps every version of every object in a cluster. The audit log says who wrote each, and
// about when, but only etcd's revisions say in what order. So the versions come from a watch.

var (
	resources = []string{"secrets", "configmaps", "serviceaccounts", "namespaces"}
	kindOf    = map[string]Kind{
		"secrets":         Secret,
		"configmaps":      ConfigMap,
		"serviceaccounts": "ServiceAccount",
		"namespaces":      "Namespace",
	}
)

// ref is a resource, and "namespace/name".
type ref struct{ resource, key string }

func namespaceRef(name string) ref { return ref{"namespaces", "/" + name} }

// fromAPI takes any of the resources. A ServiceAccount's pull secrets become the keys of its data.
func fromAPI(object runtime.Object) *Object {
	switch o := object.(type) {
	case *corev1.Namespace:
		return &Object{ObjectMeta: o.ObjectMeta}
	case *corev1.ServiceAccount:
		account := &Object{ObjectMeta: o.ObjectMeta, Data: Data{}}
		for _, secret := range o.ImagePullSecrets {
			account.Data[secret.Name] += "listed"
		}
		return account
	default:
		return FromAPI(object)
	}
}

func revisionOf(resourceVersion string) int {
	revision, _ := strconv.Atoi(resourceVersion)
	return revision
}

// version is an object from one revision of etcd on, and also stands for the write that made it.
type version struct {
	ref
	site     *site
	revision int
	// object is nil before the creation, and after the deletion.
	object *Object
	// dataTokens are those in the object's data, and allTokens also those in its metadata.
	dataTokens, allTokens tokens
	// The write took effect between earliest and latest.
	earliest, latest time.Time
	byController     bool
	previous, next   *version
}

// mayPrecede is exact within a cluster. The revisions of two clusters cannot be compared, so there it goes by the time.
func (v *version) mayPrecede(other *version) bool {
	if v.site == other.site {
		return v.revision < other.revision
	}
	return !v.earliest.After(other.latest)
}

// mayOutlast reports whether the version may still have been the present one after the other's write.
func (v *version) mayOutlast(other *version) bool { return v.next == nil || other.mayPrecede(v.next) }

// mayLastUntil reports whether the version may still have been the present one at the time.
func (v *version) mayLastUntil(t time.Time) bool { return v.next == nil || !v.next.latest.Before(t) }

// andEarlier yields the version, and then each one before it.
func (v *version) andEarlier() iter.Seq[*version] {
	return func(yield func(*version) bool) {
		for each := v; each != nil && yield(each); each = each.previous { //nolint:revive // The condition does the work.
		}
	}
}

// lifetime is andEarlier, back to the object's creation.
func (v *version) lifetime() iter.Seq[*version] {
	return func(yield func(*version) bool) {
		for each := range v.andEarlier() {
			if each.object == nil || !yield(each) {
				return
			}
		}
	}
}

// exists reports whether any of the items passes the test.
func exists[T any](items iter.Seq[T], test func(T) bool) bool {
	for item := range items {
		if test(item) {
			return true
		}
	}
	return false
}

// feed is what the watches of one cluster have brought.
type feed struct {
	mu sync.Mutex
	// arrived has the versions that the site has not yet added to its history.
	arrived []*version
	// present has each object that exists.
	present map[ref]*Object
	// progress has each revision at which a resource has changed, in order.
	progress map[string][]progress
}

type progress struct {
	revision int
	seen     time.Time
}

func (s *site) follow(ctx context.Context) {
	s.feed = &feed{present: map[ref]*Object{}, progress: map[string][]progress{}}
	for _, resource := range resources {
		source := cache.NewListWatchFromClient(s.Client.CoreV1().RESTClient(), resource, "", fields.Everything())
		list, err := source.ListWithContext(ctx, metav1.ListOptions{})
		s.Must(err)
		listed, err := meta.ListAccessor(list)
		s.Must(err)
		s.Must(meta.EachListItem(list, func(item runtime.Object) error {
			s.feed.add(resource, watch.Event{Type: watch.Added, Object: item})
			return nil
		}))
		events, err := watchtools.NewRetryWatcherWithContext(ctx, listed.GetResourceVersion(), source)
		s.Must(err)
		go func() {
			for event := range events.ResultChan() {
				s.feed.add(resource, event)
			}
		}()
	}
}

func (f *feed) add(resource string, event watch.Event) {
	o := fromAPI(event.Object)
	if o == nil {
		return
	}
	o.ManagedFields = nil
	v := &version{ref: ref{resource, o.Key()}, revision: revisionOf(o.ResourceVersion), latest: time.Now()}
	f.mu.Lock()
	defer f.mu.Unlock()
	if event.Type == watch.Deleted {
		delete(f.present, v.ref)
	} else {
		v.object = o
		f.present[v.ref] = o
	}
	f.arrived = append(f.arrived, v)
	f.progress[resource] = append(f.progress[resource], progress{v.revision, v.latest})
}

// revisionAt is that of a change to the resource which had been made by the time. It is the last one that was seen.
func (f *feed) revisionAt(resource string, t time.Time) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range slices.Backward(f.progress[resource]) {
		if !p.seen.After(t) {
			return p.revision
		}
	}
	return 0
}

func (f *feed) snapshot() map[ref]*Object {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.present)
}

// take removes the versions before a revision, and returns them in order.
func (f *feed) take(end int) []*version {
	f.mu.Lock()
	defer f.mu.Unlock()
	slices.SortFunc(f.arrived, func(a, b *version) int { return cmp.Compare(a.revision, b.revision) })
	count, _ := slices.BinarySearchFunc(f.arrived, end, func(v *version, end int) int { return v.revision - end })
	taken := f.arrived[:count]
	f.arrived = f.arrived[count:]
	return taken
}

// catchUp adds all that has happened so far to the site's history.
func (s *site) catchUp() {
	end := math.MaxInt
	for resource, marker := range s.mark() {
		end = min(end, revisionOf(marker))
		s.Until("the history has caught up", func() bool {
			return s.feed.revisionAt(resource, time.Now()) >= revisionOf(marker)
		})
	}
	s.readAuditLog()
	for _, v := range s.feed.take(end) {
		v.site = s
		v.previous = s.newest(v.ref)
		v.previous.next = v
		v.dataTokens, v.allTokens = tokensOf(v.object)
		s.attribute(v)
		s.history[v.ref] = v
		s.unchecked = append(s.unchecked, v)
	}
}

// catchUp takes the hub last, as its history must reach as far as the other's.
func (r *run) catchUp() {
	r.east.catchUp()
	r.hub.catchUp()
}

// newest has no object if the name has never been used.
func (s *site) newest(at ref) *version {
	if s.history[at] == nil {
		s.history[at] = &version{ref: at, site: s}
	}
	return s.history[at]
}

// before yields the versions of an object that may precede a write, newest first.
func (s *site) before(at ref, write *version) iter.Seq[*version] {
	return s.newest(at).asOf(write).andEarlier()
}

// asOf goes back to the newest version that may precede a write.
func (v *version) asOf(write *version) *version {
	for v.previous != nil && !v.mayPrecede(write) {
		v = v.previous
	}
	return v
}

// during lists the versions of an object that may have been the present one between two times.
func (s *site) during(at ref, from, to time.Time) (versions []*version) {
	for v := range s.newest(at).andEarlier() {
		if !v.mayLastUntil(from) {
			break
		}
		if !v.earliest.After(to) {
			versions = append(versions, v)
		}
	}
	return versions
}

// moment is a source and a mirror's namespace, as they may have been at one time.
type moment struct{ source, namespace *version }

// moments yields those before the write of a mirror, newest first, in which the source passes the test.
func (r *run) moments(write *version, source ref, test func(*version) bool) iter.Seq[moment] {
	return func(yield func(moment) bool) {
		for s := range r.hub.before(source, write) {
			if !test(s) {
				continue
			}
			for namespace := range write.site.before(namespaceRef(write.namespace()), write) {
				if !namespace.mayOutlast(s) {
					break
				}
				if s.mayOutlast(namespace) && !yield(moment{s, namespace}) {
					return
				}
			}
		}
	}
}

func (m moment) place() place { return m.namespace.place() }

// began is the earliest that the moment may have begun.
func (m moment) began() time.Time { return later(m.source.earliest, m.namespace.earliest) }

func (m moment) mayLastUntil(t time.Time) bool {
	return m.source.mayLastUntil(t) && m.namespace.mayLastUntil(t)
}

// place takes a version of a Namespace.
func (v *version) place() place { return place{v.site.name, v.name(), v.object} }
