package model

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	watchtools "k8s.io/client-go/tools/watch"

	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/rig"
)

// ref is a resource, and "namespace/name".
type ref struct{ resource, key string }

func namespaceRef(name string) ref { return ref{"namespaces", "/" + name} }

// version is an object from a revision of etcd on. It is nil once deleted.
type version struct {
	revision int
	object   *Object
}

// history is every version of every object. The audit log says who wrote, but
// only etcd's revisions say in what order.
type history struct {
	mu       sync.Mutex
	versions map[ref][]version
	// checked counts the versions of each object that check has been through.
	checked map[ref]int
	markers int
}

func revisionOf(resourceVersion string) int {
	revision, _ := strconv.Atoi(resourceVersion)
	return revision
}

func record(r *run) *history {
	h := &history{versions: map[ref][]version{}, checked: map[ref]int{}}
	for _, resource := range []string{"secrets", "configmaps", "namespaces"} {
		source := cache.NewListWatchFromClient(r.Client.CoreV1().RESTClient(), resource, "", fields.Everything())
		list, err := source.ListWithContext(r.Ctx(), metav1.ListOptions{})
		r.Must(err)
		listed, err := meta.ListAccessor(list)
		r.Must(err)
		events, err := watchtools.NewRetryWatcherWithContext(r.t.Context(), listed.GetResourceVersion(), source)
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
	o := FromAPI(event.Object)
	if ns, ok := event.Object.(*corev1.Namespace); ok {
		o = &Object{ObjectMeta: ns.ObjectMeta}
	}
	if o == nil {
		return
	}
	v, at := version{revisionOf(o.ResourceVersion), o}, ref{resource, o.Key()}
	if event.Type == watch.Deleted {
		v.object = nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.versions[at] = append(h.versions[at], v)
}

// catchUp returns a revision up to which the history is whole.
func (h *history) catchUp(r *run) (revision int) {
	h.markers++
	name := fmt.Sprint("marker-", h.markers)
	revision = revisionOf(r.Create("default/" + name).ResourceVersion)
	r.As(ConfigMap).Create("default/" + name)
	r.Relabel("default", "marker="+name)
	r.Until("the history has caught up", func() bool {
		h.mu.Lock()
		defer h.mu.Unlock()
		labelled := slices.ContainsFunc(h.versions[namespaceRef("default")], func(v version) bool { return v.object.Labels["marker"] == name })
		return labelled && h.versions[ref{"secrets", "default/" + name}] != nil && h.versions[ref{"configmaps", "default/" + name}] != nil
	})
	return revision
}

func (h *history) at(r ref, revision int) (o *Object) {
	for _, v := range h.versions[r] {
		if v.revision <= revision {
			o = v.object
		}
	}
	return o
}

// ever reports whether the source and the namespace passed the test together, at any revision in the span.
func (h *history) ever(source ref, namespace string, from, to int, holds func(*Object, place) bool) bool {
	instants := slices.Concat([]version{{revision: from}}, h.versions[source], h.versions[namespaceRef(namespace)])
	return slices.ContainsFunc(instants, func(v version) bool {
		return from <= v.revision && v.revision <= to && holds(h.at(source, v.revision), place{namespace, h.at(namespaceRef(namespace), v.revision)})
	})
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

func (l *auditLog) more(r *run) (requests []request) {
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
