package integration

import (
	"net/http"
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

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const deleteAt = "reflected-delete-at"

// awaitDeadline waits until the mirror is held, and returns its deadline.
func awaitDeadline(r *Rig, key string) time.Time {
	r.T.Helper()
	held := r.AwaitThat(key, func(o *Object) bool { return o.Annotation(deleteAt) != "" })
	deadline, err := time.Parse(time.RFC3339, held.Annotation(deleteAt))
	r.Must(err)
	return deadline
}

func awaitReleased(r *Rig, key string) *Object {
	r.T.Helper()
	return r.AwaitThat(key, func(o *Object) bool { return o.Annotation(deleteAt) == "" })
}

func deletions(l *Link) int { return l.Proxy.Count(faultproxy.Verb("delete")) }

func TestEveryCauseOfADeletionWaitsFiveMinutesByDefault(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		source := []Edit{Value("one"), PushedTo("app")}
		slips := map[string]func(key string){
			"gone":        r.Delete,
			"unannotated": func(key string) { r.Change(key, func(o *Object) { o.Annotations = nil }, Value("two")) },
			"narrowed":    func(key string) { r.Change(key, AllowedIn("nowhere-.*"), Value("two")) },
			"excluded":    func(key string) { r.Change(key, Annotate("reflection-excluded-namespaces", "a.*"), Value("two")) },
			"disallowed":  func(key string) { r.Change(key, Annotate("reflection-allowed", "false"), Value("two")) },
			"renamed":     func(key string) { r.Change(key, Annotate("reflection-name-override", "other"), Value("two")) },
		}
		c := r.Link().WithDefaultGrace().Start()
		l := reader(r).WithDefaultGrace()
		mirrors := map[string]*Object{}
		for name := range slips {
			r.Create("vault/"+name, source...)
			mirrors[name] = r.Await("app/"+name, "one")
		}

		for name, slip := range slips {
			slipped := time.Now()
			slip("vault/" + name)
			deadline := awaitDeadline(r, "app/"+name)
			assert.WithinRange(t, deadline, slipped.Add(5*time.Minute), time.Now().Add(5*time.Minute+time.Second), name)
			until := deadline.UTC().Format(time.RFC3339)
			r.AwaitWarning("vault/"+name, "DeletionHeld: the deletion of 1 mirror is held until "+until)
			explains(r, l, "app/"+name, "", "app: held", "until "+until)
			held := r.Get("app/" + name)
			assert.Equal(t, "one", held.Value(), name)
			assert.Equal(t, mirrors[name].Annotation("reflected-version"), held.Annotation("reflected-version"))
		}
		c.AwaitMetric(float64(len(slips)), "reflector_held_deletions")
		assert.Equal(t, len(slips), strings.Count(l.Run("plan").Stdout, "(after --delete-grace)"))
		assert.Equal(t, len(slips), strings.Count(l.Run("status", "--all").Stdout, "held in app"))

		for name := range slips {
			r.Delete("vault/" + name)
			r.Create("vault/"+name, Value("three"), PushedTo("app"))
			undone := r.Await("app/"+name, "three")
			assert.Equal(t, mirrors[name].UID, undone.UID, name)
			assert.Empty(t, undone.Annotation(deleteAt), name)
		}
		assert.Zero(t, deletions(c.Link))
	})
}

