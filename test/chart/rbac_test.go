//go:build chart

package chart

import (
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/reflector/reflector/test/faultproxy"
	. "github.com/reflector/reflector/test/rig"
)

func TestEachInstallWorksWithExactlyTheRightsThatItRenders(t *testing.T) {
	shared := realCluster(t)
	shared.Namespaces("vault", "app", "ops")
	shared.InstallCRDs("certificates")
	for _, install := range []struct {
		name, values, lacks string
		kinds               []Kind
	}{
		{"whole", "kinds=", `"*"`, Kinds},
		{"roles", "watchNamespaces={vault,app,ops}", "ClusterRole", Kinds},
		{"configmaps", "kinds={configmaps}", "secrets", []Kind{ConfigMap}},
	} {
		t.Run(install.name, func(t *testing.T) {
			r := New(t, shared.Cluster, shared.Binary)
			values := "--set=fullnameOverride=" + install.name + ",namespaceOverride=default,configuration.controller." + install.values
			m := render(t, values)
			for _, key := range slices.Sorted(maps.Keys(m)) {
				assert.NotContains(t, string(m[key]), install.lacks, key)
			}
			succeed(t, run(t, r.Cluster.Kubeconfig, "helm", "install", install.name, chart, values))
			account := r.AccountNamed(install.name)
			account.AwaitRight(authorizationv1.ResourceAttributes{Namespace: "default", Group: "coordination.k8s.io", Resource: "leases", Verb: "create"})
			for _, namespace := range []string{"vault", "app", "ops"} {
				account.AwaitRight(authorizationv1.ResourceAttributes{Namespace: namespace, Resource: "configmaps", Verb: "list"})
			}

			args := decode[appsv1.Deployment](t, m, "Deployment/"+install.name).Spec.Template.Spec.Containers[0].Args
			c := r.LinkVia("127.0.0.1:0", account).Start(slices.DeleteFunc(args, func(arg string) bool { return strings.HasPrefix(arg, "--listen") })...)
			for _, kind := range install.kinds {
				useEveryVerb(r.As(kind), install.name)
			}
			c.Stop()
			assert.Empty(t, c.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
		})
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
