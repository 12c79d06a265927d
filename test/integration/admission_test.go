package integration

import (
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/faultproxy"
	. "github.com/reflector/reflector/test/rig"
)

const denial = `admission webhook "policy.example.com" denied the request: no`

func TestWebhookIsARefusalWhateverItsCode(t *testing.T) {
	r := lease(t)
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	l := r.Link()
	l.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("app")), faultproxy.Refuse(http.StatusNotFound, denial))
	l.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("ops")), faultproxy.Refuse(http.StatusConflict, denial))
	assert.Equal(t, 1, l.Run("--once").Status)
	r.AwaitWarning("vault/db", "WriteFailed: in app:", "404")
	r.AwaitWarning("vault/db", "WriteFailed: in ops:", "409")
}

func TestRefusedDeletionOfAnOrphanWarnsOnTheMirrorForAsLongAsItLasts(t *testing.T) {
	r := lease(t)
	r.Create("app/db", Reflects("vault/db"), Annotate("auto-reflects", "True"))
	l := r.Link()
	l.Proxy.Inject(faultproxy.Writes, faultproxy.Refuse(http.StatusForbidden, denial))
	c := l.Launch("--watch-timeout=1s", "--stale-after=1200ms")
	r.AwaitWarning("app/db", "WriteFailed: cannot delete secrets", "policy.example.com")
	r.Until("the Event is renewed", func() bool { return c.Proxy.Count(faultproxy.Resource("events").And(faultproxy.Verb("patch"))) > 0 })
	assert.Len(t, r.Warnings("app/db"), 1)
}

func TestWebhookThatHangsHoldsUpOnlyItsOwnMirror(t *testing.T) {
	r := dedicated(t)
	webhook := httptest.NewTLSServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(io.Discard, request.Body)
		<-request.Context().Done()
	}))
	defer webhook.Close()
	defer webhook.CloseClientConnections()
	_, err := r.Client.AdmissionregistrationV1().ValidatingWebhookConfigurations().Create(t.Context(), &admissionv1.ValidatingWebhookConfiguration{
		ObjectMeta: metav1.ObjectMeta{Name: "slow"},
		Webhooks: []admissionv1.ValidatingWebhook{{
			Name: "slow.example.com", TimeoutSeconds: new(int32(30)), SideEffects: new(admissionv1.SideEffectClassNone), AdmissionReviewVersions: []string{"v1"},
			ClientConfig:      admissionv1.WebhookClientConfig{URL: &webhook.URL, CABundle: pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: webhook.Certificate().Raw})},
			NamespaceSelector: &metav1.LabelSelector{MatchLabels: map[string]string{"kubernetes.io/metadata.name": "ops"}},
			Rules: []admissionv1.RuleWithOperations{{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"secrets"}},
			}},
		}},
	}, metav1.CreateOptions{})
	r.Must(err)
	r.Until("the webhook is in force", func() bool {
		return r.Client.CoreV1().RESTClient().Post().Namespace("ops").Resource("secrets").Param("dryRun", "All").Param("timeout", "1s").
			Body((&Object{ObjectMeta: metav1.ObjectMeta{Name: "probe"}}).API(Secret)).Do(t.Context()).Error() != nil
	})

	c := r.Start("--stale-after=24s")
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	r.Await("app/db", "one")
	r.AwaitWarning("vault/db", "WriteFailed: in ops:", "webhook")
	assert.Empty(t, c.Lines("pausing writes"))
}

func TestWriteThatTheServerCutsAtItsTimeoutPausesNoOtherWrite(t *testing.T) {
	r := lease(t)
	l := r.Link()
	l.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("ops")), faultproxy.ResetAtTimeout)
	c := l.Launch("--stale-after=24s")
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	r.Await("app/db", "one")
	r.AwaitWarning("vault/db", "WriteFailed: in ops:", "504")
	assert.Empty(t, c.Lines("pausing writes"))
}
