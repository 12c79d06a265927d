package kube

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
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
	// Denied is a refusal by validation, a webhook, a policy or a quota.
	Denied      Class = "rejected"
	ConnRefused Class = "connection_refused"
	Network     Class = "network"
	Timeout     Class = "timeout"
	Broken      Class = "broken_stream"
	// NotAPIServer is an answer from something on the way, such as a gateway.
	NotAPIServer Class = "not_api_server"
	// Behind is an API server, or a watch, that does not keep up with etcd.
	Behind Class = "behind_etcd"
	// WrongCluster is a connection that leads to another cluster than the pinned one.
	WrongCluster Class = "wrong_cluster"
)

// Errors that callers find for themselves, to pass to Explain.
var (
	ErrNoAnswer     = errors.New("no answer in time")
	ErrEndedEarly   = errors.New("the stream ended early")
	ErrServerBehind = errors.New("the API server's cache does not catch up with etcd")
	ErrWatchBehind  = errors.New("the watch does not deliver what etcd holds")
	ErrCacheWrong   = errors.New("the API server's cache has lost changes that etcd holds")
	// ErrWrongAnswer is a success that is about something other than what was asked for.
	ErrWrongAnswer error = foreignAnswer(http.StatusOK)
)

// foreignAnswer is the status code of an answer that is not the API server's.
type foreignAnswer int

func (code foreignAnswer) Error() string {
	return statusLine(int(code)) + ", but not from the API server"
}

func statusLine(code int) string { return fmt.Sprintf("%d %s", code, http.StatusText(code)) }

// Error is a failed request. Its text is safe to show: an admission webhook
// can quote a Secret in its refusal, so the server's own words are left out.
type Error struct {
	Class Class
	// RetryAfter is the pause that the server asked for, up to a minute.
	RetryAfter time.Duration
	// What is what failed, and why. Fix is empty where there is no advice.
	What, Fix string

	cause error
}

func (e *Error) Error() string { return strings.TrimSuffix(e.What+"; "+e.Fix, "; ") }
func (e *Error) Unwrap() error { return e.cause }

// ClassOf returns the class of an *Error, or "".
func ClassOf(err error) Class {
	if e, ok := errors.AsType[*Error](err); ok {
		return e.Class
	}
	return ""
}

// CauseAndFix words any failed request in two parts.
func CauseAndFix(err error) (cause, fix string) {
	const otherwise = "try again"
	if e, ok := errors.AsType[*Error](err); ok {
		return e.What, cmp.Or(e.Fix, otherwise)
	}
	return err.Error(), otherwise
}

// Outdated reports whether a write failed only because the object had changed.
func Outdated(err error) bool {
	return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) || apierrors.IsNotFound(err)
}

// ServerWide reports whether the failure says something of the server, or of the
// way to it, rather than of one object.
func (c Class) ServerWide() bool {
	switch c {
	case Unauthorized, Throttled, Unavailable, ConnRefused, Network, Timeout, Broken, NotAPIServer, WrongCluster:
		return true
	default:
		return false
	}
}

// Transient reports whether the same request may succeed later, with nothing changed.
func (c Class) Transient() bool { return c.ServerWide() || c == ServerError }

// Explain classifies the failure of the request.
func (r Request) Explain(err error) *Error {
	opaque, fromTransport := errors.AsType[opaqueError](err)
	if fromTransport {
		err = opaque.cause
	}
	if failedCheck, ok := errors.AsType[*Error](err); ok && fromTransport {
		return failedCheck // The request was never sent, as the cluster's identity could not be read.
	}
	status, answered := errors.AsType[*apierrors.StatusError](err)
	// A webhook picks its own code, and its 404 or 409 says nothing of the object.
	refused := answered && refusers.MatchString(status.ErrStatus.Message)
	if answered && !refused && !r.believes(status) {
		err = foreignAnswer(status.ErrStatus.Code)
		answered = false
	}

	e := &Error{}
	if !refused {
		e.cause = err
	}
	var why string
	if answered {
		e.Class, why, e.Fix = explainStatus(r.Verb, r.Resource, status.ErrStatus)
		if details := status.ErrStatus.Details; details != nil {
			e.RetryAfter = min(time.Duration(details.RetryAfterSeconds)*time.Second, time.Minute)
		}
	} else {
		e.Class, why = explainTransport(err, fromTransport)
		e.Fix = transportFixes[e.Class]
	}
	e.What = fmt.Sprintf("cannot %s %s: %s", r.Verb, r.Resource, why)
	return e
}

