package integration

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file has the cases in which wait must not say that a value has arrived.

// lookOnce runs wait on a source in vault.
func lookOnce(r *Rig, l *Link, name string, flags ...string) Result {
	return l.Run(append([]string{"wait", r.Kind.Singular() + "/" + name, "-n", "vault", "--timeout=0s"}, flags...)...)
}

func converge(r *Rig, flags ...string) {
	r.T.Helper()
	result := r.Link().Run(append([]string{"--once"}, flags...)...)
	require.Zero(r.T, result.Status, result.Stderr)
}

func assertFails(t *testing.T, result Result, texts ...string) {
	t.Helper()
	assert.Equal(t, 1, result.Status, result)
	for _, text := range texts {
		assert.Contains(t, result.Stdout+result.Stderr, text)
	}
}

func TestWaitFailsWhileAMappedKeyIsMissing(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		skipChecks := Annotate("reflection-skip-checks", "true")
		r.Create("vault/pulled", WithData(Data{"user": "u", "password": "one"}), AllowedIn("app"), skipChecks)
		r.Create("app/stub", Reflects("vault/pulled"), Annotate("reflection-key-mapping", "password:PASS"))
		r.Create("vault/pushed", WithData(Data{"user": "u", "password": "one"}), PushedTo("app"), skipChecks,
			Annotate("reflection-auto-key-mapping", "password:PASS"))
		converge(r)
		l := reader(r)
		for _, name := range []string{"pulled", "pushed"} {
			require.Zero(t, lookOnce(r, l, name).Status)
			r.Change("vault/"+name, WithData(Data{"user": "u", "pass": "two"}))
			converge(r)
			assertFails(t, lookOnce(r, l, name), "key-mapping", "password")
			assertFails(t, l.Run("status", r.Kind.Singular()+"/"+name, "-n", "vault"), "KeyMissing")
		}
	})
}

func TestWaitFailsWhileAMirrorIsFrozenOnTheOldValue(t *testing.T) {
	r := lease(t)
	r.Namespaces("closing", "outside")
	for _, name := range []string{"seeded", "revoked", "closing", "outside"} {
		r.Create("vault/"+name, Value("one"), AllowedIn("app,ops,closing,outside"))
		r.Create("app/"+name, Reflects("vault/"+name))
	}
	r.Create("ops/seeded", Value("one"), Reflects("vault/seeded"))
	r.Create("ops/revoked", Reflects("vault/revoked"))
	r.Create("closing/closing", Reflects("vault/closing"))
	r.Create("outside/outside", Reflects("vault/outside"))
	converge(r)

	r.Terminate("closing")
	r.Change("vault/seeded", Value("two"), AllowedIn("app"))
	r.Change("vault/revoked", Value("two"), AllowedIn("a.*"))
	r.Change("vault/closing", Value("two"))
	r.Change("vault/outside", Value("two"))
	const watched = "--watch-namespaces=vault,app,ops,closing"
	converge(r, "--target-namespaces=!outside")

	l := reader(r)
	for name, straggler := range map[string]string{
		"seeded": "ops/seeded: blocked", "revoked": "ops/revoked: blocked",
		"closing": "closing/closing: frozen", "outside": "outside/outside: frozen: --watch-namespaces leaves out",
	} {
		assertFails(t, lookOnce(r, l, name, watched), straggler, "1 of 2 mirrors")
		assert.Contains(t, l.Run("mirrors", "secret/"+name, "-n", "vault", watched).Stdout, "\nsecret   "+straggler[:3])
		lenient := lookOnce(r, l, name, watched, "--ignore-revoked")
		assert.Equal(t, strings.Contains(straggler, "blocked"), lenient.Status == 0, lenient)
	}
	assertFails(t, l.Run("status", "secret/outside", "-n", "vault", "--target-namespaces=!outside"), "frozen in outside")
}

func TestWaitFailsForASourceThatReachesNothingOrHasAMistake(t *testing.T) {
	r := lease(t)
	rows := []struct {
		edits []Edit
		want  string
	}{
		{[]Edit{PushedTo("paay-.*")}, "no namespace"},
		{[]Edit{PushedTo("paay")}, "no namespace"},
		{[]Edit{PushedTo("vault")}, "no namespace"},
		{[]Edit{PushedWhere("env=prdo")}, "no namespace"},
		{[]Edit{PushedTo("app"), Annotate("reflection-auto-namespaces", "ops")}, "no namespace"},
		{[]Edit{PushedTo("app"), Annotate("reflection-excluded-namespaces", "a.*")}, "no namespace"},
		{[]Edit{PushedTo("app,ops-*")}, "SuspiciousPattern"},
		{[]Edit{AllowedIn("app"), Annotate("reflection-auto-enabeld", "true")}, "UnknownAnnotation"},
		{[]Edit{PushedTo("app"), Annotate("reflection-keys", "value,other")}, "KeyMissing"},
	}
	for i, row := range rows {
		r.Create(fmt.Sprint("vault/row-", i), append(row.edits, Value("one"))...)
	}
	converge(r)
	l := reader(r)
	for i, row := range rows {
		assertFails(t, lookOnce(r, l, fmt.Sprint("row-", i)), row.want)
		assertFails(t, l.Run("status", fmt.Sprint("secret/row-", i), "-n", "vault"), row.want)
	}

	r.Create("vault/taken", Value("one"), PushedTo("app"))
	r.Create("app/taken", Value("one"), Reflects("vault/taken"))
	assert.Zero(t, lookOnce(r, l, "taken").Status, "a stub has the one name that the source wants")
}

