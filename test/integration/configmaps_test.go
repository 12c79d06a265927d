package integration

import (
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

func public(keys string) Edit { return Annotate("reflection-configmap-keys", keys) }

func autoConfigMap(name string) Edit { return Annotate("reflection-auto-configmap", name) }

func TestPublicPartOfASecretBecomesAConfigMap(t *testing.T) {
	r := lease(t)
	configMaps := r.As(ConfigMap)
	l := reader(r)
	r.Create("vault/ca", WithData(Data{"ca.crt": "one", "der": "\xff", "password": planted}), AllowedIn("vault,app"))
	configMaps.Create("app/pulled", Annotate("reflects-secret", "vault/ca"),
		Annotate("reflection-key-mapping", "ca.crt:root.pem"))
	c := r.Start()
	configMaps.AwaitWarning("app/pulled", "SourceUnavailable")
	explains(configMaps, l, "app/pulled", "", "direct mirror of secret vault/ca",
		"the source lets no key into a ConfigMap")

	t.Log("on")
	on := []Edit{AllowedIn("vault,app"), public("ca.crt, der"), autoConfigMap("trust")}
	assert.Contains(t, l.Run("plan", "-f", file(t, Manifest(Secret, "vault/ca", on...))).Stdout,
		"+ app, vault gain ca.crt, der of secret vault/ca, in a ConfigMap")
	r.Change("vault/ca", on...)
	assert.Contains(t, l.Run("wait", "secret/ca", "-n", "vault").Stdout, "3 of 3 mirrors")
	for _, key := range []string{"vault/trust", "app/trust"} {
		mirror := configMaps.AwaitData(key, Data{"ca.crt": "one"})
		assert.Equal(t, map[string][]byte{"der": {0xff}}, mirror.Binary)
		assert.Equal(t, "secret/vault/ca", mirror.Annotation("reflected-from"))
		assert.NotContains(t, mirror.Annotations, Prefix+"reflects")
	}
	r.Absent("app/ca")
	blind := r.As(Secret)
	blind.Role = ReadOnlyRole().Without("configmaps")
	assert.Equal(t, 2, blind.Link().Run("wait", "secret/ca", "-n", "vault").Status, "it cannot see the copies")
	assert.Regexp(t,
		`configmap +app +trust +secret vault/ca +automatic`, l.Run("mirrors", "secret/ca", "-n", "vault").Stdout)
	explains(r, l, "vault/ca", "", "configmap app/trust", "rule: reflection-auto-configmap")

	t.Log("changed, and repaired, across a restart")
	c.Stop()
	r.Change("vault/ca", WithData(Data{"ca.crt": "two", "password": planted}), public("ca.crt"), autoConfigMap("roots"))
	configMaps.Create("ops/copy", func(o *Object) { o.Annotations = configMaps.Get("app/trust").Annotations })
	assert.Equal(t, 5, requirePlanIsWhatOnceDoes(t, r))
	c = c.Start()
	configMaps.Delete("app/roots")
	configMaps.AwaitData("app/roots", Data{"ca.crt": "two"})
	configMaps.AwaitData("app/pulled", Data{"root.pem": "two"})
	configMaps.Absent("app/trust")
	assert.NotNil(t, configMaps.Get("ops/copy"), "a copy under another name is its maker's")

	t.Log("off")
	r.Change("vault/ca", Unannotate("reflection-auto-configmap"), Unannotate("reflection-configmap-keys"))
	configMaps.AwaitGone("app/roots")
	configMaps.AwaitGone("vault/roots")
	kept := configMaps.Change("app/pulled", Unannotate("reflects-secret"), Unannotate("reflection-key-mapping"))
	r.Delete("vault/ca")
	c.Settle()
	configMaps.Untouched(kept)
}

func TestPrivateKeyNeverGoesIntoAConfigMap(t *testing.T) {
	r := lease(t)
	configMaps := r.As(ConfigMap)
	pair := r.KeyPair("site", time.Now().Add(time.Hour))
	r.Start()
	data := Data{
		"tls.crt":  pair["tls.crt"],
		"tls.key":  "not even PEM",
		"both.pem": pair["tls.crt"] + pair["tls.key"],
		"password": "hunter2",
	}
	source := []Edit{WithData(data), PushedTo("app"), public("tls.crt,tls.key,both.pem"), autoConfigMap("site")}
	r.Create("vault/site", source...)
	configMaps.AwaitData("app/site", Data{"tls.crt": pair["tls.crt"]})
	r.AwaitWarning("vault/site", "PrivateKeyRefused", "both.pem, tls.key")
	assert.Contains(t, lint(t, Manifest(Secret, "vault/site", source...), "-o=json", "-").Stdout, "PrivateKeyRefused")

	r.Create("app/relay", Reflects("vault/site"), AllowedIn("app"), public("a,b,c"),
		Annotate("reflection-key-mapping", "tls.crt:a,password:b,tls.key:c"))
	configMaps.Create("app/pulled", Annotate("reflects-secret", "relay"))
	configMaps.AwaitData("app/pulled", Data{"a": pair["tls.crt"]})
	renewed := r.KeyPair("site", time.Now().Add(time.Hour))
	r.Change("vault/site", func(o *Object) { o.Data["tls.crt"] = renewed["tls.crt"] })
	configMaps.AwaitData("app/pulled", Data{"a": renewed["tls.crt"]})
}

func TestConfigMapOfASecretIsFrozenWhileEitherKindIsLeftOut(t *testing.T) {
	r := lease(t)
	r.Create("vault/ca", Value("one"), AllowedIn("app"), public("value"), autoConfigMap("ca"))
	require.Zero(t, r.Link().Run("--once").Status)
	mirror := r.As(ConfigMap).Await("app/ca", "one")
	r.Change("vault/ca", Value("two"))
	assert.Contains(t, r.Link().Run("--once", "--kinds=secrets").Stderr, "--kinds leaves out configmaps")
	r.Delete("vault/ca")
	assert.Zero(t, r.Link().Run("--once", "--kinds=configmaps").Status)
	r.As(ConfigMap).Untouched(mirror)
}

func TestConfigMapOfACAFollowsTheRealCertManager(t *testing.T) {
	i := startCertManager(t)
	configMaps := i.As(ConfigMap)
	c := i.Start()
	follows := func(revision int) *Object {
		i.awaitRevision("vault", "authority", revision)
		return configMaps.AwaitData("app/trust", Data{"ca.crt": i.Get("vault/authority").Data["ca.crt"]})
	}
	authority := NewCertificate("vault/authority", AllowedIn("app"), public("ca.crt"), autoConfigMap("trust"))
	authority.Spec.IsCA = true
	authority.Spec.IssuerRef.Name = "self"
	authority.Annotations = map[string]string{cmapi.IssueTemporaryCertificateAnnotation: "true"}
	i.CreateCertificate(authority)
	first := follows(1)
	i.renew("vault", "authority")
	renewed := follows(2)
	assert.NotEqual(t, first.Data, renewed.Data)

	require.NoError(t, i.CertManager().Issuers("vault").Delete(t.Context(), "self", metav1.DeleteOptions{}))
	i.Delete("vault/authority")
	i.awaitTemporary("vault/authority")
	i.AwaitWarning("vault/authority", "TemporaryCertificate", "keeps its real one")
	c.Settle()
	configMaps.Untouched(renewed)
	i.addIssuer("vault", "self", cmapi.IssuerConfig{SelfSigned: &cmapi.SelfSignedIssuer{}})
	assert.Equal(t, first.UID, follows(3).UID)
}

func TestConfigMapFollowsALinkThatRecoversWithNoWrite(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Relabel("app", "env=prod")
	r.Create("vault/ca", Value("one"), Allowed, Annotate("reflection-allowed-namespaces-selector", "env=prod"),
		public("value"))
	r.Create("app/link", Reflects("vault/ca"), Allowed, public("value"))
	r.Await("app/link", "one")
	r.Relabel("app", "env-")
	c.Settle()
	r.As(ConfigMap).Create("ops/ca", Annotate("reflects-secret", "app/link"))
	r.As(ConfigMap).AwaitWarning("ops/ca", "SourceUnavailable")
	r.Relabel("app", "env=prod")
	r.As(ConfigMap).Await("ops/ca", "one")
}
