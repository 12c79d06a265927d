//go:build chart

package upgrade

// This test runs the commands of an earlier release and today's on one cluster, and compares their answers.

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// call is a command line. $DIR stands for a folder with the files of writeInputs.
type call struct {
	since, line string
	// step is a part of the changelog's text, if today's answer may differ.
	step string
}

const scopeFlags = " --context=reflector-test --kinds=configmaps --delete-grace=1m --excluded-namespaces=ops" +
	" --source-namespaces=vault --target-namespaces=app --watch-namespaces=vault,app"

var calls = []call{
	{line: "status -o json"},
	{line: "status --all --namespace ops --all-namespaces --output text"},
	{line: "status -n default -A"},
	{line: "status --context=missing"},
	{line: "plan -o json"},
	{line: "plan --namespace default --output json"},
	{line: "plan" + scopeFlags},
	{line: "explain secret site -n vault -o json"},
	{line: "explain secret/site --namespace vault --to ops --output json"},
	{line: "explain secret stub -n app -o json"},
	{line: "explain cm/settings -n app -o json"},
	{line: "explain secret typo -n vault --to app -o json"},
	{line: "explain configmap settings -n vault" + scopeFlags},
	{line: "explain secret absent -n vault"},
	{line: "version"},
	{line: "-v"},
	{line: "completion bash"},
	{line: "nonsense"},

	{since: "0.2.0", line: "status -n default --leader-elect-lease=none", step: "is named and missing"},
	{since: "0.2.0", line: "status -o json --clusters-kubeconfig=$DIR/clusters"},
	{since: "0.2.0", line: "status cm/settings -n vault -o json", step: "The controller is down"},
	{since: "0.2.0", line: "plan -f $DIR/change.yaml -o json"},
	{since: "0.2.0", line: "mirrors secret/registry -n vault -o json"},
	{since: "0.2.0", line: "wait secret/site -n vault --timeout=0s -o json"},
	{since: "0.2.0", line: "wait secret/orphan -n vault --timeout=0s -o json"},
	{since: "0.2.0", line: "wait cm/settings -n vault --timeout=0s -o json"},
	{since: "0.2.0", line: "wait secret/narrowed -n vault --timeout=0s -o json"},
	{since: "0.2.0", line: "lint $DIR/change.yaml $DIR/broken.yaml -o json"},
	{since: "0.2.0", line: "lint $DIR/variable.yaml -o json", step: "such a finding is `unchecked`"},
	{since: "0.2.0", line: "lint $DIR/change.yaml --strict -o github"},
	{since: "0.2.0", line: "adopt -o json"},
}

// prose matches the fields whose wording may change.
var prose = regexp.MustCompile(
	`"(message|why|fix|cause)": *"(?:[^"\\]|\\.)*"|"notes": *\[(?:\s*"(?:[^"\\]|\\.)*",?)+\s*]`)

func maskProse(output string) json.RawMessage {
	return json.RawMessage(prose.ReplaceAllStringFunc(output, func(field string) string {
		name, _, _ := strings.Cut(field, ":")
		if name == `"notes"` {
			return name + `:["*"]`
		}
		return name + `:"*"`
	}))
}

func TestCommandsAnswerAsTheyDid(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := pool.UseUp(t, today.binary)
		r.Role = LeastRole().WithAccounts()
		r.Namespaces("vault", "app", "ops")
		if old.has("0.2.0") {
			plantLaterStates(r, old)
		}
		plantStates(r)
		dir := writeInputs(t, r)
		reader := r.AccountFor("reader", Role{rbacv1.PolicyRule{
			APIGroups: []string{"*"}, Resources: []string{"*"}, Verbs: []string{"get", "list", "watch"},
		}})
		oldLink := old.on(r).LinkVia("", reader)
		link := r.LinkVia("", reader)

		changelog := today.read(t, "CHANGELOG.md")
		printed := map[string]string{}
		for _, c := range calls {
			if !old.has(c.since) {
				continue
			}
			args := strings.Fields(strings.ReplaceAll(c.line, "$DIR", dir))
			was := oldLink.Run(args...)
			is := link.Run(args...)
			printed[args[0]] += was.Stdout
			if c.step != "" {
				assert.Contains(t, changelog, c.step, c.line)
				continue
			}
			assert.Equal(t, was.Status, is.Status, "%s: %s%s", c.line, is.Stdout, is.Stderr)
			if strings.Contains(c.line, " json") {
				assert.Empty(t, LostFromJSON("", maskProse(was.Stdout), []byte(is.Stdout)), "%s: %s", c.line, is.Stdout)
			}
		}

		t.Log("those answers had every documented field")
		for _, row := range tableRows(t, old.manual(t), "Command | Fields") {
			command := codeWords(row[0])[0]
			assert.Empty(t, missing(codeWords(row[1]), findAll(`"(\w+)"`, printed[command])), command)
		}
		if old.has("0.2.0") {
			assert.Subset(t, findAll(`"(\w+)"`, printed["lint"]), lintReasons)
		}
	})
}

