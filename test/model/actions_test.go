//go:build chart

package model

import (
	"fmt"
	"slices"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	. "github.com/reflector/reflector/test/harness/rig"
)

// ownKey is the key that users add to mirrors.
const ownKey = "mine"

// homes are where sources mostly live, so that actions often meet one.
var homes = []string{"n-0", "n-0", "n-0", "n-1"}

// namesOf lists those of a round's objects.
func namesOf(round int) (names []string) {
	for _, letter := range "abcdef" {
		names = append(names, fmt.Sprintf("%c%d", letter, round))
	}
	return names
}

// anyName mostly picks one of two, so that actions race. The third rests long enough for graces and waves to pass.
func (r *run) anyName() string { return namesOf(r.round)[pick(r, 0, 0, 0, 1, 1, 1, 2)] }

// anyTidyName picks one of the others, whose source has no mistake and no rival. Only there can "wait" often succeed.
func (r *run) anyTidyName() string { return namesOf(r.round)[pick(r, 3, 4, 5)] }

// action is something that a user does, with how often.
type action struct {
	weight int
	do     func()
}

// act draws nothing that depends on the clusters, so that a seed always gives the same steps.
func (r *run) act() {
	kind := pick(r, Secret, Secret, Secret, ConfigMap)
	name := r.anyName()
	all := slices.Concat(r.sourceActions(kind, name), r.mirrorActions(kind, name), r.tidyActions(kind),
		r.namespaceActions())
	total := 0
	for _, a := range all {
		total += a.weight
	}
	chosen := r.IntN(total)
	for _, a := range all {
		if chosen < a.weight {
			a.do()
			break
		}
		chosen -= a.weight
	}
	r.actions++
}

func (r *run) sourceActions(kind Kind, name string) []action {
	owner := actor{r, r.hub.As(kind)}
	tenant := actor{r, r.tenant.As(kind)}
	home := pick(r, homes...) + "/" + name
	source := ref{kind.Resource(), home}
	tenants := tenantNamespaces[0] + "/" + name
	rotate := func(edits ...Edit) {
		fresh := r.anyData(name)
		owner.change(home, append(edits, fresh)...)
		r.rotations[source] = append(r.rotations[source], fresh)
	}
	rollBack := func() {
		if rotations := r.rotations[source]; len(rotations) > 1 {
			owner.change(home, rotations[len(rotations)-2])
		}
	}
	return []action{
		{12, func() { owner.put(home, r.anyType(), r.anyData(name), disown, r.anyRules(lists), r.anyFeatures(kind)) }},
		{12, func() { rotate() }},
		{5, func() { rotate(r.anyRules(lists)) }},
		{3, func() { owner.change(home, setKey("value", r.token("val"))) }},
		{2, rollBack},
		{14, func() { owner.change(home, r.anyExtra(kind)) }},
		{3, func() { owner.remove(home) }},
		{1, func() { r.askWait(pick(r, r.replicas[:]...), source, time.Second) }},
		{1, func() { tenant.put(tenants, r.anyType(), r.anyData(name), r.anyRules(tenantsLists)) }},
		{1, func() { tenant.change(tenants, r.anyExtra(kind)) }},
	}
}

func (r *run) mirrorActions(kind Kind, name string) []action {
	either := pick(r, r.hub, r.hub, r.east)
	inHub := actor{r, r.hub.As(kind)}
	inEither := actor{r, either.As(kind)}
	home := pick(r, homes...) + "/" + name
	namespace := pick(r, namespaces...)
	anywhere := namespace + "/" + pick(r, name, name, r.anyName())
	flip := r.IntN(2) == 0
	link := pick2(flip, home, anywhere)
	linked := pick2(flip, anywhere, home)
	return []action{
		{4, func() { inHub.put(anywhere, Type(""), disown, Reflects(home), r.anyStub()) }},
		{3, func() {
			actor{r, r.hub.As(ConfigMap)}.put(anywhere, Type(""), disown, Annotate("reflects-secret", home), r.anyStub())
		}},
		{2, func() {
			inHub.put(link, r.anyType(), r.anyData(name), disown, Allowed, Reflects(linked), r.anyStub(), r.anyConsent(kind))
		}},
		{3, func() { inEither.put(anywhere, r.anyType(), r.anyData(name), disown) }},
		{4, func() { inEither.change(anywhere, r.anyData(name)) }},
		{2, func() { inEither.change(anywhere, r.anyData(name), Immutable) }},
		{1, func() { inEither.change(anywhere, Immutable) }},
		{4, func() { inEither.change(anywhere, r.addOwnKey(flip)) }},
		{7, func() { inEither.remove(anywhere) }},
		{4, func() {
			r.inNamespace(either, namespace, func() { either.toggleUse(ref{kind.Resource(), anywhere}, flip) })
		}},
	}
}

