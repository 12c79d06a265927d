package model

import (
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/stretchr/testify/require"

	. "github.com/reflector/reflector/test/harness/rig"
)

// write identifies one that took effect: by the revision that it made, or that it deleted.
type write struct {
	ref
	revision int
	deletes  bool
}

// checkWrites goes through the writes since the last call, and counts the controller's by their sort.
//
// A request that its sender abandoned can take effect and be logged as failed.
// So each new version counts as the controller's, unless the audit log shows it to be another's.
func (r *run) checkWrites(counts map[string]int) {
	r.tick()
	// The hub's history must be whole for as long as the other's is.
	eastEnd := r.east.catchUp()
	hubEnd := r.hub.catchUp()
	for s, end := range map[*site]int{r.east: eastEnd, r.hub: hubEnd} {
		others := r.readAuditLog(s, end)
		for _, c := range s.past.unchecked(end) {
			w := write{c.ref, c.after.revision, false}
			if c.after.object == nil {
				w = write{c.ref, c.before.revision, true}
			}
			switch {
			case others[w], isScenery(c.key), c.resource == "namespaces":
			case c.resource != "serviceaccounts":
				counts[strings.TrimSpace(s.name+" "+r.checkMirrorWrite(s, c))]++
			case c.before.object != nil && c.after.object != nil:
				r.checkAccountWrite(c)
				counts[c.resource]++
			}
		}
	}
}

// readAuditLog checks the controller's new requests, and returns the writes of all others.
func (r *run) readAuditLog(s *site, end int) map[write]bool {
	others := map[write]bool{}
	for _, q := range s.log.more(s.Rig) {
		at := ref{q.ObjectRef.Resource, q.ObjectRef.Namespace + "/" + q.ObjectRef.Name}
		switch {
		case strings.HasPrefix(q.User.Username, "system:serviceaccount:"):
			r.checkRequest(s, at, q, end)
		case q.ResponseStatus.Code >= http.StatusMultipleChoices:
		case q.Verb == "delete" && at.resource != "serviceaccounts":
			others[write{at, revisionOf(*q.RequestObject.Preconditions.ResourceVersion), true}] = true
		default:
			others[write{at, revisionOf(q.ResponseObject.Metadata.ResourceVersion), false}] = true
		}
	}
	return others
}

// checkRequest looks at what the controller tried, whether or not it got through.
func (r *run) checkRequest(s *site, at ref, q request, end int) {
	verbs := []string{"create", "update", "delete"}
	if at.resource == "serviceaccounts" {
		verbs = []string{"patch"}
	}
	require.Contains(r.t, verbs, q.Verb, q.RequestURI)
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
	if target := s.past.at(at, revisionOf(named)); revisionOf(named) < end && q.Verb != "patch" {
		require.NotNil(r.t, target, "tried to %s a version of %v that never was", q.Verb, at)
		_, isMirror := linkOf(s.name, at.resource, target)
		require.True(r.t, isMirror || isBackup(target), "tried to %s %s, which is no mirror", q.Verb, describe(target))
	}
}

// checkMirrorWrite returns the sort of mirror that was written.
func (r *run) checkMirrorWrite(s *site, c change) (sort string) {
	old := c.before.object
	written := c.after.object
	if old == nil {
		old = &Object{ObjectMeta: written.ObjectMeta}
	}
	if isBackup(old) {
		r.checkBackup(s, c)
		return "backups"
	}
	l, isMirror := linkOf(s.name, c.resource, old)
	require.True(r.t, isMirror, "wrote %s, which is no mirror", describe(old))
	require.True(r.t, l.automatic || c.before.object != nil && written != nil,
		"created or deleted the direct mirror %s", describe(old))
	sort = c.resource
	if l.public {
		sort = "configmaps of secrets"
	}

	ever := func(holds func(*Object, place) bool) bool {
		return r.ever(s, l.source, old.Namespace, span{c.before.revision, c.after.revision}, holds)
	}
	if written == nil {
		justified := ever(func(source *Object, p place) bool {
			wanted := l.wanted(source, p, old.Name)
			return wanted == no && !isKept(old, source) || wanted == yes && l.stuck(source, old)
		})
		require.True(r.t, justified,
			"at %d, deleted %s %s %s, which was wanted or kept throughout", c.after.revision, s.name, c.resource, describe(old))
		return sort
	}

	if after, _ := linkOf(s.name, c.resource, written); after != l {
		released := ever(func(source *Object, p place) bool {
			return l.wanted(source, p, old.Name) == no && (!isKept(old, source) || maps.Equal(old.Data, written.Data))
		})
		require.True(r.t, l.automatic && after.automatic && released, "handed over %s", describe(old))
		l = after
	}
	_, marked := old.Annotations[Prefix+"reflected-data"]
	if !l.automatic && (marked || old.Annotation("reflected-at") == "") {
		for key := range old.Data {
			_, stays := written.Data[key]
			require.True(r.t, stays || names(old, "reflected-data", key), "removed its own %s from %s", key, describe(old))
		}
	}
	for key, value := range written.Data {
		isPlaceholder := value == "{}" && old.Data[key] != ""
		permitted := value == old.Data[key] || isPlaceholder || c.before.object == nil && r.heldBefore(s, c, key) ||
			r.ever(s, l.source, written.Namespace, span{0, c.after.revision}, func(source *Object, p place) bool {
				if l.allowed(source, p) != yes || l.automatic && l.wanted(source, p.welcoming(), written.Name) != yes {
					return false
				}
				if l.public && pulls(source) {
					// An earlier Secret in the chain may keep back any other key, which then clashes with none.
					source = withOnly(source, value)
				}
				data, _ := l.given(source, written)
				return data[key] == value && (!l.public || r.chainConsents(source, value))
			})
		require.True(r.t, permitted, "wrote %s %s %s, though its source never allowed that while it held %s", s.name,
			c.resource, describe(written), value)
	}
	return sort
}

