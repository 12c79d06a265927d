package model

import (
	"net/http"
	"strings"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/rig"
)

// write identifies one that took effect: by the revision that it made, or that it deleted.
type write struct {
	ref
	revision int
	deletes  bool
}

// check goes through the writes since the last call, and counts the controller's.
//
// A request that its sender abandoned can take effect and be logged as failed.
// So each new version counts as the controller's, unless the log shows it to be another's.
func (h *history) check(r *run, log *auditLog) (checked int) {
	end := h.catchUp(r)
	requests := log.more(r)
	h.mu.Lock()
	defer h.mu.Unlock()

	others := map[write]bool{}
	for _, q := range requests {
		at := ref{q.ObjectRef.Resource, q.ObjectRef.Namespace + "/" + q.ObjectRef.Name}
		switch {
		case strings.HasPrefix(q.User.Username, "system:serviceaccount:"):
			h.checkRequest(r, at, q, end)
		case q.ResponseStatus.Code >= http.StatusMultipleChoices:
		case q.Verb == "delete":
			others[write{at, revisionOf(*q.RequestObject.Preconditions.ResourceVersion), true}] = true
		default:
			others[write{at, revisionOf(q.ResponseObject.Metadata.ResourceVersion), false}] = true
		}
	}

	for at, versions := range h.versions {
		for i := h.checked[at]; i < len(versions) && versions[i].revision < end && at.resource != "namespaces"; i++ {
			before, after := version{}, versions[i]
			if i > 0 {
				before = versions[i-1]
			}
			w := write{at, after.revision, false}
			if after.object == nil {
				w = write{at, before.revision, true}
			}
			if h.checked[at]++; !others[w] && !strings.Contains(at.key, "/marker-") && !strings.HasPrefix(at.key, "kube-system/") {
				h.checkWrite(r, at, before, after)
				checked++
			}
		}
	}
	return checked
}

// checkRequest looks at what the controller tried, whether or not it got through.
func (h *history) checkRequest(r *run, at ref, q request, end int) {
	require.Contains(r.t, []string{"create", "update", "delete"}, q.Verb)
	if q.Verb == "create" || q.RequestObject == nil {
		return
	}
	named := q.RequestObject.Metadata.ResourceVersion
	if q.Verb == "delete" {
		require.NotNil(r.t, q.RequestObject.Preconditions.UID, q.RequestURI)
		require.NotNil(r.t, q.RequestObject.Preconditions.ResourceVersion, q.RequestURI)
		named = *q.RequestObject.Preconditions.ResourceVersion
	}
	require.NotEmpty(r.t, named, "%s %s names no version", q.Verb, q.RequestURI)
	if target := h.at(at, revisionOf(named)); revisionOf(named) < end {
		require.True(r.t, target != nil && isMirror(target), "tried to %s %s, which is no mirror", q.Verb, describe(target))
	}
}

func (h *history) checkWrite(r *run, at ref, before, after version) {
	old, written := before.object, after.object
	if old == nil {
		require.True(r.t, isAutomatic(written), "created %s, which is no automatic mirror", describe(written))
		old = &Object{}
	} else {
		require.True(r.t, isMirror(old), "changed %s, which is no mirror", describe(old))
	}

	if written == nil {
		require.True(r.t, isAutomatic(old), "deleted the direct mirror %s", describe(old))
		justified := h.ever(ref{at.resource, old.Annotation("reflects")}, old.Namespace, before.revision, after.revision, func(source *Object, p place) bool {
			wanted := wants(source, p, old.Name)
			return wanted == no || wanted == yes && stuck(old, source)
		})
		require.True(r.t, justified, "at %d, deleted %s %s, which was wanted throughout", after.revision, at.resource, describe(old))
		return
	}

	if isMirror(old) {
		require.Equal(r.t, old.Annotation("reflects"), written.Annotation("reflects"), describe(written))
		require.Equal(r.t, isAutomatic(old), isAutomatic(written), describe(written))
	}
	for key, value := range written.Data {
		permitted := value == old.Data[key] || h.ever(ref{at.resource, written.Annotation("reflects")}, written.Namespace, 0, after.revision, func(source *Object, p place) bool {
			return allows(source, p) == yes && gives(source)[key] == value
		})
		require.True(r.t, permitted, "wrote %s %s, though its source never allowed that while it held %s", at.resource, describe(written), value)
	}
}
