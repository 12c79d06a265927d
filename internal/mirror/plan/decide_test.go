package plan_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/problem"
)

func TestDecide(t *testing.T) {
	source := Secret("vault/db", "new", Pushed)
	unread := func(o *plan.Object) { o.Body = nil }
	immutable := func(o *plan.Object) { o.Body.Immutable = true }
	deleting := func(o *plan.Object) { o.DeletedAt = new(Now.Add(-time.Minute)) }
	typed := func(t corev1.SecretType) func(*plan.Object) { return func(o *plan.Object) { o.Body.Type = t } }

	reflecting := func(key annotation.Key, value string) *plan.Object {
		return Secret("app/db", "old", Direct, Notes{key: value})
	}
	sourceWith := func(key annotation.Key, value string) *plan.Object {
		return Secret("vault/db", "new", Pushed, Notes{key: value})
	}
	current := func() *plan.Object { return Secret("app/db", "new", Automatic) }
	stale := func() *plan.Object { return Secret("app/db", "old", Automatic) }
	stub := func() *plan.Object { return Secret("app/db", "old", Direct) }
	applied := func(o *plan.Object) { o.UserApplied = true }

	for name, row := range map[string]struct {
		source, present *plan.Object
		action          plan.Action
		reason          plan.Reason
		warning         problem.Reason
	}{
		"nothing":       {},
		"only allowed":  {source: Secret("vault/db", "new", Allowed)},
		"wanted":        {source, nil, plan.Create, plan.MirrorMissing, ""},
		"source unread": {With(Secret("vault/db", "new", Pushed), unread), nil, plan.None, plan.AwaitsRead, ""},
		"mirror unread": {source, With(current(), unread), plan.None, plan.AwaitsRead, ""},
		"helm's":        {source: With(Secret("vault/db", "new", Pushed), typed("helm.sh/x"))},

		"right":               {source, current(), plan.None, plan.Matches, ""},
		"right but immutable": {source, With(current(), immutable), plan.None, plan.Matches, ""},
		"stale":               {source, stale(), plan.Update, plan.ContentDiffers, ""},
		"stale and deleting":  {source, With(stale(), deleting), plan.Update, plan.ContentDiffers, ""},
		"stale and immutable": {source, With(stale(), immutable), plan.Replace, plan.ImmutableDiffers, ""},
		"wrong type":          {source, With(current(), typed("other")), plan.Replace, plan.TypeDiffers, ""},
		"lacks a mark": {
			sourceWith(annotation.KeepOnDelete, "true"), current(), plan.Update, plan.MetadataDiffers, "",
		},

		"orphan":                 {nil, stale(), plan.Delete, plan.SourceGone, ""},
		"source became foreign":  {Foreign("vault/db"), stale(), plan.Delete, plan.SourceUnannotated, ""},
		"source became a mirror": {sourceWith(annotation.Reflects, "x"), current(), plan.Delete, plan.NoLongerWanted, ""},
		"source has a mistake":   {sourceWith(annotation.Allowed, "yes"), stale(), plan.None, plan.InvalidRule, ""},
		"list of separators":     {sourceWith(annotation.AllowedNamespaces, ","), stale(), plan.None, plan.InvalidRule, ""},

		"foreign":        {source, Foreign("app/db"), plan.None, plan.NameTaken, problem.ReasonNameTaken},
		"another source": {source, Secret("app/db", "own", Allowed), plan.None, plan.NameTaken, problem.ReasonNameTaken},

		"direct":        {source, stub(), plan.Update, plan.ContentDiffers, ""},
		"direct orphan": {nil, stub(), plan.None, plan.SourceMissing, problem.ReasonSourceUnavailable},
		"orphan that a user applies": {
			nil, With(stale(), applied), plan.None, plan.SourceMissing, problem.ReasonSourceUnavailable,
		},
		"direct and refused": {
			sourceWith(annotation.AllowedNamespaces, "ops"),
			stub(),
			plan.None,
			plan.SourceRefuses,
			problem.ReasonSourceUnavailable,
		},
		"direct of another type": {
			source, With(stub(), typed("other")), plan.Update, plan.ContentDiffers, problem.ReasonTypeMismatch,
		},
		"names no object": {nil, reflecting(annotation.Reflects, "a/b/c"), plan.None, plan.InvalidReflects, ""},
		"bad mapping":     {source, reflecting(annotation.KeyMapping, "a:"), plan.None, plan.InvalidKeyMapping, ""},
		"reflects itself": {nil, reflecting(annotation.Reflects, "db"), plan.None, plan.InCycle, problem.ReasonCycle},
	} {
		d := plan.Decide(NewCluster(row.source, row.present).World(), mirrorRef)
		first := append(d.Statuses(), plan.Status{})[0]
		assert.Equal(t, row.action, d.Action, name)
		assert.Equal(t, row.reason, first.Reason, name)
		assert.Equal(t, row.warning, first.Problem.Reason, name)
		assert.NotEmpty(t, d.Explain().Why, name)
	}
}

func TestSourceThatCannotHaveANameDoesNotKeepItFromAnother(t *testing.T) {
	token := With(Secret("ops/db", "token", Pushed), func(o *plan.Object) {
		o.Body.Type = corev1.SecretTypeBootstrapToken
	})
	d := plan.Decide(NewCluster(token, Secret("vault/db", "new", Pushed)).World(), Ref("app/db"))
	assert.Equal(t, plan.Create, d.Action)
	assert.Equal(t, Ref("vault/db"), d.Source)
	assert.Len(t, d.Rivals, 1)
}