// heldBefore reports whether a mirror that has just been made had the same value before its deletion.
func (r *run) heldBefore(s *site, c change, key string) bool {
	replaced := s.past.at(c.ref, c.before.revision-1)
	return replaced != nil && replaced.Data[key] == c.after.object.Data[key]
}

// checkBackup lets a backup have only values that its mirror has had.
func (r *run) checkBackup(s *site, c change) {
	backup := c.after.object
	if backup == nil {
		return
	}
	versions := s.past.of(ref{c.resource, backup.Namespace + "/" + backup.Annotation("reflected-backup-of")})
	for key, value := range backup.Data {
		had := func(v version) bool { return v.object != nil && v.object.Data[key] == value }
		require.True(r.t, slices.ContainsFunc(versions, had), "%s has a value from elsewhere", describe(backup))
	}
}

func withOnly(o *Object, value string) *Object {
	narrowed := *o
	narrowed.Data = maps.Clone(o.Data)
	maps.DeleteFunc(narrowed.Data, func(_, other string) bool { return other != value })
	return &narrowed
}

// chainConsents tests whether the Secret before this one, if there is one, has ever let the value into ConfigMaps.
func (r *run) chainConsents(secret *Object, value string) bool {
	l, isMirror := linkOf("", "secrets", secret)
	l.public = true
	return !isMirror || slices.ContainsFunc(r.hub.past.of(l.source), func(v version) bool {
		return v.object != nil && slices.Contains(slices.Collect(maps.Values(l.shared(v.object))), value)
	})
}

func (r *run) checkAccountWrite(c change) {
	old := c.before.object
	written := c.after.object
	require.Equal(r.t, old.Labels, written.Labels)
	for name := range old.Data {
		require.True(r.t, written.Data[name] != "" || slices.Contains(addedTo(old), name),
			"removed %s, which is another's, from %s", name, describe(old))
	}
	for _, name := range addedTo(written) {
		require.True(r.t, old.Data[name] == "" || slices.Contains(addedTo(old), name),
			"took %s for its own in %s", name, describe(old))
	}
	for name, listings := range written.Data {
		asked := listings == old.Data[name] || listings == "listed" &&
			slices.ContainsFunc(r.hub.past.of(ref{"secrets", old.Namespace + "/" + name}), func(v version) bool {
				if v.object == nil || v.revision > c.after.revision {
					return false
				}
				l, isMirror := linkOf("", "secrets", v.object)
				if !isMirror {
					// No live read is promised here, so the namespace's labels may be from any time.
					return slices.ContainsFunc(r.hub.past.of(namespaceRef(old.Namespace)), func(ns version) bool {
						return attachesItself(v.object, place{"", old.Namespace, ns.object}.welcoming(), old.Name) == yes
					})
				}
				return l.automatic &&
					r.ever(r.hub, l.source, old.Namespace, span{0, c.after.revision}, func(source *Object, p place) bool {
						return attaches(source, old.Name) && l.wanted(source, p.welcoming(), name) == yes
					})
			})
		require.True(r.t, asked, "added %s to %s, which no source asked for", name, describe(written))
	}
}

// ever reports whether the source and the site's namespace passed the test together, at any of
// the site's revisions in the span.
func (r *run) ever(s *site, source ref, namespace string, within span, holds func(*Object, place) bool) bool {
	changing := []ref{namespaceRef(namespace)}
	if s == r.hub {
		changing = append(changing, source)
	}
	for _, instant := range s.past.instants(within, changing...) {
		// Between two clusters no order is known, so any version of the source from about that time will do.
		hubInstants := []int{instant}
		if s != r.hub {
			hubInstants = r.hub.past.instants(r.clock.inHub(within), source)
		}
		p := place{s.name, namespace, s.past.at(namespaceRef(namespace), instant)}
		if slices.ContainsFunc(hubInstants, func(revision int) bool { return holds(r.hub.past.at(source, revision), p) }) {
			return true
		}
	}
	return false
}
