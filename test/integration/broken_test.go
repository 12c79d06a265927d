package integration

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

func setKey(key, value string) Edit { return func(o *Object) { o.Data[key] = value } }

// brokenRow is a source whose mirrors hold a good value, and a change that breaks the value.
type brokenRow struct {
	good   []Edit
	breaks Edit
	cause  string
}

// requireHeld plays each row on a source of its own, with an automatic and a direct mirror of the kind mirrors.
func requireHeld(t *testing.T, r *Rig, mirrors Kind, rows map[string]brokenRow) {
	t.Helper()
	c := r.Start()
	l := reader(r)
	copies := r.As(mirrors)
	held := map[string]*Object{}
	isFilled := func(o *Object) bool { return len(o.Data) > 0 }
	for name, row := range rows {
		edits := append([]Edit{PushedTo("app,ops"), Annotate("reflection-auto-namespaces", "app")}, row.good...)
		stub := Reflects("vault/" + name)
		if mirrors != r.Kind {
			edits = append(edits, Unannotate("reflection-auto-enabled"), autoConfigMap(name))
			stub = Annotate("reflects-secret", "vault/"+name)
		}
		r.Must(r.Apply("kubectl", false, "vault/"+name, edits...))
		copies.Create("ops/"+name, stub)
		held["app/"+name] = copies.AwaitThat("app/"+name, isFilled)
		held["ops/"+name] = copies.AwaitThat("ops/"+name, isFilled)

		planned := l.Run("plan", "-f", file(t, Manifest(r.Kind, "vault/"+name, append(edits, row.breaks)...)))
		assert.Equal(t, 1, planned.Status, name)
		assert.Regexp(t, `hold +\w+ +app +`+name+` .*`+row.cause, planned.Stdout)
		r.Change("vault/"+name, row.breaks)
	}

	for name, row := range rows {
		r.AwaitWarning("vault/"+name, "BrokenValue: in app", row.cause, "reflection-skip-checks")
		waited := l.Run("wait", r.Kind.Singular()+"/"+name, "-n", "vault", "--timeout=0s")
		assert.Equal(t, 1, waited.Status, name)
		assert.Contains(t, waited.Stdout, "app/"+name+": blocked: ")
	}
	status := l.Run("status", "--all")
	assert.Equal(t, 1, status.Status)
	assert.Equal(t, len(rows), strings.Count(status.Stdout, "BrokenValue: in app"))
	c.Stop()
	c = c.Start()
	c.Settle()
	assert.GreaterOrEqual(t, c.Metrics().Sum("reflector_held_updates", "kind="+mirrors.Singular()), float64(len(rows)))
	for _, mirror := range held {
		copies.Untouched(mirror)
	}

	for name := range rows {
		r.Change("vault/"+name, Annotate("reflection-skip-checks", "true"))
		copies.AwaitThat("app/"+name, func(o *Object) bool { return !maps.Equal(o.Data, held[o.Key()].Data) })
	}
	c.AwaitMetric(0, "reflector_held_updates")
}

func TestBrokenCredentialIsHeld(t *testing.T) {
	r := lease(t)
	pair := r.KeyPair("site", nextYear)
	other := r.KeyPair("site", nextYear)
	opaque := []Edit{WithData(pair)}
	login := Data{corev1.DockerConfigJsonKey: `{"auths":{"example.com":{"auth":"eDp5"}}}`}
	requireHeld(t, r, Secret, map[string]brokenRow{
		"garbage":  {opaque, setKey("tls.crt", planted), "tls.crt holds no whole chain"},
		"keyless":  {opaque, setKey("tls.key", ""), "tls.key holds no unencrypted"},
		"mismatch": {[]Edit{TLS(pair)}, setKey("tls.key", other["tls.key"]), "tls.key does not match"},
		"expired":  {opaque, WithData(r.KeyPair("site", time.Now().Add(-time.Hour))), "expired at 20"},
		"renamed": {
			append(opaque, Annotate("reflection-auto-key-mapping", "tls.crt:cert.pem,tls.key:key.pem")),
			setKey("tls.crt", other["tls.crt"]), "does not match",
		},
		"registry": {[]Edit{PullSecret, WithData(login)}, WithData(dockerConfig), "has no auths left"},
	})
}

