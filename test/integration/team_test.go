package integration

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// This file has the commands for a user who has one Role.

// teamIn is a link with a role in some namespaces, and no other right.
func teamIn(r *Rig, role Role, namespaces ...string) *Link {
	l := withRole(r, nil)
	for _, namespace := range namespaces {
		l.Account.GrantIn(namespace, role)
	}
	return l
}

func assertPasses(t *testing.T, result Result, texts ...string) {
	t.Helper()
	assert.Zero(t, result.Status, result)
	for _, text := range texts {
		assert.Contains(t, result.Stdout, text)
	}
}

func TestTeamWaitsForItsOwnMirror(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Link().WithDefaultGrace().Start()
		team := teamIn(r, TeamRole(), "app")
		kind := r.Kind.Singular()
		look := func(name string) Result { return team.Run("wait", kind, name, "-n", "app", "--timeout=0s") }
		assertFails(t, look("db"), "app/db does not exist")

		done := make(chan Result, 1)
		asked := team.Proxy.Count(faultproxy.Verb("get"))
		go func() { done <- team.Run("wait", kind+"/db", "-n", "app") }()
		r.Until("wait has looked twice", func() bool { return team.Proxy.Count(faultproxy.Verb("get")) > asked+6 })
		r.Create("vault/db", Value(planted), PushedTo("app"))
		filled := <-done
		assertPasses(t, filled, "app/db is filled, and not held or frozen.\nThat is all that was checked",
			"You may not read its source, "+kind+" vault/db")
		assertNoLeak(t, "wait", filled.Stdout+filled.Stderr)
		assert.Contains(t, team.Run("wait", kind+"/db", "-n", "app", "-o=json").Stdout, `"checked": "marks and events"`)

		r.Create("app/stub", Reflects("vault/db"))
		r.Create("app/refused", Reflects("vault/none"))
		r.Await("app/stub", planted)
		r.AwaitWarning("app/refused", "SourceUnavailable")
		assertFails(t, look("refused"), "it has never been filled", "SourceUnavailable")

		for range 2 {
			assertPasses(t, look("stub"))
			r.Change("vault/db", PushedTo("ops"))
			awaitDeadline(r, "app/db")
			assertFails(t, look("db"), "app/db: held: its source no longer wants it")
			r.Until("the stub is known to be frozen", func() bool { return look("stub").Status == 1 })
			assertFails(t, look("stub"), "app/stub: blocked: source vault/db does not exist, or does not allow")

			// The stub needs no write, so only its Event can tell that it follows again.
			r.Change("vault/db", PushedTo("app"))
			assertPasses(t, team.Run("wait", kind+"/stub", "-n", "app"))
			assertPasses(t, team.Run("wait", kind+"/db", "-n", "app"))
		}

		r.Change("app/stub", Annotate("reflection-key-mapping", "broken"))
		assertFails(t, look("stub"), "InvalidAnnotation")
		blind := teamIn(r, TeamRole().Without("events"), "app")
		assertFails(t, blind.Run("wait", kind+"/db", "-n", "app"), "Gave up", `grant the verb "list" on events`)
		owner := teamIn(r, TeamRole(), "vault")
		assertFails(t, owner.Run("wait", kind+"/db", "-n", "vault"), "cannot be seen from here",
			"no right to look outside vault")
	})
}

func TestWaitComparesOneMirrorWithASourceThatItMayRead(t *testing.T) {
	r := lease(t)
	chain(r)
	admin := reader(r)
	look := func(l *Link, name, namespace string) Result {
		return l.Run("wait", "secret/"+name, "-n", namespace, "--timeout=0s")
	}
	assertFails(t, look(admin, "db", "app"), "app/db does not exist")
	assert.Equal(t, 2, look(admin, "typo", "app").Status)
	converge(r)
	assertPasses(t, look(admin, "end", "default"), "secret default/end holds the present content of secret ops/relay.\n")
	assertFails(t, look(admin, "broken", "kube-public"), "blocked: the namespace does not match")

	r.Change("vault/db", Value("two"))
	assertFails(t, look(admin, "db", "app"), "app/db: pending")
	assertFails(t, look(admin, "end", "default"), "it matches ops/relay, which is itself behind")
	assertFails(t, look(teamIn(r, TeamRole(), "app", "vault"), "db", "app"), "app/db: pending")
	assertPasses(t, look(teamIn(r, TeamRole(), "default", "ops"), "end", "default"),
		"You may not read secret vault/db, which is earlier in its chain")
}