func TestEachPullSecretThatAnAccountLacksIsTracked(t *testing.T) {
	r := dedicated(t)
	r.Role = LeastRole().WithAccounts()
	r.CreateServiceAccount("app/default")
	names := []string{"first", "second", "third"}
	for _, name := range names {
		r.Create("vault/"+name, PullSecret, PushedTo("app"), attachedTo("def.*"))
	}
	converge(r)

	l := r.Link()
	for _, name := range names {
		assertFails(t, lookOnce(r, l, name, attach), "serviceaccount app/default: pending")
		assertFails(t, l.Run("status", "secret/"+name, "-n", "vault", attach), "serviceaccount app/default")
		assert.Contains(t, l.Run("explain", "secret/"+name, "-n", "vault", attach).Stdout, "imagePullSecrets must")
	}
	converge(r, attach)
	assert.Zero(t, lookOnce(r, l, "first", attach).Status)
	noAccounts := withRole(r, ReadOnlyRole().Without("serviceaccounts"))
	assertFails(t, lookOnce(r, noAccounts, "first", attach), "cannot list serviceaccounts")
	assertFails(t, lookOnce(r, l, "first"), "--attach-pull-secrets")
}

func TestCopiesAreFoundBeyondALinkThatHasGone(t *testing.T) {
	for name, marks := range map[string]Edit{"with marks": func(*Object) {}, "without": Unannotate("reflected-origin")} {
		t.Run(name, func(t *testing.T) {
			r := lease(t)
			r.Create("vault/db", Value("one"), AllowedIn("ops"))
			r.Create("ops/relay", Reflects("vault/db"), AllowedIn("app"))
			r.Create("app/second", Reflects("ops/relay"), AllowedIn("default"))
			r.Create("default/third", Reflects("app/second"))
			r.Create("app/other", Value("unrelated"), AllowedIn("default"))
			r.Create("default/stranger", Reflects("app/other"))
			converge(r)
			r.Delete("ops/relay")
			r.Delete("app/other")
			for _, key := range []string{"app/second", "default/third", "default/stranger"} {
				r.Change(key, marks)
			}

			l := reader(r)
			listed := l.Run("mirrors", "secret/db", "-n", "vault")
			assert.Zero(t, listed.Status)
			assert.Regexp(t, `^KIND.*
secret +app +second +ops/relay +direct +2 +blocked .*
secret +default +third +app/second +direct +3 .*
$`, listed.Stdout)
			assert.Contains(t, lookOnce(r, l, "db").Stdout, "2 of 2 mirrors hold")

			r.Change("vault/db", WithData(Data{"value": "two", "previous": "one"}))
			assert.Equal(t, 2, strings.Count(l.Run("mirrors", "secret/db", "-n", "vault").Stdout, "direct"))
			assertFails(t, lookOnce(r, l, "db", "--ignore-revoked"), "app/second", "through ops/relay", "0 of 2 mirrors")
			r.Change("vault/db", AllowedIn("none"))
			assert.Zero(t, lookOnce(r, l, "db", "--ignore-revoked").Status)
		})
	}
}

func TestCopiesAreFoundThoughTheirAnnotationsHaveChanged(t *testing.T) {
	r := lease(t)
	slips := map[string][]Edit{
		"stripped":  {Unannotate("reflects"), Unannotate("reflection-allowed"), Unannotate("reflection-allowed-namespaces")},
		"detached":  {Unannotate("reflects")},
		"repointed": {Reflects("vault/typo")},
		"garbled":   {Reflects("a/b/c")},
	}
	for name := range slips {
		r.Create("vault/"+name, Value("one"), AllowedIn("ops"))
		r.Create("ops/"+name, Reflects("vault/"+name), AllowedIn("app"))
		r.Create("app/"+name, Reflects("ops/"+name))
	}
	converge(r)
	for name, edits := range slips {
		r.Change("ops/"+name, edits...)
		r.Change("vault/"+name, Value("two"))
	}
	converge(r)

	l := reader(r)
	for name := range slips {
		assertFails(t, lookOnce(r, l, name), "secret ops/"+name, "secret app/"+name, "0 of 2 mirrors")
		assertFails(t, l.Run("status", "secret/"+name, "-n", "vault"))
		assert.Equal(t, 2, strings.Count(l.Run("mirrors", "secret/"+name, "-n", "vault").Stdout, "direct"), name)
	}
}

