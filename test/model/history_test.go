package model

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"math"
	"os"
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

// version is an object from a revision of etcd on. It is nil once deleted.
type version struct {
	revision int
	object   *Object
	seen     time.Time
}

// span is a range of revisions, with both ends.
type span struct{ from, to int }

const endOfTime = math.MaxInt

// history is every version of every object in a cluster. The audit log says who wrote, but
// only etcd's revisions say in what order.
type history struct {
	mu       sync.Mutex
	versions map[ref][]version
	// reached is the last revision of each resource.
	reached map[string]int
	// checked counts the versions of each object that have been checked.
	checked map[ref]int
}

func revisionOf(resourceVersion string) int {
	revision, _ := strconv.Atoi(resourceVersion)
	return revision
}

func record(ctx context.Context, r *Rig) *history {
	h := &history{versions: map[ref][]version{}, reached: map[string]int{}, checked: map[ref]int{}}
	for _, resource := range resources {
		source := cache.NewListWatchFromClient(r.Client.CoreV1().RESTClient(), resource, "", fields.Everything())
		list, err := source.ListWithContext(ctx, metav1.ListOptions{})
		r.Must(err)
		listed, err := meta.ListAccessor(list)
		r.Must(err)
		r.Must(meta.EachListItem(list, func(item runtime.Object) error {
			h.add(resource, watch.Event{Type: watch.Added, Object: item})
			return nil
		}))
		events, err := watchtools.NewRetryWatcherWithContext(ctx, listed.GetResourceVersion(), source)
		r.Must(err)
		go func() {
			for event := range events.ResultChan() {
				h.add(resource, event)
			}
		}()
	}
	return h
}

func (h *history) add(resource string, event watch.Event) {
	o := fromAPI(event.Object)
	if o == nil {
		return
	}
	o.ManagedFields = nil
	v := version{revisionOf(o.ResourceVersion), o, time.Now()}
	at := ref{resource, o.Key()}
	if event.Type == watch.Deleted {
		v.object = nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.versions[at] = append(h.versions[at], v)
	h.reached[resource] = v.revision
}

// catchUp returns a revision up to which the history is whole.
func (s *site) catchUp() (whole int) {
	whole = endOfTime
	for resource, marker := range s.mark() {
		whole = min(whole, revisionOf(marker))
		s.Until("the history has caught up", func() bool {
			s.past.mu.Lock()
			defer s.past.mu.Unlock()
			return s.past.reached[resource] >= revisionOf(marker)
		})
	}
	return whole
}

// of returns the object's versions, oldest first.
func (h *history) of(r ref) []version {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clip(h.versions[r])
}

func (h *history) at(r ref, revision int) (o *Object) {
	for _, v := range h.of(r) {
		if v.revision <= revision {
			o = v.object
		}
	}
	return o
}

// instants returns the start of the span, and each revision in it at which one of the objects changed.
func (h *history) instants(within span, refs ...ref) []int {
	instants := []int{within.from}
	for _, r := range refs {
		for _, v := range h.of(r) {
			if within.from < v.revision && v.revision <= within.to {
				instants = append(instants, v.revision)
			}
		}
	}
	return instants
}

// change is an object's step from one version to the next.
type change struct {
	ref
	before, after version
}

// unchecked returns the changes before a revision that it has not returned yet.
func (h *history) unchecked(end int) (changes []change) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for at, versions := range h.versions {
		for ; h.checked[at] < len(versions) && versions[h.checked[at]].revision < end; h.checked[at]++ {
			c := change{ref: at, after: versions[h.checked[at]]}
			if h.checked[at] > 0 {
				c.before = versions[h.checked[at]-1]
			}
			changes = append(changes, c)
		}
	}
	return changes
}

// request is an entry of the audit log.
type request struct {
	Verb, RequestURI string
	User             struct{ Username string }
	ObjectRef        struct{ Resource, Namespace, Name string }
	ResponseStatus   struct{ Code int }
	RequestObject    *struct {
		Metadata      metav1.ObjectMeta
		Preconditions metav1.Preconditions
	}
	ResponseObject struct{ Metadata metav1.ObjectMeta }
}

// auditLog is read a piece at a time.
type auditLog struct {
	path   string
	offset int64
}

func (l *auditLog) more(r *Rig) (requests []request) {
	file, err := os.Open(l.path)
	r.Must(err)
	defer file.Close()
	_, err = file.Seek(l.offset, io.SeekStart)
	r.Must(err)
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return requests
		}
		l.offset += int64(len(line))
		requests = append(requests, request{})
		r.Must(json.Unmarshal(line, &requests[len(requests)-1]))
	}
}
