package integration

// What release 0.1.0 offered must keep working. The files in testdata/v0.1.0 record it, from
// that release's source and from runs of its binary. If a test here fails, mend the code, not them.

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/test/harness/cluster"
	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

func released(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("testdata", "v0.1.0", name))
	require.NoError(t, err)
	return string(text)
}

// releasedLines leaves out comments.
func releasedLines(t *testing.T, name string) []string {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(released(t, name)), "\n")
	return slices.DeleteFunc(lines, func(line string) bool { return strings.HasPrefix(line, "#") })
}

// releasedDocuments leaves out the comment before the first document.
func releasedDocuments(t *testing.T, name string) []string {
	t.Helper()
	return strings.Split(released(t, name), "---\n")[1:]
}

func releasedYAML[T any](t *testing.T, name string) (value T) {
	t.Helper()
	require.NoError(t, yaml.UnmarshalStrict([]byte(released(t, name)), &value))
	return value
}

// createReleased makes the objects of a file as the field manager, in place of any that have their names.
func createReleased(t *testing.T, r *Rig, manager, name string) {
	t.Helper()
	for _, document := range releasedDocuments(t, name) {
		var o metav1.PartialObjectMetadata
		r.Must(yaml.Unmarshal([]byte(document), &o))
		root := "/apis"
		if o.APIVersion == "v1" {
			root = "/api"
		}
		if kind := Kind(o.Kind); slices.Contains(Kinds, kind) {
			r.As(kind).Delete(o.Namespace + "/" + o.Name)
		}
		r.Must(r.Client.CoreV1().RESTClient().Post().AbsPath(root, o.APIVersion).NamespaceIfScoped(o.Namespace,
			o.Namespace != "").Resource(o.Kind+"s").
			Param("fieldManager", manager).SetHeader("Content-Type",
			"application/yaml").Body([]byte(document)).Do(t.Context()).Error())
	}
}

func TestReleasedAnnotationsGiveTheSameMirrors(t *testing.T) {
	r := lease(t)
	createReleased(t, r, "user", "sources.yaml")
	l := r.Link()
	l.Env = append(l.Env, "REFLECTOR_ONCE=true")
	require.Zero(t, l.Run().Status)

	mirrors := releasedDocuments(t, "mirrors.yaml")
	assert.Len(t, l.Writes(), len(mirrors))
	for _, document := range mirrors {
		decoded, kind, err := scheme.Codecs.UniversalDeserializer().Decode([]byte(document), nil, nil)
		r.Must(err)
		want := FromAPI(decoded)
		have := r.As(Kind(kind.Kind)).Get(want.Key())
		require.NotNil(t, have, want.Key())
		assert.Equal(t, want.Type, have.Type, want.Key())
		assert.Equal(t, want.Data, have.Data, want.Key())
		assert.Equal(t, want.Labels, have.Labels, want.Key())

		// These two differ from run to run.
		want.Annotations[Prefix+"reflected-version"] = r.As(Kind(kind.Kind)).Get(want.Annotation("reflects")).ResourceVersion
		want.Annotations[Prefix+"reflected-at"] = have.Annotation("reflected-at")
		_, err = time.Parse(time.RFC3339, have.Annotation("reflected-at"))
		require.NoError(t, err, want.Key())
		assert.Subset(t, have.Annotations, want.Annotations, want.Key())
		assert.NotContains(t, have.Annotations, "private", want.Key())
	}
}

