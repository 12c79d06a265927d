package plan_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/plan"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
	"github.com/reflector/reflector/internal/object"
)

type data = map[string]string

// sourceState is a source's data, and its annotations beside those that push it.
type sourceState struct {
	data  data
	notes Notes
}

// afterChange fills a mirror from one state of its source, and then lets the planner act on the next.
func afterChange(kind object.Kind, before, after sourceState) (plan.Reason, data) {
	mirror := mirrorRef
	mirror.Kind = kind
	c := NewCluster()
	c.Scope.DeleteGrace = time.Hour
	var d plan.Decision
	for _, state := range []sourceState{before, after} {
		c.Objects[sourceRef] = With(Secret("vault/db", "", Pushed, state.notes), func(o *plan.Object) {
			o.Body = Body(state.data)
		})
		for d = plan.Decide(c.World(), mirror); d.Action != plan.None; d = plan.Decide(c.World(), mirror) {
			c.Apply(d)
		}
	}
	held := data{}
	for _, key := range d.Current.Body.Content.Keys() {
		held[key] = string(d.Current.Body.Content.Value(key))
	}
	return d.Reason, held
}

// parseData reads "a=1 b=2".
func parseData(text string) data {
	parsed := data{}
	for entry := range strings.FieldsSeq(text) {
		key, value, _ := strings.Cut(entry, "=")
		parsed[key] = value
	}
	return parsed
}

func TestWhichKeysAMirrorKeeps(t *testing.T) {
	keys := func(list string) Notes { return Notes{annotation.Keys: list} }
	mapped := func(list, mapping string) Notes {
		return Notes{annotation.Keys: list, annotation.AutoKeyMapping: mapping}
	}
	unwanted := func(notes Notes) Notes {
		notes[annotation.AllowedNamespaces] = "nowhere"
		return notes
	}
	const old, renewed = "user=1 password=1", "user=2 password=2"
	for name, row := range map[string]struct {
		before, after Notes
		data          string
		reason        plan.Reason
		holds         string
	}{
		"an empty value":        {nil, nil, "user=2 password=", plan.Matches, "user=2 password="},
		"an ordinary removal":   {nil, nil, "user=2", plan.Matches, "user=2"},
		"all new keys":          {nil, nil, "token=2", plan.Matches, "token=2"},
		"another list":          {keys("user"), keys("password"), renewed, plan.Matches, "password=2"},
		"a name that never was": {keys("user"), keys("user,token"), renewed, plan.Matches, "user=2"},
		"a withdrawal beside one": {
			keys("user,password"), keys("user,token"), renewed, plan.Matches, "user=2",
		},

		"no data":           {nil, nil, "", plan.BrokenValue, old},
		"a listed key left": {keys("user,password"), keys("user,password"), "user=2", plan.BrokenValue, old},
		"upper case":        {nil, keys("USER,password"), renewed, plan.BrokenValue, old},
		"no comma":          {nil, keys("user.password"), renewed, plan.BrokenValue, old},
		"no data, and a mapping": {
			mapped("user,password", "user:U"),
			Notes{annotation.AutoKeyMapping: "user:U"},
			"",
			plan.BrokenValue, "U=1 password=1",
		},
		"no data, and a template": {
			Notes{annotation.TemplateFor("url"): "$(user)"},
			Notes{annotation.TemplateFor("url"): "$(user)"},
			"",
			plan.TemplateFails, old + " url=1",
		},
		"no data, and a withdrawal": {nil, keys("user"), "", plan.BrokenValue, "user=1"},
		"a typo and a withdrawal": {
			keys("user,password"), keys("usr"), renewed, plan.BrokenValue, "user=1",
		},
		"a loss and a withdrawal": {
			keys("user,password"), keys("user"), "password=2", plan.BrokenValue, "user=1",
		},
		"a mapping's key left": {
			mapped("user,password", "user:U"), mapped("user,password", "user:U"), "password=2",
			plan.BrokenValue, "U=1 password=1",
		},
		"a mapping's key is withdrawn": {
			mapped("user,password", "user:U"), mapped("password", "user:U"), "password=2", plan.Matches, "password=2",
		},
		"a mapping in vain, onto a given key": {
			nil, Notes{annotation.AutoKeyMapping: "token:user"}, renewed, plan.Matches, renewed,
		},
		"a mapping names another key": {
			mapped("user", "user:U"), mapped("user", "login:U"), old, plan.BrokenValue, "U=1",
		},

		"held":                   {nil, unwanted(Notes{}), renewed, plan.DeleteGrace, old},
		"held, and narrowed":     {nil, unwanted(keys("user")), renewed, plan.DeleteGrace, "user=1"},
		"held, and a key left":   {nil, unwanted(Notes{}), "user=2", plan.DeleteGrace, "user=1"},
		"held, and a typo":       {nil, unwanted(keys("user,pasword")), renewed, plan.DeleteGrace, old},
		"held, and all new keys": {nil, unwanted(Notes{}), "token=2", plan.DeleteGrace, old},
		"held, and no longer renamed": {
			Notes{annotation.AutoKeyMapping: "user:U"}, unwanted(Notes{}), renewed, plan.DeleteGrace, "U=1 password=1",
		},
		"held, and a blank list": {nil, unwanted(keys("")), "user=2", plan.DeleteGrace, old},
		"held, as only CAs go on": {
			nil, Notes{annotation.AutoEnabled: "", annotation.ConfigMapKeys: "user"}, old, plan.DeleteGrace, old,
		},
	} {
		reason, holds := afterChange(object.KindSecret,
			sourceState{parseData(old), row.before}, sourceState{parseData(row.data), row.after})
		assert.Equal(t, row.reason, reason, name)
		assert.Equal(t, parseData(row.holds), holds, name)
	}
}

