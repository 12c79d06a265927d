package integration

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestDirectMirrorLosesOnlyTheKeysThatWereWrittenToIt(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/db", WithData(Data{"user": "1", "password": "1"}), AllowedIn("app"))
		r.Create("vault/other", WithData(Data{"token": "1"}), AllowedIn("app"))
		r.Create("app/mine", WithData(Data{"api-key": planted, "user": "mine"}))
		r.Change("app/mine", Reflects("vault/db"))
		mirror := r.AwaitData("app/mine", Data{"api-key": planted, "user": "1", "password": "1"})
		assert.Equal(t, "password,user", mirror.Annotation("reflected-data"))

		r.Change("app/mine", func(o *Object) { o.Data["later"] = "mine" })
		c.Stop()
		r.Change("vault/db", WithData(Data{"user": "2"}))
		assert.Equal(t, 1, requirePlanIsWhatOnceDoes(t, r))
		r.AwaitData("app/mine", Data{"api-key": planted, "later": "mine", "user": "2"})
		assert.Zero(t, reader(r).Run("wait", r.Kind.Singular()+"/db", "-n", "vault", "--timeout=0s").Status)

		c.Start()
		r.Change("app/mine", Reflects("vault/other"))
		r.AwaitData("app/mine", Data{"api-key": planted, "later": "mine", "token": "1"})
	})
}

// copyOf has the object's data and all its marks.
func copyOf(o *Object) Edit {
	return func(copied *Object) {
		copied.Data = o.Data
		copied.Annotations = maps.Clone(o.Annotations)
	}
}

func TestCopyOfAnAutomaticMirrorIsDirect(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Namespaces("outside", "earlier", "restored")
		source := []Edit{PushedTo("app,ops,earlier,restored"), Annotate("reflection-auto-namespaces", "app,restored")}
		r.Create("vault/db", append(source, Value("one"))...)
		require.Zero(t, r.Link().Run("--once").Status)
		mirror := r.Get("app/db")
		r.Create("ops/db", copyOf(mirror))
		outside := r.Create("outside/db", copyOf(mirror))
		// A mirror from an earlier release does not name its namespace.
		r.Delete("restored/db")
		r.Must(r.CreateAs("velero-server", "restored/db", copyOf(mirror), Unannotate("reflected-in")))
		r.Must(r.CreateAs("kubectl-create", "earlier/db", copyOf(mirror), Unannotate("reflected-in")))
		assert.NotContains(t, reader(r).Run("plan").Stdout, "delete ")
		explains(r, reader(r), "earlier/db", "", "is a direct mirror")

		c := r.Start()
		r.Change("vault/db", Value("two"))
		assert.Equal(t, "False", r.Await("ops/db", "two").Annotation("auto-reflects"))
		assert.Equal(t, "False", r.Await("earlier/db", "two").Annotation("auto-reflects"))
		r.Await("restored/db", "two")
		r.Delete("vault/db")
		r.AwaitGone("app/db")
		r.AwaitGone("restored/db")
		c.Settle()
		r.Untouched(outside)
		r.Await("ops/db", "two")
		r.Await("earlier/db", "two")
	})
}

func mirrorOf(source string) func(*Object) bool {
	return func(o *Object) bool { return o.Annotation("reflects") == source }
}

func TestMovedSourceTakesItsMirrorsAlong(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Link().WithDefaultGrace().Start()
		r.Create("vault/db", Value("one"), PushedTo("app"), Annotate("reflection-keep-on-delete", "true"))
		r.Await("app/db", "one")
		mirror := r.Change("app/db", othersMetadata)

		t.Log("with the same content, at once")
		r.Create("ops/db", Value("one"), PushedTo("app"))
		r.Delete("vault/db")
		moved := r.AwaitThat("app/db", mirrorOf("ops/db"))
		assert.Equal(t, mirror.UID, moved.UID)
		assert.Empty(t, moved.Annotation("reflected-keep"))

		t.Log("with other content, at the deadline")
		r.Delete("ops/db")
		r.Create("default/db", Value("two"), PushedTo("app"))
		awaitDeadline(r, "app/db")
		c.Settle()
		assert.Equal(t, "one", r.Get("app/db").Value())
		assert.Regexp(t, `update .* handed over from ops/db \(after --delete-grace\)`,
			reader(r).WithDefaultGrace().Run("plan").Stdout)
		c.Stop()
		c = c.Start("--delete-grace=1s")
		moved = r.Await("app/db", "two")
		assert.Equal(t, mirror.UID, moved.UID)
		assert.Empty(t, moved.Annotation(deleteAt))
		assertOthersMetadata(t, moved)
		assert.Zero(t, deletions(c.Link))
	})
}

var keep = Annotate("reflection-keep-on-delete", "true")

