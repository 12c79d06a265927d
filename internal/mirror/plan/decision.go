package plan

import (
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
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

	// Permission is the source's answer about the mirror's namespace.
	Permission rules.Permission
	// SourceObject and Current are the source and the mirror as they were judged. Each is nil if it does not exist.
	SourceObject, Current *Object
	// Desired is what a create, update or replace should leave, apart from the marks that Stamp adds.
	Desired *Object
	// ChangesMetadata is set if a write is due to labels, annotations or marks, whatever the data is.
	ChangesMetadata bool
	// Rivals are the statuses of other sources that want the mirror's name.
	Rivals []Status
	// Held says why a mirror that its source does not keep is kept all the same.
	Held Hold

	// Hub is the name of the source's cluster, where the mirror is in another.
	Hub string

	// Account is what a write should leave, where Mirror names a ServiceAccount. Detaches is set if that removes a pull secret.
	Account  *Account
	Detaches bool

	// public holds the keys that may go into a ConfigMap that mirrors a Secret, once those are known.
	public sets.Set[string]
}

// Hold is a reason to keep a mirror for now.
type Hold string

// The holds.
const (
	ForCertificate Hold = "a Certificate is about to make its source again"
	ForUnknown     Hold = "a Certificate may be about to make its source again"
	ForGrace       Hold = "the controller first waits out --delete-grace"
	ForMassDelete  Hold = "it is one of many to go, so the controller first waits out --mass-delete-grace"
	ForKeep        Hold = "the source had reflection-keep-on-delete"
)

// Settled reports whether the decision names neither a read nor a write.
func (d Decision) Settled() bool { return d.Action == None && d.Read.IsZero() }

// Statuses lists the mirror's status, if it has one, and then its rivals'.
func (d Decision) Statuses() []Status {
	if d.State == "" {
		return d.Rivals
	}
	return append([]Status{d.Status}, d.Rivals...)
}

func (d Decision) write(action Action) Decision {
	d.State, d.Action = Pending, action
	return d
}

// wait postpones a write, and has the caller decide again at the given time.
func (d Decision) wait(until time.Time) Decision {
	d.State, d.Action, d.RetryAt = Pending, None, until
	return d
}

func (d Decision) block(problem rules.Problem) Decision {
	d.State, d.Problem = Blocked, problem
	return d
}
