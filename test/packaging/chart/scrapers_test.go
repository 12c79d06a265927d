//go:build chart

package chart

// The alerts and the dashboard must name the same things, whichever labels a scraper sets.

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// labels are those of a series or a target. An empty value stands for no label.
type labels map[string]string

func (l labels) with(more labels) labels {
	all := labels{}
	maps.Copy(all, l)
	maps.Copy(all, more)
	return all
}

func (l labels) String() string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(l)) {
		if l[name] != "" {
			pairs = append(pairs, fmt.Sprintf("%s=%q", name, l[name]))
		}
	}
	return "{" + strings.Join(pairs, ", ") + "}"
}

// scraper is a way to scrape: the labels of ours that its targets have too, and its honor_labels.
type scraper struct {
	sets   []string
	honors bool
}

func scrapers() (all []scraper) {
	for _, sets := range [][]string{nil, {"namespace"}, {"cluster"}, {"namespace", "cluster", "name"}} {
		all = append(all, scraper{sets, false}, scraper{sets, true})
	}
	return all
}

func (s scraper) String() string {
	return fmt.Sprintf("sets=%s,honors=%t", strings.Join(s.sets, "+"), s.honors)
}

// target returns the labels that the scraper sets for a hub. Two hubs share a namespace if their clusters differ.
func (s scraper) target(hub string) labels {
	known := labels{"namespace": hub, "cluster": hub, "name": "a-pods-label"}
	if slices.Contains(s.sets, "cluster") {
		known["namespace"] = "system"
	}
	maps.DeleteFunc(known, func(name, _ string) bool { return !slices.Contains(s.sets, name) })
	return known
}

// store returns the labels under which the scraper stores one of a target's series.
func (s scraper) store(target, own labels) labels {
	stored := target.with(own)
	for name, value := range own {
		if target[name] != "" && !s.honors {
			stored[name] = target[name]
			stored["exported_"+name] = value
		}
	}
	return stored
}

// onDashboard fills in the dashboard's variables, as Grafana does once a user has picked the target's hub.
func onDashboard(expr, job string, target labels) string {
	return strings.NewReplacer("$job", job, "$cluster", target["cluster"], "$namespace", target["namespace"]).Replace(expr)
}

// These types are the parts of a file for promtool test rules.
type (
	ruleTest struct {
		Interval string        `json:"interval"`
		Series   []inputSeries `json:"input_series"`
		Queries  []queryTest   `json:"promql_expr_test"`
	}
	inputSeries struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	queryTest struct {
		Expr    string   `json:"expr"`
		At      string   `json:"eval_time"`
		Samples []sample `json:"exp_samples"`
	}
	sample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
)

// scrape adds a hub's series, which have the first values while the hub is well, and the second while it is sick.
func (r *ruleTest) scrape(s scraper, hub string, sick bool) {
	target := s.target(hub).with(labels{"job": "reflector", "instance": "10.0.0.1:8080", "pod": hub})
	if !s.honors && len(s.sets) > 0 {
		target["pod"] = "" // As when each hub is scraped by its Service's name.
	}
	for _, series := range []struct {
		metric     string
		own        labels
		well, sick string
	}{
		{"reflector_build_info", nil, "1x70", "1x70"},
		{"reflector_leader", nil, "1x70", "0x70"},
		{"reflector_mirrors", labels{"kind": "secret", "state": "failed"}, "0x70", "2x70"},
		{"reflector_held_deletions", labels{"kind": "secret"}, "0x70", "2x70"},
		{"reflector_held_updates", labels{"kind": "secret"}, "0x70", "2x70"},
		{"reflector_resync_repairs_total", labels{"resource": "secrets"}, "0x70", "0+1x70"},
		{"reflector_cluster_healthy", labels{"cluster": "edge"}, "1x70", "0x70"},
		{"reflector_cluster_healthy", labels{"cluster": "west"}, "1x70", "1x70"},
		{"reflector_remote_mirrors", labels{"cluster": "edge", "state": "failed"}, "0x70", "2x70"},
		{"reflector_source_paused", labels{"kind": "secret", "namespace": "vault", "name": "db"}, "_", "1x70"},
		{
			"reflector_certificate_expiration_timestamp_seconds",
			labels{"namespace": "vault", "name": "site"},
			"903900x70", "4000x70",
		},
		{"workqueue_depth", labels{"name": "secrets"}, "0x70", "2x70"},
	} {
		values := series.well
		if sick {
			values = series.sick
		}
		r.Series = append(r.Series, inputSeries{series.metric + s.store(target, series.own).String(), values})
	}
}

func (r *ruleTest) expect(expr, at string, samples ...sample) {
	r.Queries = append(r.Queries, queryTest{expr, at, samples})
}

