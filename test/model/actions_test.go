package model

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/reflector/reflector/test/harness/rig"
)

var (
	// homes are where sources mostly live, so that actions often meet one.
	homes     = []string{"n-0", "n-0", "n-0", "n-1"}
	lists     = []string{"n-1", "n-2,n-3", "n-[0-2]", `n-\d`, "n-4,*"}
	selectors = []string{"", "", "env=a", "env=b"}
	// mappings include ones under which two keys have one name, unless a filter drops one of them.
	mappings = []string{"", "", "value:renamed", "value:one,value:two", "private:value"}
)

// act draws everything before it looks at the clusters, so that a seed always gives the same steps.
func (r *run) act() {
	kind := pick(r, Secret, Secret, Secret, ConfigMap)
	either := pick(r, r.hub, r.hub, r.east)
	inHub := actor{r, r.hub.As(kind), ""}
	inEither := actor{r, either.As(kind), either.name}
	home := pick(r, homes...) + "/" + pick(r, r.names...)
	anywhere := pick(r, namespaces...) + "/" + pick(r, r.names...)
	typed := Type(pick(r, corev1.SecretTypeOpaque, corev1.SecretTypeOpaque, corev1.SecretTypeDockerConfigJson,
		"example.com/other"))
	fresh := r.anyData()
	rules := r.anyRules()
	features := r.anyFeatures(kind)
	extra := r.anyExtra(kind)
	mapped := Annotate("reflection-key-mapping", pick(r, mappings...))
	consent := r.anyConsent(kind)
	namespace := pick(r, namespaces...)
	label := pick(r, "env=a", "env=a", "env=b", "env-")
	flip := r.IntN(2) == 0
	account := pick(r, "default", "builder")
	pullSecrets := pick(r, `null`, `[{"name":"theirs"}]`, fmt.Sprintf(`[{"name":%q}]`, pick(r, r.names...)))

	switch n := r.IntN(100); {
	case n < 14:
		inHub.put("make a source of", home, typed, fresh, disown, rules, features)
	case n < 26:
		inHub.change("rotate", home, fresh)
	case n < 33:
		inHub.change("rotate and narrow", home, fresh, rules)
	case n < 47:
		inHub.change("annotate", home, extra)
	case n < 51:
		inHub.remove(home)
	case n < 55:
		inHub.put("make a direct mirror of", anywhere, Type(""), disown, Reflects(home), mapped)
	case n < 58:
		actor{r, r.hub.As(ConfigMap), ""}.put("pull a Secret into", anywhere, typed, disown,
			Annotate("reflects-secret", home), mapped)
	case n < 61:
		inHub.put("make a link in a chain of", pick2(flip, home, anywhere), typed, fresh, disown, Allowed,
			Reflects(pick2(flip, anywhere, home)), mapped, consent)
	case n < 65:
		inEither.put("make a foreign object of", anywhere, typed, fresh, disown)
	case n < 71:
		inEither.change("edit", anywhere, fresh)
	case n < 73:
		inEither.change("edit and freeze", anywhere, fresh, Immutable)
	case n < 80:
		inEither.remove(anywhere)
	case n < 83:
		r.setPullSecrets(namespace, account, pullSecrets)
	case n < 84:
		err := r.hub.Client.CoreV1().ServiceAccounts(namespace).Delete(r.hub.Ctx(), account, metav1.DeleteOptions{})
		r.noteResult(err, "delete the account %s/%s", namespace, account)
	case n < 95:
		r.inNamespace(either, namespace, "label "+label, func() { either.Relabel(namespace, label) })
	case n < 98:
		change := "reflection-auto-disabled" + pick2(n == 95, "=true", "-")
		r.inNamespace(either, namespace, change, func() { either.Reannotate(namespace, change) })
	default:
		r.inNamespace(either, namespace, "delete", func() { either.removeNamespace(namespace) })
	}
	r.actions++
	if r.actions%4 == 0 {
		r.tick()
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

func together(edits ...Edit) Edit {
	return func(o *Object) {
		for _, edit := range edits {
			edit(o)
		}
	}
}

// optional sets an annotation, or removes it for an empty value.
func optional(name, value string) Edit {
	return pick2(value == "", Unannotate(name), Annotate(name, value))
}

// anyData has values that no other action uses, so that each can be traced.
func (r *run) anyData() Edit {
	private := pick(r, "p%d", "p%d", "-----BEGIN PRIVATE KEY-----%d")
	return WithData(Data{
		"value":                    fmt.Sprint("v", r.actions),
		"private":                  fmt.Sprintf(private, r.actions),
		corev1.DockerConfigJsonKey: fmt.Sprintf(`{"n":%d}`, r.actions),
	})
}

func (r *run) anyRules() Edit {
	list := pick(r, lists...)
	selector := pick(r, selectors...)
	if r.IntN(2) == 0 && selector != "" {
		list = ""
	}
	return together(PushedTo(list), Annotate("reflection-allowed-namespaces-selector", selector))
}

func (r *run) anyConsent(kind Kind) Edit {
	return optional("reflection-configmap-keys",
		pick2(kind == Secret, pick(r, "", "value", "value", "value,private", "private"), ""))
}

// features returns an edit for each, which turns it on about half of the time.
func (r *run) features(kind Kind) []Edit {
	ofSecret := func(name, value string) Edit { return optional(name, pick2(kind == Secret, value, "")) }
	return []Edit{
		optional("reflection-clusters", pick(r, "", "", "east", "east", "east", "typo")),
		optional("reflection-keep-on-delete", pick(r, "", "", "true")),
		r.anyConsent(kind), ofSecret("reflection-auto-configmap", pick(r, "", pick(r, r.names...))),
		ofSecret("reflection-service-accounts", pick(r, "", "default", "default,builder", "b.*")),
	}
}

func (r *run) anyFeatures(kind Kind) Edit { return together(r.features(kind)...) }

func (r *run) anyExtra(kind Kind) Edit {
	return pick(r, slices.Concat(r.features(kind), []Edit{
		Annotate("reflection-allowed", pick(r, "true", "false", "yes")),
		Annotate("reflection-auto-enabled", pick(r, "true", "")),
		Annotate("reflection-auto-namespaces", pick(r, "", pick(r, lists...))),
		Annotate("reflection-auto-namespaces-selector", pick(r, selectors...)),
		Annotate("reflection-excluded-namespaces", pick(r, "", "n-2", "n-[13]")),
		Annotate("reflection-name-override", pick(r, "", pick(r, r.names...))),
		optional("reflection-keys", pick(r, "", "value", "private,"+corev1.DockerConfigJsonKey)),
		Annotate("reflection-auto-key-mapping", pick(r, mappings...)),
		Note("example.com/unrelated", fmt.Sprint(r.actions)),
	})...)
}

// noteResult notes a step. The API server may refuse one for a reason that the steps before it gave.
func (r *run) noteResult(err error, format string, args ...any) {
	require.True(r.t, err == nil || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) ||
		apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err), err)
	r.note("%s %s", fmt.Sprintf(format, args...), apierrors.ReasonForError(err))
}

