package integration

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const attach = "--attach-pull-secrets"

func attachedTo(accounts string) Edit { return Annotate("reflection-service-accounts", accounts) }

func TestPullSecretIsAttachedAndOnlyThatIsRemoved(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	r.CreateServiceAccount("app/default", "mine")
	r.CreateServiceAccount("app/ci-own", "registry")
	r.CreateServiceAccount("app/other")
	r.CreateServiceAccount("ops/default")
	r.Create("ops/registry", PullSecret)
	r.Create("vault/registry", PullSecret, PushedTo("app,ops"), attachedTo("default, ci-.*"))

	t.Log("on")
	l := r.Link()
	assert.Regexp(t, `update +serviceaccount +app +default +secret vault/registry +its imagePullSecrets must become `+
		`mine, registry\n`, l.Run("plan", attach).Stdout)
	noAccounts := withRole(r, ReadOnlyRole().Without("serviceaccounts"))
	assert.Contains(t, noAccounts.Run("plan", attach).Stderr, "cannot list serviceaccounts")
	c := r.Start(attach)
	account := r.AwaitPullSecrets("app/default", "mine", "registry")
	assert.Equal(t, map[string]string{Prefix + "reflected-pull-secrets": "registry"}, account.Annotations)
	assert.Equal(t, map[string]string{"theirs": "kept"}, account.Labels)
	r.CreateServiceAccount("app/ci-later")
	r.AwaitPullSecrets("app/ci-later", "registry")
	c.Settle()
	r.AwaitPullSecrets("app/other")
	r.AwaitPullSecrets("ops/default")
	assert.Regexp(t, `in sync +\S+ +ci-later,default\n`, l.Run("mirrors", attach).Stdout)

	t.Log("a mirror that is repaired stays attached")
	r.Delete("app/registry")
	r.AwaitData("app/registry", Data{".dockerconfigjson": "{}"})
	c.Settle()
	assert.Equal(t, 2, c.Proxy.Count(faultproxy.Verb("patch").And(faultproxy.Resource("serviceaccounts"))))

	t.Log("changed, across a restart")
	c.Stop()
	r.Delete("ops/registry")
	r.Change("vault/registry", PushedTo("app"), attachedTo("other"))
	assert.Contains(t, l.Run("wait", "secret/registry", "-n", "vault", "--timeout=0s", attach).Stdout,
		"serviceaccount app/other: pending")
	assert.Contains(t, l.Run("status", attach).Stdout, "serviceaccount app/other")
	assert.Contains(t, l.Run("explain", "secret/registry", "-n", "vault", attach).Stdout,
		"rule: reflection-service-accounts")
	c = c.Start(attach)
	r.AwaitPullSecrets("app/other", "registry")
	assert.Empty(t, r.AwaitPullSecrets("app/default", "mine").Annotations)

	t.Log("a slip removes nothing")
	r.Change("vault/registry", attachedTo("oth*"))
	r.AwaitWarning("vault/registry", "SuspiciousPattern")
	c.Settle()
	r.AwaitPullSecrets("app/other", "registry")

	t.Log("off, while the controller is stopped")
	c.Stop()
	r.Delete("vault/registry")
	r.Delete("app/registry")
	c.Proxy.Inject(faultproxy.Lists("secrets"), faultproxy.Delay(time.Second)) // So that the account has its turn first.
	assert.Zero(t, c.Run("--once", attach).Status)
	r.AwaitPullSecrets("app/other")
	r.AwaitPullSecrets("app/ci-own", "registry")
}

func TestFightOverAnAccountIsSlowedAndNamed(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	c := r.Start(append(shortTimers, attach)...)
	r.CreateServiceAccount("app/default", "mine")
	r.Create("vault/registry", PullSecret, PushedTo("app"), attachedTo("default"))
	for range 4 {
		r.AwaitPullSecrets("app/default", "mine", "registry")
		r.PatchServiceAccount("gitops", "app/default", `{"imagePullSecrets": [{"name": "mine"}]}`)
	}
	r.AwaitWarning("vault/registry", `MirrorContested: in app: `+
		`the field manager "gitops" keeps undoing the imagePullSecrets of the ServiceAccount default`)
	r.AwaitPullSecrets("app/default", "mine", "registry")

	t.Log("an entry that the watch has not yet told of is kept")
	end := c.Proxy.Inject(faultproxy.Watches("serviceaccounts"), faultproxy.Answer(http.StatusInternalServerError, 0))
	c.AwaitUnready("serviceaccounts watcher")
	r.PatchServiceAccount("user", "app/default", `{"imagePullSecrets": [{"name": "registry"}, {"name": "newer"}]}`)
	r.Change("vault/registry", Unannotate("reflection-service-accounts"))
	r.AwaitPullSecrets("app/default", "newer")
	end()
	c.AwaitReady()
}