func TestMirrorsOutlastASourceWhoseNameAMirrorTakes(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Link().WithDefaultGrace().Start()
		r.Create("vault/held", Value("one"), PushedTo("app"))
		r.Create("vault/kept", Value("one"), PushedTo("app"), keep)
		r.Await("app/held", "one")
		kept := r.Await("app/kept", "one")
		for _, name := range []string{"held", "kept"} {
			r.Create("ops/"+name, Value("theirs"), PushedTo("vault,app"))
			r.Delete("vault/" + name)
			r.Await("vault/"+name, "theirs")
		}
		awaitDeadline(r, "app/held")
		c.Settle()
		assert.Equal(t, "one", r.Get("app/held").Value())

		c.Stop()
		require.Zero(t, r.Link().Run("--once").Status)
		r.Untouched(kept)
		explains(r, reader(r), "app/kept", "", "app: kept")
	})
}

func TestKeptMirrorsWaitForTheNewSourcesAnnotations(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/db", Value("one"), PushedTo("app"), keep)
		mirror := r.Await("app/db", "one")
		for range 2 {
			kept := r.Get("app/db")
			r.Delete("vault/db")
			r.Create("vault/db", Value("one"))
			c.Settle()
			explains(r, reader(r), "app/db", "", "app: kept")
			r.Change("vault/db", AllowedIn("app"))
			c.Settle()
			r.Untouched(kept)
			source := r.Change("vault/db", Pushed, keep)
			r.AwaitThat("app/db", func(o *Object) bool { return o.Annotation("reflected-uid") == string(source.UID) })
		}
		assert.Equal(t, mirror.UID, r.Get("app/db").UID)

		t.Log("a source that only loses its annotations has not been deleted")
		r.Change("vault/db", func(o *Object) { o.Annotations = nil })
		r.AwaitGone("app/db")
	})
}

func TestKeptMirrorsOutliveTheirSource(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		l := reader(r)
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		r.Change("vault/db", keep)
		c.Settle()
		mirror := r.Get("app/db")
		r.Delete("vault/db")
		c.AwaitMetric(2, "reflector_mirrors", "state=kept")
		c.Stop()
		c = c.Start()
		c.AwaitMetric(2, "reflector_mirrors", "state=kept")
		r.Untouched(mirror)
		status := l.Run("status")
		assert.Zero(t, status.Status)
		assert.Contains(t, status.Stdout, "vault/db: kept in app, ops")
		assert.Equal(t, noChanges, l.Run("plan"))
		explains(r, l, "app/db", "", "app: kept", "reflection-keep-on-delete")

		r.Create("vault/db", Value("two"), PushedTo("app"), keep)
		r.AwaitCopies("db", "two", "app")
		assert.Equal(t, mirror.UID, r.Get("app/db").UID)
		r.Change("vault/db", Unannotate("reflection-keep-on-delete"))
		c.Settle()
		r.Delete("vault/db")
		r.AwaitGone("app/db")
	})
}

// killMidReplacement lets the controller delete the mirrors called db, and kills it before it creates them again.
func killMidReplacement(r *Rig, c *Controller, proxy *faultproxy.Proxy, namespaces []string, change func()) {
	realCreates := func(q faultproxy.Request) bool {
		return q.Verb == "create" && q.Name == "db" && !q.Query.Has("dryRun")
	}
	end := proxy.Inject(realCreates, faultproxy.Hang)
	change()
	for _, namespace := range namespaces {
		r.AwaitGone(namespace + "/db")
	}
	c.Kill()
	end()
}

func TestOwnKeysOutlastAControllerThatDiesInAReplacement(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		tenants := Numbered("t", 5)
		r.Namespaces(tenants...)
		c := r.Link().WithDefaultGrace().Start()
		r.Create("vault/db", Value("one"), PushedTo("t-.*"))
		r.AwaitCopies("db", "one", tenants...)
		for _, tenant := range tenants {
			r.Change(tenant+"/db", WithData(Data{"value": "one", "own": tenant}), Annotate("reflection-own-keys", "own"),
				othersMetadata)
		}

		for _, value := range []string{"two", "three"} {
			killMidReplacement(r, c, c.Proxy, tenants, func() {
				if r.Kind == ConfigMap {
					Each(r, len(tenants), func(i int) { r.Change(tenants[i]+"/db", Immutable) })
				}
				r.Delete("vault/db")
				r.Create("vault/db", Value(value), Type(corev1.SecretType("example.com/"+value)), PushedTo("t-.*"))
			})
			c = c.Start()
			for _, tenant := range tenants {
				assertOthersMetadata(t, r.AwaitData(tenant+"/db", Data{"value": value, "own": tenant}))
			}
			r.Until("the backups have gone", func() bool { return len(r.List()) == len(tenants)+1 })
		}
		assert.Empty(t, c.Lines("MirrorsDeleted"))
	})
}

