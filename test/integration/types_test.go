package integration

import (
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

var dockerConfig = Data{corev1.DockerConfigJsonKey: `{"auths":{}}`}

func TestStubOfAnotherType(t *testing.T) {
	r := lease(t)
	c := r.Start(quickResync)
	r.Create("vault/pull", Type(corev1.SecretTypeDockerConfigJson), WithData(dockerConfig), PushedTo("ops"),
		AllowedIn("app,ops"),
		Annotate("reflection-auto-namespaces", "ops"))
	r.Create("app/opaque", Reflects("vault/pull"))
	typed := r.Create("app/tls", Reflects("vault/pull"), TLS(Data{"tls.crt": "", "tls.key": ""}))

	assert.Equal(t, corev1.SecretTypeDockerConfigJson, r.AwaitData("ops/pull", dockerConfig).Type)
	assert.Equal(t, corev1.SecretTypeOpaque, r.AwaitData("app/opaque", dockerConfig).Type)
	c.AwaitWarning("app/opaque", "TypeMismatch", "Opaque", "kubernetes.io/dockerconfigjson")
	c.AwaitWarning("app/tls", "TypeMismatch", "tls.crt")
	c.AwaitResyncs(2)
	r.Untouched(typed)
	assert.Len(t, c.Writes(), 2)
}

func TestSourceMadeAgainWithAnotherType(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/site", Value("one"), PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"))
	r.Create("ops/site", Reflects("vault/site"))
	r.AwaitCopies("site", "one", "app", "ops")
	old := r.Change("app/site", othersMetadata)
	c.Stop()

	pair := r.KeyPair("site", time.Now().Add(time.Hour))
	r.Delete("vault/site")
	r.Create("vault/site", TLS(pair), PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app"))
	c = c.Start(quickResync)

	replaced := r.AwaitData("app/site", pair)
	assert.Equal(t, corev1.SecretTypeTLS, replaced.Type)
	assert.NotEqual(t, old.UID, replaced.UID)
	assertOthersMetadata(t, replaced)

	r.AwaitData("ops/site", pair)
	c.AwaitWarning("ops/site", "TypeMismatch")
	c.AwaitResyncs(2)
	assert.Len(t, r.Warnings("ops/site"), 1)
}

func TestImmutableMirrors(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start(quickResync)
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.Create("app/direct", Reflects("vault/db"))
		r.AwaitCopies("db", "one", "app", "ops")
		r.Await("app/direct", "one")
		r.Change("app/db", Immutable, othersMetadata)
		r.Change("ops/db", Immutable, othersMetadata, Finalizers("example.com/hold"))
		direct := r.Change("app/direct", Immutable)
		c.Settle()
		assert.Len(t, c.Writes(), 3, "the content is still right")

		r.Change("vault/db", Value("two"))
		replaced := r.Await("app/db", "two")
		assert.Nil(t, replaced.Immutable)
		assertOthersMetadata(t, replaced)
		c.AwaitWarning("app/direct", "MirrorImmutable")
		r.AwaitThat("ops/db", func(o *Object) bool { return o.DeletionTimestamp != nil })
		c.AwaitResyncs(2)
		backups := []string{"create app", "delete app", "create ops"}
		assert.ElementsMatch(t, append(backups, "delete app", "create app", "delete ops"), c.Writes()[3:])
		assert.Len(t, c.Lines("MirrorImmutable"), 1)
		r.Untouched(direct)

		r.Change("ops/db", Finalizers())
		assertOthersMetadata(t, r.Await("ops/db", "two"))
	})
}

func TestRefusedDryRunKeepsTheMirror(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		mirror := r.Change("app/db", Immutable)

		creates := faultproxy.Verb("create").And(faultproxy.In("app"))
		end := c.Proxy.Inject(creates,
			faultproxy.Refuse(http.StatusForbidden, r.Kind.Resource()+` "db" is forbidden: exceeded quota: tight, requested: 1`))
		r.Change("vault/db", Value("two"))
		r.Await("ops/db", "two")
		c.AwaitWarning("vault/db", "WriteFailed", "in app:", "exceeded quota: tight")
		c.AwaitMetric(1, "reflector_mirrors", "state=failed")
		r.Untouched(mirror)

		end()
		r.Await("app/db", "two")
		c.AwaitMetric(2, "reflector_mirrors", "state=synced")
	})
}

func TestUnwantedMirrorWithAFinalizerIsDeletedOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start(quickResync)
		r.Create("vault/db", Value("one"), PushedTo("app"))
		r.Await("app/db", "one")
		r.Change("app/db", Finalizers("example.com/hold"))
		c.Settle()
		r.Delete("vault/db")
		c.AwaitResyncs(3)
		assert.Equal(t, []string{"create app", "delete app"}, c.Writes())
	})
}

func TestLiveCredentialsAreNeverWritten(t *testing.T) {
	r := lease(t)
	c := r.Start()
	account := func(o *Object) {
		Type(corev1.SecretTypeServiceAccountToken)(o)
		Note(corev1.ServiceAccountNameKey, "default")(o)
	}
	r.Create("vault/bootstrap-token-abcdef", Value("one"), Type(corev1.SecretTypeBootstrapToken), PushedTo("kube-system"))
	r.Create("vault/account", Value("one"), account, PushedTo("app"))
	r.Create("app/typed", account, Reflects("vault/account"))
	r.Create("app/opaque", Reflects("vault/account"))

	r.Await("app/opaque", "one")
	c.AwaitWarning("vault/bootstrap-token-abcdef", "ProtectedObject", "in kube-system:", "bootstrap.kubernetes.io/token")
	c.AwaitWarning("vault/account", "ProtectedObject")
	c.AwaitWarning("app/typed", "ProtectedObject")
	assert.Equal(t, []string{"update app"}, c.Writes())
}

func TestRootCAIsNeverWritten(t *testing.T) {
	r := lease(t).As(ConfigMap)
	c := r.Start()
	r.Create("ops/kube-root-ca.crt", Reflects("vault/kube-root-ca.crt"))
	r.Create("vault/kube-root-ca.crt", Value("one"), PushedTo("app,ops"))
	c.AwaitWarning("vault/kube-root-ca.crt", "ProtectedObject", "in app:")
	c.AwaitWarning("ops/kube-root-ca.crt", "ProtectedObject")
	assert.Empty(t, c.Writes())
}

func TestHelmSecretsAreIgnored(t *testing.T) {
	r := lease(t)
	release := r.Create("app/taken", Type("helm.sh/release.v1"), Value("helm's"))
	c := r.Start(quickResync)
	r.Create("vault/release", Type("helm.sh/release.v1"), Value("one"), PushedTo("app"))
	r.Create("vault/future", Type("helm.sh/release.v2"), Value("one"), PushedTo("app"))
	r.Create("vault/taken", Value("one"), PushedTo("app"))
	c.AwaitWarning("vault/taken", "NameTaken")
	c.AwaitResyncs(3)
	r.Absent("app/release")
	r.Absent("app/future")
	r.Untouched(release)
	assert.Zero(t, c.Metrics().Sum("reflector_resync_repairs_total"))
}
