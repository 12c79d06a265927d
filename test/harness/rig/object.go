package rig

import (
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"
)

// Prefix starts each of Reflector's annotations.
const Prefix = "reflector.v1.k8s.emberstack.com/"

// Kind is Secret or ConfigMap.
type Kind string

// The kinds.
const (
	Secret    Kind = "Secret"
	ConfigMap Kind = "ConfigMap"
)

// Kinds lists both.
var Kinds = []Kind{Secret, ConfigMap}

// Singular is the kind as kubectl spells it.
func (k Kind) Singular() string { return strings.ToLower(string(k)) }

// Resource is the kind as roles spell it.
func (k Kind) Resource() string { return k.Singular() + "s" }

// Data is an object's data.
type Data = map[string]string

// Object is a Secret or a ConfigMap.
type Object struct {
	metav1.ObjectMeta
	Type      corev1.SecretType
	Immutable *bool
	Data      Data
	Binary    map[string][]byte
}

// Key is "namespace/name".
func (o *Object) Key() string { return o.Namespace + "/" + o.Name }

// Value is what the edit of that name set.
func (o *Object) Value() string { return o.Data["value"] }

// Annotation returns one of Reflector's annotations.
func (o *Object) Annotation(name string) string { return o.Annotations[Prefix+name] }

// API converts the object for a client.
func (o *Object) API(kind Kind) runtime.Object {
	typeMeta := metav1.TypeMeta{APIVersion: "v1", Kind: string(kind)}
	if kind == ConfigMap {
		return &corev1.ConfigMap{
			TypeMeta:   typeMeta,
			ObjectMeta: o.ObjectMeta,
			Immutable:  o.Immutable,
			Data:       o.Data,
			BinaryData: o.Binary,
		}
	}
	secret := &corev1.Secret{
		TypeMeta:   typeMeta,
		ObjectMeta: o.ObjectMeta,
		Immutable:  o.Immutable,
		Type:       o.Type,
		Data:       map[string][]byte{},
	}
	for key, value := range o.Data {
		secret.Data[key] = []byte(value)
	}
	return secret
}

// Manifest is a YAML document that declares "namespace/name".
func Manifest(kind Kind, key string, edits ...Edit) string {
	text, err := yaml.Marshal(build(key, edits).API(kind))
	if err != nil {
		panic(err)
	}
	return "---\n" + string(text)
}

// FromAPI returns nil for any other kind.
func FromAPI(object runtime.Object) *Object {
	switch o := object.(type) {
	case *corev1.ConfigMap:
		return &Object{ObjectMeta: o.ObjectMeta, Immutable: o.Immutable, Data: o.Data, Binary: o.BinaryData}
	case *corev1.Secret:
		converted := &Object{ObjectMeta: o.ObjectMeta, Immutable: o.Immutable, Type: o.Type}
		for key, value := range o.Data {
			set(&converted.Data, key, string(value))
		}
		return converted
	default:
		return nil
	}
}

// Edit changes an object.
type Edit func(*Object)

func build(key string, edits []Edit) *Object {
	o := &Object{}
	o.Namespace, o.Name, _ = strings.Cut(key, "/")
	o.apply(edits)
	return o
}

func (o *Object) apply(edits []Edit) {
	for _, edit := range edits {
		edit(o)
	}
}

func set(m *map[string]string, key, value string) {
	if *m == nil {
		*m = map[string]string{}
	}
	(*m)[key] = value
}

// Value makes the data a single key.
func Value(value string) Edit { return WithData(Data{"value": value}) }

// WithData replaces the data.
func WithData(data Data) Edit { return func(o *Object) { o.Data = maps.Clone(data) } }

// Type sets a Secret's type.
func Type(t corev1.SecretType) Edit { return func(o *Object) { o.Type = t } }

// Label sets a label.
func Label(key, value string) Edit { return func(o *Object) { set(&o.Labels, key, value) } }

// Note sets an annotation of someone else's.
func Note(key, value string) Edit { return func(o *Object) { set(&o.Annotations, key, value) } }

// Annotate sets one of Reflector's annotations.
func Annotate(name, value string) Edit { return Note(Prefix+name, value) }

// Unannotate removes one of Reflector's annotations.
func Unannotate(name string) Edit { return func(o *Object) { delete(o.Annotations, Prefix+name) } }

// Finalizers replaces the finalizers.
func Finalizers(names ...string) Edit { return func(o *Object) { o.Finalizers = names } }

// Reflects makes a direct mirror.
func Reflects(source string) Edit { return Annotate("reflects", source) }

// Immutable freezes the data.
func Immutable(o *Object) { o.Immutable = new(true) }

// Allowed permits mirrors everywhere.
func Allowed(o *Object) { Annotate("reflection-allowed", "true")(o) }

// Pushed asks for automatic mirrors wherever they are allowed.
func Pushed(o *Object) { o.apply([]Edit{Allowed, Annotate("reflection-auto-enabled", "true")}) }

// AllowedIn permits mirrors in a list of namespaces.
func AllowedIn(list string) Edit {
	return func(o *Object) { o.apply([]Edit{Allowed, Annotate("reflection-allowed-namespaces", list)}) }
}

// PushedTo asks for automatic mirrors in a list of namespaces, and allows no others.
func PushedTo(list string) Edit { return func(o *Object) { o.apply([]Edit{Pushed, AllowedIn(list)}) } }

// PushedWhere is PushedTo for a selector.
func PushedWhere(selector string) Edit {
	return func(o *Object) { o.apply([]Edit{Pushed, Annotate("reflection-allowed-namespaces-selector", selector)}) }
}
