//go:build chart

package chart

// The values of release 0.1.0 must keep their meaning. The files in testdata/v0.1.0 record it,
// from that release's chart. If a test here fails, mend the chart, not them.

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/rig"
)

const released = "testdata/v0.1.0/"

func TestReleasedValuesRenderTheSame(t *testing.T) {
	// With --reuse-values, an upgrade has the old defaults and none of the new ones.
	reused := t.TempDir()
	require.NoError(t, os.CopyFS(reused, os.DirFS(chart)))
	defaults, err := os.ReadFile(released + "defaults.yaml")
	require.NoError(t, err)
	require.NoError(t, os.WriteFile(filepath.Join(reused, "values.yaml"), defaults, 0o600))

	for rendered, values := range map[string]string{
		"rendered.yaml":      released + "values.yaml",
		"rendered-cron.yaml": released + "values.yaml," + released + "values-cron.yaml",
		"rendered-off.yaml":  released + "values-off.yaml",
	} {
		t.Run(rendered, func(t *testing.T) {
			args := []string{"--values=" + values, monitoring[1]}
			m := render(t, args...)
			text, err := os.ReadFile(released + rendered)
			require.NoError(t, err)
			var objects []json.RawMessage
			require.NoError(t, yaml.Unmarshal(text, &objects))

			var keys []string
			for _, before := range objects {
				var head metav1.PartialObjectMetadata
				require.NoError(t, json.Unmarshal(before, &head))
				key := head.Kind + "/" + head.Name
				keys = append(keys, key)
				assert.Empty(t, rig.LostFromJSON(key, before, decode[json.RawMessage](t, m, key)), "%s", m[key])
			}
			if rules, ok := m["PrometheusRule/copier"]; ok {
				assert.Contains(t, string(rules), `job="mine"`, "prometheusRule.selector")
			}
			assert.ElementsMatch(t, keys, withoutPolicies(m))
			succeed(t, run(t, os.DevNull, "helm", append([]string{"template", reused}, args...)...))
		})
	}
}