func TestStoredMarksAndLeaseOpenUnchanged(t *testing.T) {
	r := lease(t)
	createReleased(t, r, "user", "sources.yaml")
	createReleased(t, r, "reflector", "mirrors.yaml")
	createReleased(t, r, "reflector", "leases.yaml")
	leases := r.Client.CoordinationV1().Leases("default")
	leaseRequests := faultproxy.Resource("leases")

	t.Log("a Lease that 0.1.0 gave up is taken, and the mirrors need no write")
	c := r.Start("--leader-elect", "--leader-elect-lease=given-up")
	c.AwaitMetric(float64(len(releasedDocuments(t, "mirrors.yaml"))), "reflector_mirrors", "state=synced")
	c.AwaitIdle()
	assert.Empty(t, c.Writes())
	c.Stop()

	t.Log("one that it holds is left alone, until it runs out")
	c = r.Link().Launch(append(shortTimers, "--leader-elect")...)
	r.Until("the Lease was read twice", func() bool {
		return c.Proxy.Count(leaseRequests.And(faultproxy.Verb("get"))) > 1
	})
	require.Zero(t, c.Proxy.Count(leaseRequests.And(faultproxy.Verb("create", "update"))))
	held, err := leases.Get(t.Context(), "reflector", metav1.GetOptions{})
	r.Must(err)
	held.Spec.LeaseDurationSeconds = new(int32(1)) // To spare the wait.
	_, err = leases.Update(t.Context(), held, metav1.UpdateOptions{})
	r.Must(err)
	c.AwaitMetric(1, "reflector_leader")

	t.Log("the marks still say what was copied, and which mirrors are automatic")
	for _, kind := range Kinds {
		r := r.As(kind)
		r.Change("vault/settings", Unannotate("reflection-labels"), Unannotate("reflection-labels-included"),
			Unannotate("reflection-annotations"), Unannotate("reflection-annotations-included"))
		r.AwaitThat("app/shared", func(o *Object) bool { return len(o.Labels) == 0 && o.Annotations["owner"] == "" })
		r.Delete("vault/settings")
		r.AwaitGone("app/shared")
	}
	r.Delete("vault/db")
	r.AwaitCopies("db", "")
	c.AwaitIdle()
	assert.NotNil(t, r.Get("ops/database"))
	assert.NotNil(t, r.As(ConfigMap).Get("ops/pulled"))
}

type releasedSetting struct{ Flag, Variable, Value, Bad string }

func TestReleasedSettingsTakeEffect(t *testing.T) {
	t.Parallel()
	// emberstack's variables stand in for some of the others.
	upstream := map[string]releasedSetting{
		"--log-level":           {Variable: "ES_Serilog__MinimumLevel__Default", Value: "Warning"},
		"--excluded-namespaces": {Variable: "ES_Reflector__Watcher__ExcludedNamespaces", Value: "excl*"},
		"--watch-timeout":       {Variable: "ES_Reflector__Watcher__Timeout", Value: "2"},
	}
	for _, way := range []string{"flags", "variables", "upstream's variables"} {
		t.Run(way, func(t *testing.T) {
			r := lease(t)
			r.Namespaces("excluded", "unwatched")
			r.Create("vault/db", Value("one"), PushedTo("app,ops,unwatched"))
			r.Create("excluded/ignored", PushedTo("app"))
			r.Create("app/no-source", PushedTo("vault"))
			r.Create("vault/warned", Annotate("reflection-allowed", "maybe"))

			l := r.Link()
			config, err := clientcmd.LoadFromFile(l.Kubeconfig)
			r.Must(err)
			config.CurrentContext = ""
			if way == "upstream's variables" {
				config.Clusters["reflector-test"].CertificateAuthorityData = r.Cluster.Config.CAData // Not the proxy's.
				l.Env = append(l.Env, "ES_Ignite__KubernetesClient__SkipTlsVerify=true")
			}
			r.Must(clientcmd.WriteToFile(*config, l.Kubeconfig))

			listen := cluster.FreeAddress()
			pprof := cluster.FreeAddress()
			fill := strings.NewReplacer("$KUBECONFIG", l.Kubeconfig, "$LISTEN", listen, "$PPROF", pprof)
			cmd := l.Command()
			cmd.Env = append(cmd.Env, "KUBECONFIG="+os.DevNull)
			for _, s := range releasedYAML[[]releasedSetting](t, "settings.yaml") {
				if other, ok := upstream[s.Flag]; ok && way == "upstream's variables" {
					s = other
				}
				if value := fill.Replace(s.Value); way == "flags" {
					cmd.Args = append(cmd.Args, s.Flag+"="+value)
				} else {
					cmd.Env = append(cmd.Env, s.Variable+"="+value)
				}
			}
			c := l.Adopt(cmd, listen)
			c.AwaitReady() // So --kubeconfig, --context and --listen work.

			r.Await("app/db", "one")
			c.AwaitResyncs(1)
			assert.Equal(t, []string{"create app"}, c.Writes(), "the limits on namespaces")
			c.AwaitLine(`"level":"WARN"`, "vault/warned")
			assert.Empty(t, c.Lines("INFO"), "--log-level")
			assert.Zero(t, c.Proxy.Count(faultproxy.Resource("configmaps")), "--kinds")
			assert.Equal(t, "2", c.Proxy.Requests(faultproxy.Watches("secrets"))[0].Query.Get("timeoutSeconds"),
				"--watch-timeout")
			held, err := r.Client.CoordinationV1().Leases("ops").Get(t.Context(), "other", metav1.GetOptions{})
			r.Must(err)
			assert.Less(t, *held.Spec.LeaseDurationSeconds, int32(15), "a short --stale-after shortens the Lease")
			profiler := *c
			profiler.Address = pprof
			for _, path := range []string{"", "heap", "trace?seconds=0.01"} {
				profiler.AwaitStatus("/debug/pprof/"+path, http.StatusOK)
			}
			c.Stop()
			// The pool does not look for Leases here.
			r.Must(r.Client.CoordinationV1().Leases("ops").Delete(t.Context(), held.Name, metav1.DeleteOptions{}))
		})
	}
}

