package integration

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func TestStatusShowsExpiryAndStaleMirrors(t *testing.T) {
	r := lease(t)
	l := reader(r)
	assert.Equal(t, Result{Stderr: noLease, Stdout: "0 sources, 0 of 0 mirrors in sync, 0 problems.\n"}, l.Run("status"))

	old := time.Date(2020, 1, 2, 3, 0, 0, 0, time.UTC)
	renewed := time.Date(2099, 3, 4, 5, 0, 0, 0, time.UTC)
	r.Create("vault/site", TLS(r.KeyPair("site", old)), PushedTo("app,ops,late"))
	r.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("app"))
	require.Zero(t, r.Link().Run("--once").Status)
	assert.Equal(t, Result{Stderr: noLease, Stdout: `KIND        NAMESPACE   NAME       IN SYNC   EXPIRES
secret      vault       site       2/2       2020-01-02 (expired)
configmap   vault       settings   1/1       -

2 sources, 3 of 3 mirrors in sync, 0 problems.
`}, l.Run("status"))

	pair := r.KeyPair("site", renewed)
	r.Change("vault/site", WithData(pair))
	r.Change("ops/site", WithData(pair))
	r.Namespace("late")
	r.Create("default/orphan", Reflects("vault/none"))
	stale := l.Run("status")
	assert.Equal(t, 1, stale.Status)
	for _, text := range []string{
		"1/3       2099-03-04 (", "none (missing)", "secret vault/site: other content in app (expires 2020-01-02)\n",
		"secret vault/site: missing in late\n", "secret default/orphan: SourceUnavailable",
	} {
		assert.Contains(t, stale.Stdout, text)
	}
	assert.Zero(t, l.Run("status", "-n", "ops").Status)
	assert.Equal(t, 1, l.Run("status", "-n", "ops", "-A").Status)

	assert.JSONEq(t, `{"inSync": false, "problems": [], "sources": [
		{"kind": "Secret", "namespace": "vault", "name": "site", "synced": 0, "wanted": 1, "expires": "2099-03-04T05:00:00Z",
			"outOfSync": [{"namespace": "app", "name": "site", "state": "other content", "expires": "2020-01-02T03:00:00Z"}]},
		{"kind": "ConfigMap", "namespace": "vault", "name": "settings", "synced": 1, "wanted": 1, "outOfSync": []}
	]}`, l.Run("status", "-n", "app", "-o", "json").Stdout)

	r.Change("vault/site", Annotate("reflection-allowed", "yes"))
	assert.Contains(t, l.Run("status").Stdout, "other content in app", "a frozen mirror is still compared")
	assert.Zero(t, l.Proxy.Count(faultproxy.Status(http.StatusForbidden)))
}

func TestStatusFitsAScreenAndPutsTroubleFirst(t *testing.T) {
	r := lease(t)
	Each(r, 40, func(i int) {
		r.Create(fmt.Sprint("vault/fine-", i), Value("one"), AllowedIn("app"))
		r.Create(fmt.Sprint("vault/typo-", i), Value("one"), PushedTo("app,Ops"))
	})
	l := reader(r)
	summary := l.Run("status")
	assert.LessOrEqual(t, strings.Count(summary.Stdout, "\n"), 40)
	assert.NotContains(t, summary.Stdout, "fine-")
	assert.Contains(t, summary.Stdout, "and 65 more; --all lists them")
	assert.Equal(t, 1, l.Proxy.Count(faultproxy.ContentReads), "one list should fetch all the sources")
	assert.Equal(t, 40, strings.Count(l.Run("status", "--all").Stdout, "fine-"))
}

func TestCommandsPrintNoValueAndWriteNothing(t *testing.T) {
	r := lease(t)
	applied := Note(lastApplied, `{"stringData":{"value":"`+planted+`"}}`)
	r.Create("vault/db", Value(planted), PushedTo("app,ops,*"), applied)
	r.Create("app/db", Value(planted+"-old"), Reflects("vault/db"), applied)
	l := r.Link()
	for _, command := range [][]string{
		{"status"},
		{"plan"},
		{"mirrors"},
		{"access", "secret/db", "-n", "vault"},
		{"access", "-n", "app"},
		{"wait", "secret/db", "-n", "vault", "--timeout=0s", "--pods"},
		{"wait", "secret/db", "-n", "vault", "--timeout=0s"},
		{"explain", "secret/db", "-n", "vault"},
		{"explain", "secrets", "db", "-n", "app"},
	} {
		text := l.Run(command...)
		data := l.Run(append(command, "-o", "json")...)
		assert.Contains(t, text.Stdout, "vault/db")
		assert.True(t, json.Valid([]byte(data.Stdout)), data)
		assertNoLeak(t, command[0], fmt.Sprint(text, data))
	}
	assert.Equal(t, l.Proxy.Count(faultproxy.Everything), l.Proxy.Count(faultproxy.Verb("get", "list")))
}

