package integration

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestAutomaticMirrorsFollowTheirSource(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Start()
		source := r.Create("vault/pull", Value("one"), Pushed, Label("team", "a"), Note("example.com/note", "x"), Immutable)
		r.AwaitCopies("pull", "one", "app", "ops", "default", "kube-system", "kube-public", "kube-node-lease")

		mirror := r.Get("app/pull")
		assert.Equal(t, "vault/pull", mirror.Annotation("reflects"))
		assert.Equal(t, "True", mirror.Annotation("auto-reflects"))
		assert.Equal(t, source.ResourceVersion, mirror.Annotation("reflected-version"))
		_, err := time.Parse(time.RFC3339, mirror.Annotation("reflected-at"))
		require.NoError(t, err)
		assert.Equal(t, "app", mirror.Annotation("reflected-in"))
		assert.Equal(t, mirror.Annotation("reflected-at"), mirror.Annotation("reflected-data-at"))
		assert.Len(t, mirror.Annotations, 6)
		assert.Empty(t, mirror.Labels)
		assert.Nil(t, mirror.Immutable)
		assert.Equal(t, "reflector", mirror.ManagedFields[0].Manager)

		r.Namespace("late-1")
		r.Await("late-1/pull", "one")

		r.Delete("vault/pull")
		r.AwaitCopies("pull", "")
		r.Create("vault/pull", WithData(Data{"a": "1", "b": "2"}), PushedTo("app"))
		r.AwaitData("app/pull", Data{"a": "1", "b": "2"})
		r.Change("vault/pull", WithData(Data{"b": "3"}))
		r.AwaitData("app/pull", Data{"b": "3"})
		r.Change("vault/pull", Annotate("reflection-auto-enabled", "False"))
		r.AwaitGone("app/pull")
	})
}

func TestBinaryDataIsMirrored(t *testing.T) {
	r := lease(t).As(ConfigMap)
	r.Start()
	blob := map[string][]byte{"blob": {0, 0xff, 0xfe}}
	r.Create("vault/files", Value("text"), PushedTo("app"), func(o *Object) { o.Binary = blob })
	assert.Equal(t, blob, r.Await("app/files", "text").Binary)

	r.Change("app/files", func(o *Object) { o.Binary["extra"] = []byte{1} })
	r.AwaitThat("app/files", func(o *Object) bool { return len(o.Binary) == 1 })
}

func TestDriftIsRepairedAndOthersMetadataStays(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Start()
		r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("pull", "one", "app", "ops")

		r.Delete("app/pull")
		edited := r.Change("ops/pull", WithData(Data{"value": "tampered", "extra": "x"}), othersMetadata,
			Finalizers("example.com/hold"))
		r.AwaitCopies("pull", "one", "app", "ops")
		r.Change("vault/pull", Value("two"))

		mirror := r.Await("ops/pull", "two")
		assertOthersMetadata(t, mirror)
		assert.Equal(t, edited.UID, mirror.UID)
		assert.Equal(t, []string{"example.com/hold"}, mirror.Finalizers)
	})
}

const lastApplied = "kubectl.kubernetes.io/last-applied-configuration"

func othersMetadata(o *Object) {
	Label("team", "ops")(o)
	Note("example.com/note", "kept")(o)
	Note(lastApplied, "{}")(o)
	o.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Pod", Name: "owner", UID: "1"}}
}

func assertOthersMetadata(t *testing.T, o *Object) {
	t.Helper()
	assert.Equal(t, "ops", o.Labels["team"])
	assert.Equal(t, "kept", o.Annotations["example.com/note"])
	assert.Equal(t, "{}", o.Annotations[lastApplied])
	assert.Len(t, o.OwnerReferences, 1)
}

