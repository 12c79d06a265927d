package plan

import (
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Read is a live read that a decision still needs. The zero Read is none.
type Read struct {
	What ReadKind
	// Ref is the object or the Namespace to read, or the Secret whose Certificates to list.
	Ref rules.Ref
	// Since is the earliest that the read may have begun, so that workers can share one.
	Since time.Time
	// Size is roughly that of a mirror's content, in bytes.
	Size int
	// Selector, if set, picks other namespaces that are about to be read for the same source.
	Selector string
}

// ReadKind is what a Read is for.
type ReadKind string

// The kinds of Read.
const (
	ReadSource       ReadKind = "source"
	ReadMirror       ReadKind = "mirror"
	ReadNamespace    ReadKind = "namespace"
	ListCertificates ReadKind = "certificates"
)

// IsZero reports whether there is nothing to read.
func (r Read) IsZero() bool { return r.What == "" }

// ReadResult is what a Read found. The caches have been told of it too.
type ReadResult struct {
	// Object is the source, for a ReadSource. It is nil if there is none.
	Object *Object
	// Began and Ended are those of the request, which may have been another worker's.
	Began, Ended time.Time
}

// Attempt is what one try at a mirror has read so far.
type Attempt struct {
	// Began is when the attempt last waited for its turn. Reads from long before that do not count.
	Began time.Time

	// sourceRead is the last read of the source called sourceRef.
	sourceRef  rules.Ref
	sourceRead ReadResult
	// confirmedSource is the source as it was when the namespace was read, and namespaceRead is when that read ended.
	confirmedSource    *Object
	namespaceRead      time.Time
	certificatesListed bool
}

// After returns the attempt with the result of the decision's Read.
func (a Attempt) After(d Decision, result ReadResult) Attempt {
	switch d.Read.What {
	case ReadSource:
		a.sourceRef, a.sourceRead = d.Source, result
	case ReadNamespace:
		a.confirmedSource, a.namespaceRead = d.SourceObject, result.Ended
		if source := d.SourceObject; source != nil && source.Body != nil {
			a.sourceRef, a.sourceRead = d.Source, ReadResult{Object: source, Began: source.Body.CurrentAt}
		}
	case ListCertificates:
		a.certificatesListed = true
	case ReadMirror:
	}
	return a
}

const (
	// sourceMaxAge is how old a read of a source may be when its data is written.
	// It bounds the harm of a watch that has silently stopped.
	sourceMaxAge = time.Second
	// staleRetry is how often a deletion looks whether the watchers have recovered.
	staleRetry = time.Second
	// unknownSize is the guess for a mirror whose source is missing. It is high, to bound memory.
	unknownSize = 512 << 10
)

// Next is Decide, but lets a write go ahead only once live reads confirm it. A
// watch may be late by any amount, so the caches alone justify no write.
func Next(w World, ref rules.Ref, attempt Attempt) Decision {
	d := Decide(w, ref)
	if older, ok := finishOlderValue(w, d, attempt); ok {
		d = older
	}
	if d.Action == None {
		return d
	}
	switch pause := chainWait(w, d); {
	case pause > 0:
		d = d.wait(w.Now.Add(pause))
	case d.Action.Deletes() && !watchersFresh(w, d), d.Detaches && !w.Target.Fresh(rules.Ref{Kind: rules.KindSecret, Namespace: ref.Namespace}):
		d = d.wait(w.Now.Add(staleRetry))
	case d.Account != nil:
		// It carries no data, and the version check guards all else on the account.
	case d.Action == Delete:
		d.Read = readBeforeDelete(w, d, attempt)
	default:
		d.Read = readBeforeFill(w, d, attempt)
	}
	return d
}

// finishOlderValue carries on with the version of the source that the attempt has
// read, though a newer one has come since. Otherwise a source that changes faster
// than it can be read would never reach its mirror. The newer one follows in the next attempt.
func finishOlderValue(w World, d Decision, a Attempt) (_ Decision, ok bool) {
	read := a.sourceRead.Object
	fills := d.Read.What == ReadSource || d.Action == Create || d.Action == Update
	if !fills || read == nil || read.Body == nil || a.sourceRef != d.Source || sameVersion(read, d.SourceObject) {
		return d, false
	}
	w.Source = withSource{w.Source, read}
	older := Decide(w, d.Mirror)
	return older, older.Source == d.Source && (older.Action == Create || older.Action == Update)
}

// withSource is a cluster in which one source is at another version.
type withSource struct {
	Cluster
	source *Object
}

func (c withSource) Object(ref rules.Ref) (*Object, bool) {
	if ref == c.source.Ref {
		return c.source, true
	}
	return c.Cluster.Object(ref)
}

func (c withSource) AutoSources(ref rules.Ref, ns *rules.Namespace) []*Object {
	sources := slices.Clone(c.Cluster.AutoSources(ref, ns))
	if i := slices.IndexFunc(sources, func(o *Object) bool { return o.Ref == c.source.Ref }); i >= 0 {
		sources[i] = c.source
	}
	return sources
}

// readBeforeFill is for a create, an update or a replacement. The source's rules
// and its data come from one read, so they belong together.
func readBeforeFill(w World, d Decision, a Attempt) Read {
	since := a.Began.Add(-sourceMaxAge)
	if d.Action == Replace {
		since = latest(a.Began, d.Current.SeenAt)
	}
	if d.Current != nil {
		// Another replica may have written a newer value than we have read. That would look like drift, and we would undo it.
		since = latest(since, d.Current.Body.SeenAt)
	}
	ns := w.Target.Namespace(d.Mirror.Namespace)
	if d.Permission.ByNamespace {
		// A user rotates the value, and then labels the namespace: the old value must not go there.
		since = latest(since, ns.SeenAt)
	}
	switch source := d.SourceObject; {
	case source.Body.CurrentAt.Before(since):
		return Read{What: ReadSource, Ref: d.Source, Since: since}
	case d.Permission.ByNamespace && ns.CurrentAt.Before(source.Body.SeenAt):
		// A user removes the label, and then rotates the value: the new value must not go there.
		return Read{What: ReadNamespace, Ref: d.Mirror.NamespaceRef(), Since: source.Body.SeenAt, Selector: source.Rules.Source.Selector(d.Automatic)}
	case w.Scope.Watched != nil && d.Automatic && !ns.Unreadable && ns.CurrentAt.Before(a.Began):
		// A user opts the namespace out, and then makes the source. No watch would tell of the first in time.
		return Read{What: ReadNamespace, Ref: d.Mirror.NamespaceRef(), Since: a.Began}
	default:
		return Read{}
	}
}

// readBeforeDelete reads the source last, so that nothing comes between that read and the deletion.
func readBeforeDelete(w World, d Decision, a Attempt) Read {
	since := latest(a.Began, d.Current.SeenAt)
	if d.SourceObject == nil && d.Source.Kind == rules.KindSecret && !a.certificatesListed {
		// A user makes a Certificate for the source, and then deletes the source to have it issued.
		return Read{What: ListCertificates, Ref: d.Source, Since: w.missingSince(d.Source).Add(w.Scope.DeleteGrace)}
	}
	if d.Permission.ByNamespace {
		// A user changes a label, and then the selector to match. The source must
		// be the same before and after the namespace's read, or the labels and the selector may be from different moments.
		if a.namespaceRead.Before(since) || !sameVersion(a.confirmedSource, d.SourceObject) {
			return Read{What: ReadNamespace, Ref: d.Mirror.NamespaceRef(), Since: w.Now}
		}
		since = a.namespaceRead
	}
	if a.sourceCurrentAt(d).Before(since) {
		return Read{What: ReadSource, Ref: d.Source, Since: since}
	}
	return Read{}
}

// sourceCurrentAt is the latest time at which the source is known to have been as the decision has it.
// The cache keeps no such time for a source that is missing or foreign, so only the attempt's own read can tell.
func (a Attempt) sourceCurrentAt(d Decision) time.Time {
	switch source := d.SourceObject; {
	case source != nil && source.Body != nil:
		return source.Body.CurrentAt
	case a.sourceRef == d.Source && sameVersion(a.sourceRead.Object, source):
		return a.sourceRead.Began
	default:
		return time.Time{}
	}
}

// watchersFresh reports whether every watcher that a deletion depends on sees the cluster as it is.
func watchersFresh(w World, d Decision) bool {
	return w.Target.Fresh(d.Mirror) && w.Source.Fresh(d.Source) && (!d.Permission.ByNamespace || w.Target.Fresh(d.Mirror.NamespaceRef()))
}

func (d Decision) readMirror() Read {
	read := Read{What: ReadMirror, Ref: d.Mirror, Size: unknownSize}
	if source := d.SourceObject; source != nil && source.Body != nil {
		read.Size = source.Body.Size
	}
	return read
}

// sameVersion holds for two missing objects, and for two foreign ones.
func sameVersion(a, b *Object) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.Version == b.Version
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
