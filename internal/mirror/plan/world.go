package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// World is all that the planner may know.
type World struct {
	// Source is the hub, which holds the sources. Target is the cluster that holds the mirror.
	Source, Target Cluster
	// TargetName is the Target's name, or "" if the Target is the hub.
	TargetName string
	Contexts   Contexts
	Memory     Memory
	Scope      config.Scope
	Now        time.Time
	// SkipWaves is set for a World that asks what would be written once every wave has had its turn.
	SkipWaves bool
}

// Cluster is the cached view of one cluster.
type Cluster interface {
	// Object returns nil for an object that does not exist. Nothing is known while the object's cache is incomplete.
	Object(object.Ref) (_ *Object, known bool)
	// Namespace never returns nil.
	Namespace(name string) *rules.Namespace
	// Certificates lists the Certificates that name the Secret. Nothing is known while their cache is incomplete.
	Certificates(secret object.Ref) (_ []*certmanager.Certificate, known bool)
	// AutoSources lists, in the order of their Refs, the sources that may want the automatic mirror in ns.
	AutoSources(mirror object.Ref, ns *rules.Namespace) []*Object
	// MirrorsOf lists, in no order, the objects that reflect the source.
	MirrorsOf(source object.Ref) []object.Ref
	// MirrorsIn lists, in no order, the mirrors in a namespace.
	MirrorsIn(namespace string) []object.Ref
	// Chains is empty again after a change of any object's source.
	Chains() *Chains
	// Usage is what the last ListUsers has found about the mirror.
	Usage(mirror object.Ref) Usage
	// Namespaces lists, in no order, the namespaces that any of the hints covers. A namespace may occur twice.
	Namespaces(hints []rules.Hint) []*rules.Namespace
	// MissingSince is when a source that some mirror names was first found missing.
	MissingSince(source object.Ref) time.Time
	// Fresh reports whether the object's watcher has lately proven that it sees the cluster as it is.
	Fresh(object.Ref) bool
}

// Contexts is what is known of the names that reflection-clusters may hold.
type Contexts interface {
	// Problem says why the name is of no use, or is zero.
	Problem(name string) problem.Problem
	// Unidentified reports whether it is still unknown which cluster the context leads to.
	Unidentified(name string) bool
}

// Memory is what a controller remembers of its own work, and no object in the cluster tells.
type Memory interface {
	// Deadline is the one that the mirror's deletion was last given, or zero.
	Deadline(mirror object.Ref) Deadline
	// IsOneOfMany reports whether enough mirrors of the source, or in the mirror's namespace, are due to go
	// for --mass-delete-grace. Nothing is known while the mirrors cannot be counted.
	IsOneOfMany(source, mirror object.Ref) (many, known bool)
	// Stalled reports whether the mirror's write is failing or delayed, so that nothing should wait for it.
	Stalled(mirror object.Ref) bool
	// AlteredWrite returns the mirror's last write, if a webhook changed its data.
	AlteredWrite(mirror object.Ref) (_ AlteredWrite, altered bool)
	// RepairDue is when a write may go that only repeats one which something keeps undoing. Zero means now.
	RepairDue(Write) time.Time
	// Rival names the field manager that keeps undoing the writes to an object, if its name is known.
	Rival(written object.Ref) (fieldManager string, contested bool)

	// Rollout is a recent SurveyRollout of that version of the source, or nil if the other mirrors cannot be seen.
	Rollout(source *Object) *Rollout
	// WaveRecord is that of the mirror's last decision, or zero.
	WaveRecord(mirror object.Ref) WaveRecord
	// Began is when this memory did, or zero if that does not matter.
	Began() time.Time
}

// AlteredWrite is a write whose data a mutating webhook changed on the way in.
type AlteredWrite struct {
	Sent, Stored object.Digest
	Keys         []string
}

// Write identifies a write, so that a repeat can be told from a new value.
type Write struct {
	Target object.Ref
	Goal   Goal
	// LastWriter is the other field manager that most likely wrote the Target last.
	LastWriter string
}

// Goal is equal for two writes if the second only repeats the first.
type Goal struct {
	// Namespace is included because filling a namespace that has been made again is no repair.
	Namespace types.UID
	Source    object.Ref
	Version   string
	Digest    object.Digest
}

// NoMemory is the Memory of a command, or of a controller that has done nothing yet.
type NoMemory struct{}

// Deadline knows of no hold.
func (NoMemory) Deadline(object.Ref) Deadline { return Deadline{} }

// IsOneOfMany counts nothing.
func (NoMemory) IsOneOfMany(_, _ object.Ref) (many, known bool) { return false, true }

// Stalled knows of no failure.
func (NoMemory) Stalled(object.Ref) bool { return false }

// AlteredWrite knows of no write.
func (NoMemory) AlteredWrite(object.Ref) (AlteredWrite, bool) { return AlteredWrite{}, false }

// RepairDue delays no write.
func (NoMemory) RepairDue(Write) time.Time { return time.Time{} }

// Rival knows of no contest.
func (NoMemory) Rival(object.Ref) (string, bool) { return "", false }

// Rollout sees no other mirror.
func (NoMemory) Rollout(*Object) *Rollout { return nil }

// WaveRecord knows of no decision.
func (NoMemory) WaveRecord(object.Ref) WaveRecord { return WaveRecord{} }

// Began is zero.
func (NoMemory) Began() time.Time { return time.Time{} }

// AnyContext is the Contexts of a caller that has no clusters to look at, and takes every name on trust.
type AnyContext struct{}

// Problem finds none.
func (AnyContext) Problem(string) problem.Problem { return problem.Problem{} }

// Unidentified is false.
func (AnyContext) Unidentified(string) bool { return false }

// missingSince asks both clusters, as each knows only of the sources that its own mirrors name.
func (w World) missingSince(source object.Ref) time.Time {
	return latest(w.Source.MissingSince(source), w.Target.MissingSince(source))
}
