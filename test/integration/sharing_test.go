package integration

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestPushListBoundsPullsWhereThereIsNoAllowedList(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Relabel("app", "env=prod")
		c := r.Start()
		l := reader(r)
		pushList := Annotate("reflection-auto-namespaces", "app")
		for name, edits := range map[string][]Edit{
			"name":     {Pushed, pushList},
			"pattern":  {Pushed, Annotate("reflection-auto-namespaces", "a.*")},
			"selector": {Pushed, Annotate("reflection-auto-namespaces-selector", "env=prod")},
			"blank":    {PushedTo(" "), Annotate("reflection-allowed-namespaces-selector", ""), pushList},
			"paused":   {Allowed, pushList},
		} {
			source := append([]Edit{Value("one")}, edits...)
			r.Create("vault/"+name, source...)
			r.Create("app/from-"+name, Reflects("vault/"+name))
			stub := r.Create("ops/from-"+name, Reflects("vault/"+name))
			r.Await("app/from-"+name, "one")
			r.AwaitWarning(stub.Key(), "SourceUnavailable")
			r.Untouched(stub)

			assert.NotContains(t, explains(r, l, "vault/"+name, ""), "Any namespace", name)
			explains(r, l, stub.Key(), "",
				"only the namespaces that match reflection-auto-namespaces", Prefix+"reflection-allowed-namespaces='")
			manifest := Manifest(r.Kind, "vault/"+name, source...)
			assert.Zero(t, lint(t, manifest, "--strict", "-").Status, name)
		}
		assert.Equal(t, "No changes.\n", l.Run("plan").Stdout)
		assert.Contains(t, l.Run("status").Stdout, "SourceUnavailable")
		files := Manifest(r.Kind, "vault/name", Pushed, pushList) + Manifest(r.Kind, "ops/stub", Reflects("vault/name"))
		assert.Contains(t, lint(t, files, "-").Stdout, "does not allow this namespace")

		t.Log("a misspelt push list opens nothing, and an allowed list or no list at all opens as before")
		r.Create("vault/misspelt", Value("one"), Pushed, Annotate("reflection-auto-namespace", "app"))
		stub := r.Create("ops/from-misspelt", Reflects("vault/misspelt"))
		r.Change("vault/name", AllowedIn("app,ops"))
		r.Change("vault/paused", Unannotate("reflection-auto-namespaces"))
		r.Await("ops/from-name", "one")
		r.Await("ops/from-paused", "one")
		c.Settle()
		r.Untouched(stub)
		r.Absent("ops/name")
	})
}

func TestSharingAConfigMapOpensNoOtherKey(t *testing.T) {
	r := lease(t)
	c := r.Start()
	l := reader(r)
	whole := Data{"ca.crt": "root", "tls.key": planted, "password": "hunter2"}
	caOnly := Data{"ca.crt": "root"}
	for name, row := range map[string]struct {
		edits []Edit
		want  Data
	}{
		"automatic":  {[]Edit{public("ca.crt"), autoConfigMap("trust")}, caOnly},
		"pulled":     {[]Edit{public("ca.crt")}, caOnly},
		"push-off":   {[]Edit{public("ca.crt"), Annotate("reflection-auto-enabled", "false")}, caOnly},
		"key-listed": {[]Edit{public("ca.crt,tls.key")}, caOnly},
		"named": {
			[]Edit{public("ca.crt"), Annotate("reflection-keys", "ca.crt,password")},
			Data{"ca.crt": "root", "password": "hunter2"},
		},
		"pushed":        {[]Edit{public("ca.crt"), Pushed}, whole},
		"no-keys":       {[]Edit{autoConfigMap("empty")}, nil},
		"blank-keys":    {[]Edit{public("")}, nil},
		"misspelt-keys": {[]Edit{Annotate("reflection-configmap-key", "ca.crt")}, nil},
		"unclear-push":  {[]Edit{public("ca.crt"), Annotate("reflection-auto-enabled", "yes")}, nil},
	} {
		r.Create("vault/"+name, append(row.edits, WithData(whole), AllowedIn("app"))...)
		stub := r.Create("app/from-"+name, Reflects("vault/"+name))
		if row.want == nil {
			r.AwaitWarning(stub.Key(), "SourceUnavailable")
			r.Untouched(stub)
		} else {
			r.AwaitData(stub.Key(), row.want)
		}
	}
	r.As(ConfigMap).AwaitData("app/trust", caOnly)

	t.Log("a mapping cannot ask for the key")
	r.Create("app/mapped", Reflects("vault/automatic"), Annotate("reflection-key-mapping", "tls.key:key"))
	r.AwaitWarning("app/mapped", "KeyMissing")
	r.AwaitData("app/mapped", caOnly)

	t.Log("the keys are taken back when the source stops pushing Secrets")
	r.Change("vault/pushed", Unannotate("reflection-auto-enabled"))
	r.AwaitData("app/from-pushed", caOnly)

	c.Settle()
	assert.Equal(t, "No changes.\n", l.Run("plan").Stdout)
	assert.Zero(t, l.Run("status", "secret/pulled", "-n", "vault").Status)
	explains(r, l, "vault/automatic", "", "gets only the keys that a ConfigMap gets")
	widened := Manifest(Secret, "vault/pulled", AllowedIn("app,ops"), public("ca.crt"))
	assert.Contains(t, l.Run("plan", "-f", file(t, widened)).Stdout, "+ ops may now pull ca.crt of secret vault/pulled\n")
	files := Manifest(Secret, "vault/ca", WithData(whole), AllowedIn("app"), public("ca.crt")) +
		Manifest(Secret, "app/ca", Reflects("vault/ca"), Annotate("reflection-key-mapping", "tls.key:key"))
	assert.Contains(t, lint(t, files, "-o=json", "-").Stdout, "KeyMissing")
}

