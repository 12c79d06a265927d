package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"syscall"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Class is a way to fail. It is also a metric label.
type Class string

// The ways in which a request fails.
const (
	Unauthorized Class = "unauthorized"
	Forbidden    Class = "forbidden"
	NotFound     Class = "not_found"
	Expired      Class = "expired"
	Throttled    Class = "throttled"
	Unavailable  Class = "unavailable"
	ServerError  Class = "server_error"
	Rejected     Class = "rejected"
	Refused      Class = "connection_refused"
	Network      Class = "network"
	Timeout      Class = "timeout"
	Broken       Class = "broken_stream"
)

// Errors that callers find for themselves, to pass to Explain.
var (
	ErrNoAnswer   = errors.New("no answer in time")
	ErrEndedEarly = errors.New("the stream ended early")
)

// Error is a failed request. Its text is safe to show: an admission webhook
// can quote a Secret in its refusal, so the server's own words are left out.
type Error struct {
	Class Class
	// RetryAfter is the pause that the server asked for, up to a minute.
	RetryAfter time.Duration

	text  string
	cause error
}

func (e *Error) Error() string { return e.text }
func (e *Error) Unwrap() error { return e.cause }

// ClassOf returns the class of an *Error, or "".
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return ""
}

// General reports whether the failure says something of the server, or of the
// way to it, rather than of one object.
func (c Class) General() bool {
	return c == Unauthorized || c == Throttled || c == Unavailable || c == Refused || c == Network || c == Timeout || c == Broken
}

// Explain classifies the failure of a request.
func Explain(verb, resource string, err error) *Error {
	e := &Error{cause: err}
	var why string
	if status, ok := errors.AsType[*apierrors.StatusError](err); ok {
		e.Class, why = explainStatus(verb, resource, status.ErrStatus)
		if refusers.MatchString(status.ErrStatus.Message) {
			// A webhook picks its own code, and its 404 or 409 says nothing of the object.
			e.cause = nil
		}
		if details := status.ErrStatus.Details; details != nil {
			e.RetryAfter = min(time.Duration(details.RetryAfterSeconds)*time.Second, time.Minute)
		}
	} else {
		e.Class, why = explainTransport(err)
	}
	e.text = fmt.Sprintf("cannot %s %s: %s", verb, resource, why)
	return e
}

func explainTransport(err error) (Class, string) {
	request, sent := errors.AsType[*url.Error](err)
	operation, onSocket := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, ErrNoAnswer), errors.Is(err, context.DeadlineExceeded):
		return Timeout, "the API server gave no answer in time"
	case errors.Is(err, ErrEndedEarly):
		return Broken, ErrEndedEarly.Error()
	case errors.Is(err, syscall.ECONNREFUSED):
		return Refused, "the API server refused the connection"
	case onSocket:
		// Without the local port, so that a repeat reads the same.
		return Network, operation.Op + ": " + operation.Err.Error()
	case sent:
		return Network, request.Err.Error()
	default:
		return Broken, "the answer was cut short or could not be decoded"
	}
}

// refusers picks out of a refusal the name of who refused, which cannot be data.
var refusers = regexp.MustCompile(`^(?:[a-z]+ "[a-z0-9.-]+" is forbidden: |Internal error occurred: )?` +
	`(admission webhook "[a-z0-9.-]+"|failed calling webhook "[a-z0-9.-]+"|ValidatingAdmissionPolicy '[a-z0-9.-]+'|(?:exceeded|status unknown for) quota: [a-z0-9.-]+)`)

func explainStatus(verb, resource string, status metav1.Status) (Class, string) {
	code := fmt.Sprintf("%d %s", status.Code, http.StatusText(int(status.Code)))
	if apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, "ClientWatchDecoding") {
		return Broken, "the stream was cut short or could not be decoded"
	}
	if who := refusers.FindStringSubmatch(status.Message); who != nil {
		return Rejected, code + " (" + who[1] + "); change that rule, or leave the namespace out"
	}
	switch status.Code {
	case http.StatusUnauthorized:
		return Unauthorized, code + "; check the credentials"
	case http.StatusForbidden:
		if strings.Contains(status.Message, " cannot ") || verb == "list" || verb == "watch" {
			return Forbidden, fmt.Sprintf("%s; grant the verb %q on %s", code, verb, resource)
		}
		return Rejected, code
	case http.StatusNotFound:
		return NotFound, code
	case http.StatusGone:
		return Expired, code
	case http.StatusTooManyRequests:
		return Throttled, code
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return Unavailable, code
	case http.StatusGatewayTimeout:
		if apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, metav1.CauseTypeResourceVersionTooLarge) {
			return Expired, code
		}
		return ServerError, code + "; look for a slow admission webhook, or a slow etcd"
	case http.StatusUnprocessableEntity:
		return Rejected, code + "; check that the data suits the mirror's type"
	}
	if status.Code >= http.StatusInternalServerError {
		return ServerError, code
	}
	return Rejected, code
}