func TestListsAndSelectorsChooseNamespaces(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Namespace("web", Label("env", "prod"))
		r.Start()
		r.Create("vault/pull", Value("one"), PushedTo("app"), Annotate("reflection-allowed-namespaces-selector", "env=prod"))
		r.AwaitCopies("pull", "one", "app", "web")

		r.Relabel("ops", "env=prod")
		r.Relabel("web", "env-")
		r.AwaitCopies("pull", "one", "app", "ops")

		r.Change("vault/pull", Annotate("reflection-auto-namespaces", "web, ops"))
		r.AwaitCopies("pull", "one", "ops")
		r.Change("vault/pull",
			Annotate("reflection-auto-namespaces-selector", "kubernetes.io/metadata.name in (app, default)"))
		r.AwaitCopies("pull", "one", "app", "ops")
	})
}

func TestForeignObjectIsLeftAloneUntilItGoes(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		own := r.Create("app/token", Value("the tenant's"))
		c := r.Start()
		r.Create("vault/token", Value("one"), PushedTo("app,ops"))
		r.Await("ops/token", "one")
		c.AwaitWarning("vault/token", "NameTaken", "in app:")

		r.Relabel("app", "env=prod")
		r.Change("vault/token", PushedTo("ops"))
		c.Settle()
		r.Change("vault/token", PushedTo("app,ops"))
		c.AwaitMetric(1, "reflector_mirrors", "state=blocked")
		r.Untouched(own)

		r.Delete("app/token")
		r.Await("app/token", "one")
		c.AwaitMetric(0, "reflector_mirrors", "state=blocked")
	})
}

func TestMirrorWhoseMarksAreRemovedIsForeign(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("pull", "one", "app", "ops")

		// The controller still believes that both are its own.
		c.Proxy.Inject(faultproxy.Watches(r.Kind.Resource()), faultproxy.Lag(time.Second))
		r.Change("vault/pull", Value("two"), PushedTo("app"))
		kept := []*Object{r.Change("app/pull", Unannotate("reflects")), r.Change("ops/pull", Unannotate("reflects"))}
		c.Settle()
		r.Untouched(kept[0])
		r.Untouched(kept[1])
	})
}

func TestSourceSurvivesBeingInItsOwnList(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Namespaces("red", "blue")
		c := r.Start()
		r.Create("red/pull", Value("one"), PushedTo("red,blue"))
		r.Await("blue/pull", "one")
		r.Relabel("red", "colour=red")
		source := r.Change("red/pull", PushedTo("blue"))
		c.Settle()
		r.Untouched(source)
		assert.Equal(t, []string{"create blue"}, c.Writes())
	})
}

func TestNarrowedListNeverSeesTheNewValue(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("pull", "one", "app", "ops")
		r.Change("vault/pull", Value("two"), PushedTo("app"))
		r.AwaitCopies("pull", "two", "app")
		assert.ElementsMatch(t, []string{"create app", "create ops", "update app", "delete ops"}, c.Writes())
	})
}

func TestUnlabelledNamespaceNeverSeesTheNewValueThoughItsWatchLags(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Relabel("app", "env=prod")
		r.Relabel("ops", "env=prod")
		c := r.Start()
		r.Create("vault/pull", Value("one"), PushedWhere("env=prod"))
		r.AwaitCopies("pull", "one", "app", "ops")

		c.Proxy.Inject(faultproxy.Watches("namespaces"), faultproxy.Silence)
		r.Relabel("ops", "env-")
		r.Change("vault/pull", Value("two"))
		r.AwaitCopies("pull", "two", "app")
		assert.NotContains(t, c.Writes(), "update ops")
	})
}

