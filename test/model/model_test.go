package model

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/rig"
)

// answer is ordered so that min is AND, and max is OR.
type answer int

const (
	no answer = iota
	unknown
	yes
)

func when(holds bool) answer {
	if holds {
		return yes
	}
	return no
}

func boolean(o *Object, name string) answer {
	switch o.Annotation(name) {
	case "true":
		return yes
	case "", "false":
		return no
	default:
		return unknown
	}
}

func listed(list, name string) (a answer) {
	for entry := range strings.SplitSeq(list, ",") {
		if pattern, err := regexp.Compile("^(?:" + entry + ")$"); err != nil {
			a = max(a, unknown)
		} else {
			a = max(a, when(pattern.MatchString(name)))
		}
	}
	return a
}

// place is a namespace, whose object is nil while it does not exist.
type place struct {
	name   string
	object *Object
}

func (p place) open() bool { return p.object != nil && p.object.DeletionTimestamp == nil }

func (p place) passes(source *Object, annotation string) answer {
	list, selector := source.Annotation(annotation), source.Annotation(annotation+"-selector")
	if list == "" && selector == "" {
		return yes
	}
	label, value, _ := strings.Cut(selector, "=")
	return max(listed(list, p.name), when(selector != "" && p.object != nil && p.object.Labels[label] == value))
}

func allows(source *Object, p place) answer {
	if source == nil {
		return no
	}
	return min(boolean(source, "reflection-allowed"), p.passes(source, "reflection-allowed-namespaces"),
		yes-listed(source.Annotation("reflection-excluded-namespaces"), p.name))
}

func mirrorName(source *Object) string {
	return cmp.Or(source.Annotation("reflection-name-override"), source.Name)
}

// wants is about an automatic mirror of the given name.
func wants(source *Object, p place, name string) answer {
	if source == nil || !p.open() || isMirror(source) || name != mirrorName(source) || source.Key() == p.name+"/"+name {
		return no
	}
	return min(allows(source, p), boolean(source, "reflection-auto-enabled"), p.passes(source, "reflection-auto-namespaces"),
		yes-boolean(p.object, "reflection-auto-disabled"))
}

func gives(source *Object) Data {
	data := maps.Clone(source.Data)
	if keys := source.Annotation("reflection-keys"); keys != "" {
		maps.DeleteFunc(data, func(key, _ string) bool { return !slices.Contains(strings.Split(keys, ","), key) })
	}
	return data
}

func isMirror(o *Object) bool { return o.Annotation("reflects") != "" }

func isAutomatic(o *Object) bool {
	source := o.Annotation("reflects")
	return o.Annotation("auto-reflects") == "True" && source != o.Key() &&
		(strings.HasSuffix(source, "/"+o.Name) || isMirror(o) && o.Annotation("reflected-as") == o.Name)
}

// stuck reports whether no update can make the mirror hold what the source gives.
func stuck(mirror, source *Object) bool {
	return mirror.Immutable != nil && !maps.Equal(mirror.Data, gives(source)) || isAutomatic(mirror) && mirror.Type != source.Type
}

// state is the whole cluster at one time.
type state struct {
	objects    map[Kind]map[string]*Object
	namespaces map[string]*Object
}

func (r *run) snapshot() state {
	s := state{map[Kind]map[string]*Object{}, map[string]*Object{}}
	for _, kind := range Kinds {
		s.objects[kind] = map[string]*Object{}
		for _, o := range r.As(kind).List() {
			s.objects[kind][o.Key()] = o
		}
	}
	list, err := r.Client.CoreV1().Namespaces().List(r.Ctx(), metav1.ListOptions{})
	r.Must(err)
	for _, ns := range list.Items {
		s.namespaces[ns.Name] = &Object{ObjectMeta: ns.ObjectMeta}
	}
	return s
}

// divergence describes something that the controller has yet to do, or is nil.
func (s state) divergence() error {
	for kind, objects := range s.objects {
		for _, o := range objects {
			for name, ns := range s.namespaces {
				if key := name + "/" + mirrorName(o); objects[key] == nil && wants(o, place{name, ns}, mirrorName(o)) == yes {
					return fmt.Errorf("%s %s is missing, and %s wants it", kind, key, describe(o))
				}
			}
			if p := (place{o.Namespace, s.namespaces[o.Namespace]}); isMirror(o) && p.open() && !settled(o, p, objects) {
				return fmt.Errorf("%s %s is wrong for %s", kind, describe(o), describe(objects[o.Annotation("reflects")]))
			}
		}
	}
	return nil
}

func settled(mirror *Object, p place, objects map[string]*Object) bool {
	source := objects[mirror.Annotation("reflects")]
	if isAutomatic(mirror) {
		wanted := wants(source, p, mirror.Name)
		return wanted == unknown || wanted == yes && mirror.Type == source.Type && maps.Equal(mirror.Data, gives(source))
	}
	return allows(source, p) != yes || inCycle(mirror, objects) || stuck(mirror, source) || maps.Equal(mirror.Data, gives(source))
}

func inCycle(start *Object, objects map[string]*Object) bool {
	o := start
	for range objects {
		if o = objects[o.Annotation("reflects")]; o == nil || o == start {
			break
		}
	}
	return o == start
}

func describe(o *Object) string {
	if o == nil {
		return "(nothing)"
	}
	return strings.ReplaceAll(fmt.Sprintf("%s@%s %s %v %v immutable=%t", o.Key(), o.ResourceVersion, o.Type, o.Data, o.Annotations, o.Immutable != nil), Prefix, "")
}
