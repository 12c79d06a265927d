package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/apimachinery/pkg/util/yaml"

	. "github.com/reflector/reflector/test/harness/rig"
)

var noChanges = Result{Stdout: "No changes.\n", Stderr: noLease}

func TestSlipSharesNothingMoreAndDeletesNothing(t *testing.T) {
	rename := func(right, wrong string) Edit {
		return func(o *Object) {
			Annotate(wrong, o.Annotation(right))(o)
			Unannotate(right)(o)
		}
	}
	rows := []struct {
		slip    Edit
		warning string
	}{
		{AllowedIn("team-*"), `write "team-.*"`},
		{rename("reflection-keys", "reflection-key"), "looks like a restriction"},
		{rename("reflection-allowed-namespaces", "reflection-allowed-namespace"), "looks like a restriction"},
		{rename("reflection-excluded-namespaces", "reflection-exclude-namespaces"), "looks like a restriction"},
		{rename("reflection-auto-enabled", "reflection-auto-enable"), "UnknownAnnotation"},
	}
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Namespaces("team-1", "team-2")
		c := r.Start()
		l := reader(r)
		for i, row := range rows {
			name := fmt.Sprint("/row-", i)
			r.Create("vault"+name, WithData(abc), PushedTo("team-.*"), Annotate("reflection-keys", "a"),
				Annotate("reflection-excluded-namespaces", "team-2"))
			r.AwaitData("team-1"+name, Data{"a": "1"})
			r.Change("vault"+name, row.slip)
		}
		for i, row := range rows {
			r.AwaitWarning(fmt.Sprint("vault/row-", i), row.warning)
			explains(r, l, fmt.Sprint("vault/row-", i), "team-1", "team-1: blocked", "grants nothing and removes nothing")
		}
		c.Settle()
		assert.Len(t, c.Writes(), len(rows), "only the first copies")
		assert.Equal(t, noChanges, l.Run("plan"))
		assert.Equal(t, 1, l.Run("status").Status)

		r.Create("vault/harmless", Value("one"), PushedTo("team-1"), Annotate("reflection-lables", "true"))
		r.Await("team-1/harmless", "one")
		r.AwaitWarning("vault/harmless", "has no effect")
	})
}

func TestOpeningASourceToEveryNamespaceIsToldOnce(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start(quickResync)
		r.Create("vault/always", Value("one"), Allowed)
		r.Create("vault/blanked", Value("one"), AllowedIn("app"))
		r.Create("vault/pushed", Value("one"), Pushed, Annotate("reflection-auto-namespaces", "app"))
		c.Settle()
		r.Change("vault/blanked", AllowedIn(""))
		r.Change("vault/pushed", Unannotate("reflection-auto-namespaces"))
		r.AwaitWarning("vault/blanked", "OpenedToAllNamespaces", "every namespace may pull it")
		r.AwaitWarning("vault/pushed", "OpenedToAllNamespaces", "copied to every namespace")
		r.Change("vault/blanked", Value("two"))
		r.Change("vault/always", Value("two"))
		c.AwaitResyncs(3)
		assert.Len(t, c.Lines("OpenedToAllNamespaces"), 2)
		explains(r, reader(r), "vault/blanked", "", "Any namespace may pull")
	})
}

func TestSourceThatIsReplacedKeepsItsMirrors(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start("--delete-grace=1h")
		r.Create("vault/db", Value("one"), PushedTo("app"))
		mirror := r.Await("app/db", "one")
		r.Change("vault/db", func(o *Object) { o.Annotations = nil })
		c.AwaitMetric(1, "reflector_held_deletions")
		assert.Contains(t, c.Run("plan", "--delete-grace=1h").Stdout,
			"its source has lost its annotations (after --delete-grace)")
		r.Change("vault/db", PushedTo("app"))
		c.AwaitMetric(0, "reflector_held_deletions")
		c.Stop()

		c.Start()
		r.Delete("vault/db")
		r.Create("vault/db", Value("two"), PushedTo("app"))
		assert.Equal(t, mirror.UID, r.Await("app/db", "two").UID)
		deleted := time.Now()
		r.Delete("vault/db")
		r.AwaitGone("app/db")
		assert.GreaterOrEqual(t, time.Since(deleted), 3*time.Second, "the default grace")
		r.AwaitWarning("vault/db", "MirrorsDeleted: deleted 1 mirror, in app", "its source is gone")
	})
}