// family is a source, and the objects that get its data. All their names and keys start with the family's name.
type family struct {
	name string
	// pushedTo is where an automatic mirror must be. stubs are the direct mirrors, of which the first is a link.
	pushedTo string
	stubs    []string
	// undisturbed is set if nothing has happened but a rotation.
	undisturbed bool
}

func (f *family) data(value string) Edit { return WithData(Data{f.name: f.name + "-" + value}) }

func (f *family) create(r *Rig, d dice) {
	f.pushedTo = roll(d, "app", "ops")
	r.Create("vault/"+f.name, f.data("old"), PushedTo("app,ops,default"),
		Annotate("reflection-auto-namespaces", f.pushedTo), Annotate("reflection-skip-checks", roll(d, "true", "")))
	source := "vault/" + f.name
	for hop, namespace := range []string{"ops", "app", "default"} {
		stub := fmt.Sprint(namespace, "/", f.name, "-hop", hop)
		r.Create(stub, Reflects(source), AllowedIn("app,ops,default"), roll(d, WithData(nil), f.data("old")))
		f.stubs = append(f.stubs, stub)
		source = roll(d, stub, stub, source)
	}
}

// disturb does one thing that may keep the new value from some copy.
func (f *family) disturb(r *Rig, d dice) {
	source := "vault/" + f.name
	stub := roll(d, f.stubs...)
	before := r.Get(stub)
	if before == nil {
		return
	}
	// An object that the controller never wrote, and that does not name the source, is no copy of Reflector's.
	unlink := func(edits ...Edit) {
		if before.Annotation("reflected-at") != "" {
			r.Change(stub, edits...)
		}
	}
	roll(d,
		func() { r.Delete(stub) },
		func() { r.Change(stub, Immutable) },
		func() { unlink(Unannotate("reflects")) },
		func() { unlink(Unannotate("reflects"), Unannotate("reflection-allowed")) },
		func() { unlink(Reflects(roll(d, "vault/typo", "a/b/c"))) },
		func() { r.Change(stub, AllowedIn("none")) },
		func() { r.Change(stub, Unannotate("reflection-allowed")) },
		func() { r.Change(stub, Annotate("reflection-key-mapping", roll(d, "broken", f.name+":renamed"))) },
		func() { r.Change(stub, Annotate("reflection-own-keys", "no key")) },
		func() { r.Change(source, AllowedIn(roll(d, "app", "ops", "app,default", "a.*", "*"))) },
		func() { r.Change(source, Annotate("reflection-excluded-namespaces", roll(d, "ops", "def.*"))) },
		func() { r.Change(source, Annotate("reflection-auto-namespaces", "none")) },
		func() { r.Change(source, Annotate("reflection-keys", roll(d, "other", f.name))) },
	)()
}

func TestWaitSucceedsOnlyWhenNoCopyLacksTheNewValue(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		d := dice{rand.New(rand.NewPCG(1, uint64(len(r.Kind))))}
		families := make([]*family, 30)
		for i := range families {
			families[i] = &family{name: fmt.Sprintf("f%02d", i)}
			families[i].create(r, d)
		}
		converge(r)
		for _, f := range families {
			disturbances := roll(d, 0, 1, 1, 2, 3)
			f.undisturbed = disturbances == 0
			for range disturbances {
				f.disturb(r, d)
			}
			r.Change("vault/"+f.name, f.data("new"))
		}

		l := reader(r)
		assertFails(t, lookOnce(r, l, families[0].name))
		converge(r, "--delete-grace=1h")
		objects := r.List()
		successes := 0
		for _, f := range families {
			result := lookOnce(r, l, f.name)
			require.Less(t, result.Status, 2, result)
			if result.Status != 0 {
				assert.False(t, f.undisturbed, result)
				continue
			}
			successes++
			for _, o := range objects {
				assert.NotContains(t, fmt.Sprint(o.Data), f.name+"-old", "%s has %v", o.Key(), o.Annotations)
			}
			assert.Contains(t, fmt.Sprint(r.Get(f.pushedTo+"/"+f.name).Data), f.name+"-new", "the automatic mirror")
			if first := r.Get(f.stubs[0]); first != nil {
				assert.Contains(t, fmt.Sprint(first.Data), f.name+"-new", "the first stub")
			}
		}
		assert.Greater(t, successes, 5)
		assert.Less(t, successes, len(families)-5)
	})
}
