package integration

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

func template(key, text string) Edit { return Annotate("reflection-template."+key, text) }

func sharing(keys string) Edit { return Annotate("reflection-keys", keys) }

func dropKey(key string) Edit { return func(o *Object) { delete(o.Data, key) } }

// login is a source that app gets automatically, and that ops may pull.
func login(o *Object) {
	WithData(Data{"user": "app", "password": "one"})(o)
	PushedTo("app,ops")(o)
	Annotate("reflection-auto-namespaces", "app")(o)
}

func TestSourceSharesOnlyWhatItsTemplateMakes(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		l := reader(r)
		name := r.Kind.Singular() + "/db"
		edits := []Edit{
			login, setKey("password", "p@ss/w rd"), sharing("URL"), template("URL", "pg://$(user):$(password | url)/$$"),
		}
		manifest := file(t, strings.ReplaceAll(Manifest(r.Kind, "vault/db", edits...), "p@ss", "pass"))
		assertFails(t, l.Run("plan", "-f", manifest), "+ app gains URL of", "+ ops may now pull URL of")
		assertPasses(t, l.Run("lint", manifest))

		c := r.Start()
		source := r.Create("vault/db", edits...)
		r.Create("ops/db", Reflects("vault/db"), Annotate("reflection-key-mapping", "URL:DSN"))
		r.AwaitData("app/db", Data{"URL": "pg://app:p%40ss%2Fw%20rd/$"})
		r.AwaitData("ops/db", Data{"DSN": "pg://app:p%40ss%2Fw%20rd/$"})
		r.Untouched(source)

		t.Log("a value is never read as a template")
		r.Change("vault/db", setKey("user", "$(password)"), setKey("password", "two"))
		r.AwaitData("app/db", Data{"URL": "pg://$(password):two/$"})
		r.Change("app/db", setKey("URL", "edited"))
		r.AwaitData("app/db", Data{"URL": "pg://$(password):two/$"})
		c.Settle()
		assertPasses(t, lookOnce(r, l, "db"), "2 of 2 mirrors")
		assertPasses(t, l.Run("status"), "0 problems")
		assertPasses(t, l.Run("plan"), "No changes.")
		assertPasses(t, l.Run("explain", name, "-n", "vault"), "A template makes the key URL, from password, user.")
		access := l.Run("access", name, "-n", "vault")
		assertPasses(t, access, "URL", "DSN")
		assert.NotContains(t, access.Stdout, "password")
	})
}

func TestStubsTemplateSeesOnlyWhatIsShared(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/db", login, setKey("admin", "root"), sharing("user,password"))
		r.Create("ops/good", Reflects("vault/db"), Annotate("reflection-key-mapping", "user:USER"),
			template("conf.json", "{\"u\": \"$(user | json)\", \"p\": \"$(password | base64)\"}\n"),
			template("admin", "not the source's"))
		withheld := r.Create("ops/withheld", Reflects("vault/db"), template("x", "$(user)$(admin)"))
		absent := r.Create("ops/absent", Reflects("vault/db"), template("x", "$(user)$(nimda)"))
		r.AwaitData("ops/good", Data{
			"USER": "app", "password": "one", "conf.json": "{\"u\": \"app\", \"p\": \"b25l\"}\n", "admin": "not the source's",
		})

		aboutWithheld := r.AwaitWarning("ops/withheld", "KeyMissing", "reflection-template.x")
		aboutAbsent := r.AwaitWarning("ops/absent", "KeyMissing")
		assert.Equal(t, strings.ReplaceAll(aboutAbsent, "nimda", "admin"), aboutWithheld)
		c.Settle()
		r.Untouched(withheld)
		r.Untouched(absent)
		assertFails(t, lookOnce(r, reader(r), "db"), "ops/withheld: blocked", "ops/absent: blocked", "2 of 4")

		r.Change("ops/good", Unannotate("reflection-template.admin"), template("conf.json", "$(user)"))
		r.AwaitData("ops/good", Data{"USER": "app", "password": "one", "conf.json": "app"})
	})
}

