//go:build chart

package chart

// The values of each earlier release must keep their meaning. If a test here fails, mend the chart.

import (
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/rig"
)

const releasedValues = "testdata/released/"

// releasedCharts has, by commit, the files that together set the values of that release's Deployment.
var releasedCharts = map[string][]string{
	"925a8c6": {"values.yaml"},
	"3d0f477": {"values.yaml", "values-0.2.0.yaml"},
}

// valueSets adds the modes that exclude a Deployment with every option.
func valueSets(deployment []string) map[string][]string {
	return map[string][]string{
		"deployment": deployment,
		"cron":       append(slices.Clip(deployment), "values-cron.yaml"),
		"off":        {"values-off.yaml"},
	}
}

func TestReleasedValuesRenderTheSame(t *testing.T) {
	for commit, deployment := range releasedCharts {
		old := chartOf(t, commit)
		// With --reuse-values, an upgrade has the old defaults and none of the new ones.
		reused := t.TempDir()
		require.NoError(t, os.CopyFS(reused, os.DirFS(chart)))
		defaults := readReleased(t, filepath.Join(old, "values.yaml"))
		require.NoError(t, os.WriteFile(filepath.Join(reused, "values.yaml"), defaults, 0o600))

		for name, files := range valueSets(deployment) {
			t.Run(commit+" "+name, func(t *testing.T) {
				before := renderReleased(t, old, files)
				for _, successor := range []string{chart, reused} {
					now := renderReleased(t, successor, files)
					assert.Subset(t, withoutPolicies(now), slices.Collect(maps.Keys(before)))
					for key := range before {
						was := withoutWhatMayChange(t, before[key])
						assert.Empty(t, rig.LostFromJSON(key, was, decode[json.RawMessage](t, now, key)), "%s", now[key])
					}
					if name == "deployment" {
						assert.Contains(t, string(now["PrometheusRule/copier"]), `job="mine"`, "prometheusRule.selector")
					}
				}
			})
		}
	}
}

func TestEveryReleasedValueIsTried(t *testing.T) {
	for commit, deployment := range releasedCharts {
		old := chartOf(t, commit)
		defaults := readReleased(t, filepath.Join(old, "values.yaml"))
		table := string(readReleased(t, filepath.Join(old, "README.md")))
		documented := regexp.MustCompile(`(?m)^\| ([a-z][\w.]*) \|`).FindAllStringSubmatch(table, -1)
		require.NotEmpty(t, documented)
		for _, row := range documented {
			changes := func(file string) bool {
				value := valueAt(t, readReleased(t, releasedValues+file), row[1])
				return value != "" && value != valueAt(t, defaults, row[1])
			}
			files := slices.Concat(slices.Collect(maps.Values(valueSets(deployment)))...)
			assert.True(t, slices.ContainsFunc(files, changes), "no file sets %s, a value of %s", row[1], commit)
		}
	}
}

func readReleased(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return text
}

// valueAt returns the JSON at a dotted path, which is empty if the values have none there.
func valueAt(t *testing.T, values []byte, path string) string {
	t.Helper()
	for name := range strings.SplitSeq(path, ".") {
		var fields map[string]json.RawMessage
		require.NoError(t, yaml.Unmarshal(values, &fields))
		values = fields[name]
	}
	return string(values)
}

func renderReleased(t *testing.T, dir string, files []string) manifest {
	t.Helper()
	args := []string{
		"template", "reflector", dir, "--namespace=system",
		"--api-versions=monitoring.coreos.com/v1/ServiceMonitor,monitoring.coreos.com/v1/PrometheusRule",
	}
	for _, file := range files {
		args = append(args, "--values="+releasedValues+file)
	}
	objects := manifest{}
	for document := range strings.SplitSeq(succeed(t, run(t, os.DevNull, "helm", args...)), "---\n") {
		var head metav1.PartialObjectMetadata
		require.NoError(t, yaml.Unmarshal([]byte(document), &head))
		if head.Kind != "" {
			objects[head.Kind+"/"+head.Name] = []byte(document)
		}
	}
	return objects
}

// mayChange matches, in compact JSON, the fields that a release may change whatever the values: its version, the
// dashboard, and the wording of an alert.
var mayChange = regexp.MustCompile(
	`("(?:helm.sh/chart|app.kubernetes.io/version|reflector.json|expr|summary|description)":)"(?:[^"\\]|\\.)*"`)

var defaultImage = regexp.MustCompile(`"reflector:[\d.]+"`)

// alertNamespace is a label that may be a template, as long as an alert still has it.
var alertNamespace = regexp.MustCompile(`("labels":\{"namespace":)"\w+"`)

func withoutWhatMayChange(t *testing.T, object []byte) json.RawMessage {
	t.Helper()
	compact, err := yaml.YAMLToJSON(object)
	require.NoError(t, err)
	for _, pattern := range []*regexp.Regexp{mayChange, defaultImage, alertNamespace} {
		compact = pattern.ReplaceAll(compact, []byte(`$1"*"`))
	}
	return compact
}
