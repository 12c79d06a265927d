package plan

import (
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// world is a cluster in which everything has been read.
type world struct {
	objects    map[rules.Key]*Object
	namespaces map[string]*rules.Namespace
	scope      rules.Scope
	incomplete bool

	certificates []*certmanager.Certificate
	// unlisted is set while the Certificates are not known.
	unlisted bool
}

func newWorld(objects ...*Object) *world {
	w := &world{objects: map[rules.Key]*Object{}, namespaces: map[string]*rules.Namespace{}}
	for _, name := range []string{"vault", "app", "ops"} {
		w.namespaces[name] = &rules.Namespace{Name: name, Exists: rules.Yes, Labels: labels.Set{}}
	}
	for _, o := range objects {
		w.objects[o.Key] = o
	}
	return w
}

func (w *world) Kind() Kind                           { return Secret }
func (w *world) Scope() rules.Scope                   { return w.scope }
func (w *world) Object(key rules.Key) (*Object, bool) { return w.objects[key], !w.incomplete }

func (w *world) Namespace(name string) *rules.Namespace {
	if ns := w.namespaces[name]; ns != nil {
		return ns
	}
	return &rules.Namespace{Name: name, Exists: rules.Unknown}
}

func (w *world) Pushers(name string) (sources []*Object) {
	for _, key := range slices.SortedFunc(maps.Keys(w.objects), rules.CompareKeys) {
		if o := w.objects[key]; o.Rules.Pushes() && o.MirrorName() == name {
			sources = append(sources, o)
		}
	}
	return sources
}

func (w *world) Certificates(secret rules.Key) ([]*certmanager.Certificate, bool) {
	return slices.DeleteFunc(slices.Clone(w.certificates), func(c *certmanager.Certificate) bool { return c.Secret != secret }), !w.unlisted
}

var now = time.Unix(1e9, 0)

func (w *world) MissingSince(rules.Key) time.Time { return now.Add(-time.Minute) }

func (w *world) Now() time.Time { return now }

// apply does what the API server would.
func (w *world) apply(d Decision) {
	if d.Action == Delete {
		delete(w.objects, d.Mirror)
		return
	}
	written := Stamp(d, time.Unix(0, 0))
	written.Rules = rules.Parse(written.Key, written.Annotations)
	w.objects[d.Mirror] = written
}

type notes map[rules.Annotation]string

func keyOf(text string) rules.Key {
	namespace, name, _ := strings.Cut(text, "/")
	return rules.Key{Namespace: namespace, Name: name}
}

func object(key, value string, all ...notes) *Object {
	o := &Object{Key: keyOf(key), Version: "7", Body: NewBody(corev1.SecretTypeOpaque, &Content{Bytes: map[string][]byte{"value": []byte(value)}})}
	o.Annotations = map[string]string{}
	for _, n := range all {
		for annotation, text := range n {
			o.Annotations[string(annotation)] = text
		}
	}
	o.Rules = rules.Parse(o.Key, o.Annotations)
	return o
}

func with(o *Object, change func(*Object)) *Object {
	change(o)
	return o
}

var (
	allowed   = notes{rules.Allowed: "true"}
	pushed    = notes{rules.Allowed: "true", rules.AutoEnabled: "true"}
	direct    = notes{rules.Reflects: "vault/db"}
	automatic = notes{rules.Reflects: "vault/db", rules.AutoReflects: "True"}
)
