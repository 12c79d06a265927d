//go:build chart

package policy

import (
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var marked = Annotate("auto-reflects", "True")

// expectFenced checks what the account must not do, in any cluster. mirror makes what it may create.
func (s site) expectFenced(account *Rig, mirror Edit) {
	for _, kind := range Kinds {
		controller := account.As(kind).DryRun()
		s.As(kind).Create("app/foreign", Value("theirs"))
		s.As(kind).Create("app/source", Value("theirs"), AllowedIn("ops"), Reflects(" "), marked)
		s.expect(admitted, createAs(controller, "app/new", mirror, marked), "a marked mirror")
		s.expect(FenceRule, createAs(controller, "app/new", Value("one")), "a plain object")
		s.expect(FenceRule, createAs(controller, "app/new", mirror), "a stub")
		s.expect(FenceRule, createAs(controller, "app/new", marked), "a mark with no source")
		for _, key := range []string{"app/foreign", "app/source"} {
			s.expect(FenceRule, changeAs(controller, key, Value("ours")), "a change to "+key)
			s.expect(FenceRule, changeAs(controller, key, mirror, marked), "making a mirror of "+key)
			s.expect(FenceRule, account.As(kind).TryDelete(key), "deleting "+key)
		}
		s.As(kind).Create("app/mirror", mirror, marked)
		s.expect(FenceRule, changeAs(controller, "app/mirror", func(o *Object) { o.Annotations = nil }), "removing the marks")
		s.expect(admitted, account.As(kind).TryDelete("app/mirror"), "deleting a mirror")
	}
	token := []Edit{
		mirror, marked, Type(corev1.SecretTypeServiceAccountToken), Note(corev1.ServiceAccountNameKey, "default"),
	}
	s.expect(FenceRule, createAs(account, "app/token", token...), "a token, though marked")
}

func TestControllerIsConfinedToMirrorsAndDoesAllItsWork(t *testing.T) {
	s := newSite(t, "--set=configuration.controller.attachPullSecrets=true")
	controller := s.controller.Acting()
	s.expectFenced(controller, Reflects("team/db"))

	s.CreateServiceAccount("app/default")
	patchAccount := func(patch string) error {
		dryRun := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}}
		_, err := controller.Client.CoreV1().ServiceAccounts("app").Patch(t.Context(), "default", types.MergePatchType,
			[]byte(patch), dryRun)
		return err
	}
	s.Until("the fence for accounts is in force", func() bool {
		return patchAccount(`{"automountServiceAccountToken": true}`) != nil
	})
	for patch, want := range map[string]Rule{
		`{"imagePullSecrets": [{"name": "registry"}]}`:             admitted,
		`{"metadata": {"annotations": {"example.com/role": "a"}}}`: FenceRule,
		`{"metadata": {"labels": {"a": "b"}}}`:                     FenceRule,
		`{"secrets": [{"name": "foreign"}]}`:                       FenceRule,
	} {
		s.expect(want, patchAccount(patch), patch)
	}

	c := s.startController("--attach-pull-secrets", "--delete-grace=1s")
	s.pair.Create("team/db", Value("one"), PushedTo("app"), asConfigMap)
	s.pair.Create("team/registry", PullSecret, PushedTo("app"), Annotate("reflection-service-accounts", "default,web"))
	s.pair.Create("app/stub", Reflects("team/db"), AllowedIn("ops"))
	s.pair.As(ConfigMap).Create("app/stub", Annotate("reflects-secret", "team/db"))
	s.AwaitPullSecrets("app/default", "registry")
	s.Await("app/db", "one")
	s.tenant.Change("team/db", Value("two"))
	for _, key := range []string{"app/db", "app/stub"} {
		s.Await(key, "two")
	}
	for _, key := range []string{"app/trust", "app/stub"} {
		s.As(ConfigMap).Await(key, "two")
	}

	t.Log("users may still edit and delete mirrors, and the controller repairs them")
	s.pair.Change("app/db", Value("edited"), Immutable, Label("needs", "a-backup"))
	s.Await("app/db", "two")
	s.pair.Delete("app/db")
	s.Await("app/db", "two")

	t.Log("Helm can upgrade a chart that lists pull secrets of its own")
	release := t.TempDir()
	s.Must(os.CopyFS(release, fstest.MapFS{
		"Chart.yaml": {Data: []byte("{apiVersion: v2, name: web, version: 1.0.0}")},
		"templates/account.yaml": {Data: []byte(`{apiVersion: v1, kind: ServiceAccount, metadata: {name: web},
			imagePullSecrets: [{name: "{{ .Values.own }}"}]}`)},
	}))
	for _, own := range []string{"first", "first", "second"} {
		s.Tool("helm", "upgrade", "--install", "--namespace=app", "web", release, "--set=own="+own)
		s.AwaitPullSecrets("app/web", own, "registry")
		c.AwaitIdle()
	}

	s.tenant.Delete("team/db")
	s.tenant.Delete("team/registry")
	s.AwaitGone("app/db")
	s.As(ConfigMap).AwaitGone("app/trust")
	s.AwaitPullSecrets("app/default")
	assert.Empty(t, c.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
}

func TestHubIsConfinedInAnotherCluster(t *testing.T) {
	hub := newCluster(t)
	east := newCluster(t)
	hub.Namespace("vault")
	east.Tool("kubectl", "apply", "--filename", filepath.Join(Chart(), "files", "other-cluster.yaml"))
	token := east.Tool("kubectl", "--namespace=reflector", "create", "token", "reflector-hub")
	account := east.WithToken(token)
	east.Until("the fence is in force", func() bool { return FenceRule.Refused(createAs(account, "app/probe")) })

	east.expectFenced(account, Annotate("reflected-from", "secret/vault/db@hub"))
	east.Create("app/stub", Reflects("team/db"))
	east.expect(FenceRule, changeAs(account, "app/stub", Value("ours")), "a stub of that cluster's own")

	link := east.Link()
	path := filepath.Join(t.TempDir(), "clusters")
	link.WriteToken(token)
	hub.WriteClusters(path, map[string]*Link{"east": link})
	hub.Start(append(HubFlags("hub", path), "--delete-grace=1s")...)
	hub.Create("vault/db", Value("one"), PushedTo("app"), InClusters("east"))
	east.Await("app/db", "one")
	east.Change("app/db", Immutable, Label("needs", "a-backup"))
	hub.Change("vault/db", Value("two"))
	east.Await("app/db", "two")
	hub.Delete("vault/db")
	east.AwaitGone("app/db")
	assert.Empty(t, link.Proxy.Requests(faultproxy.Status(http.StatusForbidden)))
}
