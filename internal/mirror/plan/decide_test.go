package plan

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
)

func TestDecide(t *testing.T) {
	source := object("vault/db", "new", pushed)
	unread := func(o *Object) { o.Body = nil }
	immutable := func(o *Object) { o.Body.Immutable = true }
	deleting := func(o *Object) { o.DeletedAt = new(now.Add(-time.Minute)) }
	typed := func(t corev1.SecretType) func(*Object) { return func(o *Object) { o.Body.Type = t } }

	for name, row := range map[string]struct {
		source, present *Object
		action          Action
		state           State
		reason          rules.Reason
	}{
		"nothing":                    {nil, nil, None, "", ""},
		"wanted":                     {source, nil, Create, Pending, ""},
		"only allowed":               {object("vault/db", "new", allowed), nil, None, "", ""},
		"source unread":              {with(object("vault/db", "new", pushed), unread), nil, None, Pending, ""},
		"mirror unread":              {source, with(object("app/db", "new", automatic), unread), None, Pending, ""},
		"right":                      {source, object("app/db", "new", automatic), None, Synced, ""},
		"right but immutable":        {source, with(object("app/db", "new", automatic), immutable), None, Synced, ""},
		"stale":                      {source, object("app/db", "old", automatic), Update, Pending, ""},
		"stale and deleting":         {source, with(object("app/db", "old", automatic), deleting), Update, Pending, ""},
		"stale and immutable":        {source, with(object("app/db", "old", automatic), immutable), Replace, Pending, ""},
		"wrong type":                 {source, with(object("app/db", "new", automatic), typed("other")), Replace, Pending, ""},
		"wrong type, deleting":       {source, with(with(object("app/db", "new", automatic), typed("other")), deleting), None, Blocked, rules.FinalizerBlocks},
		"orphan, just deleted":       {nil, with(object("app/db", "old", automatic), func(o *Object) { o.DeletedAt = &now }), None, Pending, ""},
		"orphan, kept":               {nil, object("app/db", "old", automatic, notes{rules.ReflectedKeep: "true"}), None, Kept, ""},
		"orphan that a user applies": {nil, with(object("app/db", "old", automatic), func(o *Object) { o.UserApplied = true }), None, Blocked, rules.SourceUnavailable},
		"orphan":                     {nil, object("app/db", "old", automatic), Delete, Pending, ""},
		"orphan, deleting":           {nil, with(object("app/db", "old", automatic), deleting), None, Blocked, rules.FinalizerBlocks},
		"source became foreign":      {foreign("vault/db"), object("app/db", "old", automatic), Delete, Pending, ""},
		"source became a mirror":     {object("vault/db", "new", pushed, notes{rules.Reflects: "x"}), object("app/db", "new", automatic), Delete, Pending, ""},
		"source is unknown":          {object("vault/db", "new", pushed, notes{rules.Allowed: "yes"}), object("app/db", "old", automatic), None, Blocked, ""},
		"foreign":                    {source, foreign("app/db"), None, Blocked, rules.NameTaken},
		"another source":             {source, object("app/db", "own", allowed), None, Blocked, rules.NameTaken},
		"direct":                     {source, object("app/db", "old", direct), Update, Pending, ""},
		"direct orphan":              {nil, object("app/db", "old", direct), None, Blocked, rules.SourceUnavailable},
		"direct and immutable":       {source, with(object("app/db", "old", direct), immutable), None, Blocked, rules.Immutable},
		"direct of another type":     {source, with(object("app/db", "old", direct), typed("other")), Update, Pending, rules.TypeMismatch},
		"direct that needs a key":    {source, with(object("app/db", "old", direct), typed(corev1.SecretTypeBasicAuth)), None, Blocked, rules.TypeMismatch},
		"reflects itself":            {nil, object("app/db", "old", allowed, notes{rules.Reflects: "db"}), None, Blocked, rules.Cycle},
		"live credential":            {with(object("vault/db", "new", pushed), typed(corev1.SecretTypeBootstrapToken)), nil, None, Blocked, rules.Protected},
		"helm's":                     {with(object("vault/db", "new", pushed), typed("helm.sh/x")), nil, None, "", ""},
	} {
		w := newWorld()
		for key, o := range map[string]*Object{"vault/db": row.source, "app/db": row.present} {
			if o != nil {
				w.objects[refOf(key)] = o
			}
		}
		d := Decide(w.World(), refOf("app/db"))
		first := append(d.Statuses(), Status{})[0]
		assert.Equal(t, row.action, d.Action, name)
		assert.Equal(t, row.state, first.State, name)
		assert.Equal(t, row.reason, first.Problem.Reason, name)
	}
}

func TestSourceThatCannotHaveANameDoesNotKeepItFromAnother(t *testing.T) {
	token := with(object("ops/db", "token", pushed), func(o *Object) { o.Body.Type = corev1.SecretTypeBootstrapToken })
	d := Decide(newWorld(token, object("vault/db", "new", pushed)).World(), refOf("app/db"))
	assert.Equal(t, Create, d.Action)
	assert.Equal(t, refOf("vault/db"), d.Source)
	assert.Len(t, d.Rivals, 1)
}

func TestDigestTellsContentApart(t *testing.T) {
	contents := []*Content{
		{},
		{Text: map[string]string{"a": ""}},
		{Bytes: map[string][]byte{"a": nil}},
		{Text: map[string]string{"a": "b"}},
		{Text: map[string]string{"ab": ""}},
		{Text: map[string]string{"a": "", "b": ""}},
	}
	digests := map[Digest]bool{}
	for _, content := range contents {
		digests[NewBody("", content).Digest] = true
	}
	assert.Len(t, digests, len(contents))
	assert.Equal(t, NewBody("", &Content{}).Digest, NewBody("", &Content{Text: map[string]string{}}).Digest)
}
