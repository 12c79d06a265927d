package model

import (
	"fmt"
	"maps"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/rig"
)

var (
	namespaces = []string{"n-0", "n-1", "n-2", "n-3", "n-4"}
	// homes are where sources mostly live, so that actions often meet one.
	homes     = []string{"n-0", "n-0", "n-0", "n-1"}
	lists     = []string{"n-1", "n-2,n-3", "n-[0-2]", `n-\d`, "n-4,*"}
	selectors = []string{"", "", "env=a", "env=b"}
)

// act draws everything before it looks at the cluster, so that a seed always gives the same steps.
func (r *run) act() {
	objects := r.As(pick(r, Secret, Secret, Secret, ConfigMap))
	home, anywhere := pick(r, homes...)+"/"+pick(r, r.names...), pick(r, namespaces...)+"/"+pick(r, r.names...)
	fresh := WithData(Data{"value": fmt.Sprint("v", r.actions), "private": fmt.Sprint("p", r.actions)})
	typed, rules, extra := Type(pick[corev1.SecretType](r, "Opaque", "Opaque", "Opaque", "example.com/other")), r.anyRules(), r.anyExtra()
	namespace, label := pick(r, namespaces...), pick(r, "env=a", "env=a", "env=b", "env-")
	flip := r.IntN(2) == 0

	switch n := r.IntN(100); {
	case n < 14:
		r.put(objects, "make a source of", home, typed, fresh, disown, rules)
	case n < 30:
		r.change(objects, "rotate", home, fresh)
	case n < 38:
		r.change(objects, "rotate and narrow", home, fresh, rules)
	case n < 46:
		r.change(objects, "annotate", home, extra)
	case n < 50:
		r.remove(objects, home)
	case n < 56:
		r.put(objects, "make a direct mirror of", anywhere, typed, disown, Reflects(home))
	case n < 59:
		r.put(objects, "make a link in a chain of", pick2(flip, home, anywhere), typed, disown, Allowed, Reflects(pick2(flip, anywhere, home)))
	case n < 64:
		r.put(objects, "make a foreign object of", anywhere, typed, fresh, disown)
	case n < 72:
		r.change(objects, "edit", anywhere, fresh)
	case n < 74:
		r.change(objects, "edit and freeze", anywhere, fresh, Immutable)
	case n < 83:
		r.remove(objects, anywhere)
	case n < 95:
		r.inNamespace(namespace, "label "+label, func() { r.Relabel(namespace, label) })
	case n < 98:
		change := "reflection-auto-disabled" + pick2(n == 95, "=true", "-")
		r.inNamespace(namespace, change, func() { r.Reannotate(namespace, change) })
	default:
		r.inNamespace(namespace, "delete", func() { r.removeNamespace(namespace) })
	}
}

func pick2[T any](first bool, a, b T) T {
	if first {
		return a
	}
	return b
}

func disown(o *Object) {
	maps.DeleteFunc(o.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, Prefix) })
}

func (r *run) anyRules() Edit {
	list, selector := pick(r, lists...), pick(r, selectors...)
	if r.IntN(2) == 0 && selector != "" {
		list = ""
	}
	return func(o *Object) {
		PushedTo(list)(o)
		Annotate("reflection-allowed-namespaces-selector", selector)(o)
	}
}

func (r *run) anyExtra() Edit {
	return pick(r,
		Annotate("reflection-allowed", pick(r, "true", "false", "yes")), Annotate("reflection-auto-enabled", pick(r, "true", "")),
		Annotate("reflection-auto-namespaces", pick(r, "", pick(r, lists...))), Annotate("reflection-auto-namespaces-selector", pick(r, selectors...)),
		Annotate("reflection-excluded-namespaces", pick(r, "", "n-2", "n-[13]")), Annotate("reflection-name-override", pick(r, "", pick(r, r.names...))),
		pick(r, Annotate("reflection-keys", "value"), Unannotate("reflection-keys")), Note("example.com/unrelated", fmt.Sprint(r.actions)))
}

// done notes a step. The API server may refuse one for a reason that the steps before it gave.
func (r *run) done(objects *Rig, what, key string, result *Object, err error) {
	if err != nil {
		require.True(r.t, apierrors.IsNotFound(err) || apierrors.IsInvalid(err) || apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err), err)
		r.note("%s %s %s: %s", what, objects.Kind, key, apierrors.ReasonForError(err))
		return
	}
	r.note("%s %s %s", what, objects.Kind, describe(result))
}

func (r *run) change(objects *Rig, what, key string, edits ...Edit) {
	result, err := objects.TryChange(key, edits...)
	r.done(objects, what, key, result, err)
}

// put creates the object, or else changes all but its type.
func (r *run) put(objects *Rig, what, key string, typed Edit, edits ...Edit) {
	result, err := objects.TryCreate(key, append(edits, typed)...)
	if apierrors.IsAlreadyExists(err) {
		result, err = objects.TryChange(key, edits...)
	}
	r.done(objects, what, key, result, err)
}

func (r *run) remove(objects *Rig, key string) {
	if o := objects.Get(key); o != nil {
		objects.DeleteVersion(o)
	}
	r.note("delete %s %s", objects.Kind, key)
}

// inNamespace makes the namespace instead, if it does not exist.
func (r *run) inNamespace(name, what string, do func()) {
	if _, err := r.Client.CoreV1().Namespaces().Get(r.Ctx(), name, metav1.GetOptions{}); apierrors.IsNotFound(err) {
		what, do = "create", func() { r.Namespace(name) }
	}
	do()
	r.note("namespace %s: %s", name, what)
}

// removeNamespace stands in for the namespace controller.
func (r *run) removeNamespace(name string) {
	r.Terminate(name)
	for _, kind := range Kinds {
		for _, object := range r.names {
			for o := r.As(kind).Get(name + "/" + object); o != nil; o = r.As(kind).Get(o.Key()) {
				r.As(kind).DeleteVersion(o)
			}
		}
	}
	r.RemoveNamespace(name)
}
