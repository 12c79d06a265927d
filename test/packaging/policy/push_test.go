//go:build chart

package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestStartingAPushNeedsTheRightToWriteThere(t *testing.T) {
	s := newSite(t)
	for _, kind := range Kinds {
		for what, row := range map[string]struct {
			edits        []Edit
			tenant, pair Rule
		}{
			"a plain object":           {[]Edit{Value("one")}, admitted, admitted},
			"a stub":                   {[]Edit{Reflects("ops/db")}, admitted, admitted},
			"a pull-only source":       {[]Edit{AllowedIn(".*"), pushList("ops")}, admitted, admitted},
			"a mirror, which is inert": {[]Edit{Pushed, Reflects("ops/db")}, admitted, admitted},
			"a push to itself": {
				[]Edit{PushedTo("team"), Annotate("reflection-name-override", "copy")}, admitted, admitted,
			},
			"a push to everywhere": {[]Edit{Pushed}, PushRule, PushRule},
			"another spelling": {
				[]Edit{Annotate("reflection-allowed", "\u00a0True"), Annotate("reflection-auto-enabled", " TRUE\t")},
				PushRule,
				PushRule,
			},
			"a blank reflects":       {[]Edit{Pushed, Reflects(" ")}, PushRule, PushRule},
			"a push to app":          {[]Edit{PushedTo("app")}, PushRule, admitted},
			"the same, among pulls":  {[]Edit{PushedTo(".*"), pushList(" team;\napp ")}, PushRule, admitted},
			"the same, by two lists": {[]Edit{PushedTo("app,ops"), pushList("app,default")}, PushRule, admitted},
			"the same, by an exclusion": {
				[]Edit{PushedTo("app,ops"), Annotate("reflection-excluded-namespaces", "ops")}, PushRule, admitted,
			},
			"a push to app and ops":  {[]Edit{PushedTo("app,ops")}, PushRule, PushRule},
			"a pattern":              {[]Edit{PushedTo("ap.")}, PushRule, PushRule},
			"a selector beside app":  {[]Edit{PushedTo("app"), PushedWhere("env=prod")}, PushRule, PushRule},
			"app in another cluster": {[]Edit{PushedTo("app"), InClusters("east")}, PushRule, PushRule},
			"a list of 60 KiB":       {[]Edit{PushedTo(strings.Join(Numbered("t", 8000), ","))}, PushRule, PushRule},
		} {
			s.expect(row.tenant, createAs(s.tenant.As(kind), "team/db", row.edits...), "the tenant makes "+what)
			s.expect(row.pair, createAs(s.pair.As(kind), "team/db", row.edits...), "the pair makes "+what)
			s.expect(admitted, createAs(s.As(kind), "team/db", row.edits...), "the administrator makes "+what)
		}
	}

	refusal := createAs(s.tenant, "team/db", Value("hunter2"), Pushed)
	for _, wayOut := range []string{
		"in every namespace", "the ClusterRole reflector-push", "in each target", "at most 10 plain names",
	} {
		require.ErrorContains(t, refusal, wayOut)
	}
	assert.NotContains(t, refusal.Error(), "hunter2")

	t.Log("the right must be for each kind that is created")
	for _, kind := range Kinds {
		writer := s.user("writer", mayWrite(kind.Resource()), "team").Acting()
		s.expect(admitted, createAs(writer.As(kind), "team/db", Pushed), "its own kind")
		s.expect(PushRule, createAs(writer, "team/db", Pushed, asConfigMap), "both kinds")
		want := map[Kind]Rule{Secret: PushRule, ConfigMap: admitted}[kind]
		s.expect(want, createAs(writer, "team/db", Allowed, asConfigMap),
			"a ConfigMap of a Secret, by a writer of "+kind.Resource())
	}

	t.Log("ten targets, with both kinds in each, and not eleven")
	targets := Numbered("t", 11)
	s.Namespaces(targets...)
	owner := s.user("owner", nil, append(targets, "team")...).Acting()
	s.expect(admitted, createAs(owner, "team/db", PushedTo(strings.Join(targets[:10], ",")), asConfigMap), "ten")
	s.expect(PushRule, createAs(owner, "team/db", PushedTo(strings.Join(targets, ","))), "eleven")
	for position := range 10 {
		list := append([]string{}, targets[:10]...)
		list[position] = "ops"
		s.expect(PushRule, createAs(owner, "team/db", PushedTo(strings.Join(list, ","))),
			fmt.Sprint("a foreign target at ", position))
	}

	t.Log("the chart's role")
	trusted := s.user("trusted", nil, "team")
	s.Tool("kubectl", "create", "clusterrolebinding", "trusted",
		"--clusterrole=reflector-push", "--serviceaccount=default:"+trusted.Name)
	s.Eventually(func() error { return createAs(trusted.Acting(), "team/db", Pushed, asConfigMap) })
}