func TestWaitOnALinkNeedsTheLinkToFollowItsSource(t *testing.T) {
	r := lease(t)
	chain(r)
	r.Create("ops/empty", Reflects("vault/absent"), Allowed)
	r.Create("ops/loop", Value("one"), Reflects("loop"), Allowed)
	converge(r)
	admin := reader(r)
	look := func(l *Link, name string) Result { return l.Run("wait", "secret/"+name, "-n", "ops", "--timeout=0s") }
	assertPasses(t, look(admin, "relay"), "1 of 1 mirror holds")
	assertFails(t, look(teamIn(r, TeamRole(), "ops"), "relay"), "for the mirrors of secret ops/relay")
	assertFails(t, look(admin, "empty"), "ops/empty: blocked: its source does not exist")
	assertFails(t, look(admin, "loop"), "ops/loop: blocked")
	r.Change("vault/db", Value("two"))
	assertFails(t, look(admin, "relay"), "ops/relay: pending")
	r.Change("vault/db", Value("one"), PushedTo("app"))
	assertFails(t, look(admin, "relay"), "ops/relay: blocked: the namespace does not match")
}

func TestTeamIsNotToldThatAMirrorFollowsOnceItHasStopped(t *testing.T) {
	r := dedicated(t)
	r.Relabel("app", "env=prod")
	r.Create("vault/db", Value("one"), PushedTo("app"))
	r.Create("vault/labelled", Value("one"), Allowed, Annotate("reflection-allowed-namespaces-selector", "env=prod"))
	r.Create("ops/relay", Reflects("vault/open"), Allowed)
	r.Create("vault/open", Value("one"), Allowed)
	stubs := map[string]string{"labelled": "vault/labelled", "near": "vault/open", "far": "ops/relay"}
	for name, source := range stubs {
		r.Create("app/"+name, Reflects(source))
	}
	r.CreatePod("app/web", "db")
	converge(r)
	team := teamIn(r, TeamRole(), "app")
	look := func(l *Link, name string) Result { return l.Run("wait", "secret/"+name, "-n", "app", "--timeout=0s") }
	for name := range stubs {
		assertPasses(t, look(team, name))
	}

	t.Log("a stub that names another source, before the controller has seen that")
	r.Change("app/near", Reflects("ops/relay"))
	r.Change("app/far", Reflects("vault/open"))
	assertFails(t, look(team, "near"), "has not been filled since")
	assertFails(t, look(team, "far"), "has not been filled since")

	t.Log("a mirror that is in use with no grace, and a stub whose namespace has lost its label")
	r.Change("vault/db", PushedTo("ops"))
	r.Relabel("app", "env-")
	converge(r)
	assertPasses(t, look(team, "near"))
	assertPasses(t, look(team, "far"))
	assertFails(t, look(team, "db"), "app/db: held")
	assertFails(t, look(team, "labelled"), "app/labelled: blocked")
	assertFails(t, look(teamIn(r, TeamRole(), "app", "vault"), "labelled"), "app/labelled: blocked")
}

