//go:build chart

// Package chart tests the Helm chart, and its alerts and dashboard. It needs
// helm, helm3, prometheus and promtool on PATH; test/tools/install gets them.
package chart

import (
	"bufio"
	"errors"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	. "github.com/reflector/reflector/test/harness/rig"
)

var (
	chart = Chart()
	helms = []string{"helm", "helm3"}
)

const upstreamValues = "--values=testdata/upstream-values.yaml"

// run never lets a tool see the user's own cluster.
func run(t *testing.T, kubeconfig, name string, args ...string) Result {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), name, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+kubeconfig)
	return Run(t, cmd)
}

func succeed(t *testing.T, result Result) string {
	t.Helper()
	require.Zero(t, result.Status, "%s%s", result.Stdout, result.Stderr)
	return result.Stdout
}

func realCluster(t *testing.T, flags ...string) *Rig {
	t.Helper()
	binary, err := Build("reflector")
	require.NoError(t, err)
	return Dedicated(t, binary, flags...)
}

// manifest holds rendered objects by "Kind/name".
type manifest map[string][]byte

func render(t *testing.T, args ...string) manifest {
	t.Helper()
	output := succeed(t,
		run(t, os.DevNull, "helm", append([]string{"template", "reflector", chart, "--namespace=system"}, args...)...))
	objects := manifest{}
	for reader := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(output))); ; {
		document, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return objects
		}
		var head metav1.PartialObjectMetadata
		require.NoError(t, errors.Join(err, yaml.Unmarshal(document, &head)))
		if head.Kind != "" {
			objects[head.Kind+"/"+head.Name] = document
		}
	}
}

// withoutPolicies lists the objects, but for the admission policies and the role that one of them asks for.
func withoutPolicies(m manifest) (keys []string) {
	for key := range m {
		if !strings.HasPrefix(key, "ValidatingAdmissionPolicy") && !strings.HasSuffix(key, "-push") {
			keys = append(keys, key)
		}
	}
	return keys
}

func decode[T any](t *testing.T, m manifest, key string) (object T) {
	t.Helper()
	require.Contains(t, m, key)
	require.NoError(t, yaml.Unmarshal(m[key], &object))
	return object
}
