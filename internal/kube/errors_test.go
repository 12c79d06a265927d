package kube

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

func statusError(code int32, reason metav1.StatusReason, kind, name, message string) error {
	details := &metav1.StatusDetails{Kind: kind, Name: name}
	return &apierrors.StatusError{ErrStatus: metav1.Status{Code: code, Reason: reason, Details: details, Message: message}}
}

// A 404 that is believed deletes mirrors, so it must be the API server's own, and about the very object.
func TestWhichAnswersAreBelieved(t *testing.T) {
	get := Request{Verb: "get", Resource: "secrets", Name: "db"}
	create := Request{Verb: "create", Resource: "secrets", Name: "db"}
	list := Request{Verb: "list", Resource: "certificates"}
	notFound := func(kind, name string) error { return statusError(404, metav1.StatusReasonNotFound, kind, name, "") }
	conflict := func(kind, name string) error { return statusError(409, metav1.StatusReasonConflict, kind, name, "") }
	// client-go makes up a status, with the request's own name, for an answer that has none.
	noStatus := func(code int, name string) error {
		return apierrors.NewGenericServerResponse(code, "GET", schema.GroupResource{Resource: "secrets"}, name,
			"<h1>", 0, true)
	}
	byWebhook := statusError(404, metav1.StatusReasonNotFound, "secrets", "db",
		`admission webhook "a.example.com" denied it`)

	for name, row := range map[string]struct {
		request Request
		answer  error
		want    Class
		// outdated is set if a write takes the answer to mean that the object has changed.
		outdated bool
	}{
		"404 for the object":         {get, notFound("secrets", "db"), NotFound, true},
		"404 for another name":       {get, notFound("secrets", "other"), NotAPIServer, false},
		"404 for another resource":   {get, notFound("clusters", "db"), NotAPIServer, false},
		"404 for nothing":            {get, notFound("", ""), NotAPIServer, false},
		"404 that is no status":      {get, noStatus(404, "db"), NotAPIServer, false},
		"404 of a webhook":           {create, byWebhook, Denied, false},
		"404 for a read's namespace": {get, notFound("namespaces", "app"), NotAPIServer, false},
		"404 for a create's":         {create, notFound("namespaces", "app"), NotFound, true},
		"404 for a missing resource": {list, noStatus(404, ""), NotFound, true},
		"404 for a name, on a list":  {list, notFound("clusters", "c-1"), NotAPIServer, false},

		"409 for the object":    {create, conflict("secrets", "db"), Denied, true},
		"409 that names a kind": {create, conflict("Secret", "db"), Denied, true},
		"409 for another name":  {create, conflict("secrets", "other"), NotAPIServer, false},

		"410 for an old version": {list, statusError(410, metav1.StatusReasonExpired, "", "", ""), Expired, false},
		"410 for one object":     {get, statusError(410, metav1.StatusReasonExpired, "", "", ""), NotAPIServer, false},
		"403 of the API server":  {list, statusError(403, metav1.StatusReasonForbidden, "", "", ""), Forbidden, false},
		"403 of a gateway":       {list, noStatus(403, ""), NotAPIServer, false},
	} {
		err := row.request.Explain(row.answer)
		assert.Equal(t, row.want, err.Class, name)
		assert.Equal(t, row.outdated, Outdated(err), name)
	}
}

func TestWhichResponsesPassTheGuard(t *testing.T) {
	const secret = `{"apiVersion": "v1", "kind": "Secret"}`
	for name, row := range map[string]struct {
		status               int
		contentType, body    string
		audited, auditedOnce bool
		passes               bool
	}{
		"an object":                            {200, "application/json", secret, true, true, true},
		"any other JSON":                       {200, "application/json", "{}", true, true, false},
		"a login page":                         {200, "text/html", "<h1>", false, true, false},
		"the API server's 404":                 {404, "text/plain", "", true, true, true},
		"a 404 that lacks the usual header":    {404, "text/plain", "", false, true, false},
		"a 404 behind a proxy that strips all": {404, "text/plain", "", false, false, true},
	} {
		guard := responseGuard{auditIDSeen: new(atomic.Bool)}
		guard.auditIDSeen.Store(row.auditedOnce)
		response := &http.Response{
			StatusCode: row.status,
			Header:     http.Header{"Content-Type": {row.contentType}},
			Body:       io.NopCloser(strings.NewReader(row.body)),
		}
		if row.audited {
			response.Header.Set("Audit-Id", "1")
		}
		err := guard.check(httptest.NewRequestWithContext(t.Context(), http.MethodGet, "/", nil), response)
		assert.Equal(t, row.passes, err == nil, name)
	}
}
