package integration

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// This file has wait --pods.

// restart starts the pods' containers in a second of their own, so that nothing before or after can be mistaken.
func restart(r *Rig, pods ...string) {
	started := r.NextSecond()
	for _, pod := range pods {
		r.StartPod(pod, started)
	}
	r.NextSecond()
}

func TestWaitForPodsEndsWithTheLastRestart(t *testing.T) {
	t.Parallel()
	for _, kind := range Kinds {
		t.Run(string(kind), func(t *testing.T) { testWaitForPods(t, dedicated(t).As(kind)) })
	}
}

func testWaitForPods(t *testing.T, r *Rig) {
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedTo("app,ops"), Annotate("reflection-labels", "true"))
	r.AwaitCopies("db", "one", "app", "ops")
	r.CreateDeployment("app/web", ByEnvironment, 2)
	r.CreatePodFrom("app/follows", ByVolume)
	r.CreatePodFrom("app/pending", ByEnvironment)
	r.CreatePodFrom("app/migrated", `{containers: [{name: main, image: none}],
  initContainers: [{name: init, image: none, envFrom: [{KINDRef: {name: db}}]}]}`)
	r.CreatePodFrom("ops/queue-0", BySubPath, OwnedBy("apps/v1", "StatefulSet", "queue"))
	r.CreatePodFrom("ops/custom-0", ByEnvironment, OwnedBy("example.com/v1", "StatefulSet", "custom"))
	r.CreatePodFrom("vault/own", ByEnvironment)
	readOnce := []string{"app/web-h1-0", "app/web-h1-1", "ops/queue-0", "ops/custom-0", "vault/own"}
	restart(r, append(readOnce, "app/follows", "app/migrated")...)

	admin := reader(r)
	team := teamIn(r, TeamRole(), "app")
	source := r.Kind.Singular() + "/db"
	asTeam := func() Result { return team.Run("wait", source, "-n", "app", "--pods", "--timeout=0s") }
	const allNew = ", and no running container has an older value from its environment or a subPath.\n"
	changeMetadata := func(label string) {
		r.Change("vault/db", Label("stage", label), Note("example.com/note", label))
		for _, mirror := range []string{"app/db", "ops/db"} {
			r.AwaitThat(mirror, func(o *Object) bool { return o.Labels["stage"] == label })
		}
		r.Change("app/db", Label("theirs", label))
		c.CatchUp()
	}

	for _, value := range []string{planted, "three"} {
		changeMetadata("before-" + value[:1])
		assertPasses(t, lookOnce(r, admin, "db", "--pods"), allNew)
		assertPasses(t, asTeam(), allNew, "That is all that was checked")

		r.Change("vault/db", Value(value))
		r.AwaitCopies("db", value, "app", "ops")
		changeMetadata("after-" + value[:1])
		assertPasses(t, lookOnce(r, admin, "db"))
		stale := lookOnce(r, admin, "db", "--pods")
		assertFails(t, stale,
			"deployment/web in app: old value in web-h1-0, web-h1-1: started before the data of "+r.Kind.Singular()+" app/db changed",
			"pod/own in vault: old value in own",
			"  kubectl rollout restart deployment/web -n app\n", "  kubectl rollout restart statefulset/queue -n ops\n",
			"  kubectl delete pod custom-0 -n ops\n", "  kubectl delete pod own -n vault  # and create it again",
			", and 5 pods may still have an old value.\n")
		assertNoLeak(t, "wait", stale.Stdout+lookOnce(r, admin, "db", "--pods", "-o=json").Stdout)
		assertFails(t, asTeam(), "  kubectl rollout restart deployment/web -n app\n", "2 pods may")

		restart(r, readOnce[1:]...)
		lists := admin.Proxy.Count(faultproxy.Resource("pods").And(faultproxy.In("app")))
		done := make(chan Result, 1)
		go func() { done <- admin.Run("wait", source, "-n", "vault", "--pods") }()
		r.Until("wait has looked twice", func() bool {
			return admin.Proxy.Count(faultproxy.Resource("pods").And(faultproxy.In("app"))) >= lists+2
		})
		assert.Empty(t, done)
		restart(r, readOnce[0])
		assertPasses(t, <-done, allNew)
	}
	assert.Zero(t, admin.Proxy.Count(faultproxy.Verb("create", "update", "patch", "delete")))
	assert.Zero(t, c.Proxy.Count(faultproxy.Resource("pods", "replicasets", "jobs")), "the controller has no part in it")
}