func TestReleasedExitStatusesOfTheController(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("one"), PushedTo("app"))
	l := r.Link()
	mend := l.Proxy.Inject(faultproxy.Writes, faultproxy.Refuse(http.StatusForbidden, ""))
	assert.Equal(t, 1, l.Run("--once").Status)
	mend()
	assert.Zero(t, l.Run("--once", "--watch-timeout=59s").Status,
		"the longest that the default --stale-after of 0.1.0 allowed")

	// A bad value is refused, which also shows that its variable is read.
	env := l.Env
	for _, s := range releasedYAML[[]releasedSetting](t, "settings.yaml") {
		if s.Bad != "" {
			l.Env = slices.Concat(env, []string{s.Variable + "=" + s.Bad})
			result := l.Run("--listen=127.0.0.1:0")
			assert.Equal(t, 2, result.Status, s.Variable)
			assert.Contains(t, result.Stderr, s.Flag)
		}
	}
}

// provokeReleasedWarnings starts a controller on a cluster that has something for each Warning and each metric.
func provokeReleasedWarnings(t *testing.T) (*Rig, *Controller) {
	t.Helper()
	r := dedicated(t)
	r.InstallCRDs("certificates")
	createReleased(t, r, "user", "mistakes.yaml")
	r.Create("vault/temporary", TLS(r.KeyPair("cert-manager.local", nextYear)), PushedTo("app"))
	r.Create("vault/refused", PushedTo("ops"))
	r.Create("vault/contested", Value("one"), PushedTo("app"))
	l := r.Link()
	l.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("ops")), faultproxy.Refuse(http.StatusForbidden, ""))
	mend := l.Proxy.Inject(faultproxy.Watches("configmaps"), faultproxy.Answer(http.StatusServiceUnavailable, 0))
	c := l.Launch()
	r.Until("a watch has failed", func() bool {
		return c.Proxy.Count(faultproxy.Status(http.StatusServiceUnavailable)) > 0
	})
	mend()
	c.AwaitReady()
	for range 4 {
		r.Await("app/contested", "one")
		r.Change("app/contested", Value("other"))
	}
	return r, c
}

