package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
)

// Chart is the path of the Helm chart.
func Chart() string { return filepath.Join(cluster.Root(), "charts", "reflector") }

// Tool runs helm or kubectl as the cluster's administrator, and returns what it printed.
func (r *Rig) Tool(name string, args ...string) string {
	r.T.Helper()
	cmd := exec.CommandContext(r.Ctx(), name, args...)
	cmd.Env = append(os.Environ(), "KUBECONFIG="+r.Cluster.Kubeconfig)
	result := Run(r.T, cmd)
	require.Zero(r.T, result.Status, "%s %v: %s", name, args, result.Stderr)
	return result.Stdout
}

// Rule is one of those in the chart's admission policy. Its value is a part of its refusal.
type Rule string

// The rules.
const (
	PushRule      Rule = "starts or widens a push"
	BlankListRule Rule = "blank or missing"
	FenceRule     Rule = "account may"
)

// Refused reports whether the error is a refusal by the rule. One by a policy that fails to evaluate is not.
func (rule Rule) Refused(err error) bool {
	if err == nil {
		return false
	}
	_, message, _ := strings.Cut(err.Error(), "denied request: ")
	return strings.Contains(message, string(rule))
}

// InstallChart installs the release reflector in the namespace default. No pod runs. It returns the
// controller's account once that has its rights, and the fence around it is in force.
func (r *Rig) InstallChart(args ...string) Account {
	r.T.Helper()
	r.Tool("helm", append([]string{"upgrade", "--install", "reflector", Chart()}, args...)...)
	account := r.AccountNamed("reflector")
	controller := account.Acting().DryRun()
	r.Until("the fence is in force", func() bool {
		_, err := controller.TryCreate("default/probe")
		return FenceRule.Refused(err)
	})
	return account
}
