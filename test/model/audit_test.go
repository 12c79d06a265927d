//go:build chart

package model

import (
	"bufio"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// This file reads a cluster's audit log.

var controllerUsers = []string{
	"system:serviceaccount:default:reflector",
	"system:serviceaccount:reflector:reflector-hub",
}

// request is an entry of the audit log.
type request struct {
	Verb, RequestURI         string
	RequestReceivedTimestamp time.Time
	StageTimestamp           time.Time
	User                     struct{ Username string }
	ObjectRef                struct{ Resource, Namespace, Name string }
	ResponseStatus           metav1.Status
	RequestObject            struct {
		Metadata      metav1.ObjectMeta
		Preconditions metav1.Preconditions
	}
	ResponseObject struct{ Metadata metav1.ObjectMeta }
}

func (q request) byController() bool { return slices.Contains(controllerUsers, q.User.Username) }

func (q request) target() ref {
	if q.ObjectRef.Resource == "namespaces" {
		return namespaceRef(q.ObjectRef.Name)
	}
	return ref{q.ObjectRef.Resource, q.ObjectRef.Namespace + "/" + q.ObjectRef.Name}
}

// namedRevision is that of the version which the request was meant for, or 0.
func (q request) namedRevision() int {
	if version := q.RequestObject.Preconditions.ResourceVersion; version != nil {
		return revisionOf(*version)
	}
	return revisionOf(q.RequestObject.Metadata.ResourceVersion)
}

// effect is what the request did: it made a revision, or deleted one. It is zero if the request changed nothing.
func (q request) effect() effect {
	made := revisionOf(q.ResponseObject.Metadata.ResourceVersion)
	switch {
	case q.ResponseStatus.Code >= http.StatusMultipleChoices:
		return effect{}
	case q.Verb == "delete":
		return effect{q.target(), q.namedRevision(), true}
	case made == q.namedRevision():
		return effect{}
	default:
		return effect{q.target(), made, false}
	}
}

type effect struct {
	ref
	revision int
	deletes  bool
}

// auditLog is read a piece at a time.
type auditLog struct {
	path   string
	offset int64
	// causes has the request behind each write that is not yet in the history.
	causes map[effect]request
	// attempts are the controller's unchecked requests, whether or not they got through.
	attempts []request
	// clock is the latest time that is known to be before the history's last write.
	clock time.Time
}

func (s *site) readAuditLog() {
	log := &s.audit
	file, err := os.Open(log.path)
	s.Must(err)
	defer file.Close()
	_, err = file.Seek(log.offset, io.SeekStart)
	s.Must(err)
	for lines := bufio.NewReader(file); ; {
		line, err := lines.ReadBytes('\n')
		if err != nil {
			return // The rest of the line has yet to be written.
		}
		log.offset += int64(len(line))
		var q request
		s.Must(json.Unmarshal(line, &q))
		if strings.Contains(q.RequestURI, "dryRun=") {
			continue
		}
		if q.byController() {
			log.attempts = append(log.attempts, q)
		}
		// A patch that changes nothing is answered with the version that an earlier request has made.
		if _, known := log.causes[q.effect()]; !known {
			log.causes[q.effect()] = q
		}
	}
}

// attribute gives a version its author and its times. It takes the versions in order.
//
// A request that its sender abandoned can take effect and be logged as failed.
// So each version counts as the controller's, unless the audit log shows it to be another's.
func (s *site) attribute(v *version) {
	log := &s.audit
	made := effect{v.ref, v.revision, false}
	if v.object == nil {
		made = effect{v.ref, v.previous.revision, true}
	}
	cause, known := log.causes[made]
	delete(log.causes, made)
	known = known && cause.RequestReceivedTimestamp.Before(v.latest)

	v.byController = v.resource != "namespaces" && (!known || cause.byController())
	if known && cause.RequestReceivedTimestamp.After(log.clock) {
		log.clock = cause.RequestReceivedTimestamp
	}
	v.earliest = log.clock
	if known && cause.StageTimestamp.Before(v.latest) {
		v.latest = cause.StageTimestamp
	}
}
