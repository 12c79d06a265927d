package faultproxy

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestRequestIsReadInKubernetesTerms(t *testing.T) {
	for line, want := range map[string]string{
		"GET /api/v1/namespaces/app/secrets/db":       "get secrets app db",
		"PUT /api/v1/namespaces/app/secrets/db":       "update secrets app db",
		"GET /api/v1/secrets?watch=true":              "watch secrets  ",
		"GET /apis/cert-manager.io/v1/certificates":   "list certificates  ",
		"DELETE /api/v1/namespaces/app":               "delete namespaces app app",
		"POST /api/v1/namespaces/app/secrets?dryRun=": "create secrets app db",
	} {
		method, target, _ := strings.Cut(line, " ")
		body := strings.NewReader(`{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}}`)
		r := parseRequest(httptest.NewRequestWithContext(t.Context(), method, target, body))
		assert.Equal(t, want, strings.Join([]string{r.Verb, r.Resource, r.Namespace, r.Name}, " "))
		assert.Equal(t, method == http.MethodPut, Writes(r), line)
	}
}

func TestFaultStrikesOnlyItsMatchAndUntilItsEnd(t *testing.T) {
	var p Proxy
	status := func(namespace string) int { return p.take(Request{Namespace: namespace}, Fault.onRequest).status }
	p.Inject(In("app"), Answer(http.StatusGone, 0).Once())
	end := p.Inject(In("app"), Answer(http.StatusForbidden, 0))
	assert.Equal(t, []int{0, 410, 403, 403}, []int{status("ops"), status("app"), status("app"), status("app")})
	end()
	assert.Zero(t, status("app"))
}
