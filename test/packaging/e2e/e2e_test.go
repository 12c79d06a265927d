//go:build e2e

package e2e

import (
	"cmp"
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// Each step builds on the one before.
func TestLifeOfARelease(t *testing.T) {
	for _, step := range []struct {
		name string
		run  func(kind)
	}{
		{"the image is small and knows its version", checkImage},
		{"an upgrade from upstream rewrites no mirror", upgradeFromUpstream},
		{"it installs in a restricted namespace", install},
		{"both kinds are mirrored", mirrorBothKinds},
		{"a tenant cannot push, and the controller writes only mirrors", checkPolicy},
		{"a pod sees a rotated Secret", podSeesRotation},
		{"wait --pods fails until a Deployment has been restarted", rotatePassword},
		{"a pod in a new namespace is admitted with the pull secret", podGetsPullSecret},
		{"a namespace with mirrors deletes cleanly", deleteNamespace},
		{"the leader is deleted", deleteLeader},
		{"the API server restarts", restartAPIServer},
		{"the ClusterRoleBinding goes and comes back", removeBinding},
		{"cron mode", cronMode},
		{"the rollback guide turns restricted sources off", prepareRollback},
		{"uninstall leaves the mirrors", uninstall},
		{"a release installs with the production values, and so does a clone", installRelease},
	} {
		if !t.Run(step.name, func(t *testing.T) { step.run(connect(t)) }) {
			break
		}
	}
}

func checkImage(k kind) {
	size, err := strconv.Atoi(k.run("docker", "image", "inspect", "--format={{.Size}}", "reflector:"+tag))
	require.NoError(k.t, err)
	k.t.Logf("the image is %.1f MB", float64(size)/1e6)
	assert.Less(k.t, size, 40_000_000)
	assert.Equal(k.t, tag, k.run("docker", "image", "inspect",
		`--format={{index .Config.Labels "org.opencontainers.image.version"}}`, "reflector:"+tag))
	assert.Contains(k.t, k.run("docker", "run", "--rm", "--read-only", "--network=none", "reflector:"+tag, "version"), tag)
}

func upgradeFromUpstream(k kind) {
	k.Namespaces(namespace, "vault", "app")
	// E2E_UPSTREAM_CHART can name a copy of the real one.
	k.helm("install", cmp.Or(os.Getenv("E2E_UPSTREAM_CHART"), "testdata/upstream"),
		"--set=image.repository=reflector-reader,image.tag="+tag,
		"--set=configuration.logging.minimumLevel=Debug,resources.limits.memory=128Mi")
	uid := func() string {
		return k.run("kubectl", "-n", namespace, "get", "deployment/reflector", "-o=jsonpath={.metadata.uid}")
	}
	before := uid()
	source := k.Create("vault/old", Value("one"), PushedTo("app"))
	mirror := k.Create("app/old", Value("one"), Reflects("vault/old"), Annotate("auto-reflects", "True"),
		Annotate("reflected-version", source.ResourceVersion), Annotate("reflected-at", "2025-03-01T10:00:00.1234567+00:00"))

	k.helm("upgrade", chart, "--reset-then-reuse-values", "--set=image.repository=reflector", "--wait")
	assert.Equal(k.t, before, uid())
	k.Until("the mirror has been checked", func() bool {
		return strings.Contains(k.metrics(), `reflector_mirrors{kind="secret",state="synced"} 1`)
	})
	k.Untouched(mirror)
	assert.Contains(k.t, k.metrics(), "go_gc_gomemlimit_bytes 1.07374182e+08", "80% of the container's limit")
	k.Change("vault/old", Value("two"))
	k.Await("app/old", "two")

	k.helm("uninstall", "--wait")
	k.run("kubectl", "-n", namespace, "delete", "pods", "--all", "--grace-period=1")
}

// metrics scrapes through the Service.
func (k kind) metrics() string {
	body, _ := k.Client.CoreV1().Services(namespace).ProxyGet("http", "reflector", "http", "/metrics", nil).DoRaw(k.Ctx())
	return string(body)
}

func install(k kind) {
	k.Relabel(namespace, "pod-security.kubernetes.io/enforce=restricted")
	k.helm("install", chart, "--set=replicaCount=2,configuration.controller.attachPullSecrets=true", "--wait",
		`--set-json=sources=[{"kind":"Secret","namespace":"vault","name":"declared","annotations":{"reflection-allowed":"true"}}]`)
	k.awaitPods(2, true)
}

func mirrorBothKinds(k kind) {
	for _, kind := range Kinds {
		r := k.As(kind)
		r.Create("vault/site", Value("one"), PushedTo("app,doomed"))
		r.Create("app/alias", Reflects("vault/site"))
		r.Await("app/site", "one")
		r.Await("app/alias", "one")
	}
	k.Create("vault/declared", Value("one"))
	k.Create("app/declared", Reflects("vault/declared"))
	k.Await("app/declared", "one")
}

func checkPolicy(k kind) {
	k.run("kubectl", "-n", "app", "create", "rolebinding", "tenant", "--clusterrole=admin", "--user=tenant")
	k.Create("app/own", Value("one"), Allowed)
	k.Until("the tenant's push is refused", func() bool {
		result := k.try("kubectl", "--as=tenant", "-n", "app", "annotate", "--dry-run=server", "secret/own",
			Prefix+"reflection-auto-enabled=true")
		return strings.Contains(result.Stderr, string(PushRule))
	})
	k.run("kubectl", "--as=tenant", "-n", "app", "patch", "secret/own", `--patch={"stringData": {"value": "two"}}`)
	assert.Contains(k.t, k.try("kubectl",
		"--as=system:serviceaccount:reflector:reflector", "-n", "app", "delete", "secret/own").Stderr, string(FenceRule))

	policies := k.Client.AdmissionregistrationV1().ValidatingAdmissionPolicies()
	for _, name := range []string{"reflector", "reflector-accounts"} {
		k.Until("the policy has been type-checked", func() bool {
			policy, err := policies.Get(k.Ctx(), name, metav1.GetOptions{})
			k.Must(err)
			checked := policy.Status.TypeChecking
			if checked != nil {
				assert.Empty(k.t, checked.ExpressionWarnings)
			}
			return checked != nil
		})
	}
}

func podSeesRotation(k kind) {
	k.Until("the namespace has its ServiceAccount", func() bool {
		return k.try("kubectl", "-n", "app", "get", "sa/default").Status == 0
	})
	_, err := k.Client.CoreV1().Pods("app").Create(k.Ctx(), &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{Name: "reader"},
		Spec: corev1.PodSpec{
			Containers: []corev1.Container{{
				Name: "reader", Image: "reflector-reader:" + tag, Env: []corev1.EnvVar{{Name: "FILE", Value: "/site/value"}},
				VolumeMounts: []corev1.VolumeMount{{Name: "site", MountPath: "/site"}},
			}},
			Volumes: []corev1.Volume{
				{Name: "site", VolumeSource: corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: "site"}}},
			},
		},
	}, metav1.CreateOptions{})
	k.Must(err)
	sees := func(value string) {
		k.Until("the pod sees "+value, func() bool {
			// A change to the pod saves waiting for the kubelet's next round.
			k.run("kubectl", "-n", "app", "annotate", "--overwrite", "pod/reader", "poke="+time.Now().Format(time.RFC3339))
			return strings.Contains(k.try("kubectl", "-n", "app", "logs", "reader").Stdout, value)
		})
	}
	sees("one")
	k.rotate("rotated")
	sees("rotated")
}

