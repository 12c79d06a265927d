package faultproxy

import (
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Fault is something that goes wrong.
type Fault struct {
	once bool

	status, retryAfter int
	message            string
	// contentType is set for an answer whose body is the message itself.
	contentType string
	delay       time.Duration
	hang, late  bool
	release     <-chan struct{}

	silence, noBookmarks bool
	lag                  time.Duration
	tamper               tampering
	// naming limits tampering to events that hold this text.
	naming string
}

type tampering int

const (
	abort tampering = iota + 1
	garble
	expire
	lose
)

// Faults without parameters.
var (
	// Hang never answers, and silences open watches.
	Hang = Fault{hang: true, silence: true}
	// ResetAtTimeout resets a request once the timeout that it names has passed.
	ResetAtTimeout = Fault{late: true}
	// Silence keeps watches open, but they never again deliver anything, not even their end.
	Silence = Fault{silence: true}
	// Swallow drops every event and bookmark, but lets watches end on time.
	Swallow = Fault{tamper: lose, noBookmarks: true}
	// NoBookmarks drops every bookmark.
	NoBookmarks = Fault{noBookmarks: true}
	// Abort resets one watch in the middle of its next event.
	Abort = Fault{tamper: abort, once: true}
	// Garble puts garbage in the place of one watch's next event.
	Garble = Fault{tamper: garble, once: true}
	// Expire puts a 410 in the place of one watch's next event.
	Expire = Fault{tamper: expire, once: true}
)

// Answer answers with the status, and ends open watches. A retryAfter of zero sends no such header.
func Answer(status, retryAfter int) Fault { return Fault{status: status, retryAfter: retryAfter} }

// Refuse is Answer with a message.
func Refuse(status int, message string) Fault { return Fault{status: status, message: message} }

// Gateway answers as something on the way would, with a body of its own.
func Gateway(status int, contentType, body string) Fault {
	return Fault{status: status, contentType: contentType, message: body}
}

// Delay keeps each request waiting for that long.
func Delay(d time.Duration) Fault { return Fault{delay: d} }

// Hold keeps requests waiting until release is closed.
func Hold(release <-chan struct{}) Fault { return Fault{release: release} }

// Lag delays each watch event.
func Lag(d time.Duration) Fault { return Fault{lag: d} }

// Lose drops the next watch event that mentions the name.
func Lose(name string) Fault { return Fault{tamper: lose, naming: name, once: true} }

// Once makes the fault end after it has struck one request.
func (f Fault) Once() Fault {
	f.once = true
	return f
}

func (f Fault) onRequest() bool {
	return f.hang || f.late || f.status != 0 || f.release != nil || f.delay > 0
}

func failure(code int, message string) *metav1.Status {
	status := &metav1.Status{Status: metav1.StatusFailure, Code: int32(code), Message: message}
	status.APIVersion = "v1"
	status.Kind = "Status"
	if code == http.StatusGone {
		status.Reason = metav1.StatusReasonExpired
	}
	return status
}

func (f Fault) answer(w http.ResponseWriter) {
	if f.retryAfter > 0 {
		w.Header().Set("Retry-After", strconv.Itoa(f.retryAfter))
	}
	w.Header().Set("Content-Type", cmp.Or(f.contentType, "application/json"))
	w.WriteHeader(f.status)
	if f.contentType != "" {
		_, _ = io.WriteString(w, f.message)
		return
	}
	_ = json.NewEncoder(w).Encode(failure(f.status, f.message))
}
