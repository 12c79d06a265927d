package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file tests what happens to a mirror while its update waits.

func TestOnlyUpdatesWait(t *testing.T) {
	for name, hold := range map[string][]Edit{
		"waves":   nil,
		"pause":   {paused("true"), Unannotate("reflection-waves"), Unannotate("reflection-wave-wait")},
		"mistake": {waves("env in staging")},
	} {
		t.Run(name, func(t *testing.T) {
			eachKind(t, func(t *testing.T, r *Rig) { requireOnlyUpdatesWait(t, r, hold) })
		})
	}
}

func requireOnlyUpdatesWait(t *testing.T, r *Rig, hold []Edit) {
	t.Helper()
	old := Data{"value": "old", "revoked": "x", "removed": "y"}
	stageWaves(r, "1h", WithData(old), sharing("value,revoked,removed"))
	for _, name := range []string{"labelled", "edited", "emptied", "offline", "templated"} {
		r.Create("ops/"+name, Reflects("vault/db"))
	}
	r.Create("ops/prefilled", Reflects("vault/db"), WithData(old))
	c := r.Start()
	r.Change("vault/db", hold...)
	c.Settle()
	r.Change("ops/templated", template("own", "$(value)!"))
	r.AwaitThat("ops/templated", func(o *Object) bool { return o.Data["own"] == "old!" })

	r.Change("vault/db", setKey("value", "new"))
	awaitWaiting(r, "app/db", "ops/labelled", "ops/edited", "ops/emptied", "ops/offline", "ops/prefilled", "ops/templated")

	t.Log("a withdrawn key goes, and no new value comes with that")
	r.Change("vault/db", sharing("value"), dropKey("removed"))
	r.Change("ops/labelled", Label("team", "a"), setKey("its-own", "z"))
	r.Change("ops/templated", template("own", "$(value)?"))
	for _, key := range []string{"app/db", "ops/edited", "ops/emptied", "ops/offline", "ops/prefilled"} {
		r.AwaitData(key, Data{"value": "old"})
	}

	t.Log("a new mirror and a repair get the current value")
	c.Settle() // The controller tells an edit by the content that it saw after its own last write.
	r.Create("ops/new", Reflects("vault/db"))
	r.Change("ops/edited", Value("edited"))
	r.Change("ops/emptied", dropKey("value"))
	r.Change("app/db", Value("edited"))
	for _, key := range []string{"ops/new", "ops/edited", "ops/emptied", "app/db"} {
		r.Await(key, "new")
	}

	t.Log("a restart tells an edit from an update")
	c.Stop()
	r.NextSecond()
	r.Change("ops/offline", Value("edited"))
	c = r.Start()
	r.Await("ops/offline", "new")
	c.Settle()
	r.AwaitData("ops/labelled", Data{"value": "old", "its-own": "z"})
	r.AwaitData("ops/templated", Data{"value": "old", "own": "old!"})
	r.AwaitData("ops/prefilled", Data{"value": "old"})

	t.Log("a deletion")
	r.Change("vault/db", Value("newer"))
	awaitWaiting(r, "app/db")
	r.Change("vault/db", Annotate("reflection-auto-namespaces", "staging"))
	r.AwaitGone("app/db")
}

func TestWaitingMirrorNeitherGainsNorLosesAKeyByARename(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		mapping := func(pairs string) Edit { return Annotate("reflection-key-mapping", pairs) }
		stageWaves(r, "1h", WithData(Data{"password": "old", "safe": "true"}),
			Annotate("reflection-auto-key-mapping", "password:PASS"))
		r.Create("ops/mapped", Reflects("vault/db"), mapping("password:PASS"))
		stub := []Edit{Reflects("vault/db"), WithData(Data{"password": "old", "safe": "true"})}
		r.Must(r.Apply("gitops", false, "ops/applied", stub...))
		c := r.Start()
		c.Settle()

		t.Log("with no update due, a stub's own mapping applies at once")
		r.Change("vault/db", Label("unrelated", "change"))
		r.Change("ops/mapped", mapping("password:SECRET"))
		r.AwaitData("ops/mapped", Data{"SECRET": "old", "safe": "true"})

		r.Change("vault/db", setKey("risky", "true"))
		awaitWaiting(r, "canary/db", "app/db", "ops/mapped", "ops/applied")
		r.Change("vault/db", setKey("password", "new"), Annotate("reflection-auto-key-mapping", "password:DB_PASS"))
		r.Change("ops/mapped", mapping("password:DB_PASS"))
		c.Settle()
		c.Stop()
		r.NextSecond()
		r.Must(r.Apply("gitops", false, "ops/applied", append(stub, Label("release", "2"))...))
		r.Change("vault/db", dropKey("password"), setKey("passwd", "new"), Unannotate("reflection-auto-key-mapping"))
		r.Start().Settle()
		for key, name := range map[string]string{
			"canary/db": "password", "ops/applied": "password", "app/db": "PASS", "ops/mapped": "SECRET",
		} {
			assert.Equal(t, Data{name: "old", "safe": "true"}, r.Get(key).Data, key)
		}

		t.Log("a mirror that is left with nothing is like a new one")
		r.Change("vault/db", WithData(Data{"password": "new", "safe": "true"}),
			template("URL", "$(password)"), sharing("URL"))
		r.AwaitData("app/db", Data{"URL": "new"})
	})
}

func TestConfigMapAtTheEndOfAChainFollowsALinkThatWaits(t *testing.T) {
	r := lease(t)
	configMaps := r.As(ConfigMap)
	r.Create("vault/db", WithData(Data{"a": "old", "b": "old"}), AllowedIn("ops"), public("a,b"))
	r.Create("ops/link", Reflects("vault/db"), AllowedIn("app"), public("a,b"))
	r.Start()
	configMaps.Create("app/early", Annotate("reflects-secret", "ops/link"))
	configMaps.AwaitData("app/early", Data{"a": "old", "b": "old"})
	r.Change("vault/db", setKey("a", "new"), paused("true"))
	awaitWaiting(r, "ops/link")

	configMaps.Create("app/late", Annotate("reflects-secret", "ops/link"))
	configMaps.AwaitData("app/late", Data{"a": "old", "b": "old"})
	r.Change("vault/db", public("a"))
	configMaps.AwaitData("app/early", Data{"a": "old"})
}