// actor is a user who works on one kind in one cluster.
type actor struct {
	run     *run
	objects *Rig
	cluster string
}

func (a actor) done(what, key string, result *Object, err error) {
	a.run.noteResult(err, "%s %s %s %s: %s", what, a.cluster, a.objects.Kind, key, describe(result))
}

func (a actor) change(what, key string, edits ...Edit) {
	result, err := a.objects.TryChange(key, edits...)
	a.done(what, key, result, err)
}

// put creates the object, or else changes all but its type.
func (a actor) put(what, key string, typed Edit, edits ...Edit) {
	result, err := a.objects.TryCreate(key, append(edits, typed)...)
	if apierrors.IsAlreadyExists(err) {
		result, err = a.objects.TryChange(key, edits...)
	}
	a.done(what, key, result, err)
}

func (a actor) remove(key string) {
	o := a.objects.Get(key)
	if o != nil {
		a.objects.DeleteVersion(o)
	}
	a.done("delete", key, o, nil)
}

// setPullSecrets replaces them, or makes the account if it does not exist.
func (r *run) setPullSecrets(namespace, name, list string) {
	accounts := r.hub.Client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Patch(r.hub.Ctx(), name, types.MergePatchType, []byte(`{"imagePullSecrets":`+list+`}`),
		metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		list = "none, in a new account"
		_, err = accounts.Create(r.hub.Ctx(), &corev1.ServiceAccount{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: Data{"theirs": "kept"}},
		}, metav1.CreateOptions{})
	}
	r.noteResult(err, "set the pull secrets of %s/%s to %s", namespace, name, list)
}

// inNamespace makes the namespace instead, if it does not exist.
func (r *run) inNamespace(s *site, name, what string, do func()) {
	if !s.hasNamespace(name) {
		what = "create"
		do = func() { s.createNamespace(name) }
	}
	do()
	r.note("namespace %s %s: %s", s.name, name, what)
}