func podGetsPullSecret(k kind) {
	k.Create("vault/registry", PullSecret, PushedTo("new"), Annotate("reflection-service-accounts", "default"))
	k.Namespace("new")
	k.AwaitPullSecrets("new/default", "registry")
	k.Until("admission has seen the account", func() bool {
		return k.run("kubectl", "-n", "new", "run", "web", "--image=web", "--dry-run=server",
			"-o=jsonpath={.spec.imagePullSecrets[*].name}") == "registry"
	})
	assert.Equal(k.t, "registry", k.run("kubectl", "-n", "new", "run", "web", "--image=reflector-reader:"+tag,
		"-o=jsonpath={.spec.imagePullSecrets[*].name}"))
}

func deleteNamespace(k kind) {
	k.Namespace("doomed")
	k.Await("doomed/site", "rotated")
	k.As(ConfigMap).Await("doomed/site", "one")
	k.Terminate("doomed")
	k.Until("the namespace is gone", func() bool {
		_, err := k.Client.CoreV1().Namespaces().Get(k.Ctx(), "doomed", metav1.GetOptions{})
		return apierrors.IsNotFound(err)
	})
	assert.Empty(k.t, k.Warnings("vault/site"))
}

func deleteLeader(k kind) {
	old := k.leader()
	k.run("kubectl", "-n", namespace, "delete", "pod", old)
	k.rotate("after the leader")
	assert.NotEqual(k.t, old, k.leader())
	k.awaitPods(2, true)
}