// firing yields the labels of each alert that fires.
const firing = `count without (alertstate, severity) (ALERTS{alertstate="firing"})`

func (r *ruleTest) run(t *testing.T, rules []byte) {
	t.Helper()
	dir := t.TempDir()
	file, err := json.Marshal(struct {
		Rules []string    `json:"rule_files"`
		Tests []*ruleTest `json:"tests"`
	}{[]string{"alerts.yaml"}, []*ruleTest{r}})
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), rules, 0o600))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "test.yaml"), file, 0o600))
	succeed(t, run(t, "", "promtool", "test", "rules", filepath.Join(dir, "test.yaml")))
}

// oneSickHub has a hub in every kind of trouble. If the scraper can tell hubs apart, a second hub is well.
func oneSickHub(s scraper) *ruleTest {
	test := &ruleTest{Interval: "1m"}
	test.scrape(s, "sick", true)
	if len(s.sets) > 0 {
		test.scrape(s, "well", false)
	}
	return test
}

func TestAlertsNameTheSameThingsUnderEveryScraper(t *testing.T) {
	rules, _ := alerts(t, render(t, monitoring...))
	for _, s := range scrapers() {
		t.Run(s.String(), func(t *testing.T) {
			target := s.target("sick")
			hub := labels{"job": "reflector", "namespace": target["namespace"], "cluster": target["cluster"]}
			edge := labels{"cluster": "edge", "hub_cluster": target["cluster"]}
			var want []sample
			for name, own := range map[string]labels{
				"ReflectorNoLeader":               nil,
				"ReflectorMirrorsOutOfSync":       {"kind": "secret"},
				"ReflectorDeletionsHeld":          {"kind": "secret"},
				"ReflectorBrokenValueHeld":        {"kind": "secret"},
				"ReflectorResyncRepaired":         {"resource": "secrets"},
				"ReflectorClusterUnhealthy":       edge,
				"ReflectorRemoteMirrorsOutOfSync": edge,
				"ReflectorSourcePaused":           {"kind": "secret", "namespace": "vault", "name": "db"},
				"ReflectorCertificateExpiring":    {"namespace": "vault", "name": "site"},
			} {
				want = append(want, sample{hub.with(own).with(labels{"alertname": name}).String(), 1})
			}
			test := oneSickHub(s)
			test.expect(firing, "65m", want...)
			test.run(t, rules)
		})
	}
}

func TestDashboardShowsOneHubUnderEveryScraper(t *testing.T) {
	m := render(t, monitoring...)
	queries := map[string]string{}
	for _, panel := range panels(t, m) {
		queries[panel.Title] = panel.Targets[0].Expr
	}
	for _, s := range scrapers() {
		t.Run(s.String(), func(t *testing.T) {
			test := oneSickHub(s)
			shows := func(hub, title string, samples ...sample) {
				test.expect(onDashboard(queries[title], "reflector", s.target(hub)), "65m", samples...)
			}
			const expiry, site = "Time until a certificate or its mirror expires", `{namespace="vault", name="site"}`
			shows("sick", "Leaders", sample{"{}", 0})
			shows("sick", "Queued work", sample{`{name="secrets"}`, 2})
			shows("sick", "Other clusters healthy", sample{`{cluster="edge"}`, 0}, sample{`{cluster="west"}`, 1})
			shows("sick", "Mirrors in other clusters", sample{`{cluster="edge", state="failed"}`, 2})
			shows("sick", expiry, sample{site, 100})
			if len(s.sets) > 0 {
				shows("well", "Mirrors", sample{`{kind="secret", state="failed"}`, 0})
				shows("well", "Mirrors in other clusters", sample{`{cluster="edge", state="failed"}`, 0})
				shows("well", expiry, sample{site, 900000})
			}
			test.run(t, []byte("groups: []"))
		})
	}
}

func TestOneHubOfSeveralIsMissed(t *testing.T) {
	rules, _ := alerts(t, render(t, monitoring...))
	const absent = `{alertname="ReflectorAbsent", job="reflector", `
	test := &ruleTest{Interval: "1m", Series: []inputSeries{
		{`reflector_build_info{job="reflector", cluster="a", namespace="ops", pod="old"}`, "1x5 stale"},
		{`reflector_build_info{job="reflector", cluster="a", namespace="ops", pod="new"}`, "_x7 1x92 stale"},
		{`reflector_build_info{job="reflector", cluster="b", namespace="ops"}`, "1x10 stale"},
	}}
	test.expect(firing, "14m")
	test.expect(firing, "20m", sample{absent + `cluster="b", namespace="ops"}`, 1})
	test.expect(firing, "90m")
	test.expect(firing, "110m", sample{absent + `cluster="a", namespace="ops"}`, 1})
	test.expect(firing, "180m", sample{absent + `namespace="system"}`, 1})
	test.run(t, rules)
}
