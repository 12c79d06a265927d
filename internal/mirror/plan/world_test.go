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
	objects    map[rules.Ref]*Object
	namespaces map[string]*rules.Namespace
	scope      rules.Scope
	incomplete bool
	// stale is the kind whose watcher is.
	stale rules.Kind

	certificates []*certmanager.Certificate
	// unlisted is set while the Certificates are not known.
	unlisted bool
}

func newWorld(objects ...*Object) *world {
	w := &world{objects: map[rules.Ref]*Object{}, namespaces: map[string]*rules.Namespace{}}
	for _, name := range []string{"vault", "app", "ops"} {
		w.namespaces[name] = &rules.Namespace{Name: name, Exists: rules.Yes, Labels: labels.Set{}}
	}
	for _, o := range objects {
		w.objects[o.Ref] = o
	}
	return w
}

func (w *world) World() World { return World{Source: w, Target: w, Scope: w.scope, Now: now} }

func (w *world) Object(ref rules.Ref) (*Object, bool) { return w.objects[ref], !w.incomplete }

func (w *world) Fresh(ref rules.Ref) bool { return ref.Kind != w.stale }

func (w *world) MirrorsOf(source rules.Ref) (mirrors []rules.Ref) {
	for ref, o := range w.objects {
		if o.Rules.Mirror != nil && o.Rules.Mirror.Source == source {
			mirrors = append(mirrors, ref)
		}
	}
	return mirrors
}

func (w *world) Namespaces([]rules.Hint) []*rules.Namespace {
	return slices.Collect(maps.Values(w.namespaces))
}

func (w *world) Namespace(name string) *rules.Namespace {
	if ns := w.namespaces[name]; ns != nil {
		return ns
	}
	return &rules.Namespace{Name: name, Exists: rules.Unknown}
}

func (w *world) AutoSources(mirror rules.Ref, _ *rules.Namespace) (sources []*Object) {
	for _, key := range slices.SortedFunc(maps.Keys(w.objects), rules.CompareRefs) {
		if o := w.objects[key]; slices.Contains(o.MirrorsIn(mirror.Namespace), mirror) {
			sources = append(sources, o)
		}
	}
	return sources
}

func (w *world) Certificates(secret rules.Ref) ([]*certmanager.Certificate, bool) {
	return slices.DeleteFunc(slices.Clone(w.certificates), func(c *certmanager.Certificate) bool { return c.Secret != secret }), !w.unlisted
}

var now = time.Unix(1e9, 0)

func (w *world) MissingSince(rules.Ref) time.Time { return now.Add(-time.Minute) }

// apply does what the API server would.
func (w *world) apply(d Decision) {
	if d.Action == Delete {
		delete(w.objects, d.Mirror)
		return
	}
	written := Stamp(d, time.Unix(0, 0))
	written.Rules = rules.Parse(written.Ref, written.Annotations)
	w.objects[d.Mirror] = written
}

type notes map[rules.Annotation]string

func refOf(text string) rules.Ref {
	namespace, name, _ := strings.Cut(text, "/")
	return rules.Ref{Kind: rules.KindSecret, Namespace: namespace, Name: name}
}

func object(key, value string, all ...notes) *Object {
	o := &Object{Ref: refOf(key), Version: "7", Body: NewBody(corev1.SecretTypeOpaque, &Content{Bytes: map[string][]byte{"value": []byte(value)}})}
	o.Annotations = map[string]string{}
	for _, n := range all {
		for annotation, text := range n {
			o.Annotations[string(annotation)] = text
		}
	}
	o.Rules = rules.Parse(o.Ref, o.Annotations)
	return o
}

func foreign(key string) *Object { return &Object{Ref: refOf(key), Foreign: true} }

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