func TestWithheldValueDoesNotLeaveInALabelOrAnAnnotation(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		l := reader(r)
		encoded := base64.StdEncoding.EncodeToString([]byte("app:" + planted))
		source := []Edit{
			WithData(Data{"user": "admin", "password": planted + "\n"}), PushedTo("app"),
			Annotate("reflection-labels", "true"), Annotate("reflection-annotations", "true"),
			Label("hint", planted),
			Label("user", "admin"),
			Note("url", "postgres://app:"+planted+"@db"),
			Note("auth", "Basic "+encoded),
			Note("team", "ops"),
		}
		r.Create("vault/db", source...)
		r.Create("app/pulled", Reflects("vault/db"))
		r.AwaitThat("app/pulled", func(o *Object) bool { return o.Labels["hint"] == planted })

		source = append(source, Annotate("reflection-keys", "user"))
		assert.Contains(t, l.Run("plan", "-f", file(t, Manifest(r.Kind, "vault/db", source...))).Stdout, "MetadataWithheld")
		r.Change("vault/db", source...)
		for _, key := range []string{"app/db", "app/pulled"} {
			mirror := r.AwaitData(key, Data{"user": "admin"})
			assert.Equal(t, map[string]string{"user": "admin"}, mirror.Labels)
			assert.Equal(t, "team", mirror.Annotation("reflected-annotations"))
			assert.NotContains(t, mirror.Annotations, "url")
			assert.NotContains(t, mirror.Annotations, "auth")
		}

		const names = "auth, hint, url holds a value"
		for where, text := range map[string]string{
			"the Event": r.AwaitWarning("vault/db", "MetadataWithheld"),
			"status":    l.Run("status").Stdout,
			"explain":   explains(r, l, "vault/db", ""),
			"lint":      lint(t, Manifest(r.Kind, "vault/db", source...), "-o=json", "-").Stdout,
		} {
			assert.Contains(t, text, names, where)
			assertNoLeak(t, where, text)
		}
		assertNoLeak(t, "the log", c.Log())
	})
}

func TestKeystoreStaysOutOfAConfigMapAndATruststoreGoes(t *testing.T) {
	r := lease(t)
	r.Start()
	sample := func(path string) string {
		content, err := os.ReadFile(filepath.Join(cluster.Root(), "internal", "mirror", "scan", "testdata", path))
		require.NoError(t, err)
		return string(content)
	}
	certificate := r.KeyPair("site", time.Now().Add(time.Hour))["tls.crt"]
	data := Data{
		"ca.crt": certificate, "trust.p12": sample("public/java.p12"), "trust.jks": sample("public/java.jks"),
		"a.jwk": `{"kty":"OKP","crv":"Ed25519","x":"AQAB","d":"AQAB"}`, "b.der": sample("private/pkcs8-ed448.der"),
		"c.p12": sample("private/openssl.p12"), "d.jks": sample("private/java.jks"),
	}
	source := []Edit{
		WithData(data),
		AllowedIn("app"),
		public("ca.crt,trust.p12,trust.jks,a.jwk,b.der,c.p12,d.jks"),
		autoConfigMap("trust"),
	}
	r.Create("vault/site", source...)
	mirror := r.As(ConfigMap).AwaitData("app/trust", Data{"ca.crt": certificate})
	assert.Equal(t,
		map[string][]byte{"trust.p12": []byte(data["trust.p12"]), "trust.jks": []byte(data["trust.jks"])}, mirror.Binary)

	const refused = "a.jwk, b.der, c.p12, d.jks holds a private key"
	r.AwaitWarning("vault/site", "PrivateKeyRefused", refused)
	assert.Contains(t, lint(t, Manifest(Secret, "vault/site", source...), "-").Stdout, refused)
	assert.Contains(t, reader(r).Run("status").Stdout, refused)
	explains(r, reader(r), "vault/site", "", refused)
}