func TestOnlyWideningAPushIsChecked(t *testing.T) {
	s := newSite(t)
	selector := func(text string) Edit { return Annotate("reflection-allowed-namespaces-selector", text) }
	excluded := func(list string) Edit { return Annotate("reflection-excluded-namespaces", list) }
	keys := func(list string) Edit { return Annotate("reflection-keys", list) }
	template := func(text string) Edit { return Annotate("reflection-template.b", text) }
	paused := func(text string) Edit { return Annotate("reflection-paused", text) }
	for i, row := range []struct {
		what           string
		before, change []Edit
		want           Rule
	}{
		{"a rotation", []Edit{Pushed}, []Edit{Value("two")}, admitted},
		{
			"a rotation by kubectl apply",
			[]Edit{Pushed},
			[]Edit{Value("two"), Note("kubectl.kubernetes.io/last-applied-configuration", "{}"), Label("a", "b")},
			admitted,
		},
		{
			"the same beside the largest list",
			[]Edit{PushedTo(strings.Join(Numbered("t", 8000), ","))},
			[]Edit{Value("two"), Note("a", "b")},
			admitted,
		},
		{
			"the same beside a misspelling",
			[]Edit{Pushed, Annotate("reflection-lables", "true")},
			[]Edit{Value("two"), Note("a", "b")},
			admitted,
		},
		{"turning the push off", []Edit{Pushed}, []Edit{Annotate("reflection-auto-enabled", "false")}, admitted},
		{"a first list", []Edit{Pushed}, []Edit{pushList("o.*")}, admitted},
		{
			"a shorter list",
			[]Edit{PushedTo("ops, t-[0-9]{1,3}, (a|b)-.*")},
			[]Edit{AllowedIn("(a|b)-.*,t-[0-9]{1,3}")},
			admitted,
		},
		{"a name in place of its pattern", []Edit{PushedTo("op.*")}, []Edit{AllowedIn("ops,op-x.*")}, admitted},
		{"a tighter selector", []Edit{PushedWhere("env=prod")}, []Edit{selector("env=prod,team=a")}, admitted},
		{"an exclusion", []Edit{Pushed, excluded("ops")}, []Edit{excluded("ops,app")}, admitted},
		{"fewer keys", []Edit{Pushed, keys("a,b")}, []Edit{keys("b")}, admitted},
		{"fewer keys beside a template", []Edit{Pushed, keys("a,b"), template("$(a)")}, []Edit{keys("b")}, admitted},
		{"a pause", []Edit{Pushed, template("$(a)")}, []Edit{paused("true")}, admitted},
		{"the end of a pause", []Edit{Pushed, paused("true")}, []Edit{paused("false")}, admitted},
		{"more pulls, and the same push", []Edit{PushedTo("o.*"), pushList("o.*")}, []Edit{AllowedIn("o.*,app")}, admitted},

		{"turning the push on", []Edit{AllowedIn("ops")}, []Edit{Pushed}, PushRule},
		{"correcting a boolean", []Edit{Pushed, Annotate("reflection-allowed", "yes")}, []Edit{Allowed}, PushRule},
		{
			"correcting a misspelling",
			[]Edit{Pushed, Annotate("reflection-auto-namespace", "team")},
			[]Edit{pushList("ops")},
			PushRule,
		},
		{
			"removing a misspelling",
			[]Edit{Pushed, Annotate("reflection-auto-namespace", "team")},
			[]Edit{Unannotate("reflection-auto-namespace")},
			PushRule,
		},
		{"removing reflects", []Edit{Pushed, Reflects("app/db")}, []Edit{Unannotate("reflects")}, PushRule},
		{"a longer list", []Edit{PushedTo("app")}, []Edit{AllowedIn("app,ops")}, PushRule},
		{"a piece of a pattern", []Edit{PushedTo("app(,.*,)?")}, []Edit{AllowedIn(".*")}, PushRule},
		{
			"removing the push list",
			[]Edit{PushedTo("app,ops"), pushList("app")},
			[]Edit{Unannotate("reflection-auto-namespaces")},
			PushRule,
		},
		{"a selector beside the list", []Edit{PushedTo("app")}, []Edit{selector("env=prod")}, PushRule},
		{"a looser selector", []Edit{PushedWhere("env=prod")}, []Edit{selector("env")}, PushRule},
		{"a shorter exclusion", []Edit{Pushed, excluded("ops,app")}, []Edit{excluded("app")}, PushRule},
		{"another name", []Edit{Pushed}, []Edit{Annotate("reflection-name-override", "registry")}, PushRule},
		{"a ConfigMap too", []Edit{Pushed}, []Edit{asConfigMap}, PushRule},
		{"another cluster", []Edit{Pushed, InClusters("east")}, []Edit{InClusters("east,west")}, PushRule},
		{"ServiceAccounts", []Edit{Pushed}, []Edit{Annotate("reflection-service-accounts", "default")}, PushRule},
		{"labels", []Edit{Pushed}, []Edit{Annotate("reflection-labels", "true")}, PushRule},
		{"a template", []Edit{Pushed, keys("b")}, []Edit{template("$(a)")}, PushRule},
		{"another template", []Edit{Pushed, keys("b"), template("$(a)")}, []Edit{template("$(c)")}, PushRule},
		{"removing the filter", []Edit{Pushed, keys("a")}, []Edit{Unannotate("reflection-keys")}, PushRule},
	} {
		key := fmt.Sprint("team/row-", i)
		s.Create(key, append(row.before, Value("one"))...)
		s.expect(row.want, changeAs(s.tenant, key, row.change...), "the tenant tries "+row.what)
		s.expect(admitted, changeAs(s.Rig, key, row.change...), "the administrator tries "+row.what)
	}

	s.pair.Create("team/shared", Value("one"), PushedTo("team"))
	s.expect(admitted, changeAs(s.pair, "team/shared", AllowedIn("team,app")), "the pair adds its other namespace")
	s.expect(PushRule, s.tenant.Apply("tenant", true, "team/shared", Pushed, AllowedIn("app")), "a server-side apply")
}