var holdThree = []string{"--mass-delete-grace=1h", "--mass-delete-threshold=3"}

func TestMassDeletionIsHeld(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		tenants := Numbered("t", 4)
		Each(r, len(tenants), func(i int) { r.Namespace(tenants[i], Label("env", "prod")) })
		c := r.Start(holdThree...)
		l := reader(r)
		l.Env = append(l.Env, "REFLECTOR_MASS_DELETE_GRACE=1h", "REFLECTOR_MASS_DELETE_THRESHOLD=3")
		source := []Edit{Value("one"), PushedTo("app"), Annotate("reflection-allowed-namespaces-selector", "env=prod")}
		r.Create("vault/db", source...)
		r.AwaitCopies("db", "one", append(tenants, "app")...)

		r.Change("vault/db", Unannotate("reflection-allowed-namespaces-selector"), Value("two"))
		r.Await("app/db", "two")
		r.AwaitWarning("vault/db", "DeletionHeld: the deletion of 4 mirrors is held until 20",
			"reflection-allowed-namespaces no longer wants it", "undo the change", "reflector explain")
		c.AwaitLine("level=WARN", "DeletionHeld")
		c.AwaitMetric(4, "reflector_held_deletions")
		assert.Contains(t, l.Run("status").Stdout, "held in t-0, t-1, t-2, t-3")
		assert.Equal(t, 4, strings.Count(l.Run("plan").Stdout, "(after --mass-delete-grace)"))
		r.Change("vault/db", source...)
		c.AwaitMetric(0, "reflector_held_deletions")
		c.Settle()
		assert.Equal(t, []string{"update app", "update app"}, c.Writes()[5:],
			"held mirrors get no new value, and the undo needs no write")

		// While the controller is down, so that it must count at its start.
		c.Stop()
		for _, tenant := range tenants {
			r.Relabel(tenant, "env-")
		}
		c = c.Start(holdThree...)
		c.AwaitMetric(4, "reflector_held_deletions")
		r.AwaitCopies("db", "one", append(tenants, "app")...)

		r.Relabel("t-0", "env=prod")
		r.Relabel("t-1", "env=prod")
		r.AwaitCopies("db", "one", "app", "t-0", "t-1")
		r.AwaitWarning("vault/db", "MirrorsDeleted: deleted 2 mirrors, in t-2, t-3")

		r.Delete("vault/db")
		r.AwaitWarning("vault/db", "DeletionHeld: the deletion of 3 mirrors", "its source is gone")
		assert.ElementsMatch(t, []string{"app/db", "t-0/db", "t-1/db"},
			deletedByFix(t, r, explains(r, l, "vault/db", "", "does not exist, but has mirrors", "app, t-0, t-1: held")))
		c.AwaitMetric(0, "reflector_held_deletions")
	})
}

// deletedByFix runs the command that explain printed, with a kubectl that hands its input to the rig.
func deletedByFix(t *testing.T, r *Rig, explanation string) (deleted []string) {
	t.Helper()
	_, command, _ := strings.Cut(explanation, "delete them now:\n")
	command, _, _ = strings.Cut(command, "\n\n")
	dir := t.TempDir()
	require.NoError(t,
		os.WriteFile(filepath.Join(dir, "kubectl"), []byte("#!/bin/sh\n[ \"$1\" = delete ] && exec cat\n"), 0o700))
	shell := exec.CommandContext(t.Context(), "sh", "-c", command)
	shell.Env = []string{"PATH=" + dir + ":" + os.Getenv("PATH")}
	for decoder := yaml.NewYAMLOrJSONDecoder(strings.NewReader(Run(t, shell).Stdout), 100); ; {
		var o struct {
			Kind     Kind
			Metadata struct{ Namespace, Name string }
		}
		if decoder.Decode(&o) != nil {
			return deleted
		}
		deleted = append(deleted, o.Metadata.Namespace+"/"+o.Metadata.Name)
		r.As(o.Kind).Delete(deleted[len(deleted)-1])
	}
}

func TestHeldDeletionGoesAheadAtItsDeadline(t *testing.T) {
	r := lease(t)
	c := r.Start("--mass-delete-grace=3s", "--mass-delete-threshold=2")
	for range 2 {
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		narrowed := time.Now()
		r.Change("vault/db", PushedTo("nowhere"))
		r.AwaitCopies("db", "")
		assert.GreaterOrEqual(t, time.Since(narrowed), 3*time.Second)
		r.Delete("vault/db")
	}
	r.Until("each change has its two Events", func() bool { return len(r.Warnings("vault/db")) == 4 })
	assert.Len(t, c.Lines("level=WARN", "MirrorsDeleted"), 2)
}

