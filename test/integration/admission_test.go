package integration

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	admissionv1 "k8s.io/api/admissionregistration/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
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
	r.Until("the Event is renewed", func() bool {
		return c.Proxy.Count(faultproxy.Resource("events").And(faultproxy.Verb("patch"))) > 0
	})
	assert.Len(t, r.Warnings("app/db"), 1)
}

func TestWebhookThatHangsHoldsUpOnlyItsOwnMirror(t *testing.T) {
	r := dedicated(t)
	r.Relabel("ops", "webhook=true")
	r.HangingWebhook("ops", admissionv1.Fail)

	c := r.Start("--stale-after=8s")
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	r.Await("app/db", "one")
	r.AwaitWarning("vault/db", "WriteFailed: in ops:", "webhook")
	assert.Empty(t, c.Lines("pausing writes"))
}

func TestWriteThatTheServerCutsAtItsTimeoutPausesNoOtherWrite(t *testing.T) {
	r := lease(t)
	l := r.Link()
	l.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("ops")), faultproxy.ResetAtTimeout)
	c := l.Launch("--stale-after=8s")
	r.Create("vault/db", Value("one"), PushedTo("app,ops"))
	r.Await("app/db", "one")
	r.AwaitWarning("vault/db", "WriteFailed: in ops:", "504")
	assert.Empty(t, c.Lines("pausing writes"))
}
