package integration

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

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
