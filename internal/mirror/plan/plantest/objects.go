package plantest

import (
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// Notes are annotations.
type Notes map[annotation.Key]string

// The usual annotations. The source of both sorts of mirror is vault/db.
var (
	Allowed   = Notes{annotation.Allowed: "true"}
	Pushed    = Notes{annotation.Allowed: "true", annotation.AutoEnabled: "true"}
	Direct    = Notes{annotation.Reflects: "vault/db"}
	Automatic = Notes{annotation.Reflects: "vault/db", annotation.AutoReflects: "True"}
)

// Ref names the Secret called "namespace/name".
func Ref(path string) object.Ref {
	namespace, name, _ := strings.Cut(path, "/")
	return object.Ref{Kind: object.KindSecret, Namespace: namespace, Name: name}
}

// Secret has one key, called "value". Of two Notes with the same annotation, the later counts.
func Secret(path, value string, all ...Notes) *plan.Object {
	o := &plan.Object{Ref: Ref(path), Version: "7", Body: Body(map[string]string{"value": value})}
	o.Annotations = map[string]string{}
	for _, notes := range all {
		for key, text := range notes {
			o.Annotations[string(key)] = text
		}
	}
	return Parsed(o)
}

// ConfigMap has no data.
func ConfigMap(path string, all ...Notes) *plan.Object {
	return With(Secret(path, "", all...), func(o *plan.Object) {
		o.Ref.Kind = object.KindConfigMap
		o.Body = object.NewBody("", &object.Content{})
	})
}

// Foreign is a Secret that has no annotation meant for Reflector.
func Foreign(path string) *plan.Object { return &plan.Object{Ref: Ref(path), Foreign: true} }

// Body is the body of an opaque Secret.
func Body(data map[string]string) *object.Body {
	content := &object.Content{Bytes: map[string][]byte{}}
	for key, value := range data {
		content.Bytes[key] = []byte(value)
	}
	return object.NewBody(corev1.SecretTypeOpaque, content)
}

// With changes an object, and returns it.
func With(o *plan.Object, change func(*plan.Object)) *plan.Object {
	change(o)
	return Parsed(o)
}

// Parsed brings the object's Rules and Offers in step with the rest, and returns the object. The hub is called "hub".
func Parsed(o *plan.Object) *plan.Object {
	o.Rules = rules.ParseIn(o.Ref, o.Annotations, "hub")
	o.SetBody(o.Body)
	return o
}
