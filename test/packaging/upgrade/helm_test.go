//go:build chart

package upgrade

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	appsv1 "k8s.io/api/apps/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

const installedValues = `
replicaCount: 2
configuration:
  controller: {targetNamespaces: ["!ops"], logFormat: json}
networkPolicy: {enabled: true}
grafanaDashboard: {enabled: true}
`

func deployment(r *Rig) *appsv1.Deployment {
	found, err := r.Client.AppsV1().Deployments("default").Get(r.Ctx(), "reflector", metav1.GetOptions{})
	r.Must(err)
	return found
}

// startAsDeployed runs the rig's binary with the Deployment's account and arguments, but on loopback.
func startAsDeployed(r *Rig) *Controller {
	r.T.Helper()
	account := r.AccountNamed("reflector")
	account.AwaitRight(authorizationv1.ResourceAttributes{Resource: "secrets", Verb: "watch"})
	args := slices.DeleteFunc(deployment(r).Spec.Template.Spec.Containers[0].Args, func(arg string) bool {
		return strings.HasPrefix(arg, "--listen=")
	})
	return r.LinkVia("127.0.0.1:0", account).Start(args...)
}

func awaitFence(r *Rig, inForce bool) {
	controller := r.AccountNamed("reflector").Acting().DryRun()
	r.Until("the fence has come or gone", func() bool {
		_, err := controller.TryCreate("default/probe")
		return FenceRule.Refused(err) == inForce
	})
}

func TestHelmReleaseUpgradesAndRollsBack(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := pool.UseUp(t, today.binary)
		r.Namespaces("vault", "app", "ops")
		values := "--values=" + writeFile(t, "values.yaml", installedValues)
		r.Create("vault/db", Value("installed"), PushedTo("app,ops"))
		r.Tool("helm3", "install", "reflector", old.chart(), values)
		installed := deployment(r)
		oldPod := startAsDeployed(old.on(r))
		r.Await("app/db", "installed")

		for _, upgrade := range [][]string{
			{"helm3", "--reuse-values"},
			{"helm3", values},
			{"helm", "--reset-then-reuse-values"},
			{"helm", "--reuse-values"},
		} {
			r.Tool("helm3", "rollback", "reflector", "1")
			assert.Equal(t, installed.Spec, deployment(r).Spec)
			awaitFence(r, false)

			r.Tool(upgrade[0], "upgrade", "reflector", today.chart(), upgrade[1])
			awaitFence(r, true)
			upgraded := deployment(r)
			assert.Equal(t, installed.UID, upgraded.UID, upgrade)
			assert.Equal(t, installed.Spec.Replicas, upgraded.Spec.Replicas, upgrade)
			was := installed.Spec.Template.Spec.Containers[0]
			is := upgraded.Spec.Template.Spec.Containers[0]
			assert.Equal(t, was.Args, is.Args, upgrade)
			assert.NotEqual(t, was.Image, is.Image, upgrade)
			r.AccountNamed("reflector").AwaitRight(authorizationv1.ResourceAttributes{Resource: "pods", Verb: "list"})
		}

		t.Log("the old pod works under the new policies until the new one takes over")
		r.Create("vault/fenced", Value("one"), PushedTo("app"))
		r.Await("app/fenced", "one")
		pod := startAsDeployed(r)
		oldPod.Stop()
		pod.AwaitMetric(1, "reflector_leader")
		pod.Settle()
		assert.Empty(t, pod.Writes())
		r.Change("vault/db", Value("upgraded"))
		r.AwaitCopies("db", "upgraded", "app")
	})
}

// Helm 4 applies what it has installed server-side. The cluster lacks the CRDs for the production values' monitoring.
func TestProductionReleaseUpgradesAsItIs(t *testing.T) {
	eachReleaseSince(t, "0.2.0", func(t *testing.T, old release) {
		r := pool.UseUp(t, today.binary)
		r.Tool("helm", "install", "reflector", old.chart(),
			"--values="+filepath.Join(old.chart(), "values-production.yaml"))
		installed := deployment(r)

		notes := r.Tool("helm", "upgrade", "reflector", today.chart(), "--reuse-values")
		assert.Contains(t, notes, "no ServiceMonitor CRD")
		awaitFence(r, true)
		assert.Equal(t, installed.UID, deployment(r).UID)
	})
}
