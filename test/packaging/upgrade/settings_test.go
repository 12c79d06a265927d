//go:build chart

package upgrade

import (
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// settings has a value for each flag of the controller. A test fills in what starts with $.
var settings = map[string]string{
	"--attach-pull-secrets":    "true",
	"--cluster-name":           "hub",
	"--concurrency":            "1",
	"--context":                "reflector-test",
	"--delete-grace":           "1h",
	"--excluded-namespaces":    "excl*",
	"--kinds":                  "secrets",
	"--kube-api-qps":           "500.5",
	"--kubeconfig":             "$KUBECONFIG",
	"--leader-elect":           "true",
	"--leader-elect-lease":     "other",
	"--leader-elect-namespace": "ops",
	"--listen":                 "$LISTEN",
	"--log-format":             "json",
	"--log-level":              "warn",
	"--mass-delete-grace":      "2h",
	"--mass-delete-threshold":  "7",
	"--once":                   "false",
	"--pprof-listen":           "$PPROF",
	"--resync-period":          "1500ms",
	"--source-namespaces":      "vault,excluded",
	"--sources-file":           "$SOURCES",
	"--stale-after":            "20s",
	"--target-namespaces":      "*,!ops",
	"--watch-namespaces":       "vault,app,ops,excluded",
	"--watch-timeout":          "2s",
}

// badSettings are for flags whose effect is slow to see, or that exclude another. A refusal shows each is read.
var badSettings = map[string]string{
	"--clusters-kubeconfig": "without-a-cluster-name",
	"--concurrency":         "0",
	"--kube-api-qps":        "-1",
	"--once":                "maybe",
}

// upstreamSettings are emberstack's variables, by the flag that each stands in for.
var upstreamSettings = map[string]string{
	"--log-level":           "ES_Serilog__MinimumLevel__Default=Warning",
	"--excluded-namespaces": "ES_Reflector__Watcher__ExcludedNamespaces=excl*",
	"--watch-timeout":       "ES_Reflector__Watcher__Timeout=2",
}

const skipVerify = "ES_Ignite__KubernetesClient__SkipTlsVerify=true"

func variableOf(flag string) string {
	return "REFLECTOR_" + strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(flag, "--"), "-", "_"))
}

func TestSettingsHaveEveryFlagAndVariable(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		tested := append(slices.Collect(maps.Keys(settings)), "--help", "--version")
		tested = slices.AppendSeq(tested, maps.Keys(badSettings))
		assert.Empty(t, missing(slices.Collect(maps.Keys(old.flags(t))), tested))

		const variable = `\b(ES_\w+)`
		documented := findAll(variable, old.manual(t))
		assignments := strings.Join(append(slices.Collect(maps.Values(upstreamSettings)), skipVerify), " ")
		assert.Equal(t, documented, findAll(variable, assignments))
	})
}

func TestSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	for _, way := range []string{"flags", "variables", "upstream's variables"} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			r := lease(t)
			r.Namespaces("excluded", "unwatched")
			r.Create("vault/db", Value("one"), PushedTo("app,ops,unwatched"))
			r.Create("vault/declared", Value("one"))
			r.Create("excluded/ignored", PushedTo("app"))
			r.Create("app/no-source", PushedTo("vault"))
			r.Create("vault/warned", Annotate("reflection-allowed", "maybe"))

			c, pprof := startWithSettings(t, r, way) // So --kubeconfig, --context and --listen work.
			r.Await("app/db", "one")
			r.Await("app/declared", "one")
			c.AwaitResyncs(1)
			assert.Equal(t, []string{"create app", "create app"}, c.Writes(), "the limits on namespaces")
			c.AwaitLine(`"level":"WARN"`, "vault/warned")
			assert.Empty(t, c.Lines("INFO"), "--log-level")
			assert.Zero(t, c.Proxy.Count(faultproxy.Resource("configmaps")), "--kinds")
			watch := c.Proxy.Requests(faultproxy.Watches("secrets"))[0]
			assert.Equal(t, "2", watch.Query.Get("timeoutSeconds"), "--watch-timeout")
			profiler := *c
			profiler.Address = pprof
			profiler.AwaitStatus("/debug/pprof/heap", http.StatusOK)

			leases := r.Client.CoordinationV1().Leases("ops")
			held, err := leases.Get(t.Context(), "other", metav1.GetOptions{})
			r.Must(err)
			assert.Less(t, *held.Spec.LeaseDurationSeconds, int32(15), "a short --stale-after shortens the Lease")
			for _, flag := range []string{
				"--delete-grace", "--mass-delete-grace", "--mass-delete-threshold", "--attach-pull-secrets", "--cluster-name",
			} {
				assert.Contains(t, held.Annotations[Prefix+"controller"], flag+"="+settings[flag])
			}
			c.Stop()
			r.Must(leases.Delete(t.Context(), held.Name, metav1.DeleteOptions{})) // The pool does not look here.
		})
	}
}

// startWithSettings gives today's controller all the settings in one way, and returns the address of its profiles.
func startWithSettings(t *testing.T, r *Rig, way string) (c *Controller, pprof string) {
	t.Helper()
	l := r.Link()
	cmd := l.Command()
	cmd.Env = []string{"KUBECONFIG=" + os.DevNull}
	config, err := clientcmd.LoadFromFile(l.Kubeconfig)
	r.Must(err)
	config.CurrentContext = ""
	if way == "upstream's variables" {
		config.Clusters["reflector-test"].CertificateAuthorityData = r.Cluster.Config.CAData // Not the proxy's.
		cmd.Env = append(cmd.Env, skipVerify)
	}
	r.Must(clientcmd.WriteToFile(*config, l.Kubeconfig))

	listen := cluster.FreeAddress()
	pprof = cluster.FreeAddress()
	fill := strings.NewReplacer("$KUBECONFIG", l.Kubeconfig, "$LISTEN", listen, "$PPROF", pprof,
		"$SOURCES", writeFile(t, "sources.yaml", declaredSources))
	for flag, value := range settings {
		switch {
		case way == "flags":
			cmd.Args = append(cmd.Args, flag+"="+fill.Replace(value))
		case way == "upstream's variables" && upstreamSettings[flag] != "":
			cmd.Env = append(cmd.Env, upstreamSettings[flag])
		default:
			cmd.Env = append(cmd.Env, variableOf(flag)+"="+fill.Replace(value))
		}
	}
	c = l.Adopt(cmd, listen)
	c.AwaitReady()
	return c, pprof
}

func TestControllerExitsAsItDid(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := lease(t)
		for _, rel := range []release{old, today} {
			r.Create("vault/db", Value("one"), PushedTo("app"))
			l := rel.on(r).Link()
			mend := l.Proxy.Inject(faultproxy.Writes, faultproxy.Refuse(http.StatusForbidden, ""))
			assert.Equal(t, 1, l.Run("--once").Status, rel.version)
			mend()
			// This is the longest --watch-timeout that the default --stale-after of 0.1.0 allowed.
			require.Zero(t, l.Run("--once", "--watch-timeout=59s").Status, rel.version)
			r.Delete("vault/db")
			r.Delete("app/db")

			env := l.Env
			flags := rel.flags(t)
			for flag, value := range badSettings {
				if _, exists := flags[flag]; !exists {
					continue
				}
				l.Env = slices.Concat(env, []string{variableOf(flag) + "=" + value})
				result := l.Run("--listen=127.0.0.1:0")
				assert.Equal(t, 2, result.Status, "%s %s", rel.version, flag)
				assert.Contains(t, result.Stderr, flag, rel.version)
			}
		}
	})
}
