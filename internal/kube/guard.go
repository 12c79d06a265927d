package kube

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"strings"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// responseGuard stands between client-go and the network. It keeps client-go from
// retrying on its own, and from taking a gateway's answer for the API server's.
type responseGuard struct {
	next http.RoundTripper
	// auditIDSeen is set once any answer had the Audit-Id header, which the API server
	// always sends. Until then, a proxy may be stripping it.
	auditIDSeen *atomic.Bool
}

// opaqueError hides a network error from client-go. Given a reset connection, that
// would retry a watch ten times, and then return an empty one with no error.
type opaqueError struct{ cause error }

func (opaqueError) Error() string { return "the request failed" }

func (g responseGuard) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := g.next.RoundTrip(request)
	if err == nil {
		err = g.check(request, response)
		if err == nil {
			return response, nil
		}
		_ = response.Body.Close()
	}
	return nil, opaqueError{err}
}

func (g responseGuard) check(request *http.Request, response *http.Response) error {
	audited := response.Header.Get("Audit-Id") != ""
	if audited {
		g.auditIDSeen.Store(true)
	}
	switch status, retryAfter := response.StatusCode, response.Header.Get("Retry-After"); {
	case status >= http.StatusTooManyRequests && retryAfter != "":
		// client-go would retry each such request ten times on its own. As an
		// error, it reaches a caller that can pause all of its requests at once.
		seconds, _ := strconv.Atoi(retryAfter)
		return apierrors.NewGenericServerResponse(status, request.Method, schema.GroupResource{}, "", "", seconds, false)
	case status == http.StatusNotFound && request.Method == http.MethodGet && !audited && g.auditIDSeen.Load():
		// For a resource that is not installed, the API server's 404 is plain text, like a gateway's.
		return foreignAnswer(status)
	case status < http.StatusMultipleChoices:
		return checkBody(request, response)
	default:
		return nil
	}
}

// checkBody refuses a success that is not a Kubernetes answer. client-go would
// decode any JSON, such as {}, into an empty object or an empty list.
func checkBody(request *http.Request, response *http.Response) error {
	if limit, ok := request.Context().Value(maxBytesKey{}).(int64); ok {
		response.Body = &limitedBody{response.Body, limit}
	}
	contentType := response.Header.Get("Content-Type")
	switch watch := request.URL.Query().Has("watch"); {
	case strings.HasPrefix(contentType, runtime.ContentTypeProtobuf):
		if watch {
			response.Body = &frameGuard{ReadCloser: response.Body}
		}
		return nil
	case !strings.HasPrefix(contentType, runtime.ContentTypeJSON):
		return foreignAnswer(response.StatusCode)
	case watch:
		return nil
	}
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	var object metav1.TypeMeta
	if json.Unmarshal(body, &object) != nil || object.Kind == "" || object.APIVersion == "" {
		return foreignAnswer(response.StatusCode)
	}
	_ = response.Body.Close()
	response.Body = io.NopCloser(bytes.NewReader(body))
	return nil
}
