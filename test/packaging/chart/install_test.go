//go:build chart

package chart

import (
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/cluster"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestUpgradeFromUpstreamsRelease(t *testing.T) {
	r := realCluster(t)
	standIn := filepath.Join(cluster.Root(), "test", "packaging", "e2e", "testdata", "upstream")
	for _, helm := range helms {
		release := func(verb string, args ...string) Result {
			return run(t, r.Cluster.Kubeconfig, helm, append([]string{verb, helm}, args...)...)
		}
		succeed(t, release("install", standIn, "--set=replicaCount=2"))
		refused := release("upgrade", chart, "--reuse-values", "--set=image.repository=example.com/reflector")
		assert.NotZero(t, refused.Status)
		assert.Contains(t, refused.Stderr, "--reset-then-reuse-values")

		succeed(t, release("upgrade", chart, "--reset-then-reuse-values", "--set=image.repository=example.com/reflector"))
		assert.Contains(t, succeed(t, run(t, r.Cluster.Kubeconfig, helm, "get", "manifest", helm)), "replicas: 2")
		succeed(t, release("upgrade", chart, "--reuse-values"))
		succeed(t, release("rollback", "1"))
	}
}

// chartOf unpacks the chart as it was at a commit.
func chartOf(t *testing.T, commit string) string {
	t.Helper()
	dir := t.TempDir()
	succeed(t, run(t, "", "git", "-C", cluster.Root(), "archive", "--output="+filepath.Join(dir, "chart.tar"),
		commit+":charts/reflector"))
	succeed(t, run(t, "", "tar", "-C", dir, "-xf", filepath.Join(dir, "chart.tar")))
	return dir
}

func TestUpgradeFromTheLastReleaseKeepsATenantsPushGoing(t *testing.T) {
	const lastRelease = "3d0f477"
	r := realCluster(t)
	r.Namespaces("team", "app")
	account := r.AccountFor("tenant", nil)
	account.GrantIn("team", LeastRole())
	tenant := account.Acting()
	awaitPolicy := func(inForce bool) {
		r.Until("the policy has come or gone", func() bool {
			_, err := tenant.DryRun().TryCreate("team/probe", Pushed)
			return PushRule.Refused(err) == inForce
		})
	}

	for helm, reuse := range map[string]string{"helm": "--reuse-values", "helm3": "--reset-then-reuse-values"} {
		r.Tool(helm, "install", "reflector", chartOf(t, lastRelease))
		tenant.Create("team/"+helm, Value("one"), PushedTo("app"))
		r.Tool(helm, "upgrade", "reflector", chart, reuse)
		awaitPolicy(true)

		tenant.Change("team/"+helm, Value("two"))
		once := r.LinkVia("", r.AccountNamed("reflector")).Run("--once")
		require.Zero(t, once.Status, once.Stderr)
		mirror := r.Await("app/"+helm, "two")

		r.Tool(helm, "uninstall", "reflector")
		awaitPolicy(false)
		assert.Empty(t,
			r.Tool("kubectl", "get", "validatingadmissionpolicies,validatingadmissionpolicybindings", "--output=name"))
		r.Untouched(mirror)
	}
}

func TestEveryOptionIsAcceptedByTheAPIServer(t *testing.T) {
	r := realCluster(t)
	r.Namespace("strict", Label("pod-security.kubernetes.io/warn", "restricted"))
	installOperatorCRDs(r)
	for name, mode := range map[string]string{"deployment": "false", "cron": "true"} {
		result := run(t, r.Cluster.Kubeconfig, "helm", "install", name, chart, "--namespace=strict", upstreamValues,
			recipeValues(t, "Set it up"), recipeValues(t, tokenRecipe), recipeValues(t, pluginRecipe),
			"--set=networkPolicy.enabled=true,grafanaDashboard.enabled=true,serviceAccount.name=,cron.enabled="+mode)
		succeed(t, result)
		assert.NotContains(t, result.Stderr, "PodSecurity")
	}
}

var flagValues = []string{
	"logFormat=json", "watchTimeout=5s", "staleAfter=30s", "resyncPeriod=1h",
	"concurrency=4", "kubeApiQps=50", "kubeconfig=/dev/null", "context=other",
	"sourceNamespaces={vault,!ci-*}", "targetNamespaces=app-*", "watchNamespaces={vault,app}",
	"kinds={secrets}", "deleteGrace=5m", "massDeleteGrace=10m", "massDeleteThreshold=5",
	"pprofListen=127.0.0.1:0", "attachPullSecrets=true", "clusterName=hub",
}

func TestEveryFlagHasAValue(t *testing.T) {
	binary, err := Build("reflector")
	require.NoError(t, err)
	c := container(t, "--set=configuration.controller."+strings.Join(flagValues, ",configuration.controller."))

	// These are set in other ways.
	set := []string{
		"--help", "--version", "--once", "--log-level", "--excluded-namespaces", "--sources-file", "--clusters-kubeconfig",
	}
	for _, arg := range c.Args {
		set = append(set, strings.Split(arg, "=")[0])
	}
	_, help, _ := strings.Cut(succeed(t, run(t, "", binary, "--help")), "Flags:")
	var flags []string
	for _, match := range regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[a-z-]+)`).FindAllStringSubmatch(help, -1) {
		flags = append(flags, match[1])
	}
	assert.ElementsMatch(t, flags, set)

	// The flags parse, so it gets as far as the context.
	assert.Contains(t, run(t, "", binary, c.Args...).Stderr, `context "other" does not exist`)
}
