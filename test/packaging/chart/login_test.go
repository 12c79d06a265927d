//go:build chart

package chart

// These tests follow the recipes in docs/clusters.md, from that page's own code blocks.

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const (
	tokenRecipe  = "Log in with a projected token"
	pluginRecipe = "Log in with a plugin"

	// hubUser is what the recipe's authenticator makes of the hub's account.
	hubUser = "aks:jwt:system:serviceaccount:reflector:reflector"
	// cloudAudience is that of the token which EKS gives a pod. The stand-in plugin passes that token on.
	cloudAudience = "sts.amazonaws.com"
)

func tempFile(t *testing.T, name, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// recipeValues returns the flag that gives Helm the values under a heading.
func recipeValues(t *testing.T, heading string) string {
	t.Helper()
	return "--values=" + tempFile(t, "values.yaml", Example(t, "clusters.md", heading, "yml"))
}

func podOf(t *testing.T, args ...string) corev1.PodTemplateSpec {
	t.Helper()
	return decode[appsv1.Deployment](t, render(t, args...), "Deployment/reflector").Spec.Template
}

// runStep runs a block under "Set it up" as the cluster's administrator, for whom the cluster is the context east.
func runStep(t *testing.T, r *Rig, language, dir string) {
	t.Helper()
	admin, err := os.ReadFile(r.Cluster.Kubeconfig)
	require.NoError(t, err)
	cmd := exec.CommandContext(t.Context(), "sh", "-ec", Example(t, "clusters.md", "Set it up", language))
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), "HUB_USER="+hubUser,
		"KUBECONFIG="+tempFile(t, "admin", strings.ReplaceAll(string(admin), "reflector-test", "east")))
	succeed(t, Run(t, cmd))
}

// trustingCluster starts a cluster with the recipe's authenticator, for the hub's issuer and an audience.
func trustingCluster(t *testing.T, hub *Rig, audience string) *Rig {
	t.Helper()
	hub.Tool("kubectl", "create", "clusterrolebinding", "public-issuer",
		"--clusterrole=system:service-account-issuer-discovery", "--group=system:unauthenticated")
	ca, err := json.Marshal(string(hub.Cluster.Config.CAData))
	require.NoError(t, err)
	authenticator := strings.NewReplacer(
		`"https://hub.example.com"`, fmt.Sprintf(`%q, "certificateAuthority": %s`, hub.Cluster.Config.Host, ca),
		"reflector-east", audience,
	).Replace(Example(t, "clusters.md", tokenRecipe, "json"))
	return realCluster(t, "--authentication-config="+tempFile(t, "authentication.json",
		`{"apiVersion": "apiserver.config.k8s.io/v1", "kind": "AuthenticationConfiguration", "jwt": [`+authenticator+`]}`))
}

// installHub stores a kubeconfig with the recipe's user, and installs the chart with the recipe's values.
func installHub(t *testing.T, hub *Rig, east *faultproxy.Proxy, recipe string, args ...string) *localPod {
	t.Helper()
	hub.Namespaces(podNamespace, "vault")
	kubeconfig := fmt.Sprintf("clusters: [{name: east, cluster: {server: %q, certificate-authority-data: %s}}]\n",
		east.URL, base64.StdEncoding.EncodeToString(east.CA)) +
		"contexts: [{name: east, context: {cluster: east, user: east}}]\n" +
		Example(t, "clusters.md", recipe, "yaml")
	runStep(t, hub, "bash", filepath.Dir(tempFile(t, "kubeconfig", kubeconfig)))
	hub.Tool("helm", append([]string{
		"install", "reflector", chart, "--namespace=" + podNamespace, recipeValues(t, "Set it up"), recipeValues(t, recipe),
	}, args...)...)
	return installedPod(hub)
}

func isRefusedAtLogin(r *Rig, token string) bool {
	_, err := r.WithToken(token).Client.Discovery().ServerVersion()
	return apierrors.IsUnauthorized(err)
}

func TestHubLogsInWithNoLongLivedToken(t *testing.T) {
	for name, c := range map[string]struct {
		recipe, audience string
		args             []string
	}{
		"a projected token":               {tokenRecipe, "reflector-east", nil},
		"a plugin from an init container": {pluginRecipe, cloudAudience, nil},
		"a plugin from an image volume": {
			pluginRecipe, cloudAudience, []string{"--set-json=clusters.loginPlugin.command=[]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			hub := realCluster(t, "--feature-gates=ImageVolume=true")
			east := trustingCluster(t, hub, c.audience)
			east.Namespace("app")
			runStep(t, east, "sh", cluster.Root())
			proxy := east.Link().Proxy
			pod := installHub(t, hub, proxy, c.recipe, c.args...)
			first := pod.prepare()

			t.Log("the fence binds the identity, and nobody else has that identity")
			east.Until("the fence is in force", func() bool {
				_, err := east.WithToken(first).DryRun().TryCreate("app/probe")
				return FenceRule.Refused(err)
			})
			east.Create("app/theirs", Value("theirs"))
			assert.True(t, FenceRule.Refused(east.WithToken(first).TryDelete("app/theirs")))
			hub.Tool("kubectl", "--namespace", podNamespace, "create", "serviceaccount", "other")
			assert.True(t, isRefusedAtLogin(east, pod.token("other", c.audience)), "another account")
			assert.True(t, isRefusedAtLogin(east, pod.token("reflector", "reflector-west")), "another cluster's token")
			assert.True(t, isRefusedAtLogin(hub, first), "east's token in the hub")
			unfenced := east.WithToken(east.Tool("kubectl", "--namespace=reflector", "create", "token", "reflector-hub"))
			_, err := unfenced.Client.CoreV1().Secrets("").List(t.Context(), metav1.ListOptions{})
			assert.True(t, apierrors.IsForbidden(err), "the file's own account must keep no right: %v", err)

			controller := pod.start()
			hub.Create("vault/db", Value("one"), PushedTo("app"), InClusters("east"))
			east.Await("app/db", "one")

			t.Log("the kubelet replaces the token, and the first one expires")
			second := pod.renewToken()
			require.NotEqual(t, first, second)
			proxy.Inject(func(r faultproxy.Request) bool { return r.Token == first },
				faultproxy.Answer(http.StatusUnauthorized, 0))
			hub.Change("vault/db", Value("two"))
			east.Await("app/db", "two")
			assert.Positive(t, proxy.Count(faultproxy.Writes.And(func(r faultproxy.Request) bool { return r.Token == second })))
			controller.AwaitMetric(1, "reflector_cluster_healthy", "cluster=east")
			assert.Empty(t, proxy.Requests(faultproxy.Status(http.StatusForbidden)))
		})
	}
}