func TestCommandErrorsAreOneLine(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("one"), AllowedIn("app"))
	fails := func(l *Link, want string, args ...string) {
		t.Helper()
		result := l.Run(args...)
		assert.Equal(t, 2, result.Status, args)
		assert.Empty(t, result.Stdout)
		assert.Regexp(t, "^error: [^\n]+\n$", result.Stderr)
		assert.Contains(t, result.Stderr, want)
	}
	l := reader(r)
	fails(l, "secret default/none not found", "explain", "secret", "none")
	fails(l, "run: reflector explain secret/db -n vault --to app", "explain", "secret", "db", "-n", "app")
	fails(l, "use secret or configmap", "explain", "pod/db")
	fails(l, "give its namespace with -n", "explain", "cm", "vault/db")
	fails(l, "name one object", "explain", "secret")
	fails(l, "namespace nope not found", "status", "-n", "nope")
	fails(l, `"reflector"; did you mean status`, "stauts")
	fails(l, "use text or json or yaml", "status", "-o", "wide")
	fails(l, "for --request-timeout: write it as in 30s", "status", "--request-timeout=soon")
	fails(l, `grant the verb "impersonate"`, "status", "--as=admin")
	fails(l, `context "other" does not exist`, "plan", "--context", "other")

	l.Proxy.Inject(faultproxy.Everything, faultproxy.Hang)
	fails(l, "cannot reach "+l.Proxy.URL+": the API server gave no answer", "status")
	l.Proxy.Close()
	fails(l, "refused the connection", "plan")
	l.Env = append(l.Env, "KUBECONFIG=")
	fails(l, "no kubeconfig", "status")

	r.Role = ReadOnlyRole().Without("secrets", "get")
	fails(r.Link(), `grant the verb "get" on secrets`, "status")
	r.Role = ReadOnlyRole().Without("secrets", "list")
	fails(r.Link(), `grant the verb "list" on secrets`, "plan")
	r.Role = nil
	fails(r.Link(), "no right to look at default; give your own namespace with -n", "status")
}

func TestCommandsFollowKubectlsHabits(t *testing.T) {
	r := lease(t)
	r.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("app"))
	l := reader(r)
	want := l.Run("explain", "configmap", "settings", "--namespace=vault")
	assert.Contains(t, want.Stdout, "configmap vault/settings is a source")
	assert.NotContains(t, want.Stdout, "\x1b")
	assert.Equal(t, want, l.Run("explain", "cm/settings", "-n", "vault", "--context", "reflector-test"))

	as := func(name string, args ...string) Result {
		cmd := l.Command(args...)
		cmd.Path = filepath.Join(t.TempDir(), name)
		cmd.Args[0] = cmd.Path
		require.NoError(t, os.Symlink(binary, cmd.Path))
		return Run(t, cmd)
	}
	assert.Equal(t, want, as("kubectl-reflector", "explain", "cm/settings", "-n", "vault"))
	assert.Contains(t, as("kubectl-reflector").Stdout, "kubectl reflector [command]", "a bare plugin runs no controller")

	assert.Contains(t, l.Run("completion", "bash").Stdout, "bash completion")
	for words, choice := range map[string]string{
		"explain ": "configmap", "explain -n vault cm ": "settings", "explain -n vault cm/": "cm/settings",
		"status -n ": "vault", "plan --context ": "reflector-test",
	} {
		assert.Contains(t,
			strings.Fields(as("kubectl_complete-reflector", strings.Split(words, " ")...).Stdout), choice, words)
	}

	onTerminal := func(command string, env ...string) string {
		args := []string{"-qec", binary + " " + command, os.DevNull}
		if runtime.GOOS == "darwin" {
			args = append([]string{"-q", os.DevNull, binary}, strings.Fields(command)...)
		}
		cmd := exec.CommandContext(t.Context(), "script", args...)
		cmd.Env = slices.Concat(l.Command().Env, env)
		return Run(t, cmd).Stdout
	}
	assert.Contains(t, onTerminal("plan"), "\x1b[32mcreate")
	assert.NotContains(t, onTerminal("plan", "NO_COLOR=1"), "\x1b")
	assert.Contains(t, onTerminal("wait cm/settings -n vault --timeout=3s"), "\r\x1b[K0 of 1 mirror")
	assert.Contains(t, onTerminal("access cm/settings -n vault"), "\r\x1b[KAsked 0 of 1 sources\r\x1b[K")
	assert.Contains(t, onTerminal("consumers cm/settings -n vault"), "\r\x1b[KListing pods")
}