func TestLostKeysAreHeld(t *testing.T) {
	data := WithData(Data{"ca.crt": "one", "user": "one"})
	keys := func(list string) Edit { return Annotate("reflection-keys", list) }
	eachKind(t, func(t *testing.T, r *Rig) {
		requireHeld(t, r, r.Kind, map[string]brokenRow{
			"empty":    {[]Edit{data}, WithData(nil), "has no data"},
			"missing":  {[]Edit{data, keys("ca.crt,user")}, WithData(Data{"user": "two"}), "names the key ca.crt"},
			"mistyped": {[]Edit{data, keys("ca.crt,user")}, keys("ca.cert,user"), "names the key ca.cert"},
			"wrong":    {[]Edit{data, keys("ca.crt")}, keys("bundle"), "names the key bundle"},
			"mapping": {
				[]Edit{data, Annotate("reflection-auto-key-mapping", "ca.crt:root.pem")},
				Annotate("reflection-auto-key-mapping", "ca.cert:root.pem"), "names the key ca.cert",
			},
		})
	})
}

func TestConfigMapOfACAIsNotEmptied(t *testing.T) {
	r := lease(t)
	pair := r.KeyPair("authority", nextYear)
	good := []Edit{WithData(Data{"ca.crt": pair["tls.crt"], "other": "one"}), public("ca.crt")}
	requireHeld(t, r, ConfigMap, map[string]brokenRow{
		"missing":  {good, WithData(Data{"other": "one"}), "names the key ca.crt"},
		"mistyped": {good, public("ca.cert"), "names the key ca.cert"},
		"private":  {good, setKey("ca.crt", pair["tls.crt"]+pair["tls.key"]), "names the key ca.crt"},
	})
}

func TestOnlyARegressionIsHeldAndNeverAWithdrawnKey(t *testing.T) {
	r := lease(t)
	c := r.Start()
	pair := r.KeyPair("site", nextYear)
	with := func(data Data, more ...string) Data {
		data = maps.Clone(data)
		for entry := range slices.Chunk(more, 2) {
			data[entry[0]] = entry[1]
		}
		return data
	}
	r.Create("vault/site", TLS(with(pair, "note", "one", "token", "one")), PushedTo("app,ops,late"),
		Annotate("reflection-auto-namespaces", "app,late"))
	r.Create("ops/typed", Reflects("vault/site"), TLS(Data{"tls.crt": "", "tls.key": ""}), AllowedIn("ops"))
	r.Create("ops/mapped", Reflects("vault/site"), Annotate("reflection-key-mapping", "token:TOKEN"))
	r.Create("ops/end", Reflects("typed"))
	r.AwaitThat("ops/mapped", func(o *Object) bool { return o.Data["TOKEN"] == "one" })

	t.Log("an ordinary key may become empty")
	r.Change("vault/site", setKey("note", ""))
	r.AwaitData("ops/end", with(pair, "note", "", "token", "one"))

	t.Log("a key that leaves the source during a hold is taken back, unless a mapping names it")
	broken := with(pair, "tls.crt", "garbage", "note", "two")
	r.Change("vault/site", WithData(broken))
	for _, key := range []string{"app/site", "ops/typed", "ops/end"} {
		r.AwaitData(key, with(pair, "note", ""))
	}
	r.AwaitWarning("ops/mapped", "KeyMissing", "token")
	assert.Equal(t, "one", r.Get("ops/mapped").Data["TOKEN"])
	assert.Empty(t, r.Warnings("ops/typed"), "the source has the one Warning")

	t.Log("a first fill goes through, and comes from no other mirror")
	r.Namespace("late")
	r.AwaitData("late/site", broken)

	t.Log("a key that the list leaves out is taken back, even if the type requires it")
	r.Change("vault/site", Annotate("reflection-keys", "tls.crt"))
	assert.Equal(t, corev1.SecretTypeOpaque, r.AwaitData("app/site", Data{"tls.crt": pair["tls.crt"]}).Type)
	r.AwaitData("ops/typed", Data{"tls.crt": pair["tls.crt"], "tls.key": ""})
	r.AwaitData("ops/mapped", Data{"tls.crt": pair["tls.crt"]})

	t.Log("a good value ends the hold")
	renewed := r.KeyPair("site", nextYear)
	r.Change("vault/site", WithData(renewed), Unannotate("reflection-keys"))
	r.AwaitData("app/site", renewed)
	r.AwaitData("ops/end", renewed)
	c.AwaitMetric(0, "reflector_held_updates")

	t.Log("the source's reflection-skip-checks counts down the chain")
	r.Change("vault/site", WithData(broken), Annotate("reflection-skip-checks", "true"))
	r.AwaitData("ops/end", broken)
	assert.NotContains(t, c.Log(), "BEGIN")
}