func TestAccountsCostNothingWithoutTheFlag(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/registry", PullSecret, PushedTo("app"), attachedTo("default"))
	r.Create("vault/opaque", Value("one"), PushedTo("app"), attachedTo("default"))
	r.AwaitWarning("vault/registry", "runs without --attach-pull-secrets")
	r.AwaitWarning("vault/opaque", "this is no pull secret")
	assert.Zero(t, c.Proxy.Count(faultproxy.Resource("serviceaccounts")))
}

func TestAccountsFollowThoughTheMirrorCannotBeWritten(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	r.CreateServiceAccount("app/default")
	r.Create("vault/registry", PullSecret, PushedTo("app"), attachedTo("default"))
	c := r.Start(attach)
	r.AwaitPullSecrets("app/default", "registry")
	c.Settle()
	c.Proxy.Inject(faultproxy.Writes, faultproxy.Answer(http.StatusForbidden, 0))
	r.Change("vault/registry", WithData(Data{".dockerconfigjson": `{"auths":{}}`}), attachedTo("other"))
	r.AwaitPullSecrets("app/default")
}

func TestPullSecretIsAttachedInItsOwnNamespace(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	r.CreateServiceAccount("vault/default", "mine")
	r.CreateServiceAccount("vault/other")
	r.Relabel("vault", "env=prod")
	r.Create("vault/elsewhere", PullSecret, PushedTo("app"), attachedTo("default"))
	r.Create("vault/registry", PullSecret, PushedWhere("env=prod"), attachedTo("def.*"))
	assert.Regexp(t, `update +serviceaccount +vault +default +secret vault/registry`, r.Link().Run("plan", attach).Stdout)
	r.Start(attach)
	for range 2 {
		r.AwaitPullSecrets("vault/default", "mine", "registry")
		r.Relabel("vault", "env-")
		r.AwaitPullSecrets("vault/default", "mine")
		r.Relabel("vault", "env=prod")
	}
	r.Change("vault/registry", attachedTo("other"))
	r.AwaitPullSecrets("vault/other", "registry")
	r.AwaitPullSecrets("vault/default", "mine")
	r.Delete("vault/registry")
	r.AwaitPullSecrets("vault/other")
}

// Helm 4 applies server-side, and does not force.
func TestAppliedAccountCanBeAppliedAgain(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	apply := func(name string, pullSecrets ...string) {
		account := applycorev1.ServiceAccount(name, "app")
		if name != "listed" {
			account.WithLabels(map[string]string{"app.kubernetes.io/managed-by": "Helm"})
		}
		for _, secret := range pullSecrets {
			account.WithImagePullSecrets(applycorev1.LocalObjectReference().WithName(secret))
		}
		asHelm := metav1.ApplyOptions{FieldManager: "helm"}
		_, err := r.Client.CoreV1().ServiceAccounts("app").Apply(t.Context(), account, asHelm)
		require.NoError(t, err)
	}
	apply("listed", "charts")
	apply("bare")
	apply("earlier", "charts")
	r.PatchServiceAccount("reflector", "app/earlier", `{"imagePullSecrets": [{"name": "charts"}, {"name": "registry"}],
		"metadata": {"annotations": {"`+Prefix+`reflected-pull-secrets": "registry"}}}`)
	r.Create("vault/registry", PullSecret, PushedTo("app"), attachedTo("listed,bare,earlier"))
	c := r.Start(attach)
	r.AwaitPullSecrets("app/bare", "registry")

	for _, name := range []string{"listed", "bare", "earlier"} {
		for _, list := range [][]string{{"charts"}, {"changed"}} {
			c.AwaitIdle()
			apply(name, list...)
			r.AwaitPullSecrets("app/"+name, list[0], "registry")
		}
	}
	t.Log("the chart still owns its list, and can drop it")
	c.AwaitIdle()
	apply("listed")
	r.AwaitPullSecrets("app/listed", "registry")
}