func TestBlankListIsRefusedWhoeverHoldsTheSources(t *testing.T) {
	s := newCluster(t)
	s.InstallChart("--set=configuration.controller.sourceNamespaces={*}")
	s.expect(admitted, createAs(s.tenant, "team/db", Pushed), `"*" trusts everyone`)

	const allowedList, allowedSelector = "reflection-allowed-namespaces", "reflection-allowed-namespaces-selector"
	for _, kind := range Kinds {
		for i, row := range []struct {
			what           string
			before, change []Edit
			want           Rule
		}{
			{"a blank list", []Edit{AllowedIn("app")}, []Edit{AllowedIn("")}, BlankListRule},
			{"white space", []Edit{PushedTo("app-.*")}, []Edit{AllowedIn(" \n")}, BlankListRule},
			{"no list", []Edit{PushedTo("app")}, []Edit{Unannotate(allowedList)}, BlankListRule},
			{"a blank selector", []Edit{PushedWhere("env=prod")}, []Edit{Annotate(allowedSelector, "")}, BlankListRule},
			{"a blank push list that bounded pulls", []Edit{Pushed, pushList("app")}, []Edit{pushList("")}, BlankListRule},
			{
				"no list, beside a push list of everything",
				[]Edit{PushedTo("app"), pushList(".*")},
				[]Edit{Unannotate(allowedList)},
				BlankListRule,
			},
			{
				"the same, spelt otherwise",
				[]Edit{PushedTo("app"), pushList(".+")},
				[]Edit{Unannotate(allowedList)},
				BlankListRule,
			},
			{"no list, as the source is turned on", []Edit{Annotate(allowedList, "app")}, []Edit{AllowedIn("")}, BlankListRule},

			{"everything, in so many words", []Edit{AllowedIn("app")}, []Edit{AllowedIn(".*")}, admitted},
			{"no list, where it was everything", []Edit{AllowedIn(".*")}, []Edit{Unannotate(allowedList)}, admitted},
			{
				"no list, beside a selector",
				[]Edit{PushedTo("app"), PushedWhere("env=prod")},
				[]Edit{Unannotate(allowedList)},
				admitted,
			},
			{
				"no list, beside a push list",
				[]Edit{PushedTo("app,ops"), pushList("app")},
				[]Edit{Unannotate(allowedList)},
				admitted,
			},
			{
				"no annotations at all",
				[]Edit{AllowedIn("app")},
				[]Edit{Unannotate(allowedList), Unannotate("reflection-allowed")},
				admitted,
			},
			{
				"no list, as the source is turned off",
				[]Edit{AllowedIn("app")},
				[]Edit{AllowedIn(""), Annotate("reflection-allowed", "false")},
				admitted,
			},
			{"a change to a source that was open", []Edit{AllowedIn("")}, []Edit{Pushed}, admitted},
		} {
			key := fmt.Sprint("team/row-", i)
			s.As(kind).Create(key, row.before...)
			s.expect(row.want, changeAs(s.As(kind), key, row.change...), row.what)
		}
	}
	require.ErrorContains(t, changeAs(s.Rig, "team/row-0", AllowedIn("")), `".*"`)
}
