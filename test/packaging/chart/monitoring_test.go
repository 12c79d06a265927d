//go:build chart

package chart

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/cluster"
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

// panel is one of the dashboard's.
type panel struct {
	Title   string
	Targets []struct{ Expr string }
}

// panels returns the rendered dashboard's panels.
func panels(t *testing.T, m manifest) []panel {
	t.Helper()
	var dashboard struct{ Panels []panel }
	text := decode[corev1.ConfigMap](t, m, "ConfigMap/reflector").Data["reflector.json"]
	require.NoError(t, json.Unmarshal([]byte(text), &dashboard))
	require.NotEmpty(t, dashboard.Panels)
	return dashboard.Panels
}

func TestSettingsOfTheAlertsStayText(t *testing.T) {
	const selector = "job=\"docs/operations.md\",\nteam=\"a: #b\""
	const runbook = "https://wiki.example.com/Run book: #1"
	values, err := json.Marshal(map[string]string{"selector": selector, "runbookUrl": runbook})
	require.NoError(t, err)
	file, rules := alerts(t, render(t, monitoring[0], "--set-json=prometheusRule="+string(values)))
	for _, rule := range rules {
		assert.Contains(t, rule.Expr, "{"+selector)
		assert.NotContains(t, rule.Expr, `job="reflector"`)
		assert.Regexp(t, "^"+runbook+"#[a-z-]+$", rule.Annotations.Runbook)
	}
	path := filepath.Join(t.TempDir(), "alerts.yaml")
	require.NoError(t, os.WriteFile(path, file, 0o600))
	succeed(t, run(t, "", "promtool", "check", "rules", path))
}
