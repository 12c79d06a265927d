//go:build chart

package upgrade

// This test brings about the same troubles under an earlier release and under today's, and compares what they report.

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

// lintReasons are never sent as Events. TestCommandsAnswerAsTheyDid sees those.
var lintReasons = []string{"InvalidFile", "NotChecked"}

func TestEventsMetricsAndRoutesStay(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		r := pool.UseUp(t, today.binary)
		r.InstallCRDs("certificates")
		r.Namespace("altered", Label("webhook", "true"))
		r.MutatingWebhook("altered", `[{"op":"add","path":"/data/added","value":"eA=="}]`)
		r.RemoveNamespace("altered")
		manual := old.manual(t)
		var reasons, metrics []string
		for _, row := range tableRows(t, manual, "Reason") {
			reasons = append(reasons, missing(codeWords(row[0]), lintReasons)...)
		}
		for _, row := range tableRows(t, manual, "Metric | Labels") {
			metrics = append(metrics, codeWords(row[0])...)
		}
		routes := findAll("`(/(?:health|ready|live|metrics)[a-z/]*)`", manual)
		assert.NotEmpty(t, routes)

		t.Log("the earlier release shows all that it documents")
		c := provoke(t, old.on(r), old)
		oldEvents := awaitAll(r, reasons, func() []string { return events(r) })
		oldSeries := awaitAll(r, metrics, func() []string { return series(c.Metrics()) })
		c.Kill()
		r.DeleteCertificate("app/claimed")
		r.Empty()

		t.Log("and so does today's")
		c = provoke(t, r, old)
		awaitAll(r, oldEvents, func() []string { return events(r) })
		awaitAll(r, oldSeries, func() []string { return series(c.Metrics()) })
		for _, route := range routes {
			c.AwaitStatus(route, http.StatusOK)
		}
	})
}

// Not every value of a label can be brought about, so this test compares the two manuals.
func TestDocumentedLabelValuesStay(t *testing.T) {
	eachRelease(t, func(t *testing.T, old release) {
		now := codeWords(today.read(t, "docs/controller.md"))
		for _, row := range tableRows(t, old.manual(t), "Metric | Labels") {
			assert.Empty(t, missing(codeWords(strings.Join(row, "")), now), row[0])
		}
	})
}

// awaitAll waits until each wanted text is a line of the list, or the first word of one. It returns that list.
func awaitAll(r *Rig, want []string, list func() []string) (lines []string) {
	r.T.Helper()
	r.Eventually(func() error {
		lines = list()
		firstWords := findAll(`(?m)^(\S+)`, strings.Join(lines, "\n"))
		if lost := missing(want, slices.Concat(lines, firstWords)); len(lost) > 0 {
			return fmt.Errorf("these are missing: %q", lost)
		}
		return nil
	})
	return lines
}

// events lists the controller's Events, each by its reason, its type and its object.
func events(r *Rig) (lines []string) {
	list, err := r.Client.CoreV1().Events("").List(r.Ctx(), metav1.ListOptions{FieldSelector: "source=reflector"})
	r.Must(err)
	for _, event := range list.Items {
		o := event.InvolvedObject
		lines = append(lines, fmt.Sprintf("%s %s %s %s/%s", event.Reason, event.Type, o.Kind, o.Namespace, o.Name))
	}
	return lines
}

// unsteadyLabels have values that depend on the run, or on the requests that a release happens to make.
var unsteadyLabels = []string{"host", "version", "go_version", "code", "method", "verb", "reason"}

// series lists each series by its name, its type and its labels.
func series(metrics Metrics) (lines []string) {
	for name, family := range metrics {
		for _, one := range family.GetMetric() {
			fields := []string{name, family.GetType().String()}
			for _, label := range one.GetLabel() {
				// That series is there only while a queue has a delayed item.
				comesAndGoes := name == "reflector_next_retry_timestamp_seconds"
				if comesAndGoes || slices.Contains(unsteadyLabels, label.GetName()) {
					fields = append(fields, label.GetName())
				} else {
					fields = append(fields, label.GetName()+"="+label.GetValue())
				}
			}
			lines = append(lines, strings.Join(fields, " "))
		}
	}
	return lines
}