func plantStates(r *Rig) {
	expiry := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	automatic := Annotate("auto-reflects", "True")
	r.Create("vault/site", TLS(r.KeyPair("site", expiry)), Pushed, Annotate("reflection-auto-namespaces", "app,ops"))
	r.Create("app/site", TLS(r.KeyPair("site", expiry.AddDate(-1, 0, 0))), Reflects("vault/site"), automatic)
	r.Create("app/orphan", Value("one"), Reflects("vault/orphan"), automatic)
	r.Create("app/stub", Reflects("vault/missing"))
	r.Create("vault/typo", Annotate("reflection-allowed", "maybe"))
	r.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("app"))
	r.As(ConfigMap).Create("app/settings", Value("one"), Reflects("vault/settings"), automatic,
		Annotate("reflected-version", "1"))
}

// plantLaterStates is for what came with 0.2.0. The earlier release's controller leaves its Lease and some mirrors.
func plantLaterStates(r *Rig, old release) {
	r.CreateServiceAccount("app/builder")
	r.Create("vault/registry", PullSecret, PushedTo("app"), Annotate("reflection-service-accounts", "builder"))
	r.Create("vault/precious", Value("one"), PushedTo("app"), Annotate("reflection-keep-on-delete", "true"))
	c := old.on(r).Start(elect, "--attach-pull-secrets", "--cluster-name=hub", "--source-namespaces=vault")
	r.AwaitPullSecrets("app/builder", "registry")
	r.Await("app/precious", "one")
	c.Stop()
	r.Delete("vault/precious")
	r.Create("vault/narrowed", Value("new"), AllowedIn("app"))
	r.Create("ops/narrowed", Value("old"), Reflects("vault/narrowed"), Annotate("reflected-at", "2020-01-01T00:00:00Z"))
	r.Create("vault/public", Value("one"), AllowedIn("app"),
		Annotate("reflection-configmap-keys", "value"), Annotate("reflection-auto-configmap", "trust"))

	source := r.Create("vault/kubed", Value("one"), Note("kubed.appscode.com/sync", ""))
	r.Create("app/kubed", Value("one"),
		Note("kubed.appscode.com/origin", `{"namespace":"vault","name":"kubed","uid":"`+string(source.UID)+`"}`),
		Label("kubed.appscode.com/origin.name", "kubed"),
		Label("kubed.appscode.com/origin.namespace", "vault"),
		Label("kubed.appscode.com/origin.cluster", "unicorn"))
	r.Create("ops/stray", Note("replicator.v1.mittwald.de/replicate-from", "vault/absent"))
	r.CreateDeployment("ops/kubed", "containers: [{name: main, image: example.com/appscode/kubed:v0.13.2}]", 1)
}

func writeInputs(t *testing.T, r *Rig) (dir string) {
	t.Helper()
	dir = t.TempDir()
	for name, text := range map[string]string{
		"change.yaml": Manifest(Secret, "vault/new", Value("one"), PushedTo("ops"), Annotate("reflection-kes", "value")) +
			Manifest(Secret, "vault/shared", Value("one"), Allowed,
				Annotate("reflection-configmap-keys", "value"), Annotate("reflection-auto-configmap", "shared")),
		"variable.yaml": Manifest(Secret, "vault/variable", AllowedIn("${NAMESPACES}")),
		"broken.yaml":   Manifest(Secret, "vault/broken", Allowed) + "\t[",
	} {
		r.Must(os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	refusing := r.Link()
	refusing.Proxy.Inject(faultproxy.Everything, faultproxy.Refuse(http.StatusForbidden, ""))
	r.WriteClusters(filepath.Join(dir, "clusters"), map[string]*Link{"edge": refusing})
	return dir
}