func TestLostLabelsDeleteNothingAndCanBePutBack(t *testing.T) {
	r := lease(t)
	tenants := Numbered("t", 100)
	relabel := func(change string) { Each(r, len(tenants), func(i int) { r.Relabel(tenants[i], change) }) }
	uids := func() (all []string) {
		for _, o := range r.Named("db") {
			all = append(all, string(o.UID)+o.Annotation(deleteAt))
		}
		return all
	}
	Each(r, len(tenants), func(i int) { r.Namespace(tenants[i], Label("env", "prod")) })
	r.Create("vault/db", Value("one"), PushedWhere("env=prod"))
	c := r.Link().WithDefaultGrace().Start()
	r.AwaitCopies("db", "one", tenants...)
	before := uids()

	for _, removeLabels := range []func(){
		func() { relabel("env-") },
		func() {
			for _, tenant := range tenants {
				r.Relabel(tenant, "env-")
			}
		},
	} {
		slipped := time.Now()
		removeLabels()
		c.AwaitMetric(100, "reflector_held_deletions")
		for _, tenant := range tenants {
			assert.False(t, awaitDeadline(r, tenant+"/db").Before(slipped.Add(5*time.Minute)))
		}
		relabel("env=prod")
		r.Until("all is as it was", func() bool { return slices.Equal(before, uids()) })
		c.AwaitMetric(0, "reflector_held_deletions")
	}
	assert.Zero(t, deletions(c.Link))
	assert.Zero(t, c.Proxy.Count(faultproxy.Resource("pods", "ingresses", "gateways")), "no deletion was due")
}

func TestDeadlineOutlastsTheControllerAndAStaleWatcher(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		flags := append([]string{"--delete-grace=1h"}, shortTimers...)
		c := r.Start(flags...)
		r.Create("vault/db", Value("one"), PushedTo("app"))
		r.Await("app/db", "one")
		r.Delete("vault/db")
		awaitDeadline(r, "app/db")
		held := r.Get("app/db")
		tenant := r.AccountFor("tenant", nil)
		tenant.GrantIn("app", ReadOnlyRole())
		explains(r, r.LinkVia("", tenant), "app/db", "", "app: held", "deleted at "+held.Annotation(deleteAt))

		end := c.Proxy.Inject(faultproxy.Watches(r.Kind.Resource()), faultproxy.Answer(http.StatusInternalServerError, 0))
		c.AwaitUnready(r.Kind.Resource() + " watcher")
		end()
		c.AwaitReady()
		c.Kill()
		c = c.Start(flags...)
		c.AwaitMetric(1, "reflector_held_deletions")
		c.Stop()
		assert.Zero(t, c.Run("--once", "--delete-grace=1h").Status, "it leaves the deadline to a later run")
		r.Untouched(held)

		t.Log("the deadline passes while no controller runs")
		r.Change("app/db", Annotate(deleteAt, held.CreationTimestamp.UTC().Format(time.RFC3339)))
		assert.Zero(t, c.Run("--once", "--delete-grace=1h").Status)
		r.Absent("app/db")
	})
}

func TestForgedDeadlinePutsNothingOff(t *testing.T) {
	const farOff = "2999-01-01T00:00:00Z"
	r := lease(t)
	r.Namespaces("blocked")
	r.Create("vault/db", Value("one"), PushedTo("app,ops,default,blocked"))
	l := r.Link()
	require.Zero(t, l.Run("--once").Status)
	r.Change("vault/db", PushedTo("nowhere"))
	r.Change("app/db", Annotate(deleteAt, farOff), Annotate("reflected-delete-many", "true"))
	r.Change("ops/db", Annotate(deleteAt, "never"))
	l.Proxy.Inject(faultproxy.Verb("update").And(faultproxy.In("blocked")), faultproxy.Refuse(http.StatusForbidden, ""))

	began := time.Now()
	l.Start("--delete-grace=3s")
	forgeries := []Edit{Annotate(deleteAt, farOff), Unannotate(deleteAt)}
	r.Until("the mirror whose mark is forged again and again has gone", func() bool {
		slices.Reverse(forgeries)
		_, err := r.TryChange("default/db", forgeries[0])
		return err != nil
	})
	assert.GreaterOrEqual(t, time.Since(began), 3*time.Second)
	r.AwaitCopies("db", "")
}