// believes reports whether a status that would make us delete or forget something
// is the API server's own, and is about this request.
func (r Request) believes(err *apierrors.StatusError) bool {
	status := err.ErrStatus
	collection := r.Verb == "list" || r.Verb == "watch"
	isStatus := !apierrors.IsUnexpectedServerError(err)
	var kind, name string
	if status.Details != nil {
		kind = strings.ToLower(status.Details.Kind)
		name = status.Details.Name
	}
	// A failed precondition names the kind, and all else the resource.
	aboutObject := isStatus && name == r.Name && (kind == r.Resource || kind+"s" == r.Resource)

	switch status.Code {
	case http.StatusNotFound:
		// responseGuard has checked the 404 for a resource that is not installed.
		notInstalled := collection && name == ""
		namespaceGone := isStatus && kind == "namespaces" && (r.Verb == "create" || r.Verb == "update")
		return aboutObject || notInstalled || namespaceGone
	case http.StatusConflict:
		return aboutObject || isStatus && kind == "resourcequotas"
	case http.StatusGone:
		expired := status.Reason == metav1.StatusReasonExpired || status.Reason == metav1.StatusReasonGone
		return isStatus && collection && expired
	case http.StatusForbidden:
		return isStatus || !collection
	default:
		return true
	}
}

var transportFixes = map[Class]string{
	NotAPIServer: "look at the gateways and proxies on the way",
	Behind:       "look at the API server, at its etcd, and at proxies on the way",
	WrongCluster: "correct the address; or if the cluster was rebuilt, take its context out of the file and put it back",
}

func explainTransport(err error, fromTransport bool) (Class, string) {
	operation, onSocket := errors.AsType[*net.OpError](err)
	foreign, isForeign := errors.AsType[foreignAnswer](err)
	switch {
	case isForeign:
		return NotAPIServer, foreign.Error()
	case errors.Is(err, ErrNoAnswer), errors.Is(err, context.DeadlineExceeded):
		return Timeout, "the API server gave no answer in time"
	case errors.Is(err, ErrServerBehind), errors.Is(err, ErrWatchBehind), errors.Is(err, ErrCacheWrong):
		return Behind, err.Error()
	case errors.Is(err, ErrWrongCluster):
		return WrongCluster, ErrWrongCluster.Error()
	case errors.Is(err, errNoKubeSystem):
		return NotAPIServer, errNoKubeSystem.Error()
	case errors.Is(err, ErrEndedEarly):
		return Broken, ErrEndedEarly.Error()
	case errors.Is(err, syscall.ECONNREFUSED):
		return ConnRefused, "the API server refused the connection"
	case onSocket:
		// Without the local port, so that a repeat reads the same.
		return Network, operation.Op + ": " + operation.Err.Error()
	case fromTransport:
		return Network, err.Error()
	default:
		return Broken, "the answer was cut short or could not be decoded"
	}
}

// refusers picks out of a refusal the name of who refused, which cannot be data.
var refusers = regexp.MustCompile(`^(?:[a-z]+ "[a-z0-9.-]+" is forbidden: |Internal error occurred: )?` +
	`(admission webhook "[a-z0-9.-]+"|failed calling webhook "[a-z0-9.-]+"|` +
	`ValidatingAdmissionPolicy '[a-z0-9.-]+'|(?:exceeded|status unknown for) quota: [a-z0-9.-]+)`)

func explainStatus(verb, resource string, status metav1.Status) (_ Class, why, fix string) {
	code := statusLine(int(status.Code))
	if apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, "ClientWatchDecoding") {
		return Broken, "the stream was cut short or could not be decoded", ""
	}
	if who := refusers.FindStringSubmatch(status.Message); who != nil {
		return Denied, code + " (" + who[1] + ")", "change that rule, or leave the namespace out"
	}
	switch status.Code {
	case http.StatusUnauthorized:
		return Unauthorized, code, "check the credentials"
	case http.StatusForbidden:
		if strings.Contains(status.Message, " cannot impersonate ") {
			return Denied, code, `grant the verb "impersonate", or leave out --as`
		}
		if strings.Contains(status.Message, " cannot ") || verb == "list" || verb == "watch" {
			return Forbidden, code, fmt.Sprintf("grant the verb %q on %s", verb, resource)
		}
		return Denied, code, ""
	case http.StatusNotFound:
		return NotFound, code, ""
	case http.StatusGone:
		return Expired, code, ""
	case http.StatusTooManyRequests:
		return Throttled, code, ""
	case http.StatusBadGateway, http.StatusServiceUnavailable:
		return Unavailable, code, ""
	case http.StatusGatewayTimeout:
		if apierrors.HasStatusCause(&apierrors.StatusError{ErrStatus: status}, metav1.CauseTypeResourceVersionTooLarge) {
			return Expired, code, ""
		}
		return ServerError, code, "look for a slow admission webhook, or a slow etcd"
	case http.StatusUnprocessableEntity:
		return Denied, code, "check that the data suits the mirror's type"
	}
	if status.Code >= http.StatusInternalServerError {
		return ServerError, code, ""
	}
	return Denied, code, ""
}
