//go:build chart

package chart

import (
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestEachInstallWorksWithExactlyTheRightsThatItRenders(t *testing.T) {
	shared := realCluster(t)
	shared.Namespaces("vault", "app", "ops")
	shared.InstallCRDs("certificates")
	for _, install := range []struct {
		name, values, lacks string
		kinds               []Kind
	}{
		{"whole", "kinds=", "serviceaccounts", Kinds},
		{"roles", "watchNamespaces={vault,app,ops}", "ClusterRole", Kinds},
		{"configmaps", "kinds={configmaps}", "secrets", []Kind{ConfigMap}},
	} {
		t.Run(install.name, func(t *testing.T) {
			r := New(t, shared.Cluster, shared.Binary)
			values := "--set=fullnameOverride=" + install.name +
				",namespaceOverride=default,configuration.controller." + install.values
			m := render(t, values)
			for _, key := range slices.Sorted(maps.Keys(m)) {
				assert.NotContains(t, string(m[key]), install.lacks, key)
			}
			succeed(t, run(t, r.Cluster.Kubeconfig, "helm", "install", install.name, chart, values))
			account := r.AccountNamed(install.name)
			account.AwaitRight(authorizationv1.ResourceAttributes{
				Namespace: "default",
				Group:     "coordination.k8s.io",
				Resource:  "leases",
				Verb:      "create",
			})
			for _, namespace := range []string{"vault", "app", "ops"} {
				account.AwaitRight(authorizationv1.ResourceAttributes{Namespace: namespace, Resource: "configmaps", Verb: "list"})
			}

			args := decode[appsv1.Deployment](t, m, "Deployment/"+install.name).Spec.Template.Spec.Containers[0].Args
			c := r.LinkVia("127.0.0.1:0", account).
				Start(slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--listen") })...)
			for _, kind := range install.kinds {
				useEveryVerb(r.As(kind), install.name)
			}
			c.Stop()
			assert.Empty(t, c.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
		})
	}
}

func TestRightsToLookForUsersCanBeLeftOut(t *testing.T) {
	for _, resource := range []string{"pods", "ingresses", "gateways"} {
		assert.Contains(t, string(render(t)["ClusterRole/reflector"]), resource)
		assert.NotContains(t, string(render(t, "--set=rbac.checkInUse=false")["ClusterRole/reflector"]), resource)
	}
}

func useEveryVerb(r *Rig, name string) {
	r.Create("ops/"+name, Value("the tenant's"))
	r.Create("vault/"+name, Value("one"), PushedTo("app,ops"))
	r.Await("app/"+name, "one")
	r.AwaitWarning("vault/"+name, "NameTaken")
	r.Change("vault/"+name, Value("two"))
	r.Await("app/"+name, "two")
	r.Change("app/"+name, Value("frozen"), Immutable)
	r.Await("app/"+name, "two")
	r.Delete("vault/" + name)
	r.AwaitGone("app/" + name)
}

func TestOptionalFeaturesWorkWithExactlyWhatTheChartRenders(t *testing.T) {
	r := realCluster(t)
	r.Namespaces("vault", "operator", "app")
	values := filepath.Join(t.TempDir(), "values.yaml")
	recipes := Example(t, "recipes.md", "A pull secret that pods use", "yml") + Example(t, "recipes.md",
		"A source that cannot be annotated", "yml")
	require.NoError(t,
		os.WriteFile(values, []byte(recipes+"namespaceOverride: default\nvolumes: [{name: mine, emptyDir: {}}]\n"), 0o600))
	succeed(t, run(t, "", r.Binary, "lint", "--strict", values))
	succeed(t, run(t, r.Cluster.Kubeconfig, "helm", "install", "reflector", chart, "--values="+values))
	account := r.AccountNamed("reflector")
	account.AwaitRight(authorizationv1.ResourceAttributes{Resource: "serviceaccounts", Verb: "patch"})
	account.AwaitRight(authorizationv1.ResourceAttributes{
		Namespace: "default",
		Group:     "coordination.k8s.io",
		Resource:  "leases",
		Verb:      "create",
	})

	pod := decode[appsv1.Deployment](t, render(t, "--values="+values), "Deployment/reflector").Spec.Template
	changed := decode[appsv1.Deployment](t, render(t, "--values="+values, "--set=sources[0].name=other"),
		"Deployment/reflector").Spec.Template
	assert.NotEqual(t, pod.Annotations, changed.Annotations, "a change rolls the pod")
	require.Len(t, pod.Spec.Volumes, 2)
	dir := t.TempDir()
	container := pod.Spec.Containers[0]
	for name, text := range r.As(ConfigMap).Get("default/" + pod.Spec.Volumes[1].ConfigMap.Name).Data {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	c := r.LinkVia("127.0.0.1:0", account).Start(strings.Fields(strings.ReplaceAll(strings.Join(container.Args[1:], " "),
		container.VolumeMounts[0].MountPath, dir))...)

	r.CreateServiceAccount("app/default")
	r.Create("operator/db", Value("one"))
	r.Create("vault/registry", PullSecret, PushedTo("app"), Annotate("reflection-service-accounts", "default"))
	r.Create("vault/ca", Value("one"), AllowedIn("app"), Annotate("reflection-configmap-keys", "value"),
		Annotate("reflection-auto-configmap", "ca"))
	r.Await("app/db", "one")
	r.AwaitPullSecrets("app/default", "registry")
	r.As(ConfigMap).Await("app/ca", "one")
	r.Change("vault/ca", Value("two"))
	r.As(ConfigMap).Await("app/ca", "two")
	for _, source := range []string{"operator/db", "vault/registry", "vault/ca"} {
		r.Delete(source)
	}
	r.AwaitGone("app/db")
	r.AwaitPullSecrets("app/default")
	r.As(ConfigMap).AwaitGone("app/ca")
	c.Stop()
	assert.Empty(t, c.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
}