func TestBackupThatCannotBePutBackStays(t *testing.T) {
	r := lease(t)
	c := r.Start()
	r.Create("vault/db", Value("one"), PushedTo("app"))
	r.Await("app/db", "one")
	r.Change("app/db", WithData(Data{"value": "one", "own": planted}), Annotate("reflection-own-keys", "own"), Immutable)
	killMidReplacement(r, c, c.Proxy, []string{"app"}, func() { r.Change("vault/db", Value("two")) })
	r.Change("vault/db", PushedTo("ops"))
	c = c.Start()
	r.AwaitWarning("vault/db", "BackupLeft", "in app: db-backup-")
	assert.Equal(t, 1, reader(r).Run("status").Status)

	r.Change("vault/db", PushedTo("app"))
	r.AwaitData("app/db", Data{"value": "two", "own": planted})
	r.Until("the backup has gone", func() bool { return len(r.List()) == 2 })
	assert.NotContains(t, c.Log(), planted)
}

func TestGuardsHoldInAnotherCluster(t *testing.T) {
	f := newFleet(t)
	east := f.east
	east.Namespaces("ops")
	flags := slices.Concat(f.flags, []string{"--source-namespaces=vault,ops"})
	c := f.Link().WithDefaultGrace().Start(flags...)
	l := reader(f.Rig).WithDefaultGrace()
	inEast := []Edit{PushedTo("app"), InClusters("east")}
	pair := f.KeyPair("site", nextYear)
	f.Create("vault/db", append(inEast, WithData(pair))...)
	mirror := east.AwaitData("app/db", pair)
	copied := east.Create("ops/db", copyOf(mirror))

	t.Log("a broken value")
	f.Change("vault/db", setKey("tls.key", "garbage"))
	f.AwaitWarning("vault/db", "BrokenValue: in app, east:app:")
	assert.Contains(t, f.run(l, "wait", "secret/db", "-n", "vault", "--timeout=0s").Stdout, "east:app/db: blocked")
	east.Untouched(mirror)
	f.Change("vault/db", WithData(pair))

	t.Log("a cluster that is taken off the list")
	f.Change("vault/db", Unannotate("reflection-clusters"))
	awaitDeadline(east, "app/db")
	f.AwaitWarning("vault/db", "DeletionHeld: the deletion of 1 mirror in the cluster east")
	assert.Contains(t, f.run(l, "explain", "secret/db", "-n", "vault").Stdout, "kubectl --context='east' delete")

	t.Log("a source that moves")
	f.Create("ops/db", append(inEast, WithData(pair))...)
	moved := awaitReleased(east, "app/db")
	assert.Equal(t, "secret/ops/db@hub", moved.Annotation("reflected-from"))
	assert.Equal(t, mirror.UID, moved.UID)

	t.Log("a controller that dies in a replacement")
	east.Change("app/db", setKey("own", planted), Annotate("reflection-own-keys", "own"))
	killMidReplacement(east, c, f.links["east"].Proxy, []string{"app"}, func() {
		f.Delete("ops/db")
		f.Create("ops/db", append(inEast, TLS(pair))...)
	})
	f.Start(flags...)
	east.AwaitThat("app/db", func(o *Object) bool { return o.Data["own"] == planted && o.Type == corev1.SecretTypeTLS })
	east.Until("the backup has gone", func() bool { return len(east.List()) == 2 })

	t.Log("a mirror in use")
	east.CreateIngress("app/site", "db")
	defer func() {
		f.Must(east.Client.NetworkingV1().Ingresses("app").Delete(t.Context(), "site", metav1.DeleteOptions{}))
	}()
	east.Change("app/db", Unannotate("reflection-own-keys"))
	f.Delete("ops/db")
	f.AwaitWarning("ops/db", "MirrorInUse: in east:app (ingress app/site)")
	east.Untouched(copied)
}

func TestHeldMirrorComesBackAsItWasIfTheControllerDiesWhileTakingAKeyBack(t *testing.T) {
	t.Parallel()
	for name, hold := range map[string]Edit{"unwanted": PushedTo("nowhere"), "broken": setKey("tls.crt", "garbage")} {
		t.Run(name, func(t *testing.T) {
			r := lease(t)
			pair := r.KeyPair("site", nextYear)
			c := r.Link().WithDefaultGrace().Start()
			r.Create("vault/db", TLS(pair), PushedTo("app,ops"))
			r.AwaitData("app/db", pair)
			r.AwaitData("ops/db", pair)
			r.Change("app/db", Immutable, othersMetadata, Note(lastApplied, planted))
			mutable := r.Change("ops/db", Finalizers("example.com/hold"))
			killMidReplacement(r, c, c.Proxy, []string{"app"}, func() {
				r.Change("vault/db", hold, Annotate("reflection-keys", "tls.crt"))
			})
			for _, o := range r.List() {
				assert.NotContains(t, o.Annotation("reflected-backup-metadata"), planted)
			}

			c.Start()
			assert.Equal(t, planted, r.AwaitData("app/db", Data{"tls.crt": pair["tls.crt"]}).Annotations[lastApplied])
			assert.Equal(t, mutable.UID, r.AwaitData("ops/db", Data{"tls.crt": pair["tls.crt"], "tls.key": ""}).UID)
			r.Until("the backup has gone", func() bool { return len(r.List()) == 3 })
		})
	}
}
