package integration

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestMirrorInUseStaysUntilItsLastUserGoes(t *testing.T) {
	r := dedicated(t)
	r.Patience = 2 * time.Minute
	configMaps := r.As(ConfigMap)
	r.Namespaces("served", "routed", "edge", "done", "idle")
	everywhere := []string{"app", "ops", "served", "routed", "done", "idle"}
	for _, kind := range Kinds {
		r.As(kind).Create("vault/db", Value("one"), PushedTo(strings.Join(everywhere, ",")))
	}
	r.CreatePod("app/web", "db")
	configMaps.CreatePod("ops/worker", "db")
	r.CreateIngress("served/site", "db")
	r.CreateGateway("edge/public", "routed/db")
	r.CreatePod("done/job", "db")
	r.FinishPod("done/job")
	r.CreatePod("idle/other", "another")
	c := r.Start()
	l := reader(r)
	r.AwaitCopies("db", "one", everywhere...)
	configMaps.AwaitCopies("db", "one", everywhere...)
	users := faultproxy.Resource("pods", "ingresses", "gateways")
	assert.Zero(t, c.Proxy.Count(users), "no deletion is due")

	narrowed := []Edit{Value("two"), PushedTo("nowhere")}
	planned := l.Run("plan", "-f", file(t, Manifest(Secret, "vault/db", narrowed...))).Stdout
	assert.Regexp(t, `hold +secret +app +db .*pod app/web`, planned)
	assert.Contains(t, planned, "3 to delete, 3 held")
	r.Change("vault/db", narrowed...)
	configMaps.Delete("vault/db")
	r.AwaitCopies("db", "one", "app", "served", "routed")
	configMaps.AwaitCopies("db", "one", "ops")
	r.AwaitWarning("vault/db", "MirrorInUse", "app (pod app/web)", "served (ingress served/site)", "gateway edge/public")
	configMaps.AwaitWarning("ops/db", "MirrorInUse", "pod ops/worker")
	c.AwaitMetric(4, "reflector_mirrors", "state=blocked")
	status := l.Run("status")
	assert.Equal(t, 1, status.Status)
	assert.Contains(t, status.Stdout, "in use in app (pod app/web)")
	assert.Contains(t, l.Run("status", "-o=json").Stdout, `"keptBy": "pod ops/worker"`)
	assert.Equal(t, noChanges, l.Run("plan"))
	assert.Equal(t, []string{"served/db"}, deletedByFix(t, r, explains(r, l, "served/db", "", "ingress served/site")))

	r.FinishPod("app/web")
	r.Must(r.Client.CoreV1().Pods("ops").Delete(t.Context(), "worker", metav1.DeleteOptions{}))
	r.AwaitCopies("db", "one", "routed")
	configMaps.AwaitCopies("db", "")
	assert.Zero(t, c.Proxy.Count(users.And(faultproxy.Verb("watch"))))
	assert.Empty(t, c.Lines("no right to list"))
}

func TestMirrorWithOwnKeysStays(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Start()
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		data := Data{"value": "one", "store.jks": planted}
		r.Change("app/db", WithData(data), Annotate("reflection-own-keys", "store.jks"))
		r.Change("ops/db", Annotate("reflection-own-keys", "value,absent"))
		r.Change("vault/db", PushedTo("nowhere"))
		r.AwaitGone("ops/db")
		r.AwaitWarning("vault/db", "MirrorInUse", "app (own key store.jks)")
		assert.Contains(t, reader(r).Run("status").Stdout, "in use in app (own key store.jks)")
		assert.Equal(t, data, r.Get("app/db").Data)
		r.Change("app/db", Value("one"))
		r.AwaitGone("app/db")
	})
}

func TestWithoutTheRightToLookTheDeadlineDecides(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().Without("pods").Without("gateways")
	r.CreatePod("app/web", "db")
	r.CreateIngress("ops/site", "db")
	c := r.Start()
	for range 2 {
		r.Create("vault/db", Value("one"), PushedTo("app,ops,default"))
		r.AwaitCopies("db", "one", "app", "ops", "default")
		r.Delete("vault/db")
		r.AwaitCopies("db", "one", "ops")
	}
	assert.Len(t, c.Lines("no right to list"), 1)
	assert.Len(t, c.Lines("no right to list gateways, pods"), 1)
	blind := r.As(Secret)
	blind.Role = ReadOnlyRole().Without("ingresses")
	assert.Contains(t, blind.Link().Run("plan").Stderr, "no right to list ingresses")
}

func TestFailedLookForUsersDeletesNothingAndStopsNothingElse(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	r.AwaitCopies("db", "one", "app", "ops")
	end := c.Proxy.Inject(faultproxy.Resource("pods"), faultproxy.Answer(http.StatusInternalServerError, 0))
	r.Change("vault/db", Value("two"), PushedTo("ops"))
	r.Await("ops/db", "two")
	r.AwaitWarning("vault/db", "MirrorInUse", "may be in use: cannot list pods")
	assert.Equal(t, "one", r.Get("app/db").Value())
	end()
	r.AwaitGone("app/db")
}

func TestManyDeletionsFindTheirUsersHoweverManyPodsThereAre(t *testing.T) {
	r := dedicated(t)
	tenants := Numbered("t", 60)
	r.Namespaces(tenants...)
	r.CreatePod("t-59/web", "db")
	r.CreateIngress("t-58/site", "db")
	deleteAll := func() (podLists int) {
		c := r.Start()
		defer c.Stop()
		r.Create("vault/db", Value("one"), PushedTo("t-.*"))
		r.AwaitCopies("db", "one", tenants...)
		r.Delete("vault/db")
		c.AwaitMetric(2, "reflector_mirrors", "state=blocked")
		r.AwaitCopies("db", "one", "t-58", "t-59")
		return c.Proxy.Count(faultproxy.Resource("pods"))
	}
	assert.Less(t, deleteAll(), len(tenants), "one page has all the pods")

	t.Log("more than a page, in the cluster and in the one namespace")
	Each(r, 260, func(i int) { r.CreatePod(fmt.Sprint("t-59/other-", i), "another") })
	assert.Greater(t, deleteAll(), len(tenants))
}