func TestKeptMirrorsOutliveTheirSource(t *testing.T) {
	keep := Annotate("reflection-keep-on-delete", "true")
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start("--delete-grace=0s")
		l := reader(r)
		r.Create("vault/db", Value("one"), PushedTo("app,ops"))
		r.AwaitCopies("db", "one", "app", "ops")
		r.Change("vault/db", keep)
		c.Settle()
		mirror := r.Get("app/db")
		r.Delete("vault/db")
		c.AwaitMetric(2, "reflector_mirrors", "state=kept")
		c.Stop()
		c = c.Start("--delete-grace=0s")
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

func TestUpstreamsExclusionThatIsNoGlobOnlyWarns(t *testing.T) {
	r := lease(t)
	r.Create("kube-system/db", Value("one"), PushedTo("app"))
	r.Create("ops/ignored", Value("one"), PushedTo("app"))
	l := r.Link()
	l.Env = slices.Concat(l.Env, []string{"ES_Reflector__Watcher__ExcludedNamespaces=kube-.*,ops"})
	assert.Contains(t, l.Run("plan").Stderr, `"kube-.*" is not a glob`)
	c := l.Start()
	c.AwaitLine("level=WARN", "is not a glob")
	r.Await("app/db", "one")
	c.Settle()
	r.Absent("app/ignored")
}

func TestHoldEndsOnceTooFewAreLeft(t *testing.T) {
	r := lease(t)
	c := r.Start(holdThree...)
	r.Create("vault/db", Value("one"), PushedTo("app,ops,default"))
	r.AwaitCopies("db", "one", "app", "ops", "default")
	r.Change("vault/db", PushedTo("nowhere"))
	c.AwaitMetric(3, "reflector_held_deletions")
	c.Settle()
	r.Delete("app/db")
	r.AwaitCopies("db", "")
}

func TestListOfSeparatorsAloneIsAMistake(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		c := r.Start()
		lists := map[string]string{
			"reflection-allowed-namespaces":  ",",
			"reflection-auto-namespaces":     " , ",
			"reflection-excluded-namespaces": ";",
			"reflection-labels-included":     ",,",
			"reflection-auto-key-mapping":    ",\n,",
		}
		mirrors := map[string]*Object{}
		for name := range lists {
			r.Create("vault/"+name, Value("one"), PushedTo("app,ops"), Label("team", "a"),
				Annotate("reflection-auto-namespaces", "app,ops"), Annotate("reflection-excluded-namespaces", "ops"),
				Annotate("reflection-labels", "true"), Annotate("reflection-labels-included", "team"),
				Annotate("reflection-auto-key-mapping", "value:renamed"))
			mirrors[name] = r.AwaitData("app/"+name, Data{"renamed": "one"})
		}
		for name, separators := range lists {
			r.Change("vault/"+name, Annotate(name, separators))
		}
		c.Settle()

		for name, separators := range lists {
			r.Untouched(mirrors[name])
			r.Absent("ops/" + name)
			r.AwaitWarning("vault/"+name, "InvalidAnnotation", name+": has separators but no entry")

			linted := lint(t, Manifest(r.Kind, "vault/db", Pushed, Annotate(name, separators)), "-")
			assert.Equal(t, 1, linted.Status, name)
			assert.Contains(t, linted.Stdout, name+": has separators but no entry")
		}
		assert.Equal(t, noChanges, reader(r).Run("plan"))
	})
}

// With more resyncs than quiet moments, a routine look must not count as an Event on its way.
func TestNoEventIsPendingThroughResyncsThatFindNothing(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("one"), PushedTo("app"), Annotate("reflection-lables", "true"))
	c := r.Start(quickResync)
	r.AwaitWarning("vault/db", "UnknownAnnotation")
	c.Settle()
	resyncs := func() float64 { return c.Metrics().Sum("reflector_resyncs_total", "resource=secrets") }
	enough := resyncs() + 5
	r.Until("five more resyncs have run", func() bool {
		require.Zero(t, c.Metrics().Sum("reflector_pending_events"))
		return resyncs() >= enough
	})
}
