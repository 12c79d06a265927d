//go:build chart

package chart

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

var monitoring = []string{
	"--set=serviceMonitor.enabled=true,prometheusRule.enabled=true,grafanaDashboard.enabled=true",
	"--api-versions=monitoring.coreos.com/v1/ServiceMonitor,monitoring.coreos.com/v1/PrometheusRule",
}

type alert struct {
	Alert, Expr string
	Annotations struct {
		Runbook string `json:"runbook_url"`
	}
}

// alerts returns the rendered rule file, and the alerts in it.
func alerts(t *testing.T, m manifest) ([]byte, []alert) {
	t.Helper()
	file := decode[struct{ Spec json.RawMessage }](t, m, "PrometheusRule/reflector").Spec
	var parsed struct{ Groups []struct{ Rules []alert } }
	require.NoError(t, yaml.Unmarshal(file, &parsed))
	return file, parsed.Groups[0].Rules
}

func TestAlertsFireAndStayQuiet(t *testing.T) {
	m := render(t, monitoring...)
	dir := t.TempDir()
	assert.Contains(t, m, "ServiceMonitor/reflector")
	file, rules := alerts(t, m)
	require.NoError(t, os.CopyFS(dir, os.DirFS("testdata")))
	require.NoError(t, os.WriteFile(filepath.Join(dir, "alerts.yaml"), file, 0o600))
	succeed(t, run(t, "", "promtool", "test", "rules", filepath.Join(dir, "alerts_test.yaml")))

	tests, err := os.ReadFile("testdata/alerts_test.yaml")
	require.NoError(t, err)
	for _, rule := range rules {
		assert.Contains(t, string(tests), "alertname: "+rule.Alert+"}", "no test shows it quiet")
		assert.Contains(t, string(tests), "alertname: "+rule.Alert+"\n", "no test shows it firing")

		page, anchor, _ := strings.Cut(rule.Annotations.Runbook, "#")
		text, err := os.ReadFile(filepath.Join(cluster.Root(), page))
		require.NoError(t, err)
		assert.Contains(t, strings.ToLower(string(text)), "# "+strings.ReplaceAll(anchor, "-", " ")+"\n")
	}
}

func TestPrometheusHasEveryMetricThatAnAlertOrPanelUses(t *testing.T) {
	m := render(t, monitoring...)
	var queries []string
	_, rules := alerts(t, m)
	for _, rule := range rules {
		queries = append(queries, rule.Expr)
	}
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	require.NoError(t,
		json.Unmarshal([]byte(decode[corev1.ConfigMap](t, m, "ConfigMap/reflector").Data["reflector.json"]), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$job", "reflector"))
		}
	}

	r := realCluster(t)
	r.Create("default/site", TLS(r.KeyPair("site", time.Now().Add(time.Hour))), PushedTo("kube-public"),
		Annotate("reflection-paused", "true"))
	clusters := filepath.Join(t.TempDir(), "clusters")
	r.WriteClusters(clusters, map[string]*Link{"edge": realCluster(t).Link()})
	prometheus := startPrometheus(t, r.Start(append(HubFlags("hub", clusters), "--source-namespaces=default")...).Address)
	for _, query := range queries {
		series := regexp.MustCompile(`\w+\{[^}]*\}`).FindAllString(query, -1)
		require.NotEmpty(t, series, query)
		for _, selector := range series {
			r.Until(selector+" exists", func() bool {
				n, _ := prometheus(selector)
				return n > 0
			})
		}
		_, err := prometheus(query)
		require.NoError(t, err)
	}
}

// startPrometheus returns a function that counts the series that a query yields.
func startPrometheus(t *testing.T, target string) func(query string) (int, error) {
	t.Helper()
	dir := t.TempDir()
	address := cluster.FreeAddress()
	config := fmt.Sprintf("scrape_configs: [{job_name: reflector, scrape_interval: 1s, static_configs: "+
		"[{targets: [%q]}]}]", target)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "prometheus.yml"), []byte(config), 0o600))
	cmd := exec.CommandContext(t.Context(), "prometheus", "--config.file=prometheus.yml",
		"--storage.tsdb.path=data", "--web.listen-address="+address)
	cmd.Dir = dir
	process, err := cluster.Spawn(cmd, filepath.Join(dir, "log"))
	require.NoError(t, err)
	t.Cleanup(process.Kill)

	return func(query string) (int, error) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet,
			"http://"+address+"/api/v1/query?query="+url.QueryEscape(query), http.NoBody)
		require.NoError(t, err)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			return 0, err
		}
		defer response.Body.Close()
		var answer struct {
			Status, Error string
			Data          struct{ Result []json.RawMessage }
		}
		if err := json.NewDecoder(response.Body).Decode(&answer); err != nil || answer.Status != "success" {
			return 0, fmt.Errorf("%s: %s: %w", query, answer.Error, err)
		}
		return len(answer.Data.Result), nil
	}
}
