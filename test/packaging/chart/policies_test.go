//go:build chart

package chart

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	. "github.com/reflector/reflector/test/harness/rig"
)

// rulesIn lists the rules of the admission policy, which must have its binding.
func rulesIn(t *testing.T, m manifest) (rules []Rule) {
	t.Helper()
	policy, exists := m["ValidatingAdmissionPolicy/reflector"]
	if exists {
		assert.Contains(t, m, "ValidatingAdmissionPolicyBinding/reflector")
	}
	for _, rule := range []Rule{PushRule, BlankListRule, FenceRule} {
		if strings.Contains(string(policy), string(rule)) {
			rules = append(rules, rule)
		}
	}
	return rules
}

const (
	setSources = "--set=configuration.controller.sourceNamespaces="
	setWatched = "--set=configuration.controller.watchNamespaces="
	noPolicies = "--set=admissionPolicies.enabled=false"
	oldCluster = "--kube-version=v1.29.4-eks"
)

func TestWhichPoliciesAreRendered(t *testing.T) {
	all := []Rule{PushRule, BlankListRule, FenceRule}
	always := []Rule{BlankListRule, FenceRule}
	for args, want := range map[string][]Rule{
		"":                                   all,
		"--kube-version=v1.30.0-gke.1":       all,
		"--set=rbac.enabled=false":           all,
		"--set=admissionPolicies=null":       all,
		setSources + "{!kube-*}":             all,
		setSources + "{vault}":               always,
		setSources + "{*}":                   always,
		setWatched + "{vault}":               nil,
		setWatched + "{vault} " + noPolicies: nil,
		setSources + "{vault} " + noPolicies: nil,
		setSources + "{*} " + oldCluster:     nil,
	} {
		assert.ElementsMatch(t, want, rulesIn(t, render(t, strings.Fields(args)...)), args)
	}
	assert.Contains(t, render(t), "ClusterRole/reflector-push")
	assert.NotContains(t, render(t, "--set=rbac.enabled=false"), "ClusterRole/reflector-push")
	for key := range render(t, setWatched+"{vault}") {
		assert.NotContains(t, key, "Cluster")
	}
	// Helm 3 claims these versions when it is told none.
	for _, version := range []string{"", "--kube-version=v1.20.0"} {
		output := succeed(t, run(t, os.DevNull, "helm3", strings.Fields("template "+chart+" "+version)...))
		assert.Contains(t, output, "kind: ValidatingAdmissionPolicy\n")
	}
}

func TestChartRefusesToLetEveryonePushUnchecked(t *testing.T) {
	for args, why := range map[string]string{
		noPolicies: "admissionPolicies.enabled is false",
		noPolicies + " " + setSources + "{!kube-*}": "admissionPolicies.enabled is false",
		oldCluster: "Kubernetes 1.30",
		"--api-versions=admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration": "has no ValidatingAdmissionPolicies",
	} {
		for _, helm := range helms {
			result := run(t, os.DevNull, helm, strings.Fields("template "+chart+" "+args)...)
			assert.NotZero(t, result.Status, args)
			for _, text := range []string{why, "sourceNamespaces", "watchNamespaces", `["*"]`} {
				assert.Contains(t, result.Stderr, text)
			}
		}
	}

	r := realCluster(t, "--disable-admission-plugins=ValidatingAdmissionPolicy",
		"--runtime-config=admissionregistration.k8s.io/v1/validatingadmissionpolicies=false,admissionregistration.k8s.io/v1/validatingadmissionpolicybindings=false")
	for _, helm := range helms {
		assert.Contains(t, run(t, r.Cluster.Kubeconfig, helm, "install", helm, chart).Stderr,
			"has no ValidatingAdmissionPolicies")
		assert.Contains(t, r.Tool(helm, "install", helm, chart, setSources+"{vault}"),
			"NOTE: this cluster has no ValidatingAdmissionPolicies")
	}
}

func TestBadExtraKindsAreRefused(t *testing.T) {
	for entry, want := range map[string]string{
		`{"group": "example.com", "resource": "Widget", "annotations": "spec.a"}`:           "as a Role has them",
		`{"group": "example.com", "resource": "widgets", "annotations": "spec['a'] || 1"}`:  "field names with dots",
		`{"group": "example.com", "resource": "widgets"}`:                                   "annotations",
		`{"group": "cert-manager.io", "resource": "certificates", "annotations": "spec.a"}`: "check already",
	} {
		result := run(t, os.DevNull, "helm", "template", chart, "--set-json=admissionPolicies.extraKinds=["+entry+"]")
		assert.NotZero(t, result.Status, entry)
		assert.Contains(t, result.Stderr, want)
	}
}