func TestDeletionIsConfirmedByALiveRead(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Relabel("ops", "env=prod")
		c := r.Start()
		r.Create("vault/a", Value("one"), PushedTo("app"))
		r.Create("vault/b", Value("one"), PushedWhere("env=prod"))
		mirrors := []*Object{r.Await("app/a", "one"), r.Await("ops/b", "one")}

		c.Proxy.Inject(faultproxy.Verb("watch"), faultproxy.Lag(time.Second))
		c.Proxy.Inject(faultproxy.Watches("namespaces"), faultproxy.Lose("prod"))
		r.Relabel("ops", "env-")
		r.Relabel("ops", "env=prod")
		c.Proxy.Inject(faultproxy.Watches(r.Kind.Resource()), faultproxy.Lose("made-again"))
		r.Delete("vault/a")
		r.Create("vault/a", Value("one"), PushedTo("app"), Label("made-again", "true"))
		r.Until("both later events are lost", func() bool { return c.Proxy.Pending() == 1 })
		c.Settle()
		r.Untouched(mirrors[0])
		r.Untouched(mirrors[1])
	})
}

func TestChangesMadeWhileDownAreCaughtUp(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		for _, name := range []string{"gone", "narrowed", "edited"} {
			r.Create("vault/"+name, Value("one"), PushedTo("app,ops"))
			r.AwaitCopies(name, "one", "app", "ops")
		}
		c.Stop()
		r.Delete("vault/gone")
		r.Change("vault/narrowed", PushedTo("app"))
		r.Change("app/edited", Value("tampered"))

		c.Start()
		r.AwaitCopies("gone", "")
		r.AwaitCopies("narrowed", "one", "app")
		r.AwaitCopies("edited", "one", "app", "ops")
	})
}

func TestPresentHolderKeepsAContestedName(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		r.Create("vault/pull", Value("vault's"), PushedTo("app"))
		held := r.Await("app/pull", "vault's")
		r.Create("ops/pull", Value("ops's"), PushedTo("app"))
		c.AwaitWarning("ops/pull", "NameTaken", "another source")
		r.Untouched(held)

		r.Change("vault/pull", Unannotate("reflection-auto-enabled"))
		assert.Equal(t, "ops/pull", r.Await("app/pull", "ops's").Annotation("reflects"))
	})
}

func TestForgedMarksGrantNothing(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Create("vault/private", Value("one"), PushedTo("app"))
		r.Create("ops/private", Reflects("vault/private"), Annotate("auto-reflects", "True"))
		renamed := r.Create("ops/renamed", Reflects("vault/private"), Annotate("auto-reflects", "True"))
		c := r.Start()
		r.AwaitGone("ops/private")
		c.Settle()
		r.Untouched(renamed)
		assert.NotContains(t, c.Writes(), "update ops")
	})
}

func TestTerminatingNamespaceIsSkipped(t *testing.T) {
	eachRole(t, func(t *testing.T, r *Rig) {
		r.Terminate("ops")
		c := r.Start(quickResync)
		r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
		r.Await("app/pull", "one")
		c.AwaitResyncs(2)
		assert.Equal(t, []string{"create app"}, c.Writes())
		assert.Empty(t, c.Lines("level=WARN"))
	})
}

func TestNamespaceThatTerminatesAheadOfTheWatchIsSkippedQuietly(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		c.Proxy.Inject(faultproxy.Watches("namespaces"), faultproxy.Silence)
		r.Terminate("ops")
		r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
		c.CatchUp()
		assert.ElementsMatch(t, []string{"create app", "create ops"}, c.Writes())
		assert.Zero(t, c.Metrics().Sum("workqueue_retries_total"))
		c.AwaitMetric(1, "reflector_mirrors")
	})
}

func TestExcludedNamespacesAreIgnoredButStillReceive(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Create("ops/ignored", Value("one"), PushedTo("app"))
		frozen := r.Create("app/old", Value("old"), Reflects("ops/old"), Annotate("auto-reflects", "True"))
		stub := r.Create("ops/direct", Reflects("vault/pull"))
		r.Create("vault/pull", Value("one"), PushedTo("ops"))

		link := r.Link()
		link.Env = append(link.Env, "ES_Reflector__Watcher__ExcludedNamespaces=kube-*, O?s")
		c := link.Start()
		r.Await("ops/pull", "one")
		c.Settle()
		r.Absent("app/ignored")
		r.Untouched(stub)
		r.Untouched(frozen)
	})
}
