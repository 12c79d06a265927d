package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/plan"
)

// sourceMaxAge is how old a read of a source may be when its data is written.
// It bounds the harm of a watch that has silently stopped.
const sourceMaxAge = time.Second

// ErrStale means that a deletion must wait for a watcher to recover.
var ErrStale = errors.New("the view of the cluster is stale")

// Proof gathers the live reads that one write must rest on, however late the
// watches are.
type Proof struct {
	store *Store
	began time.Time

	source                                        *plan.Object
	sourceRead, namespaceRead, certificatesListed bool
	namespacesListed                              time.Time
	// The versions of the mirror to delete, and of its source when its namespace was read.
	mirrorVersion, sourceVersion string
}

// Proof starts to gather reads, all of which begin later than this call.
func (s *Store) Proof() *Proof { return &Proof{store: s, began: time.Now()} }

// Covers reports whether the decision rests on fresh enough reads. If not, it
// makes the next one, and the caller decides again.
func (p *Proof) Covers(ctx context.Context, d plan.Decision) (covered bool, err error) {
	s := p.store
	if d.Action.Deletes() && !s.freshFor(d) {
		return false, ErrStale
	}
	if d.Action.Deletes() && d.Present.Version != p.mirrorVersion {
		// Reads from before this version say nothing of it.
		*p = Proof{store: s, began: time.Now(), mirrorVersion: d.Present.Version}
	}
	grantedByLabels := d.Ruling.ByNamespace && d.Action != plan.Delete
	since := p.sourceNeededSince(d, grantedByLabels)

	switch {
	case p.lacksSource(d, since):
		p.source, err = s.readSince(ctx, d.Source, since)
		p.sourceRead = true
	case grantedByLabels && p.namespacesListed.Before(d.From.Body.SeenAt):
		// The label may have been removed just before this value was set.
		p.namespacesListed = d.From.Body.SeenAt
		err = s.view.namespaces.ListSince(ctx, p.namespacesListed)
	case p.lacksNamespace(d):
		err = s.readNamespace(ctx, d.Mirror.Namespace)
		// One more read of the source shows that the two were so at the same time.
		p.namespaceRead, p.sourceVersion, p.sourceRead, p.began = true, versionOf(d.From), false, time.Now()
	case d.Action == plan.Delete && d.From == nil && !p.certificatesListed:
		// A Certificate may have named the source just before that was deleted.
		p.certificatesListed = true
		err = s.listCertificates(ctx, d.Source.Namespace, s.MissingSince(d.Source).Add(s.Scope().DeleteGrace))
	default:
		return true, nil
	}
	return false, err
}

// lacksSource goes by the time of the source's read. A missing or foreign source
// keeps no such time, so this proof's own read must have found it so.
func (p *Proof) lacksSource(d plan.Decision, since time.Time) bool {
	if d.From != nil && d.From.Body != nil {
		return !currentSince(d.From, since)
	}
	return !p.sourceRead || d.From != p.source
}

// lacksNamespace is for a deletion that the Namespace object decided.
func (p *Proof) lacksNamespace(d plan.Decision) bool {
	return d.Action == plan.Delete && d.Ruling.ByNamespace && (!p.namespaceRead || p.sourceVersion != versionOf(d.From))
}

func versionOf(o *plan.Object) string {
	if o == nil {
		return ""
	}
	return o.Version
}

func (p *Proof) sourceNeededSince(d plan.Decision, grantedByLabels bool) time.Time {
	times := []time.Time{p.began.Add(-sourceMaxAge)}
	if d.Action.Deletes() {
		times = append(times, p.began)
	}
	if d.Present != nil && d.Present.Body != nil {
		// What looks like drift may be a newer value, from another replica.
		times = append(times, d.Present.Body.SeenAt)
	}
	if grantedByLabels {
		// The value may have been replaced just before the label was added.
		times = append(times, p.store.Namespace(d.Mirror.Namespace).SeenAt)
	}
	return slices.MaxFunc(times, time.Time.Compare)
}

func (s *Store) freshFor(d plan.Decision) bool {
	return s.objects.of(d.Mirror.Namespace).Fresh() && s.objects.of(d.Source.Namespace).Fresh() &&
		(!d.Ruling.ByNamespace || s.view.namespaces.Fresh())
}
