package plan

import (
	"cmp"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file says which live reads a write must rest on. A watch may be late by any amount,
// so the caches alone justify no write.

// Next is Decide for the controller: it lets a write go ahead only once live reads confirm the decision.
func Next(w World, ref object.Ref, attempt Attempt) Decision {
	d := Decide(w, ref)
	if older, ok := finishOlderValue(w, d, attempt); ok {
		d = older
	}
	if d.State() == InSync && d.Problem.IsZero() {
		// The Warning must last between one repair and the next.
		d.Problem = ContestProblem(w, ref)
	}
	if d.Action != None {
		passGates(w, &d, beforeWrite)
	}
	switch {
	case d.Action == None, d.MarksOnly(), d.upkeep && d.Action == Create:
		// Nothing is deleted, and nothing rests on the data of the source.
	case d.Action == Delete:
		d.Read = cmp.Or(readCertificates(w, d, attempt), readForUsers(w, d, attempt), readBeforeDelete(w, d, attempt))
	default:
		d.Read = readBeforeFill(w, d, attempt)
	}
	if d.Action != None && d.Read.IsZero() && d.HandsOver() {
		d.Read = cmp.Or(readCertificates(w, *d.former, attempt), readBeforeDelete(w, *d.former, attempt))
		if d.Action == Replace {
			d.Read = cmp.Or(readForUsers(w, d, attempt), d.Read)
		}
		d.Read.forFormer = !d.Read.IsZero()
	}
	return d
}

// Read is a live read that a decision still needs. The zero Read is none.
type Read struct {
	What ReadKind
	// Ref is the object or the Namespace to read, or the object whose Certificates or users to list.
	Ref object.Ref
	// Since is the earliest that the read may have begun, so that workers can share one.
	Since time.Time
	// Size is roughly the size of a mirror's content, in bytes.
	Size int
	// For is the kind of the mirror that a Namespace is read for.
	For object.Kind
	// Selector, if set, picks other namespaces that are about to be read for the same source.
	Selector string

	// forFormer is set for a read that confirms that a mirror's former source no longer wants the mirror.
	forFormer bool
}

// ReadKind is what a Read is for.
type ReadKind string

// The kinds of Read.
const (
	ReadSource       ReadKind = "source"
	ReadMirror       ReadKind = "mirror"
	ReadNamespace    ReadKind = "namespace"
	ListCertificates ReadKind = "certificates"
	ListUsers        ReadKind = "users"
)

// IsZero reports whether there is nothing to read.
func (r Read) IsZero() bool { return r.What == "" }

// ReadResult is what a Read found. The caches have the same news.
type ReadResult struct {
	// Object is the source, for a ReadSource. It is nil if the source does not exist.
	Object *Object
	// Began and Ended are the times of the request, which may have been another worker's.
	Began, Ended time.Time
}

// Attempt is what one try at a mirror has read so far.
type Attempt struct {
	// Began is when the attempt last waited for its turn. Reads from long before Began do not count.
	Began time.Time

	// sourceRead is the last read of the source called sourceRef.
	sourceRef  object.Ref
	sourceRead ReadResult
	// confirmedSource is the source as it was when the namespace was read. That read ended at namespaceRead.
	confirmedSource    *Object
	namespaceRead      time.Time
	certificatesListed bool
}

// After returns the attempt with the result of the decision's Read.
func (a Attempt) After(d Decision, result ReadResult) Attempt {
	read := d.Read
	if read.forFormer {
		d = *d.former
	}
	switch read.What {
	case ReadSource:
		a.sourceRef = read.Ref
		a.sourceRead = result
	case ReadNamespace:
		a.confirmedSource = d.SourceObject
		a.namespaceRead = result.Ended
		if source := d.SourceObject; source != nil && source.Body != nil {
			a.sourceRef = d.Source
			a.sourceRead = ReadResult{Object: source, Began: source.Body.CurrentAt}
		}
	case ListCertificates:
		a.certificatesListed = true
	case ReadMirror, ListUsers:
	}
	return a
}

const (
	// sourceMaxAge is how old a read of a source may be when its data is written.
	// It bounds the harm of a watch that has silently stopped.
	sourceMaxAge = time.Second
	// unknownSize is the guess for a mirror whose source is missing. The guess is high, to bound memory.
	unknownSize = 512 << 10
)

// finishOlderValue carries on with the version of the source that the attempt has read, though a newer
// version has come since. Otherwise a source that changes faster than it can be read would never
// reach its mirror. The newer version follows in the next attempt.
func finishOlderValue(w World, d Decision, a Attempt) (_ Decision, ok bool) {
	read := a.sourceRead.Object
	fills := d.Read.What == ReadSource || !d.upkeep && (d.Action == Create || d.Action == Update)
	if !fills || read == nil || read.Body == nil || a.sourceRef != d.Source || sameVersion(read, d.SourceObject) {
		return d, false
	}
	w.Source = withSource{Cluster: w.Source, source: read}
	older := Decide(w, d.Mirror)
	return older, older.Source == d.Source && !older.MarksOnly() && (older.Action == Create || older.Action == Update)
}

// withSource is a cluster in which one source is at another version.
type withSource struct {
	Cluster
	source *Object
}

func (c withSource) Object(ref object.Ref) (*Object, bool) {
	if ref == c.source.Ref {
		return c.source, true
	}
	return c.Cluster.Object(ref)
}

// Chains is a new one, as the other version may name another source.
func (withSource) Chains() *Chains { return &Chains{} }

func (c withSource) AutoSources(mirror object.Ref, ns *rules.Namespace) []*Object {
	sources := slices.Clone(c.Cluster.AutoSources(mirror, ns))
	if i := slices.IndexFunc(sources, func(o *Object) bool { return o.Ref == c.source.Ref }); i >= 0 {
		sources[i] = c.source
	}
	return sources
}

// readBeforeFill is for a create, an update or a replacement.
func readBeforeFill(w World, d Decision, a Attempt) Read {
	source := d.SourceObject
	ns := d.namespace
	since := a.Began.Add(-sourceMaxAge)
	if d.Action == Replace {
		since = latest(a.Began, d.Current.SeenAt)
	}
	if d.Current != nil {
		// Another replica may have written a newer value than we have read. We must not undo that as drift.
		since = latest(since, d.Current.Body.SeenAt)
	}
	selector := d.waveSelector(w)
	byLabels := d.Permission.ByNamespace || selector != ""
	if byLabels {
		// A user rotates the value, and then labels the namespace: the old value must not go there.
		since = latest(since, ns.SeenAt)
	}

	switch {
	case source.Body.CurrentAt.Before(since):
		return Read{What: ReadSource, Ref: d.Source, Since: since}
	case byLabels && ns.CurrentAt.Before(source.Body.SeenAt):
		// A user removes the label, and then rotates the value: the new value must not go there.
		read := NamespaceRead(d.Mirror, source.Body.SeenAt)
		read.Selector = cmp.Or(selector, source.Rules.Source.Selector(d.Automatic))
		return read
	case w.Scope.Watched != nil && d.Automatic && !ns.Unreadable && ns.CurrentAt.Before(a.Began):
		// A user opts the namespace out, and then makes the source. No watch would tell of the opt-out in time.
		return NamespaceRead(d.Mirror, a.Began)
	default:
		return Read{}
	}
}

// readForUsers renews the look that has found no user of a mirror, as one may have come since.
func readForUsers(w World, d Decision, a Attempt) Read {
	read := usersRead(d.Mirror, a.Began)
	if d.Current.IsBackup() || !w.Target.Usage(d.Mirror).Began.Before(read.Since) {
		return Read{}
	}
	return read
}

// readCertificates comes first of a deletion's reads, as it may have to wait for its turn.
func readCertificates(w World, d Decision, a Attempt) Read {
	if d.SourceObject != nil || d.Source.Kind != object.KindSecret || a.certificatesListed {
		return Read{}
	}
	// A user makes a Certificate for the source, and then deletes the source to have it issued.
	since := latest(w.missingSince(d.Source), d.Current.MarkedDeadline().At)
	return Read{What: ListCertificates, Ref: d.Source, Since: Earliest(since, w.Now)}
}

// readBeforeDelete reads the source last, so that nothing comes between that read and the deletion.
func readBeforeDelete(w World, d Decision, a Attempt) Read {
	since := latest(a.Began, d.Current.SeenAt)
	if d.Permission.ByNamespace {
		// A user changes a label, and then the selector to match. Unless the source is the same before
		// and after the namespace's read, the labels and the selector may be from different moments.
		if a.namespaceRead.Before(since) || !sameVersion(a.confirmedSource, d.SourceObject) {
			return NamespaceRead(d.Mirror, w.Now)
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
	source := d.SourceObject
	switch {
	case source != nil && source.Body != nil:
		return source.Body.CurrentAt
	case a.sourceRef == d.Source && sameVersion(a.sourceRead.Object, source):
		return a.sourceRead.Began
	default:
		return time.Time{}
	}
}

// NamespaceRead is a read of the mirror's Namespace.
func NamespaceRead(mirror object.Ref, since time.Time) Read {
	return Read{What: ReadNamespace, Ref: mirror.NamespaceRef(), For: mirror.Kind, Since: since}
}

func (d Decision) readMirror() Read {
	read := Read{What: ReadMirror, Ref: d.Mirror, Size: unknownSize}
	if source := d.SourceObject; source != nil && source.Body != nil {
		read.Size = source.Body.Size
	}
	return read
}

// mayFallBehind picks a mirror that stays as it is, and whose content is unread. No write needs
// that content, but the commands and the expiry metric compare it with the source's.
func (d Decision) mayFallBehind() bool {
	if d.Current == nil || d.Current.Body != nil {
		return false
	}
	source := d.SourceObject
	switch d.State() {
	case Held, Kept:
		return true
	case Blocked:
		return source != nil && source.Body != nil && source.Rules.Shares()
	default:
		return false
	}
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