func TestWhichPairsAreHeld(t *testing.T) {
	pairUntil := func(end time.Duration) data {
		certificate, key := KeyPair(Now.Add(end))
		return data{"tls.crt": certificate, "tls.key": key, "ca.crt": certificate}
	}
	with := func(pair data, key, value string) data {
		pair = maps.Clone(pair)
		pair[key] = value
		return pair
	}
	good := pairUntil(time.Hour)
	other := pairUntil(time.Hour)
	expired := pairUntil(-time.Hour)
	mismatched := with(other, "tls.key", good["tls.key"])
	only := func(list string) Notes { return Notes{annotation.Keys: list} }

	for name, row := range map[string]struct {
		before, after data
		notes         Notes
		held          bool
	}{
		"a renewal":               {good, other, nil, false},
		"a mismatch":              {good, mismatched, nil, true},
		"garbage, and no key":     {good, data{"tls.crt": "garbage"}, nil, true},
		"a withdrawn key":         {good, data{"tls.crt": other["tls.crt"]}, nil, false},
		"an expired one":          {good, expired, nil, true},
		"over an expired one":     {expired, mismatched, nil, false},
		"over a broken one":       {with(good, "tls.key", ""), mismatched, nil, false},
		"skipped":                 {good, mismatched, Notes{annotation.SkipChecks: "true"}, false},
		"a mistake skips nothing": {good, mismatched, Notes{annotation.SkipChecks: "yes"}, true},
		"the certificate alone":   {good, mismatched, only("tls.crt"), true},
		"the key alone":           {good, with(good, "tls.key", "x"), only("tls.key"), true},
		"the CA alone":            {good, mismatched, only("ca.crt"), false},
		"the CA under the certificate's name": {
			good, with(good, "ca.crt", other["ca.crt"]),
			Notes{annotation.Keys: "ca.crt", annotation.AutoKeyMapping: "ca.crt:tls.crt"},
			false,
		},
		"a pair by its mapping": {
			data{"c": good["tls.crt"], "k": good["tls.key"]},
			data{"c": good["tls.crt"], "k": other["tls.key"]},
			Notes{annotation.AutoKeyMapping: "c:tls.crt,k:tls.key"},
			true,
		},
	} {
		reason, _ := afterChange(object.KindSecret, sourceState{row.before, row.notes}, sourceState{row.after, row.notes})
		assert.Equal(t, row.held, reason == plan.BrokenValue, name)
	}
}

func TestKeyThatTheRootWithdrawsLeavesAWholeChain(t *testing.T) {
	for name, row := range map[string]struct{ link, end Notes }{
		"a list on the link":   {link: Notes{annotation.Keys: "user,password"}},
		"its only key":         {link: Notes{annotation.Keys: "password"}},
		"a mapping at the end": {end: Notes{annotation.KeyMapping: "password:pw"}},
		"a mapping on each":    {Notes{annotation.KeyMapping: "password:p"}, Notes{annotation.KeyMapping: "p:pw"}},
	} {
		empty := func(o *plan.Object) { o.Body = Body(nil) }
		c := NewCluster(
			With(Secret("ops/link", "", Direct, Allowed, row.link), empty),
			With(Secret("app/end", "", Notes{annotation.Reflects: "ops/link"}, row.end), empty))
		for _, list := range []string{"user,password", "user"} {
			c.Objects[sourceRef] = With(Secret("vault/db", "", Allowed, Notes{annotation.Keys: list}), func(o *plan.Object) {
				o.Body = Body(parseData("user=admin password=hunter2"))
			})
			for _, path := range []string{"ops/link", "app/end"} {
				if d := c.Decide(path); d.Action != plan.None {
					c.Apply(d)
				}
			}
		}
		assert.Subset(t, []string{"user"}, c.Objects[Ref("app/end")].Body.Content.Keys(), name)
	}
}