// warningLines lists the Warnings as events.txt does.
func warningLines(r *Rig) (lines []string) {
	events, err := r.Client.CoreV1().Events("").List(r.Ctx(),
		metav1.ListOptions{FieldSelector: "source=reflector,type=Warning"})
	r.Must(err)
	for _, event := range events.Items {
		o := event.InvolvedObject
		lines = append(lines, fmt.Sprintf("%s %s %s/%s", event.Reason, o.Kind, o.Namespace, o.Name))
	}
	return lines
}

// seriesLines lists the series as metrics.txt does.
func seriesLines(metrics Metrics) (lines []string) {
	for name, family := range metrics {
		for _, series := range family.GetMetric() {
			fields := []string{name, strings.ToLower(family.GetType().String())}
			for _, label := range series.GetLabel() {
				value := label.GetValue()
				if slices.Contains([]string{"host", "version", "go_version"}, label.GetName()) {
					value = "*"
				}
				fields = append(fields, label.GetName()+"="+value)
			}
			lines = append(lines, strings.Join(fields, " "))
		}
	}
	return lines
}

func TestReleasedEventsMetricsAndRoutes(t *testing.T) {
	r, c := provokeReleasedWarnings(t)
	awaitAll := func(name string, list func() []string) {
		r.Eventually(func() error {
			have := list()
			if lost := slices.DeleteFunc(releasedLines(t, name),
				func(line string) bool { return slices.Contains(have, line) }); len(lost) > 0 {
				return fmt.Errorf("of %s, these are missing: %q", name, lost)
			}
			return nil
		})
	}
	awaitAll("events.txt", func() []string { return warningLines(r) })
	awaitAll("metrics.txt", func() []string { return seriesLines(c.Metrics()) })
	for _, route := range releasedLines(t, "routes.txt") {
		c.AwaitStatus(route, http.StatusOK)
	}
}

// readerOfReleasedStates fills the cluster so that the commands give every field.
func readerOfReleasedStates(r *Rig) *Link {
	expiry := time.Date(2100, 1, 1, 0, 0, 0, 0, time.UTC)
	automatic := Annotate("auto-reflects", "True")
	r.Create("vault/site", TLS(r.KeyPair("site", expiry)), Pushed, Annotate("reflection-auto-namespaces", "app,ops"))
	r.Create("app/site", TLS(r.KeyPair("site", expiry.AddDate(-1, 0, 0))), Reflects("vault/site"), automatic)
	r.Create("app/orphan", Reflects("vault/orphan"), automatic)
	r.Create("app/stub", Reflects("vault/missing"))
	r.Create("vault/typo", Annotate("reflection-allowed", "maybe"))
	r.As(ConfigMap).Create("vault/settings", Value("one"), PushedTo("app"))
	r.As(ConfigMap).Create("app/settings", Value("one"), Reflects("vault/settings"), automatic,
		Annotate("reflected-version", "1"))
	return reader(r)
}

func TestReleasedCommandsGiveTheSameStatusAndJSON(t *testing.T) {
	l := readerOfReleasedStates(lease(t))
	env := l.Env
	for _, want := range releasedYAML[[]struct {
		Run    string
		Env    []string
		Status int
		JSON   json.RawMessage
	}](t, "commands.yaml") {
		l.Env = slices.Concat(env, want.Env)
		result := l.Run(strings.Fields(strings.ReplaceAll(want.Run, "$KUBECONFIG", l.Kubeconfig))...)
		assert.Equal(t, want.Status, result.Status, "%s: %s", want.Run, result.Stderr)
		assert.Equal(t, want.Status == 2, result.Stdout == "", "%s: only an error prints nothing", want.Run)
		if want.JSON != nil {
			assert.Empty(t, LostFromJSON("", want.JSON, []byte(result.Stdout)), "%s: %s", want.Run, result.Stdout)
		}
	}
}
