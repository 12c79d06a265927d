package integration

import (
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestSIGTERMFinishesTheWritesInFlight(t *testing.T) {
	r := lease(t)
	c := r.Start()
	release := make(chan struct{})
	c.Proxy.Inject(faultproxy.Writes, faultproxy.Hold(release))
	r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
	r.Until("both writes are in flight", func() bool { return len(c.Writes()) == 2 })

	c.Terminate()
	c.AwaitLine("stopping")
	close(release)
	c.AwaitExit()
	r.AwaitCopies("pull", "one", "app", "ops")
}

func TestConcurrencyCapsTheWritesInFlight(t *testing.T) {
	r := lease(t)
	r.Namespaces(Numbered("t", 6)...)
	c := r.Start("--concurrency=3")
	release := make(chan struct{})
	c.Proxy.Inject(faultproxy.Writes, faultproxy.Hold(release))
	for _, kind := range Kinds {
		r.As(kind).Create("vault/pull", Value("one"), PushedTo("t-.*"))
	}
	c.AwaitMetric(12, "reflector_mirrors", "state=pending")
	c.AwaitMetric(8, "workqueue_depth")
	r.Until("three writes are in flight", func() bool { return len(c.Writes()) >= 3 })
	assert.Len(t, c.Writes(), 3)
	close(release)
	c.AwaitMetric(12, "reflector_mirrors", "state=synced")
}

func TestQPSCapsTheRequests(t *testing.T) {
	r := lease(t)
	r.Namespaces(Numbered("t", 15)...)
	r.Create("vault/pull", Value("one"), PushedTo("t-.*"))
	link := r.Link()
	require.Zero(t, link.Run("--once", "--kube-api-qps=5").Status)
	writes := link.Proxy.Requests(faultproxy.Writes)
	require.Len(t, writes, 15)
	assert.Greater(t, writes[14].At.Sub(writes[0].At).Seconds(), 1.5)
}

func TestOnceConvergesAndSaysWhetherItCould(t *testing.T) {
	eachKind(t, func(t *testing.T, r *Rig) {
		r.Create("vault/pull", Value("one"), PushedTo("app,ops"))
		r.Create("vault/typo", PushedTo("*"))
		link := r.Link()
		end := link.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("ops")), faultproxy.Refuse(http.StatusForbidden, ""))
		result := link.Run("--once")
		assert.Equal(t, 1, result.Status)
		assert.Contains(t, result.Stderr, "error: 1 of the mirrors could not be written")
		assert.Equal(t, "one", r.Get("app/pull").Value())
		assert.Len(t, r.Warnings("vault/typo"), 1)
		assert.Len(t, r.Warnings("vault/pull"), 1)

		end()
		assert.Zero(t, link.Run("--once").Status)
		assert.Equal(t, "one", r.Get("ops/pull").Value())
	})
}

func TestOnceGivesUpOnAServerInTrouble(t *testing.T) {
	t.Parallel()
	for name, match := range map[string]faultproxy.Match{
		"everything": faultproxy.Everything,
		"writes":     faultproxy.Writes,
	} {
		t.Run(name, func(t *testing.T) {
			r := lease(t)
			r.Create("vault/pull", Value("one"), PushedTo("app"))
			link := r.Link()
			link.Proxy.Inject(match, faultproxy.Answer(http.StatusServiceUnavailable, 0))
			result := link.Run("--once", "--watch-timeout=1s", "--stale-after=2s")
			assert.Equal(t, 1, result.Status)
			assert.Regexp(t, "error: .*503 Service Unavailable", result.Stderr)
		})
	}
}

func TestRoleWithoutWatchOnSecrets(t *testing.T) {
	r := lease(t).As(ConfigMap)
	r.Role = LeastRole().Without("secrets", "watch")
	c := r.Link().Launch(quickResync)
	r.Create("vault/settings", Value("one"), PushedTo("app"))
	r.Await("app/settings", "one")
	r.Until("the watch was refused five times", func() bool { return c.Proxy.Count(faultproxy.Watches("secrets")) >= 5 })

	assert.NotContains(t, c.AwaitUnready("secrets watcher", `"watch"`), "configmaps")
	require.Len(t, c.Lines("secrets"), 1)
	assert.Contains(t, c.Lines("secrets")[0], `grant the verb \"watch\" on secrets`)

	c.Account.Grant(LeastRole())
	c.AwaitReady()
}

