package wait

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/command/survey"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/mirror/pullsecret"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// judge looks at every copy of vault/db, hop by hop, and takes the source to be unchanged afterwards.
func judge(c *Cluster, ignoreRevoked bool) *verdict {
	w := c.World()
	source := Ref("vault/db")
	copies := plan.Targets(w, source)
	slices.SortStableFunc(copies, func(a, b object.Ref) int { return len(plan.Upstream(w, a)) - len(plan.Upstream(w, b)) })
	v := newVerdict(w, source, c.Objects[source], ignoreRevoked, oneWave{})
	for _, ref := range copies {
		m := mirror{decision: plan.Decide(w, ref)}
		if o := c.Objects[ref]; o != nil && o.Rules.Mirror != nil {
			m.comparison = plan.Compare(w, o, c.Objects[o.Rules.Mirror.Source])
		}
		v.addMirror(m)
	}
	v.confirmed = true
	return v
}

func TestVerdict(t *testing.T) {
	source := Secret("vault/db", "new", Pushed, Notes{annotation.AllowedNamespaces: "app"})
	current := Secret("app/db", "new", Automatic)
	filled := Notes{annotation.ReflectedAt: "2026-01-01T00:00:00Z"}
	pulls := Notes{annotation.Reflects: "app/db"}
	notApp, err := config.ParseSelection("!app")
	require.NoError(t, err)

	for name, row := range map[string]struct {
		objects          []*plan.Object
		scope            config.Scope
		ignoreRevoked    bool
		current, mirrors int
		// stragglers has each one's namespace and state.
		stragglers []string
	}{
		"arrived": {objects: []*plan.Object{source, current}, current: 1, mirrors: 1},
		"missing": {objects: []*plan.Object{source}, mirrors: 1, stragglers: []string{"app pending"}},
		"old": {
			objects:    []*plan.Object{source, Secret("app/db", "old", Automatic)},
			mirrors:    1,
			stragglers: []string{"app pending"},
		},
		"name taken": {objects: []*plan.Object{source, Foreign("app/db")}, mirrors: 1, stragglers: []string{"app blocked"}},
		"a broken stub is not awaited": {
			objects: []*plan.Object{source, current, Secret("ops/stub", "", Direct)}, current: 1, mirrors: 1,
		},
		"a stub that has lost its access": {
			objects: []*plan.Object{source, current, Secret("ops/stub", "old", Direct, filled)},
			current: 1, mirrors: 2, stragglers: []string{"ops blocked"},
		},
		"a stub that was made with the data, and has lost its access": {
			objects: []*plan.Object{source, current, Secret("ops/stub", "old", Direct)},
			current: 1, mirrors: 2, stragglers: []string{"ops blocked"},
		},
		"a revoked stub and its copy, left out": {
			objects: []*plan.Object{
				source, current, Secret("ops/stub", "old", Direct, filled, Allowed),
				Secret("vault/end", "old", Notes{annotation.Reflects: "ops/stub"}, filled),
			},
			ignoreRevoked: true, current: 1, mirrors: 1,
		},
		"a copy of a link that is refused and empty": {
			objects: []*plan.Object{
				source, current, Secret("ops/stub", "", Direct, Allowed),
				Secret("vault/end", "old", Notes{annotation.Reflects: "ops/stub"}, filled),
			},
			current: 1, mirrors: 2, stragglers: []string{"vault pending"},
		},
		"an allowed stub that cannot be filled": {
			objects: []*plan.Object{source, current, Secret("app/stub", "", Direct, Notes{annotation.KeyMapping: "a"})},
			current: 1, mirrors: 2, stragglers: []string{"app blocked"},
		},
		"a mapping that names no key": {
			objects: []*plan.Object{source, current, Secret("app/stub", "new", Direct, Notes{annotation.KeyMapping: "a:b"})},
			current: 1, mirrors: 2, stragglers: []string{"app blocked"},
		},
		"a push to nowhere": {
			objects:    []*plan.Object{Secret("vault/db", "new", Pushed, Notes{annotation.AllowedNamespaces: "paay-.*"})},
			stragglers: []string{"* blocked"},
		},
		"a copy that matches an old link": {
			objects: []*plan.Object{source, Secret("app/db", "old", Automatic, Allowed), Secret("ops/end", "old", pulls)},
			mirrors: 2, stragglers: []string{"app pending", "ops pending"},
		},
		"out of scope": {
			objects: []*plan.Object{source, Secret("app/db", "old", Automatic)}, scope: config.Scope{Targets: notApp},
			mirrors: 1, stragglers: []string{"app frozen"},
		},
		"out of scope, but right": {
			objects: []*plan.Object{source, current}, scope: config.Scope{Targets: notApp}, current: 1, mirrors: 1,
		},
		"held": {
			objects: []*plan.Object{current}, scope: config.Scope{DeleteGrace: time.Hour},
			mirrors: 1, stragglers: []string{"app held"},
		},
	} {
		c := NewCluster(row.objects...)
		c.Scope = row.scope
		arrival := judge(c, row.ignoreRevoked).arrival(nil)

		var stragglers []string
		for _, s := range arrival.Stragglers {
			stragglers = append(stragglers, s.Namespace+" "+string(s.State))
			assert.NotEmpty(t, s.Why, name)
		}
		assert.Equal(t, row.stragglers, stragglers, name)
		assert.Equal(t, row.current, arrival.Current, name)
		assert.Equal(t, row.mirrors, arrival.Mirrors, name)
		assert.Equal(t, row.stragglers == nil, arrival.Arrived, name)
	}
}

func TestNothingHasArrivedWhileAnythingIsUnseen(t *testing.T) {
	source := Ref("vault/db")
	account := pullsecret.Decision{Status: plan.Status{Source: source}, Patch: &pullsecret.Account{}}
	for name, spoil := range map[string]func(*verdict){
		"the source changed":          func(v *verdict) { v.confirmed = false },
		"the source is missing":       func(v *verdict) { v.source = nil },
		"a cluster is dark":           func(v *verdict) { v.addCluster("east", survey.Unchecked{Cause: "no answer"}) },
		"an account lacks the secret": func(v *verdict) { v.addAccounts([]pullsecret.Decision{account}) },
	} {
		v := judge(NewCluster(Secret("vault/db", "new", Allowed)), false)
		require.True(t, v.arrived())
		spoil(v)
		assert.False(t, v.arrival(nil).Arrived, name)
	}
}

func TestOnlyAFailingMirrorIsCalledFailing(t *testing.T) {
	failures := survey.Failures{Ref("ops/db"): problem.WriteFailed("cannot create secrets", "")}
	var text page.Page
	arrival := judge(NewCluster(Secret("vault/db", "new", Pushed)), false).arrival(failures)
	arrival.timedOut = true
	arrival.Print(&text)
	assert.Equal(t, `secret app/db: pending: it is missing; check that the controller is running
secret ops/db: failing: cannot create secrets
Timed out: 0 of 2 mirrors hold the present content of secret vault/db.
`, text.String())
}