// provoke starts the rig's binary, and gives it a cause for each Event and each metric that the release documents.
func provoke(t *testing.T, r *Rig, documented release) *Controller {
	t.Helper()
	r.Namespaces("vault", "app", "ops")
	plantMistakes(r)
	var flags []string
	if documented.has("0.2.0") {
		clusters := filepath.Join(t.TempDir(), "clusters")
		r.WriteClusters(clusters, map[string]*Link{"edge": lease(t).Link()})
		flags = []string{
			"--clusters-kubeconfig=" + clusters, "--cluster-name=hub", "--source-namespaces=vault,app",
			"--mass-delete-grace=1h", "--mass-delete-threshold=2",
		}
		plantLaterMistakes(r)
	}

	l := r.Link()
	l.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("ops")), faultproxy.Refuse(http.StatusForbidden, ""))
	mend := l.Proxy.Inject(faultproxy.Watches("configmaps"), faultproxy.Answer(http.StatusServiceUnavailable, 0))
	c := l.Launch(flags...)
	unavailable := faultproxy.Status(http.StatusServiceUnavailable)
	r.Until("a watch has failed", func() bool { return l.Proxy.Count(unavailable) > 0 })
	mend()
	c.AwaitReady()

	for range 4 {
		r.Await("app/contested", "one")
		r.Change("app/contested", Value("other"))
	}
	if documented.has("0.2.0") {
		r.Change("vault/opened", Unannotate("reflection-allowed-namespaces"))
		r.AwaitCopies("many", "one", "app", "default")
		r.Delete("vault/many")
		r.Await("lonely/deleted", "one")
		r.Delete("vault/deleted")
		r.Await("kube-public/stuck", "one")
		r.Change("kube-public/stuck", Finalizers("example.com/stuck"))
		r.Delete("vault/stuck")
	}
	return c
}

func plantMistakes(r *Rig) {
	r.Create("vault/invalid", Annotate("reflection-allowed", "maybe"))
	r.Create("vault/unknown", Annotate("reflection-allowwed", "true"))
	r.Create("vault/suspicious", AllowedIn("team-*"))
	r.Namespace(strings.Repeat("a", 55))
	r.Create("vault/slow", PushedTo(`(a|aa|a?a)+\1(?<=b)`))
	r.Create("app/taken")
	r.Create("vault/taken", Value("one"), PushedTo("app"))
	r.Create("app/unavailable", Reflects("vault/missing"))
	r.Create("app/cycle", Reflects("app/cycle"))
	r.As(ConfigMap).Create("vault/kube-root-ca.crt", PushedTo("app"))
	r.Create("app/immutable", Reflects("vault/taken"), Immutable)
	r.Create("app/mistyped", Reflects("vault/taken"), Type("example.com/other"))
	r.Create("vault/conflict", WithData(Data{"a": "one", "b": "two"}), PushedTo("app"),
		Annotate("reflection-auto-key-mapping", "a:b"))
	r.Create("vault/keyless", Value("one"), PushedTo("app"), Annotate("reflection-keys", "value,missing"))
	r.Create("vault/refused", PushedTo("ops"))
	r.Create("vault/contested", Value("one"), PushedTo("app"))

	claim := NewCertificate("app/claimed")
	claim.Annotations = map[string]string{Prefix + "reflection-allowed": "true"}
	r.CreateCertificate(claim)
	r.Create("vault/claimed", PushedTo("app"))
	r.Create("vault/temporary", TLS(r.KeyPair("cert-manager.local", time.Now().AddDate(1, 0, 0))), PushedTo("app"))
}

// plantLaterMistakes is for what came with 0.2.0.
func plantLaterMistakes(r *Rig) {
	r.Create("vault/private", setKey(corev1.TLSPrivateKeyKey, "key"), setKey("ca.crt", "ca"), AllowedIn("app"),
		Annotate("reflection-configmap-keys", "ca.crt,tls.key"), Annotate("reflection-auto-configmap", "private"))
	r.Create("vault/far", Value("one"), PushedTo("app"), InClusters("edge,nowhere"))
	r.Create("vault/large", Value(strings.Repeat("x", 600<<10)), PushedTo("app"),
		Annotate("reflection-auto-key-mapping", "value:a,value:b"))
	r.Namespace("altered", Label("webhook", "true"))
	r.Create("vault/altered", Value("one"), PushedTo("altered"))
	r.Create("vault/opened", Value("one"), AllowedIn("app"))
	r.Create("vault/many", Value("one"), PushedTo("app,default"))
	// Today also counts the deletions in one namespace as many, so these two are kept apart from all others.
	r.Namespace("lonely")
	r.Create("vault/deleted", Value("one"), PushedTo("lonely"))
	r.Create("vault/stuck", Value("one"), PushedTo("kube-public"))
}