func TestProbesAndLogsUnderUpstreamsVariables(t *testing.T) {
	r := lease(t)
	link := r.Link()
	// Not the proxy's authority.
	r.Must(cluster.WriteKubeconfig(link.Kubeconfig, link.Proxy.URL, r.Cluster.Config.CAData,
		&clientcmdapi.AuthInfo{TokenFile: link.TokenFile}))
	link.Launch().AwaitUnready("certificate")

	link.Env = append(link.Env, "ES_Serilog__MinimumLevel__Default=Warning", "ES_Reflector__Watcher__Timeout=1",
		"ES_Reflector__Watcher__ExcludedNamespaces=", "ES_Ignite__KubernetesClient__SkipTlsVerify=True",
		"REFLECTOR_LOG_FORMAT=json")
	c := link.Start()
	for _, path := range []string{"/readyz", "/health/ready", "/healthz", "/livez", "/health/live", "/metrics"} {
		c.AwaitStatus(path, http.StatusOK)
	}
	r.Until("the watch was opened again", func() bool { return c.Proxy.Count(faultproxy.Watches("secrets")) > 1 })
	assert.Equal(t, 1, c.Proxy.Count(faultproxy.Lists("secrets")))
	assert.Equal(t, "1", c.Proxy.Requests(faultproxy.Watches("secrets"))[0].Query.Get("timeoutSeconds"))

	var line struct{ Level, Msg string }
	require.NoError(t, json.Unmarshal([]byte(c.Log()), &line), "the log should be one line of JSON")
	assert.Equal(t, "WARN", line.Level)
	assert.Contains(t, line.Msg, "not checked")
}

func TestInstalledBinaryRunsAsAnyUserOverIPv6(t *testing.T) {
	r := lease(t)
	link := r.LinkVia("[::1]:0", r.Account())
	link.Authenticate(&clientcmdapi.AuthInfo{Token: link.Account.Token()})

	// Unlike t.TempDir, this is open to another user.
	dir, err := os.MkdirTemp("", "reflector-installed-") //nolint:usetesting // See above.
	r.Must(err)
	t.Cleanup(func() { r.Must(errors.Join(os.Chmod(dir, 0o700), os.RemoveAll(dir))) })
	install := exec.CommandContext(t.Context(), "go", "install", "-race", "./cmd/reflector")
	install.Dir = cluster.Root()
	install.Env = append(os.Environ(), "GOBIN="+dir)
	require.Equal(t, Result{}, Run(t, install))
	kubeconfig, err := os.ReadFile(link.Kubeconfig)
	r.Must(err)
	r.Must(os.WriteFile(filepath.Join(dir, "kubeconfig"), kubeconfig, 0o444))
	r.Must(os.Chmod(dir, 0o555))

	address := cluster.FreeAddress()
	cmd := exec.CommandContext(r.Ctx(), filepath.Join(dir, "reflector"), "--kubeconfig=kubeconfig",
		"--context=reflector-test", "--listen="+address)
	cmd.Dir = dir
	cmd.Env = []string{}
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 54321, Gid: 54321}}
	}
	link.Adopt(cmd, address).AwaitReady()
	r.Create("vault/pull", Value("one"), PushedTo("app"))
	r.Await("app/pull", "one")
}

func TestBadSettingsStopTheStartWithOneLine(t *testing.T) {
	link := lease(t).Link()
	env := link.Env
	for setting, want := range map[string]string{
		"--log-level=loud":                             "--log-level",
		"--log-format=xml":                             "--log-format",
		"--watch-timeout=10ms":                         "--watch-timeout",
		"--stale-after=5s":                             "--stale-after",
		"--resync-period=0":                            "--resync-period",
		"--concurrency=0":                              "--concurrency",
		"--kube-api-qps=-1":                            "--kube-api-qps",
		"--excluded-namespaces=a[":                     "--excluded-namespaces",
		"--listen=127.0.0.1:nonsense":                  "--listen",
		"--kubeconfig=/missing":                        "--kubeconfig",
		"--context=missing":                            "--context",
		"--leader-elect-namespace=Mine":                "--leader-elect-namespace",
		"--no-such-flag":                               "--no-such-flag",
		"nonsense":                                     "unknown command",
		"REFLECTOR_CONCURRENCY=many":                   "--concurrency",
		"ES_Reflector__Watcher__Timeout=soon":          "ES_Reflector__Watcher__Timeout",
		"ES_Ignite__KubernetesClient__SkipTlsVerify=2": "SkipTlsVerify",
		"KUBECONFIG=":                                  "--kubeconfig",
	} {
		args := []string{"--listen=127.0.0.1:0"}
		link.Env = env
		if setting[0] >= 'A' && setting[0] <= 'Z' {
			link.Env = append([]string{setting}, env...)
		} else {
			args = append(args, setting)
		}
		result := link.Run(args...)
		assert.Equal(t, 2, result.Status, setting)
		assert.Contains(t, result.Stderr, want, setting)
		assert.Equal(t, 1, strings.Count(result.Stderr, "\n"), result.Stderr)
	}
	assert.Regexp(t, `^reflector \S+ \(go1`, link.Run("version").Stdout)
}

func TestProfilesAreOptIn(t *testing.T) {
	r := lease(t)
	address := cluster.FreeAddress()
	c := r.Start("--pprof-listen", address)
	c.AwaitStatus("/debug/pprof/heap", http.StatusNotFound)
	profiler := *c
	profiler.Address = address
	profiler.AwaitStatus("/debug/pprof/heap?debug=1", http.StatusOK, "heap profile")
	assert.Len(t, r.Start().Lines("listening"), 1)
}
