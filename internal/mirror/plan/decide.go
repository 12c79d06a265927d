// Package plan decides what should happen to one name in one namespace.
//
// It has no client or logger, and takes the time from its World. No decision writes a foreign
// object, or a source that is not itself a mirror; none deletes a direct
// mirror; and none writes on an Unknown.
package plan

import (
	"slices"
	"time"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// World is what the planner may know about the objects of one kind.
type World interface {
	Kind() Kind
	Scope() rules.Scope
	// Object returns nil for an object that does not exist. Nothing is known
	// while the cache that would hold it is incomplete.
	Object(rules.Key) (object *Object, known bool)
	// Namespace never returns nil.
	Namespace(name string) *rules.Namespace
	// Pushers lists the sources whose automatic mirrors have the name, ordered by key.
	Pushers(name string) []*Object
	// Certificates lists those that name the Secret. Nothing is known while
	// their cache is expected, and incomplete.
	Certificates(secret rules.Key) (certificates []*certmanager.Certificate, known bool)
	Now() time.Time
	// MissingSince is when a source was first found missing.
	MissingSince(source rules.Key) time.Time
}

// Action is the next step for a mirror.
type Action string

// The actions. After a read, decide again.
const (
	None       Action = ""
	ReadSource Action = "read source"
	ReadMirror Action = "read mirror"
	Create     Action = "create"
	Update     Action = "update"
	Replace    Action = "replace"
	Delete     Action = "delete"
)

// Writes reports whether the action changes the cluster.
func (a Action) Writes() bool { return a == Create || a == Update || a.Deletes() }

// Deletes reports whether the action deletes the present object.
func (a Action) Deletes() bool { return a == Replace || a == Delete }

// Decision is what to do about one name in one namespace, and why.
type Decision struct {
	Verdict
	Action Action
	// Ruling is the source's answer about the namespace.
	Ruling rules.Ruling
	// From and Present are the source and the mirror that were judged, or nil.
	From, Present *Object
	// Desired is what a create, update or replace should leave, apart from Stamp's marks.
	Desired *Object
	// Rivals are the verdicts of other sources that want the name.
	Rivals []Verdict
	// Held says why a mirror outlives its source.
	Held Hold
	// RetryAt, unless it is zero, is when time alone may change the decision.
	RetryAt time.Time
}

// Hold is a reason to keep a mirror whose source is missing.
type Hold string

// The holds.
const (
	ForCertificate Hold = "a Certificate is about to make its source again"
	ForUnknown     Hold = "a Certificate may be about to make its source again"
	ForGrace       Hold = "the controller first waits out --delete-grace"
)

// Verdicts lists every verdict that the decision holds.
func (d Decision) Verdicts() []Verdict {
	if d.State == "" {
		return d.Rivals
	}
	return append([]Verdict{d.Verdict}, d.Rivals...)
}

func (d Decision) do(action Action) Decision {
	d.State, d.Action = Pending, action
	return d
}

func (d Decision) block(reason rules.Reason, message string) Decision {
	d.State, d.Problem = Blocked, rules.Problem{Reason: reason, Message: message}
	return d
}

// Decide judges the object called key, or its absence.
func Decide(w World, key rules.Key) Decision {
	present, known := w.Object(key)
	ns := w.Namespace(key.Namespace)
	if !known || ns.Terminating || present != nil && present.Ignored() && present.Rules.Mirror != nil {
		return Decision{Verdict: Verdict{Mirror: key}}
	}
	wanting := wanters(w, key, ns)

	d := Decision{Verdict: Verdict{Mirror: key}, Present: present}
	switch {
	case present == nil && len(wanting) > 0:
		d.Source, d.Automatic = wanting[0].source.Key, true
		d.From, d.Ruling = wanting[0].source, wanting[0].ruling
		d = fill(w, d)
		// A source that cannot have the name does not keep it from one that can.
		for _, next := range wanting[1:] {
			if d.State == Blocked {
				d = fill(w, Decision{
					Verdict: Verdict{Mirror: key, Source: next.source.Key, Automatic: true},
					From:    next.source, Ruling: next.ruling, Rivals: d.Verdicts(),
				})
			}
		}
	case present != nil && present.Rules.Mirror != nil:
		d = maintain(w, d, ns)
	}
	d = leaveClaimed(w, d)

	for _, rival := range wanting {
		judged := slices.ContainsFunc(d.Rivals, func(v Verdict) bool { return v.Source == rival.source.Key })
		if rival.source.Key != d.Source && !judged {
			d.Rivals = append(d.Rivals, nameTaken(key, rival.source.Key, d.Source != rules.Key{}))
		}
	}
	return d
}

type wanter struct {
	source *Object
	ruling rules.Ruling
}

// wanters lists the sources that certainly want an automatic mirror called key.
func wanters(w World, key rules.Key, ns *rules.Namespace) []wanter {
	if ns.Exists != rules.Yes || !w.Scope().Writes(key.Namespace, true) {
		return nil
	}
	var found []wanter
	for _, source := range w.Pushers(key.Name) {
		if !w.Scope().Reads(source.Key.Namespace) || source.Ignored() {
			continue
		}
		if ruling := Wants(source, key, ns); ruling.Answer == rules.Yes {
			found = append(found, wanter{source, ruling})
		}
	}
	return found
}

// Wants tests whether source should have an automatic mirror called key.
func Wants(source *Object, key rules.Key, ns *rules.Namespace) rules.Ruling {
	if mirror := source.Rules.Mirror; mirror != nil {
		if !mirror.Valid() {
			return rules.Ruling{Answer: rules.Unknown, Rule: rules.Reflects}
		}
		return rules.Ruling{Answer: rules.No, Rule: rules.Reflects}
	}
	if key == source.Key {
		return rules.Ruling{Answer: rules.No}
	}
	return source.Rules.Source.Wants(ns, key.Name == source.MirrorName())
}

// nameTaken does not name the other source, which may be another tenant's.
func nameTaken(key, source rules.Key, byMirror bool) Verdict {
	holder := "an object that is not a mirror"
	if byMirror {
		holder = "a mirror of another source"
	}
	return Verdict{Mirror: key, Source: source, Automatic: true, State: Blocked, Problem: rules.Problem{
		Reason:  rules.NameTaken,
		Message: holder + " already has the name " + key.Name + ", and is left alone; delete or rename it, or leave the namespace out",
	}}
}
