//go:build chart

package chart

// The chart leaves nothing out for what it knows, or does not know, of the cluster, without saying so.

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

var (
	operatorKinds    = []string{"ServiceMonitor", "PrometheusRule"}
	productionValues = "--values=" + chart + "/values-production.yaml"
)

// listsKinds is how Argo CD describes a cluster, here one without the Prometheus Operator.
const listsKinds = "--api-versions=v1/Service"

func template(t *testing.T, helm string, args ...string) string {
	t.Helper()
	return succeed(t, run(t, os.DevNull, helm, append([]string{"template", chart}, args...)...))
}

func TestTemplateRendersWhatWasAskedFor(t *testing.T) {
	const otherKinds = "--api-versions=example.com/v1"
	for _, helm := range helms {
		for _, args := range [][]string{{monitoring[0]}, {productionValues}, {productionValues, otherKinds}} {
			output := template(t, helm, args...)
			for _, kind := range operatorKinds {
				assert.Contains(t, output, "\nkind: "+kind+"\n", "%s %v", helm, args)
			}
		}
	}
	// Helm 3 may claim this version when it is told none.
	assert.Contains(t, template(t, "helm3", productionValues, "--kube-version=v1.20.0"),
		"unhealthyPodEvictionPolicy: AlwaysAllow")
}

func TestTemplateSaysWhatItLeavesOut(t *testing.T) {
	for _, c := range []struct{ arg, missing, comment string }{
		{listsKinds, "kind: ServiceMonitor", "# No ServiceMonitor was made, as the cluster has no"},
		{listsKinds, "kind: PrometheusRule", "# No PrometheusRule was made, as the cluster has no"},
		{"--set=cron.enabled=true", "kind: ServiceMonitor", "# No ServiceMonitor was made, as a CronJob"},
		{oldCluster, "kind: ValidatingAdmissionPolicy", "# NOTE: this cluster has no ValidatingAdmissionPolicies"},
		{"--kube-version=v1.26.3", "AlwaysAllow", "# unhealthyPodEvictionPolicy is left out"},
	} {
		for _, helm := range helms {
			output := template(t, helm, productionValues, setSources+"{vault}", c.arg)
			assert.NotContains(t, output, c.missing, "%s %s", helm, c.arg)
			assert.Contains(t, output, c.comment, "%s %s", helm, c.arg)
		}
	}
}

// installOperatorCRDs adds the two kinds, with a schema that takes anything.
func installOperatorCRDs(r *Rig) {
	for _, kind := range operatorKinds {
		path := filepath.Join(r.T.TempDir(), "crd.yaml")
		r.Must(os.WriteFile(path, fmt.Appendf(nil, `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: %[2]s.monitoring.coreos.com},
  spec: {group: monitoring.coreos.com, scope: Namespaced, names: {kind: %[1]s, plural: %[2]s},
    versions: [{name: v1, served: true, storage: true,
      schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
			kind, strings.ToLower(kind)+"s"), 0o600))
		r.Tool("kubectl", "apply", "--filename", path)
	}
	r.Until("the kinds are served", func() bool {
		served, err := r.Client.Discovery().ServerResourcesForGroupVersion("monitoring.coreos.com/v1")
		return err == nil && len(served.APIResources) == len(operatorKinds)
	})
}

func TestInstallNamesMissingCRDsAndUpgradeAddsTheObjects(t *testing.T) {
	r := realCluster(t)
	for _, helm := range helms {
		notes := r.Tool(helm, "install", helm, chart, productionValues)
		for _, kind := range operatorKinds {
			assert.Contains(t, notes, "no "+kind+" CRD. Install the Prometheus Operator")
		}
	}

	installOperatorCRDs(r)
	for _, helm := range helms {
		assert.NotContains(t, r.Tool(helm, "upgrade", helm, chart, "--reuse-values"), "CRD")
		for _, kind := range operatorKinds {
			r.Tool("kubectl", "get", kind, helm+"-reflector")
		}
	}
}