func restartAPIServer(k kind) {
	pods := k.awaitPods(2, true)
	const manifest, aside = "/etc/kubernetes/manifests/kube-apiserver.yaml", "/kube-apiserver.yaml"
	serving := func() bool { return k.Client.CoreV1().RESTClient().Get().AbsPath("/readyz").Do(k.Ctx()).Error() == nil }
	k.run("docker", "exec", clusterName+"-control-plane", "mv", manifest, aside)
	k.Until("the API server is down", func() bool {
		_, err := k.Client.Discovery().ServerVersion()
		return err != nil
	})
	k.run("docker", "exec", clusterName+"-control-plane", "mv", aside, manifest)
	k.Until("the API server is back", serving)
	k.rotate("after the restart")
	k.requireSurvived(pods)
}

func removeBinding(k kind) {
	pods := k.awaitPods(2, true)
	bindings := k.Client.RbacV1().ClusterRoleBindings()
	binding, err := bindings.Get(k.Ctx(), "reflector", metav1.GetOptions{})
	k.Must(err)
	k.Must(bindings.Delete(k.Ctx(), "reflector", metav1.DeleteOptions{}))
	k.awaitPods(2, false)
	k.Until("an unready pod is scraped", func() bool {
		return strings.Contains(k.metrics(), `reflector_watcher_healthy{resource="secrets"} 0`)
	})
	k.Change("vault/site", Value("while unbound"))

	binding.ResourceVersion = ""
	binding.UID = ""
	_, err = bindings.Create(k.Ctx(), binding, metav1.CreateOptions{})
	k.Must(err)
	k.Await("app/site", "while unbound")
	k.requireSurvived(pods)
}

func cronMode(k kind) {
	k.helm("upgrade", chart, "--set=cron.enabled=true,cron.suspend=true")
	k.Until("the Deployment's pods are gone", func() bool {
		return k.run("kubectl", "-n", namespace, "get", "pods", "-o=name") == ""
	})
	k.Change("vault/site", Value("by cron"))
	k.run("kubectl", "-n", namespace, "create", "job", "now", "--from=cronjob/reflector")
	k.run("kubectl", "-n", namespace, "wait", "--for=condition=complete", "--timeout=3m", "job/now")
	assert.Equal(k.t, "by cron", k.Get("app/site").Value())
}

func prepareRollback(k kind) {
	guide, err := os.ReadFile("../../../docs/migration.md")
	k.Must(err)
	k.Create("vault/filtered", Value("one"), PushedTo("app"), Annotate("reflection-keys", "value"))
	k.As(ConfigMap).Create("vault/fenced", Value("one"), Pushed, Annotate("reflection-excluded-namespaces", "app"))
	k.run("sh", "-c",
		string(regexp.MustCompile("(?s)```sh\n(kubectl get secrets,configmaps.*?)```").FindSubmatch(guide)[1]))
	assert.Equal(k.t, "false", k.Get("vault/filtered").Annotation("reflection-allowed"))
	assert.Equal(k.t, "false", k.As(ConfigMap).Get("vault/fenced").Annotation("reflection-allowed"))
	assert.Equal(k.t, "true", k.Get("vault/site").Annotation("reflection-allowed"))
}

func uninstall(k kind) {
	secret := k.Get("app/site")
	configMap := k.As(ConfigMap).Get("app/site")
	k.helm("uninstall", "--wait")
	k.Untouched(secret)
	k.As(ConfigMap).Untouched(configMap)
	assert.Empty(k.t, k.run("kubectl", "get", "validatingadmissionpolicies", "--selector="+ownPods, "-o=name"))
}