func TestWhoGetsAnUnwantedMirror(t *testing.T) {
	ownKey := annotate(mirrorRef, annotation.OwnKeys, "value")
	used := func(c *Cluster) { c.Users = map[object.Ref][]object.Ref{mirrorRef: {{Kind: "Pod", Name: "web"}}} }
	heir := func(edit func(*plan.Object)) func(*Cluster) { return change(Ref("ops/db"), edit) }
	otherType := heir(func(o *plan.Object) { o.Body.Type = "other" })
	for name, row := range map[string]struct {
		arrange func(*Cluster)
		action  plan.Action
	}{
		"in use":                  {used, plan.Update},
		"another type":            {otherType, plan.Replace},
		"another type, in use":    {both(otherType, used), plan.None},
		"the heir has an own key": {ownKey, plan.None},
		"the heir is empty":       {heir(func(o *plan.Object) { o.Body = Body(nil) }), plan.Delete},
	} {
		c := NewCluster(Secret("ops/db", "new", Pushed), Secret("app/db", "old", Automatic))
		row.arrange(c)
		if d := c.Decide("app/db"); d.MarksOnly() {
			c.Apply(d)
		}
		assert.Equal(t, row.action, c.Decide("app/db").Action, name)
	}
}

func TestHeldMirrorKeepsWhatAWebhookAdds(t *testing.T) {
	mirror := With(Secret("app/db", "", Automatic), func(o *plan.Object) {
		o.Body = Body(parseData("value=1 added=1"))
		o.Body.SetExtras(nil, []string{"added"})
	})
	c := NewCluster(Secret("vault/db", "1", Allowed), mirror)
	c.Scope.DeleteGrace = time.Hour
	assert.True(t, c.Decide("app/db").MarksOnly())
}

func TestNoHoldLeavesAPrivateKeyInAConfigMap(t *testing.T) {
	certificate, key := KeyPair(Now)
	notes := Notes{annotation.ConfigMapKeys: "ca.crt", annotation.AutoConfigMap: "db"}
	source := With(Secret("vault/db", "", Allowed, notes), func(o *plan.Object) { o.Body = Body(data{"ca.crt": key}) })
	marks := Notes{annotation.ReflectedFrom: "secret/vault/db", annotation.AutoReflects: "True"}
	for held, want := range map[string]plan.Reason{certificate: plan.BrokenValue, certificate + key: plan.ContentDiffers} {
		mirror := With(ConfigMap("app/db", marks), func(o *plan.Object) {
			o.Body = object.NewBody("", &object.Content{Text: data{"ca.crt": held}})
		})
		assert.Equal(t, want, plan.Decide(NewCluster(source, mirror).World(), mirror.Ref).Reason)
	}
}

func TestCopiedMetadataGoesWithAWithdrawnKey(t *testing.T) {
	source := func(notes Notes) *plan.Object {
		copying := Notes{annotation.CopyAnnotations: "true", "example.com/url": "db://hunter2", "example.com/team": "data"}
		return With(Secret("vault/db", "", Pushed, copying, notes), func(o *plan.Object) {
			o.Body = Body(parseData("user=admin password=hunter2"))
		})
	}
	c := NewCluster(source(nil))
	c.Scope.DeleteGrace = time.Hour
	c.Apply(c.Decide("app/db"))
	c.Objects[sourceRef] = source(Notes{annotation.AllowedNamespaces: "ops", annotation.Keys: "user"})
	c.Apply(c.Decide("app/db"))
	assert.NotContains(t, c.Objects[mirrorRef].Annotations, "example.com/url")
	assert.Equal(t, "example.com/team", annotation.ReflectedAnnotations.In(c.Objects[mirrorRef].Annotations))
}

// The commands have the content of a source that shares nothing, where the controller has none.
func TestSourceThatHasBecomeAStubWithdrawsNothing(t *testing.T) {
	c := NewCluster(Secret("vault/db", "new", Notes{annotation.Reflects: "ops/db"}), Secret("app/db", "old", Automatic))
	c.Scope.DeleteGrace = time.Hour
	assert.True(t, c.Decide("app/db").MarksOnly())
}