func TestMirrorKeepsWhatItHasWhileATemplateFails(t *testing.T) {
	const url = "$(user):$(password)"
	rows := map[string]struct {
		onSource, onStub []Edit
		warning          string
	}{
		"missing":  {[]Edit{dropKey("password")}, nil, "KeyMissing"},
		"unclosed": {nil, []Edit{template("URL", "$(user")}, "InvalidAnnotation"},
		"braces":   {nil, []Edit{template("URL", "${user}")}, "InvalidAnnotation"},
		"escape":   {nil, []Edit{template("URL", "$(user | hex)")}, "InvalidAnnotation"},
		"blank":    {nil, []Edit{template("URL", "")}, "InvalidAnnotation"},
		"misspelt": {
			nil, []Edit{Unannotate("reflection-template.URL"), Annotate("reflection-templates.URL", url)}, "UnknownAnnotation",
		},
		"twice": {[]Edit{setKey("URL", "other")}, nil, "KeyConflict"},
		"huge": {
			[]Edit{setKey("password", strings.Repeat(planted, 4000))},
			[]Edit{template("URL", strings.Repeat("$(password)", 5000))},
			"MirrorTooLarge",
		},
	}
	eachKind(t, func(t *testing.T, r *Rig) {
		want := Data{"user": "app", "password": planted, "URL": "app:" + planted}
		for name := range rows {
			r.Create("vault/a-"+name, login, setKey("password", planted), template("URL", url))
			r.Create("ops/a-"+name, Reflects("vault/a-"+name))
			r.Create("vault/b-"+name, WithData(Data{"user": "app", "password": planted}), AllowedIn("ops"))
			r.Create("ops/b-"+name, Reflects("vault/b-"+name), template("URL", url))
		}
		converge(r)
		var held []*Object
		for name, row := range rows {
			for _, key := range []string{"app/a-", "ops/a-", "ops/b-"} {
				held = append(held, r.AwaitData(key+name, want))
			}
			r.Change("vault/a-"+name, append(append(row.onSource, row.onStub...), setKey("user", "new"))...)
			r.Change("vault/b-"+name, append(row.onSource, setKey("user", "new"))...)
			held[len(held)-1] = r.Change("ops/b-"+name, row.onStub...)
		}

		c := r.Start("--log-level=debug")
		for name, row := range rows {
			r.AwaitWarning("vault/a-"+name, row.warning+": reflection-template")
			r.AwaitWarning("ops/b-"+name, row.warning+": reflection-template")
			assert.NotContains(t, r.AwaitWarning("ops/a-"+name, "a template of the source"), "password")
		}
		c.Settle()
		for _, mirror := range held {
			r.Untouched(mirror)
		}
		c.AwaitMetric(float64(len(held)), "reflector_mirrors", "state=blocked")
		status := reader(r).Run("status", "--all")
		assertFails(t, status, "0 of 24 mirrors in sync")
		events, err := r.Client.CoreV1().Events("").List(r.Ctx(), metav1.ListOptions{})
		r.Must(err)
		assertNoLeak(t, "Events", events.String())
		assertNoLeak(t, "output", status.Stdout+c.Log()+c.AwaitStatus("/metrics", http.StatusOK))

		r.Change("vault/a-missing", setKey("password", "two"))
		r.AwaitData("app/a-missing", Data{"user": "new", "password": "two", "URL": "new:two"})
	})
}

func TestWithdrawnKeyTakesWhatWasMadeFromItAlong(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Start()
		r.Create("vault/db", login, setKey("spare", "x"), template("URL", "pg://$(password)"))
		fromUser := template("who", "<$(user)>")
		fromPassword := template("dsn", "<$(password | base64)>")
		r.Create("ops/link", Reflects("vault/db"), fromUser, fromPassword, AllowedIn("app"))
		r.Create("ops/changed", Reflects("vault/db"), fromUser, fromPassword)
		r.Create("app/end", Reflects("ops/link"), template("again", "$(dsn)!"))
		r.AwaitThat("app/end", func(o *Object) bool { return o.Data["again"] == "<b25l>!" })
		r.AwaitThat("ops/changed", func(o *Object) bool { return o.Data["dsn"] == "<b25l>" })
		r.Change("ops/changed", template("dsn", "$(mistyped"), template("password", "$(password | url)"))

		r.Change("vault/db", sharing("user,URL,spare"))
		left := Data{"user": "app", "spare": "x", "URL": "pg://one", "who": "<app>"}
		for _, key := range []string{"ops/link", "ops/changed", "app/end"} {
			r.AwaitData(key, left)
		}
		r.AwaitData("app/db", Data{"user": "app", "spare": "x", "URL": "pg://one"})
		r.AwaitWarning("ops/link", "KeyMissing", "password")

		t.Log("a template that fails delays no other withdrawal")
		r.Change("vault/db", sharing("user"), dropKey("password"))
		r.AwaitData("ops/link", Data{"user": "app", "who": "<app>"})
		r.AwaitData("app/db", Data{"user": "app"})
		r.Change("vault/db", Unannotate("reflection-keys"), setKey("password", "two"))
		r.AwaitData("app/db", Data{"user": "app", "password": "two", "spare": "x", "URL": "pg://two"})
		r.Change("vault/db", template("URL", "$(mistyped"), dropKey("spare"))
		r.AwaitData("app/db", Data{"user": "app", "password": "two", "URL": "pg://two"})
		r.Change("vault/db", sharing("user"))
		r.AwaitData("app/db", Data{"user": "app"})
	})
}