func TestTokenForTheHubsOwnAudienceIsNeverSent(t *testing.T) {
	hub := realCluster(t)
	proxy := hub.Link().Proxy
	pod := installHub(t, hub, proxy, tokenRecipe, "--set=clusters.tokens.east="+hub.Cluster.Config.Host)
	pod.prepare()
	pod.start().AwaitLine("refusing the context", "the hub's own credentials")
	assert.Empty(t, proxy.Requests(faultproxy.Everything))
}

func TestMissingPluginIsNamed(t *testing.T) {
	hub := realCluster(t)
	pod := installHub(t, hub, hub.Link().Proxy, pluginRecipe, "--set=clusters.loginPlugin.command={cp,/cp,/plugins/}")
	pod.prepare()
	controller := pod.start()
	controller.AwaitLine("cluster=east", "aws-iam-authenticator", "no such file")
	controller.AwaitReady()
}

func TestPluginThatHangsStallsOnlyItsCluster(t *testing.T) {
	hub := realCluster(t)
	pod := installHub(t, hub, hub.Link().Proxy, pluginRecipe)
	pod.prepare()
	// The plugin reads its token from a pipe, and so hangs until the test closes that.
	path := filepath.Join(pod.dir, "cloud", "token")
	require.NoError(t, os.Remove(path))
	require.NoError(t, syscall.Mkfifo(path, 0o600))
	pipe, err := os.OpenFile(path, os.O_RDWR, 0)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, errors.Join(os.Remove(path), pipe.Close())) })

	controller := pod.start()
	hub.Create("vault/db", Value("one"), PushedTo("default"), InClusters("east"))
	hub.Await("default/db", "one")
	controller.AwaitStatus("/metrics", http.StatusOK, `reflector_cluster_healthy{cluster="east"} 0`)
}

func TestLoginValuesShapeThePod(t *testing.T) {
	hub := recipeValues(t, "Set it up")
	plugin := recipeValues(t, pluginRecipe)
	plain := podOf(t, hub).Spec
	assert.Len(t, plain.Volumes, 1, "only the kubeconfig")
	assert.Empty(t, plain.InitContainers)

	const audience = "api://a: #b"
	tokens := podOf(t, hub, "--set-string=clusters.tokens.007="+audience).Spec.Volumes[1].Projected.Sources
	assert.Equal(t,
		&corev1.ServiceAccountTokenProjection{Path: "007", Audience: audience, ExpirationSeconds: new(int64(3600))},
		tokens[0].ServiceAccountToken)

	azure := render(t, hub, plugin, `--set=podLabels.azure\.workload\.identity/use=true`)
	assert.Contains(t, string(azure["Deployment/reflector"]), `azure.workload.identity/use: "true"`)
	assert.NotEqual(t, podOf(t, hub, plugin).Annotations,
		podOf(t, hub, plugin, "--set=serviceAccount.annotations.role=new").Annotations, "a new identity must roll the pod")

	env := podOf(t, hub, plugin, "--set=extraEnv[0].name=HOME,extraEnv[0].value=/mine").Spec.Containers[0].Env
	assert.Contains(t, env, corev1.EnvVar{Name: "HOME", Value: "/mine"})
	assert.NotContains(t, env, corev1.EnvVar{Name: "HOME", Value: "/home/reflector"})
}

func TestBadLoginValuesAreRefused(t *testing.T) {
	for value, want := range map[string]string{
		"clusters.tokens.east=":                               "Write an audience of its own, such as reflector-east.",
		"clusters.tokens.east=https://kubernetes.default.svc": "would be valid in the hub itself",
		"clusters.tokens.east=a,clusters.tokens.west=a":       "Give each an audience of its own.",
		"clusters.tokens.a/b=a":                               "Write a plain file name",
		"clusters.tokens.east=a,clusters.existingSecret=":     "Name its Secret in clusters.existingSecret.",
		"clusters.loginPlugin.command={cp}":                   "Set clusters.loginPlugin.image.",
		"clusters.loginPlugin.imag=a":                         "imag",
	} {
		for _, helm := range helms {
			result := run(t, os.DevNull, helm, "template", chart, recipeValues(t, "Set it up"), "--set", value)
			assert.NotZero(t, result.Status, value)
			assert.Contains(t, result.Stderr, want)
		}
	}
}
