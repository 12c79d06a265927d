//go:build e2e

package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	authenticationv1 "k8s.io/api/authentication/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

const loginImage = "reflector-login:" + tag

// cloudsWebhook holds the values that add what EKS adds to the pod of an annotated account.
const cloudsWebhook = `
extraEnv: [{name: AWS_WEB_IDENTITY_TOKEN_FILE, value: /cloud/token}]
volumeMounts: [{name: cloud, mountPath: /cloud}]
volumes: [{name: cloud, projected: {sources: [{serviceAccountToken: {path: token, audience: sts.amazonaws.com}}]}}]
`

// kubeconfigHead needs a server, and a user called east.
const kubeconfigHead = `
clusters: [{name: east, cluster: {server: %q, insecure-skip-tls-verify: true}}]
contexts: [{name: east, context: {cluster: east, user: east}}]
`

// The other cluster is a stand-in that prints each token. test/packaging/chart logs in to real ones.
func TestPodLogsInByEachRecipe(t *testing.T) {
	k := connect(t)
	k.Namespace("east")
	k.Until("the namespace has its ServiceAccount", func() bool {
		return k.try("kubectl", "-n", "east", "get", "sa/default").Status == 0
	})
	k.run("kubectl", "-n", "east", "run", "server", "--image="+loginImage, "--command", "--", "/api-server", ":8443")
	k.run("kubectl", "-n", "east", "wait", "--for=condition=ready", "--timeout=3m", "pod/server")
	address := k.run("kubectl", "-n", "east", "get", "pod/server", "-o=jsonpath={.status.podIP}")
	file := func(text string) string {
		path := filepath.Join(t.TempDir(), "file")
		k.Must(os.WriteFile(path, []byte(text), 0o600))
		return path
	}

	for _, recipe := range []struct{ hub, heading, audience, extra string }{
		{"token", "Log in with a projected token", "reflector-east", "--set=replicaCount=1"},
		{"plugin", "Log in with a plugin", "sts.amazonaws.com", "--set=clusters.loginPlugin.image=" + loginImage},
	} {
		k.Namespace(recipe.hub, Label("pod-security.kubernetes.io/enforce", "restricted"))
		kubeconfig := fmt.Sprintf(kubeconfigHead, "https://"+address+":8443/"+recipe.hub) +
			Example(t, "clusters.md", recipe.heading, "yaml")
		k.run("kubectl", "-n", recipe.hub, "create", "secret", "generic", "clusters",
			"--from-file=kubeconfig="+file(kubeconfig))
		k.run("helm", "install", recipe.hub, chart, "--namespace="+recipe.hub, "--wait", recipe.extra,
			"--values="+file(Example(t, "clusters.md", "Set it up", "yml")),
			"--values="+file(Example(t, "clusters.md", recipe.heading, "yml")), "--values="+file(cloudsWebhook))

		var request []string
		k.Until("the other cluster has seen a token", func() bool {
			log := k.run("kubectl", "-n", "east", "logs", "server")
			request = regexp.MustCompile(`(?m)^/` + recipe.hub + `/\S* Bearer (\S+)$`).FindStringSubmatch(log)
			return request != nil
		})
		userFor := func(audiences ...string) string {
			review, err := k.Client.AuthenticationV1().TokenReviews().Create(k.Ctx(), &authenticationv1.TokenReview{
				Spec: authenticationv1.TokenReviewSpec{Token: request[1], Audiences: audiences},
			}, metav1.CreateOptions{})
			k.Must(err)
			return review.Status.User.Username
		}
		assert.Equal(t, fmt.Sprintf("system:serviceaccount:%s:%[1]s-reflector", recipe.hub), userFor(recipe.audience))
		assert.Empty(t, userFor(), "the token must be worth nothing in the hub")
		k.run("helm", "uninstall", recipe.hub, "--namespace="+recipe.hub, "--wait")
	}
}
