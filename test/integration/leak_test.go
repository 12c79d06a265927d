package integration

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/reflector/reflector/test/harness/faultproxy"
	. "github.com/reflector/reflector/test/harness/rig"
)

const planted = "hunter2-planted-value"

func assertNoLeak(t *testing.T, where, text string) {
	t.Helper()
	assert.NotContains(t, text, planted[:12], where)
	assert.NotContains(t, text, base64.StdEncoding.EncodeToString([]byte(planted[:12])), where)
	assert.NotContains(t, text, fmt.Sprintf("%d", []byte(planted))[1:30], where)
}

func TestSecretValuesNeverLeak(t *testing.T) {
	r := lease(t)
	r.Namespaces("webhook", "invalid", "broken", "busy")
	c := r.Start("--log-level=debug")
	echo := planted + " " + base64.StdEncoding.EncodeToString([]byte(planted))
	refuse := func(namespace string, status int, message string) {
		c.Proxy.Inject(faultproxy.Writes.And(faultproxy.In(namespace)), faultproxy.Refuse(status, message))
	}
	refuse("webhook", http.StatusForbidden, `admission webhook "policy.example.com" denied the request: `+echo)
	refuse("invalid", http.StatusUnprocessableEntity, "data[value]: Invalid value: "+echo)
	refuse("broken", http.StatusInternalServerError, echo)
	c.Proxy.Inject(faultproxy.Writes.And(faultproxy.In("busy")),
		faultproxy.Refuse(http.StatusServiceUnavailable, echo).Once())
	c.Proxy.Inject(faultproxy.Verb("watch"), faultproxy.Refuse(http.StatusInternalServerError, echo).Once())
	c.Proxy.Inject(faultproxy.Watches("secrets"), faultproxy.Abort)

	secret := []Edit{Value(planted), Note(lastApplied, echo)}
	r.Create("ops/db", secret...)
	r.Create("app/frozen", Reflects("vault/db"), Value(planted+"-old"), Immutable)
	r.Create("app/typed", Reflects("vault/docker"), Type(corev1.SecretTypeDockerConfigJson), WithData(dockerConfig))
	r.Create("vault/docker", Allowed, WithData(Data{corev1.DockerConfigJsonKey: planted}))
	r.Create("vault/db", append(secret, PushedTo("app,ops,webhook,invalid,broken,busy,*"))...)

	r.Await("app/db", planted)
	r.Await("busy/db", planted)
	c.AwaitWarning("vault/db", "in webhook:", `admission webhook "policy.example.com"`)
	c.AwaitWarning("vault/db", "in invalid:", "422")
	c.AwaitWarning("vault/db", "in broken:", "500")
	c.AwaitWarning("app/typed", "WriteFailed", "422")
	c.AwaitWarning("app/frozen", "MirrorImmutable")
	assert.NotContains(t, r.Get("app/db").Annotations, lastApplied)

	events, err := r.Client.CoreV1().Events("").List(r.Ctx(), metav1.ListOptions{})
	r.Must(err)
	assertNoLeak(t, "Events", events.String())
	assertNoLeak(t, "metrics", c.AwaitStatus("/metrics", http.StatusOK))
	c.Stop()
	assertNoLeak(t, "log", c.Log())
	assert.NotEmpty(t, c.Lines("level=DEBUG"))
}