func TestWaitForPodsSaysWhatItCannotKnow(t *testing.T) {
	r := dedicated(t)
	admin := reader(r)
	look := func(l *Link) Result { return lookOnce(r, l, "db", "--pods") }
	longAgo := time.Now().Add(-time.Hour)
	source := r.Create("vault/db", Value("one"), PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"))
	r.Create("app/db", Value("one"), Reflects("vault/db"), Annotate("auto-reflects", "True"),
		Annotate("reflected-version", source.ResourceVersion), Annotate("reflected-at", "2025-03-01T10:00:00.1234567+00:00"))
	r.Create("ops/db", Value("one"), Reflects("vault/db"))
	r.CreateDeployment("app/web", ByEnvironment, 1)
	r.CreatePodFrom("ops/seeded", ByEnvironment)
	pods := []string{"app/web-h1-0", "ops/seeded"}

	t.Log("a mirror from another controller, and a stub that needed no write")
	for _, pod := range pods {
		r.StartPod(pod, longAgo)
	}
	assertFails(t, look(admin), "deployment/web in app: unknown in web-h1-0: cannot know", "pod/seeded in ops: unknown")
	restart(r, pods...)
	assertPasses(t, look(admin))
	r.Change("vault/db", Annotate("reflection-labels", "true"), Label("stage", "one"))
	converge(r)
	assert.Equal(t, "one", r.Get("ops/db").Labels["stage"])
	assertPasses(t, look(admin))

	t.Log("a value that came from someone else, while this controller was down")
	r.Change("vault/db", Value("two"))
	r.Change("ops/db", Value("two"))
	r.Change("app/db", Value("two"), Annotate("reflected-at", time.Now().UTC().Format(time.RFC3339)))
	converge(r)
	assertFails(t, look(admin), "deployment/web in app: unknown", "pod/seeded in ops: unknown")
	restart(r, pods...)
	assertPasses(t, look(admin))

	t.Log("pods that cannot be listed")
	blind := withRole(r, ReadOnlyRole().Without("pods"))
	blind.Account.GrantIn("app", Role{}.WithUsers())
	assertNotChecked(t, blind, "no right to list pods in ops, vault", "wait secret/db -n vault --pods")
	assertNotChecked(t, teamIn(r, TeamRole().Without("pods"), "app"), "no right to list pods in app",
		"wait secret/db -n app --pods")
	failing := reader(r)
	failing.Proxy.Inject(faultproxy.Resource("pods"), faultproxy.Answer(http.StatusInternalServerError, 0))
	assertFails(t, look(failing), "cannot list pods: 500")

	t.Log("the pods of a Deployment are named by it without its ReplicaSets, and count until they have stopped")
	r.Change("vault/db", Value("three"))
	converge(r)
	assertFails(t, look(withRole(r, ReadOnlyRole().Without("replicasets"))),
		"kubectl rollout restart deployment/web -n app")
	assertFails(t, lookOnce(r, admin, "db", "--pods", "--context=reflector-test"),
		"web -n app --context='reflector-test'\n")
	r.CreatePodFrom("app/leaving", ByEnvironment, Finalizers("example.com/slow"))
	r.StartPod("app/leaving", longAgo)
	r.Must(r.Client.CoreV1().Pods("app").Delete(t.Context(), "leaving", metav1.DeleteOptions{}))
	assertFails(t, look(admin), "pod/leaving in app: old value", "# wait for the terminating pods to stop")
}