func TestMassDeletionAddsUpAndStaysHeld(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		flags := []string{"--delete-grace=10m", "--mass-delete-grace=1h", "--mass-delete-threshold=3"}
		isLong := func(key string) bool { return time.Until(awaitDeadline(r, key)) > 30*time.Minute }
		awaitLong := func(keys ...string) {
			for _, key := range keys {
				r.Until(key+" waits for the longer grace", func() bool { return isLong(key) })
			}
		}
		tenants := Numbered("t", 4)
		Each(r, len(tenants), func(i int) { r.Namespace(tenants[i], Label("env", "prod")) })
		c := r.Start(flags...)
		l := reader(r)
		l.Env = []string{"REFLECTOR_DELETE_GRACE=10m", "REFLECTOR_MASS_DELETE_GRACE=1h", "REFLECTOR_MASS_DELETE_THRESHOLD=3"}
		r.Create("vault/db", Value("one"), PushedWhere("env=prod"))
		r.Create("vault/small", Value("one"), PushedTo("ops"))
		r.AwaitCopies("db", "one", tenants...)
		r.Await("ops/small", "one")

		t.Log("labels that go one after another add up")
		r.Relabel("t-0", "env-")
		first := awaitDeadline(r, "t-0/db")
		r.Until("a later deadline would differ", func() bool { return time.Until(first) < 10*time.Minute })
		r.Relabel("t-1", "env-")
		assert.False(t, isLong("t-1/db"))
		r.AwaitWarning("vault/db", "2 mirrors is held until "+first.UTC().Format(time.RFC3339))
		r.Relabel("t-2", "env-")
		awaitLong("t-0/db", "t-1/db", "t-2/db")
		assert.Equal(t, first.Add(50*time.Minute), awaitDeadline(r, "t-0/db"))
		r.AwaitWarning("vault/db", "3 mirrors is held until "+first.Add(50*time.Minute).UTC().Format(time.RFC3339))
		r.Delete("vault/small")
		assert.False(t, isLong("ops/small"), "another source's mirror elsewhere is not one of them")

		t.Log("undoing a part releases no other, even after a restart")
		r.Relabel("t-1", "env=prod")
		awaitReleased(r, "t-1/db")
		rest := r.Get("t-0/db")
		c.Stop()
		c = c.Start(flags...)
		c.AwaitMetric(3, "reflector_held_deletions")
		r.Untouched(rest)
		assert.Equal(t, 2, strings.Count(l.Run("plan").Stdout, "(after --mass-delete-grace)"))
		assert.Equal(t, []string{"t-2/db"}, deletedByFix(t, r, explains(r, l, "vault/db", "t-2", "t-2: held")))

		t.Log("one label that many sources need")
		for _, name := range []string{"a", "b"} {
			r.Create("vault/"+name, Value("one"), Pushed, Annotate("reflection-auto-namespaces-selector", "env=prod"))
			r.Await("t-3/"+name, "one")
		}
		r.Relabel("t-3", "env-")
		awaitLong("t-3/a", "t-3/b", "t-3/db")
		assert.Equal(t, []string{"t-0/db", "t-3/db"}, deletedByFix(t, r, explains(r, l, "vault/db", "", "t-0, t-3: held")))
		assert.Zero(t, deletions(c.Link))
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
	r.Until("each change has its two Events", func() bool { return len(r.Warnings("vault/db")) >= 4 })
	r.Until("each deletion is logged", func() bool { return len(c.Lines("level=WARN", "MirrorsDeleted")) == 2 })
}

func TestHeldMirrorLosesAWithdrawnKey(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Link().WithDefaultGrace().Start()
		r.Create("vault/db", WithData(abc), PushedTo("app,ops"))
		r.AwaitData("app/db", abc)
		r.AwaitData("ops/db", abc)
		r.Change("ops/db", Immutable)
		r.Change("vault/db", PushedTo("nowhere"))
		deadline := awaitDeadline(r, "ops/db")
		r.Change("vault/db", WithData(Data{"a": "new", "b": "new"}), Annotate("reflection-keys", "a"))
		r.AwaitData("app/db", Data{"a": abc["a"]})
		r.AwaitData("ops/db", Data{"a": abc["a"]})
		assert.Equal(t, deadline, awaitDeadline(r, "ops/db"))
	})
}