func TestNoTemplatePutsAPrivateKeyIntoAConfigMap(t *testing.T) {
	r := lease(t)
	configMaps := r.As(ConfigMap)
	c := r.Start()
	pair := r.KeyPair("site", time.Now().Add(24*time.Hour))
	key := pair[corev1.TLSPrivateKeyKey]
	r.Create("vault/site", WithData(pair), setKey("renamed", key), setKey("head", "-----BEGIN EC PRI"),
		setKey("tail", "VATE KEY-----"), AllowedIn("app,ops"), autoConfigMap("site"),
		template("plain", "$(tls.crt)$(tls.key)"), template("escaped", "$(renamed | url)"),
		template("joined", "$(head)$(tail)"), template("chain", "$(tls.crt)"), public("plain,escaped,joined,chain,head,tail"))
	configMaps.AwaitData("app/site",
		Data{"chain": pair[corev1.TLSCertKey], "head": "-----BEGIN EC PRI", "tail": "VATE KEY-----"})
	r.AwaitWarning("vault/site", "PrivateKeyRefused", "escaped, joined, plain")

	pulls := Annotate("reflects-secret", "vault/site")
	halves := configMaps.Create("ops/halves", pulls, template("key", "$(head)$(tail)"))
	direct := configMaps.Create("ops/direct", pulls, template("key", "$(tls.key | url)"))
	configMaps.AwaitWarning("ops/halves", "PrivateKeyRefused", "reflection-template.key")
	configMaps.AwaitWarning("ops/direct", "KeyMissing")
	c.Settle()
	configMaps.Untouched(halves)
	configMaps.Untouched(direct)
}

func TestBrokenPairDoesNotGoOutInsideATemplate(t *testing.T) {
	r := lease(t)
	r.Start()
	good := r.KeyPair("site", time.Now().Add(24*time.Hour))
	other := r.KeyPair("other", time.Now().Add(24*time.Hour))
	r.Create("vault/site", TLS(good), PushedTo("app"), template("site.pem", "$(tls.crt)$(tls.key)"), sharing("site.pem"))
	mirror := r.AwaitData("app/site", Data{"site.pem": good["tls.crt"] + good["tls.key"]})
	r.Change("vault/site", setKey("tls.key", other["tls.key"]))
	r.AwaitWarning("vault/site", "BrokenValue: in app")
	r.Untouched(mirror)
}

func TestStubMakesAPullSecretFromALogin(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/db", login)
	r.Create("ops/registry", Reflects("vault/db"), Type(corev1.SecretTypeDockerConfigJson),
		WithData(Data{corev1.DockerConfigJsonKey: "{}"}),
		template(corev1.DockerConfigJsonKey, `{"auths":{"r":{"username":"$(user|json)","password":"$(password|json)"}}}`))
	r.AwaitData("ops/registry", Data{
		"user": "app", "password": "one", corev1.DockerConfigJsonKey: `{"auths":{"r":{"username":"app","password":"one"}}}`,
	})
	c.Settle()
	assert.Empty(t, r.Warnings("ops/registry"))

	r.Change("vault/db", sharing("user"))
	r.AwaitData("ops/registry", Data{"user": "app", corev1.DockerConfigJsonKey: "{}"})
}

func TestLintChecksTemplatesAndWaves(t *testing.T) {
	t.Parallel()
	for _, kind := range Kinds {
		source := func(edits ...Edit) string { return Manifest(kind, "vault/db", append([]Edit{login}, edits...)...) }
		stub := func(edits ...Edit) string { return Manifest(kind, "ops/db", append(edits, Reflects("vault/db"))...) }
		good := template("KEY", "$(user):$(password | url) costs $$5 in $$USD, $${X}")
		assertPasses(t, lint(t, source(good, waves("env=a; env=b"), waveWait("1h"), paused("true"))+
			stub(template("x", "$(KEY)")), "--strict", "-"))
		assertPasses(t, lint(t, stub(good), "--strict", "-"))

		for manifest, want := range map[string]string{
			source(template("URL", "$(user")):                                       "is not closed; add the )",
			stub(template("URL", "$user")):                                          "write $(key)",
			stub(template("URL", "${user}")):                                        "write $(key)",
			stub(template("URL", "$(user | uri)")):                                  `"uri" is not an escape`,
			source(template("user", "x")):                                           "the source has a key of that name",
			source() + stub(template("user", "x")):                                  "the source has a key of that name",
			source(good, Annotate("reflection-auto-key-mapping", "user:KEY")):       "a mapping gives that name to user",
			stub(good, Annotate("reflection-key-mapping", "user:KEY")):              "a mapping gives that name to user",
			stub(good, Annotate("reflection-own-keys", "KEY")):                      "something else adds it",
			source(template("URL", "$(pass)")):                                      "gives no key pass",
			source(sharing("user")) + stub(good):                                    "gives no key password",
			Manifest(kind, "vault/db", WithData(Data{"a": ""}), template("b", "c")): "has no effect alone",
			source(Annotate("reflection-template", "$(user)")):                      "reflection-template.KEY",
			source(waves("env=a, env=b")):                                           "semicolons",
			source(waveWait("1h")):                                                  "add reflection-waves",
		} {
			assertFails(t, lint(t, manifest, "-"), want)
		}
	}
}
