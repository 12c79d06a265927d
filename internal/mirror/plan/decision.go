package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Action is a write.
type Action string

// The actions.
const (
	None   Action = ""
	Create Action = "create"
	Update Action = "update"
	// Replace is a delete and a create, for a change that no update can make.
	Replace Action = "replace"
	Delete  Action = "delete"
)

// Deletes reports whether the action deletes the current object.
func (a Action) Deletes() bool { return a == Replace || a == Delete }

// Decision is the next step for one mirror, and why.
//
//	Read     Action   The caller should
//	set      any      make the read, and decide again
//	zero     set      make the write
//	zero     None     record the Status, and decide again at RetryAt if that is set
type Decision struct {
	Status
	Read   Read
	Action Action
	// RetryAt, unless it is zero, is when time alone may change the decision.
	RetryAt time.Time
	// Withheld is the change that a gate holds back, if any.
	Withheld Change
	// Deadline is zero unless the mirror's deletion waits out a grace.
	Deadline Deadline
	// Schedule is nil unless the source allows the mirror, and has waves or a pause.
	Schedule *Schedule

	// Permission is the source's answer about the mirror's namespace.
	Permission rules.Permission
	// BarredBy is the flag that leaves the mirror or its source out of scope, if any.
	BarredBy config.Flag
	// SourceObject and Current are the source and the mirror as they were judged. Each is nil if it does not exist.
	SourceObject, Current *Object
	// Desired is what a create, update or replace should leave, apart from the marks that Stamp adds.
	// Its content lacks the values that stay as they are. The Donor has those.
	Desired *Object
	// Rivals are the statuses of other sources that want the mirror's name.
	Rivals []Status
	// Hub is the name of the source's cluster, if the mirror is in another.
	Hub string

	// namespace is the mirror's, as it was judged.
	namespace *rules.Namespace
	// permitted is set once the source is known to allow the mirror.
	permitted bool
	// changesMetadata is set if the mirror's labels, annotations or marks must change, whatever its data is.
	changesMetadata bool
	// given is the content that the source gives the mirror, once the diff has it.
	given *object.Content
	// upkeep is set if the write is the one that a held mirror still gets.
	upkeep bool
	// former is the deletion that the mirror is spared by being handed over to this source, or nil.
	former *Decision
	// chainKeys are the keys that a ConfigMap may get through a chain of Secrets, or nil.
	chainKeys sets.Set[string]
}

// Change is a write, and the reason for it.
type Change struct {
	Action Action
	Reason Reason
}

// Settled reports whether the decision names neither a read nor a write.
func (d Decision) Settled() bool { return d.Action == None && d.Read.IsZero() }

// Statuses lists the mirror's status, if the mirror counts, and then the statuses of its rivals.
func (d Decision) Statuses() []Status {
	if !d.State().Counts() {
		return d.Rivals
	}
	return append([]Status{d.Status}, d.Rivals...)
}

// DueToGo reports whether the mirror is to be deleted, now or after a wait that ends by itself.
func (d Decision) DueToGo() bool {
	switch d.Reason {
	case DeleteGrace, MassDeleteGrace, NotCounted, AwaitsUsage, WatcherStale, Contested:
		return d.Withheld.Action == Delete
	default:
		return d.Action == Delete
	}
}

// Write identifies the decision's write.
func (d Decision) Write() Write {
	write := Write{Target: d.Mirror, Goal: Goal{Namespace: d.namespace.UID, Source: d.Source}}
	switch {
	case d.upkeep:
		marks := d.Desired.Annotations
		write.Goal.Version = annotation.DeleteAt.In(marks) + annotation.ReflectedWait.In(marks)
		write.Goal.Digest = d.Desired.Body.Digest
	case d.Action != Delete:
		write.Goal.Version = d.SourceObject.Version
		write.Goal.Digest = d.Desired.Body.Digest
	}
	if d.Current != nil {
		write.LastWriter = d.Current.Writer
	}
	return write
}

// fromSecret reports whether the mirror is a ConfigMap of a Secret.
func (d Decision) fromSecret() bool {
	return d.Mirror.Kind == object.KindConfigMap && d.Source.Kind == object.KindSecret
}

// offer is what the source gives this mirror, or nil if the source shares nothing or has not been read.
func (d Decision) offer() *offer.Offer {
	source := d.SourceObject
	if source == nil || source.Offers == nil || !source.Rules.Shares() {
		return nil
	}
	given := source.Offers.To(d.Mirror.Kind)
	switch {
	case !d.fromSecret() || source.Rules.Mirror == nil:
		return given
	case d.chainKeys == nil:
		return nil
	default:
		return given.Narrow(d.chainKeys)
	}
}

// data is the offer's content, under the names that this mirror has for the keys.
func (d Decision) data(given *offer.Offer) offer.Data {
	if d.Automatic {
		return given.Automatic()
	}
	return given.Direct(d.mapping(), d.templates())
}

// mapping is the source's for an automatic mirror, and the mirror's own for a direct one.
func (d Decision) mapping() rules.Mapping {
	switch {
	case d.Automatic && d.SourceObject != nil && d.SourceObject.Rules.Source != nil:
		return d.SourceObject.Rules.Source.Mapping()
	case !d.Automatic && d.Current != nil && d.Current.Rules.Mirror != nil:
		return d.Current.Rules.Mirror.Mapping
	default:
		return rules.Mapping{}
	}
}

func (d *Decision) propose(action Action, reason Reason) {
	d.Action = action
	d.Reason = reason
}

func (d *Decision) warn(reason Reason, found problem.Problem) {
	d.Reason = reason
	d.Problem = found
}

func (d *Decision) await(read Read) {
	d.Reason = AwaitsRead
	d.Read = read
}