// tidyActions are those of a careful owner and of that owner's users.
func (r *run) tidyActions(kind Kind) []action {
	name := r.anyTidyName()
	kind = pick2(name[0] == 'f', kind, Secret)
	owner := actor{r, r.hub.As(kind)}
	source := ref{kind.Resource(), "n-0/" + name}
	mirror := ref{kind.Resource(), pick(r, namespaces[1:]...) + "/" + name}
	either := pick(r, r.hub, r.hub, r.east)
	rotateAndWait := func() {
		owner.change(source.key, r.anyData(name))
		r.askWait(pick(r, r.replicas[:]...), source, pick(r, 0, time.Second, 10*time.Second))
	}
	return []action{
		{3, func() {
			owner.put(source.key, Type(corev1.SecretTypeDockerConfigJson), r.anyData(name), r.anyTidyRules(kind))
		}},
		{2, rotateAndWait},
		{3, func() { owner.change(source.key, r.anyData(name)) }},
		{1, func() { owner.change(source.key, optional("reflection-paused", r.rarely(3, "true"))) }},
		{1, func() { owner.put(mirror.key, Type(""), Reflects(source.key)) }},
		{2, func() { actor{r, either.As(kind)}.remove(mirror.key) }},
		{2, func() { r.inNamespace(either, mirror.namespace(), func() { either.toggleUse(mirror, false) }) }},
	}
}

func (r *run) namespaceActions() []action {
	either := pick(r, r.hub, r.hub, r.east)
	namespace := pick(r, namespaces...)
	account := pick(r, "default", "builder")
	pullSecrets := pick(r, `null`, `[{"name":"theirs"}]`, fmt.Sprintf(`[{"name":%q}]`, r.anyName()))
	label := pick(r, "env=a", "env=a", "env=b", "env-")
	optOut := "reflection-auto-disabled" + pick(r, "=true", "-", "-", "-")
	return []action{
		{3, func() { r.setPullSecrets(namespace, account, pullSecrets) }},
		{1, func() {
			r.expect(r.hub.Client.CoreV1().ServiceAccounts(namespace).Delete(r.hub.Ctx(), account, metav1.DeleteOptions{}))
		}},
		{8, func() { r.inNamespace(either, namespace, func() { either.Relabel(namespace, label) }) }},
		{3, func() { r.inNamespace(either, namespace, func() { either.Reannotate(namespace, optOut) }) }},
		{1, func() { r.inNamespace(either, namespace, func() { either.removeNamespace(namespace) }) }},
	}
}

// expect takes the result of a step. The API server may refuse one for a reason that the steps before it gave.
func (r *run) expect(err error) {
	require.True(r.t, err == nil || apierrors.IsNotFound(err) || apierrors.IsInvalid(err) ||
		apierrors.IsAlreadyExists(err) || apierrors.IsForbidden(err), err)
}

// actor is a user who works on one kind in one cluster.
type actor struct {
	run     *run
	objects *Rig
}

func (a actor) change(key string, edits ...Edit) {
	_, err := a.objects.TryChange(key, edits...)
	a.run.expect(err)
}

// put creates the object, or else changes all but its type.
func (a actor) put(key string, typed Edit, edits ...Edit) {
	_, err := a.objects.TryCreate(key, append([]Edit{typed}, edits...)...)
	if apierrors.IsAlreadyExists(err) {
		_, err = a.objects.TryChange(key, edits...)
	}
	a.run.expect(err)
}

func (a actor) remove(key string) {
	if o := a.objects.Get(key); o != nil {
		a.objects.DeleteVersion(o)
	}
}

// setPullSecrets replaces them, or makes the account if it does not exist.
func (r *run) setPullSecrets(namespace, name, list string) {
	accounts := r.hub.Client.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Patch(r.hub.Ctx(), name, types.MergePatchType, []byte(`{"imagePullSecrets":`+list+`}`),
		metav1.PatchOptions{})
	if apierrors.IsNotFound(err) {
		_, err = accounts.Create(r.hub.Ctx(), &corev1.ServiceAccount{
			ObjectMeta: metav1.ObjectMeta{Name: name, Labels: Data{"theirs": "kept"}},
		}, metav1.CreateOptions{})
	}
	r.expect(err)
}

// inNamespace makes the namespace instead, if it does not exist.
func (r *run) inNamespace(s *site, name string, do func()) {
	if s.hasNamespace(name) {
		do()
	} else {
		s.createNamespace(name)
	}
}
