package plan

import (
	"time"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// World is all that the planner may know.
type World struct {
	// Source is the cluster that holds the sources, and Target the one that holds the mirror.
	Source, Target Cluster
	// TargetName is that of the Target, or "" if that is the Source.
	TargetName string
	// ClusterProblem, if set, says why a name in reflection-clusters is of no use, or is zero.
	ClusterProblem func(name string) rules.Problem
	// Unidentified, if set, reports whether it is still unknown which cluster a context leads to.
	Unidentified func(name string) bool
	// Accounts is nil unless pull secrets are attached.
	Accounts Accounts
	Scope    rules.Scope
	Now      time.Time
	// Stalled, if set, reports whether a mirror's write is failing or delayed, so that nothing should wait for it.
	Stalled func(mirror rules.Ref) bool
	// Altered, if set, returns the mirror's last write if a webhook changed its data.
	Altered func(mirror rules.Ref) (AlteredWrite, bool)
}

// Cluster is the cached view of one cluster.
type Cluster interface {
	// Object returns nil for an object that does not exist. Nothing is known
	// while the cache that would hold it is incomplete.
	Object(rules.Ref) (object *Object, known bool)
	// Namespace never returns nil.
	Namespace(name string) *rules.Namespace
	// Certificates lists those that name the Secret. Nothing is known while
	// their cache is expected, and incomplete.
	Certificates(secret rules.Ref) (certificates []*certmanager.Certificate, known bool)
	// AutoSources lists, in the order of their Refs, the sources that may want
	// an automatic mirror called ref. ns is the mirror's namespace.
	AutoSources(ref rules.Ref, ns *rules.Namespace) []*Object
	// MirrorsOf lists, in no order, the objects that reflect the source.
	MirrorsOf(source rules.Ref) []rules.Ref
	// Namespaces lists, in no order, those that any of the hints covers. One may occur twice.
	Namespaces(hints []rules.Hint) []*rules.Namespace
	// MissingSince is when a source that some mirror names was first found missing.
	MissingSince(source rules.Ref) time.Time
	// Fresh reports whether the watcher that covers the object has lately proven that it sees the cluster as it is.
	Fresh(rules.Ref) bool
}

// missingSince asks both clusters, as each knows only of the sources that its own mirrors name.
func (w World) missingSince(source rules.Ref) time.Time {
	return latest(w.Source.MissingSince(source), w.Target.MissingSince(source))
}
