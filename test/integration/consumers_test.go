package integration

import (
	"encoding/json"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// squeezed has one space between the cells of a table.
func squeezed(text string) string { return regexp.MustCompile(` +`).ReplaceAllString(text, " ") }

func TestConsumersOfASourceAndItsMirrors(t *testing.T) {
	r := dedicated(t)
	r.Namespaces("edge", "idle", "frozen")
	r.Create("vault/db", Value(planted), PushedTo("app,ops,idle,frozen"),
		Annotate("reflection-auto-namespaces", "app,idle"))
	r.Create("ops/relay", Reflects("vault/db"), AllowedIn("ops"))
	r.Create("ops/db", Reflects("relay"))
	r.Create("frozen/db", Value(planted), Reflects("vault/db"), Immutable)
	converge(r)
	r.CreateServiceAccount("app/builder", "db")
	r.CreateDeployment("app/web", ByEnvironment, 2)
	r.CreateReplicaSet("app/web-h0", BySubPath, 0, OwnedBy("apps/v1", "Deployment", "web"))
	r.CreateReplicaSet("app/loose", ByVolume, 1)
	r.CreateCronJob("app/backup", ByEnvironment)
	r.CreateIngress("app/site", "db")
	r.CreateGateway("edge/public", "app/db")
	r.CreatePodFrom("app/puller", `{imagePullSecrets: [{name: db}], containers: [{name: main, image: none}]}`)
	r.CreatePodFrom("ops/queue-0", BySubPath, OwnedBy("apps/v1", "StatefulSet", "queue"))
	r.CreatePodFrom("frozen/mounts", ByVolume)
	r.CreatePodFrom("vault/own",
		`{containers: [{name: main, image: none}], volumes: [{name: v, secret: {secretName: db}}]}`)
	r.CreatePod("idle/done", "db")
	r.FinishPod("idle/done")
	r.As(ConfigMap).CreatePod("idle/other-kind", "db")

	const inApp = `app secret/db cronjob/backup no pod seen environment arrives with the next pod
app secret/db deployment/web 2 environment needs a restart
app secret/db ingress/site - TLS arrives by itself
app secret/db pod/puller 1 pull secret arrives by itself
app secret/db replicaset/loose 1 projected volume arrives by itself
app secret/db serviceaccount/builder - pull secret arrives by itself
`
	admin := reader(r)
	all := admin.Run("consumers", "secret/db", "-n", "vault")
	assertPasses(t, all)
	assert.Equal(t, `NAMESPACE OBJECT WORKLOAD PODS VIA A CHANGE
vault secret/db pod/own 1 volume arrives by itself
`+inApp+`app secret/db gateway/public in edge - TLS arrives by itself
frozen secret/db pod/mounts 1 projected volume needs a restart
idle secret/db - no pod seen - -
ops secret/db statefulset/queue 1 subPath needs a restart
ops secret/relay - no pod seen - -

10 workloads, 3 to restart after a change. A program that reads through the API is not seen.
`, squeezed(all.Stdout))
	assert.Equal(t, admin.Proxy.Count(faultproxy.Everything), admin.Proxy.Count(faultproxy.Verb("get", "list")))
	data := admin.Run("consumers", "-A", "-o=json").Stdout
	assert.Contains(t, strings.Join(strings.Fields(data), ""),
		`{"kind":"Deployment","namespace":"app","name":"web","via":["environment"],"pods":["web-h1-0","web-h1-1"],"needsRestart":true}`)
	assertNoLeak(t, "consumers", data+all.Stdout)

	t.Log("with one Role")
	team := teamIn(r, TeamRole(), "app")
	own := team.Run("consumers", "secret", "db", "-n", "app")
	assertFails(t, own, "You may not see its source, secret vault/db", "no right to list gateways in other namespaces")
	assert.Contains(t, squeezed(own.Stdout), inApp)
	assert.Contains(t, squeezed(team.Run("consumers", "-n", "app").Stdout), inApp)
	owner := teamIn(r, TeamRole(), "vault", "app").Run("consumers", "secret/db", "-n", "vault")
	assertFails(t, owner, "pod/own", "deployment/web", "no right to list secrets in frozen, idle, ops")

	t.Log("a kind that cannot be listed is named, and ends nothing")
	few := withRole(r, ReadOnlyRole().Without("pods").Without("replicasets").Without("cronjobs"))
	few.Account.GrantIn("app", Role{}.WithUsers())
	few.Proxy.Inject(faultproxy.Resource("ingresses"), faultproxy.Answer(http.StatusInternalServerError, 0))
	partial := few.Run("consumers", "secret/db", "-n", "vault")
	assertFails(t, partial, "no right to list pods in frozen, idle, ops, vault",
		"no right to list cronjobs, replicasets in", "cannot list ingresses: 500")
	assert.Contains(t, squeezed(partial.Stdout), "app secret/db deployment/web 2 environment needs a restart\n")
	assert.Contains(t, squeezed(partial.Stdout), "idle secret/db - unknown - -\n")
}

func TestConsumersInManyNamespacesAndAnotherCluster(t *testing.T) {
	r := dedicated(t)
	east := pool.UseUp(t, binary)
	east.Namespaces("t-0")
	tenants := Numbered("t", 20)
	r.Namespaces(tenants...)
	path := t.TempDir() + "/clusters"
	r.WriteClusters(path, map[string]*Link{"east": withRole(east, append(RemoteRole(), TeamRole()...))})
	flags := HubFlags("hub", path)
	r.As(ConfigMap).Create("vault/db", Value("one"), PushedTo("t-.*"), InClusters("east"))
	converge(r, flags...)
	r.As(ConfigMap).CreateDeployment("t-19/web", BySubPath, 1)
	east.As(ConfigMap).CreateDeployment("t-0/far", ByEnvironment, 1)
	east.StartPod("t-0/far-h1-0", time.Now().Add(-time.Hour))
	run := func(l *Link, args ...string) Result { return l.Run(append(args, flags...)...) }

	admin := reader(r)
	listed := squeezed(run(admin, "consumers", "cm", "db", "-n", "vault").Stdout)
	assert.Contains(t, listed, "\nt-19 configmap/db deployment/web 1 subPath needs a restart\n")
	assert.Contains(t, listed, "\neast:t-0 configmap/db deployment/far 1 environment needs a restart\n")
	assert.Equal(t, 1, admin.Proxy.Count(faultproxy.Resource("pods")), "one list for the whole cluster")
	assertFails(t, run(admin, "wait", "cm/db", "-n", "vault", "--pods", "--timeout=0s"),
		"kubectl rollout restart deployment/far -n t-0 --context='east'\n")
	assert.Contains(t, squeezed(run(admin, "access", "cm/db", "-n", "vault").Stdout),
		"\neast:t-0 configmap/db vault/db value in sync the namespace passes")

	few := withRole(r, ReadOnlyRole().Without("pods"))
	few.Account.GrantIn("t-19", Role{}.WithUsers())
	var report struct {
		NotChecked []struct{ Namespaces []string }
	}
	partial := run(few, "consumers", "cm/db", "-n", "vault", "-o=json")
	assertFails(t, partial, `"web-h1-0"`)
	require.NoError(t, json.Unmarshal([]byte(partial.Stdout), &report))
	require.Len(t, report.NotChecked, 1)
	assert.ElementsMatch(t, append(tenants[:19:19], "vault"), report.NotChecked[0].Namespaces)
}

func TestPlanNamesTheWorkloadsBehindADeletion(t *testing.T) {
	r := dedicated(t)
	r.Create("vault/db", Value("one"), PushedTo("app,ops,default"))
	converge(r)
	r.CreateCronJob("app/backup", ByEnvironment)
	r.CreateDeployment("app/asleep", ByVolume, 0)
	r.CreateDeployment("ops/web", ByEnvironment, 2)

	const inApp = "  secret app/db: cronjob/backup (no pod seen), deployment/asleep (no pod seen)\n"
	narrowed := file(t, Manifest(Secret, "vault/db", Value("one"), PushedTo("nowhere")))
	assertFails(t, reader(r).Run("plan", "-f", narrowed), inApp+"  secret ops/db: deployment/web (2 pods)\n\n")
	r.Delete("vault/db")
	assertFails(t, reader(r).Run("plan"), inApp)
	assertFails(t, reader(r).Run("plan", "-o=yaml"), "  usedBy:\n  - kind: CronJob\n    name: backup\n", "  usedBy: []\n")
	assertNotChecked(t, withRole(r, ReadOnlyRole().Without("cronjobs")), "no right to list cronjobs in app, default",
		"plan")

	team := teamIn(r, TeamRole(), "app", "vault")
	assertFails(t, team.Run("plan", "--watch-namespaces=app,vault"), inApp)
}
