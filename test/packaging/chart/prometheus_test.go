//go:build chart

package chart

// These tests have a real Prometheus scrape the real controller.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestPrometheusAnswersEveryAlertAndPanel(t *testing.T) {
	m := render(t, monitoring...)
	queries := map[string]string{}
	_, rules := alerts(t, m)
	for _, rule := range rules {
		queries[rule.Alert] = strings.ReplaceAll(rule.Expr, `job="reflector"`, `job="$job"`)
	}
	for _, panel := range panels(t, m) {
		for i, target := range panel.Targets {
			queries[fmt.Sprint(panel.Title, " ", i+1)] = target.Expr
		}
	}

	r := realCluster(t)
	edge := realCluster(t)
	edge.Create("kube-public/taken", Value("theirs"))
	r.Create("default/taken", Value("ours"), PushedTo("kube-public"), InClusters("edge,gone"))
	r.Create("default/site", TLS(r.KeyPair("site", time.Now().Add(time.Hour))), PushedTo("kube-public"),
		Annotate("reflection-paused", "true"))
	clusters := filepath.Join(t.TempDir(), "clusters")
	r.WriteClusters(clusters, map[string]*Link{"edge": edge.Link()})
	prometheus := startPrometheus(t, r.Start(append(HubFlags("hub", clusters), "--source-namespaces=default")...).Address)

	for name, query := range queries {
		selectors := regexp.MustCompile(`(\w+)\{`).FindAllStringSubmatch(query, -1)
		require.NotEmpty(t, selectors, name)
		for _, selector := range selectors {
			r.Until(selector[1]+" exists under every scraper", func() bool {
				jobs, _ := prometheus.query("count by (job) (" + selector[1] + ")")
				return len(jobs) == len(scrapers())
			})
		}
	}
	for _, s := range scrapers() {
		target := s.target("main")
		hub := labels{"job": s.String(), "namespace": target["namespace"], "cluster": target["cluster"]}
		site := labels{"namespace": "default", "name": "site"}
		want := map[string][]labels{
			"ReflectorClusterUnhealthy":       {hub.with(labels{"cluster": "gone", "hub_cluster": target["cluster"]})},
			"ReflectorRemoteMirrorsOutOfSync": {hub.with(labels{"cluster": "edge", "hub_cluster": target["cluster"]})},
			"ReflectorSourcePaused":           {hub.with(site).with(labels{"kind": "secret"})},
			"ReflectorCertificateExpiring":    {hub.with(site)},
			"Other clusters healthy 1":        {{"cluster": "edge"}, {"cluster": "gone"}},
			"Leaders 1":                       {{}},

			"Time until a certificate or its mirror expires 1": {site},
		}
		for name := range want {
			require.Contains(t, queries, name)
		}
		for name, query := range queries {
			query = onDashboard(query, s.String(), target)
			_, err := prometheus.query(query)
			require.NoError(t, err)
			if want[name] != nil {
				r.Eventually(func() error { return prometheus.yields(query, want[name]) })
			}
		}
	}
}

// prometheus is a running server.
type prometheus struct {
	t       *testing.T
	address string
}

// startPrometheus scrapes the address once for each scraper, with the scraper's name as the job.
func startPrometheus(t *testing.T, address string) prometheus {
	t.Helper()
	config := []byte("scrape_configs:\n")
	for _, s := range scrapers() {
		target, err := json.Marshal(s.target("main"))
		require.NoError(t, err)
		config = fmt.Appendf(config, "- {job_name: %q, honor_labels: %t, scrape_interval: 2s, "+
			"static_configs: [{targets: [%q], labels: %s}]}\n", s, s.honors, address, target)
	}
	dir := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), config, 0o600))
	p := prometheus{t, cluster.FreeAddress()}
	cmd := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml",
		"--storage.tsdb.path=data", "--web.listen-address="+p.address)
	cmd.Dir = dir
	process, err := cluster.Spawn(cmd, filepath.Join(dir, "log"))
	require.NoError(t, err)
	t.Cleanup(process.Kill)
	return p
}

// query returns the labels of each series that an expression yields, in order.
func (p prometheus) query(expr string) (series []string, err error) {
	request, err := http.NewRequestWithContext(p.t.Context(), http.MethodGet,
		"http://"+p.address+"/api/v1/query?query="+url.QueryEscape(expr), http.NoBody)
	require.NoError(p.t, err)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var answer struct {
		Status, Error string
		Data          struct{ Result []struct{ Metric labels } }
	}
	if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Status != "success" {
		return nil, fmt.Errorf("%s: %s: %w", expr, answer.Error, err)
	}
	for _, result := range answer.Data.Result {
		series = append(series, result.Metric.String())
	}
	slices.Sort(series)
	return series, nil
}

// yields returns an error unless the expression yields exactly these series, which are in order.
func (p prometheus) yields(expr string, want []labels) error {
	have, err := p.query(expr)
	if err == nil && fmt.Sprint(have) != fmt.Sprint(want) {
		return fmt.Errorf("%s yields %v, not %v", expr, have, want)
	}
	return err
}