func TestTeamGetsTheStatusOfItsOwnMirrors(t *testing.T) {
	r := lease(t)
	r.Link().WithDefaultGrace().Start()
	r.Create("vault/db", Value(planted), PushedTo("app"))
	r.Create("vault/old", Value(planted), PushedTo("app"))
	r.Create("app/mine", Value(planted), AllowedIn("app"))
	r.Create("app/alias", Reflects("mine"))
	r.Create("app/refused", Reflects("vault/none"))
	r.Await("app/old", planted)
	r.Await("app/db", planted)
	r.Await("app/alias", planted)
	r.Delete("vault/old")
	awaitDeadline(r, "app/old")
	r.AwaitWarning("app/refused", "SourceUnavailable")

	team := teamIn(r, TeamRole().Without("configmaps"), "app")
	all := team.Run("status", "-n", "app")
	assertFails(t, all, "2 of 4 mirrors filled and not held or frozen, 1 source", "SourceUnavailable",
		"no right to get the source, secret vault/db", "no right to list configmaps in app", "This is incomplete")
	for _, row := range []string{
		"old +vault/old +held +20", "refused +vault/none +unknown +-", "db +vault/db +filled +20", "alias +app/mine +in sync",
	} {
		assert.Regexp(t, "secret +app +"+row, all.Stdout)
	}
	assertNoLeak(t, "status", all.Stdout+all.Stderr)

	one := team.Run("status", "secret", "db", "-n", "app", "-o=json")
	assertFails(t, one, `"inSync": false`, `"state": "filled"`, "no right to get the source")
	require.NotContains(t, one.Stdout, "refused")
	explains(r, team, "app/db", "", "it was last written at 20", "incomplete")

	for _, args := range [][]string{{"mirrors", "-n", "app"}, {"mirrors", "secret/db", "-n", "app"}} {
		listed := team.Run(args...)
		assertFails(t, listed, "no right to list secrets in vault")
		assert.Regexp(t, "secret +app +db +vault/db +automatic +1 +unknown +20", listed.Stdout)
	}

	t.Log("a kind that is forbidden everywhere does not end the command")
	r.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("ops"))
	r.As(ConfigMap).Await("ops/settings", "one")
	noSecrets := withRole(r, ReadOnlyRole().Without("secrets")).Run("status")
	assertFails(t, noSecrets, "no right to list secrets in app, default,")
	assert.Regexp(t, "configmap +ops +settings +vault/settings +in sync", noSecrets.Stdout)
}

func TestStatusNamesAPodThatCameBeforeItsPullSecret(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	const plain = `{containers: [{name: main, image: none}]}`
	r.CreateServiceAccount("ops/default", "earlier")
	r.CreateDeployment("app/web", plain, 1)
	r.CreatePodFrom("app/bare", plain)
	r.CreatePodFrom("app/done", plain)
	r.FinishPod("app/done")
	r.CreatePodFrom("ops/copied", plain)
	r.CreatePodFrom("ops/own", `{imagePullSecrets: [{name: earlier}], containers: [{name: main, image: none}]}`)
	r.Start("--leader-elect", "--attach-pull-secrets")
	r.Create("vault/registry", PullSecret, PushedTo("app,ops"), Annotate("reflection-service-accounts", "default"))
	r.AwaitPullSecrets("app/default", "registry")
	r.AwaitPullSecrets("ops/default", "earlier", "registry")
	r.CreatePodFrom("app/timely", `{imagePullSecrets: [{name: registry}], containers: [{name: main, image: none}]}`)

	admin := reader(r)
	inApp := []string{
		"pod app/web-h1-0 never gets registry; to mend that: kubectl delete pod web-h1-0 -n app\n",
		"kubectl delete pod bare -n app, and create it again\n",
	}
	assertFails(t, admin.Run("status"),
		append(inApp, "pod ops/copied never gets registry", "3 pods without a pull secret")...)
	assertFails(t, admin.Run("status", "-n", "app"), "2 pods without a pull secret")
	assertFails(t, teamIn(r, TeamRole(), "app").Run("status", "-n", "app"), inApp...)
	assertNotChecked(t, withRole(r, ReadOnlyRole().Without("pods")), "no right to list pods in app, ops", "status")

	t.Log("a pod that runs all the same is named, and fails nothing")
	r.StartPod("ops/copied", r.NextSecond())
	assertPasses(t, admin.Run("status", "-n", "ops"), "pod ops/copied runs, but never gets registry")
}
