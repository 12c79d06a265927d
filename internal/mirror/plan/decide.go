// Package plan decides what should happen to one mirror. Every function in it is
// pure: it has no client, logger or clock, and keeps no state.
//
// Decide judges by the caches. Next adds the live reads that a write must rest on.
//
// No decision writes a foreign object, or a source that is not itself a mirror.
// None deletes a direct mirror, and none writes on an Unknown.
package plan

import (
	"slices"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Decide judges the object called ref, or its absence.
//
//	What is there    A source wants the name   Then
//	nothing          yes                       fill.go creates the mirror
//	a mirror         either way                existing.go updates, keeps or deletes it
//	another object   yes                       NameTaken
//
// For a ServiceAccount, account.go decides.
func Decide(w World, ref rules.Ref) Decision {
	if ref.Kind == rules.KindServiceAccount {
		return decideAccount(w, ref)
	}
	current, known := w.Target.Object(ref)
	ns := w.Target.Namespace(ref.Namespace)
	d := Decision{Status: Status{Mirror: ref}}
	if !known || ns.Terminating || current != nil && current.Ignored() && current.Rules.Mirror != nil {
		return d
	}

	candidates := candidatesFor(w, ref, ns)
	switch d.Current = current; {
	case current == nil && w.Scope.Declared[ref] == nil:
		d = create(w, d, candidates, ns)
	case current != nil && current.Rules.Mirror != nil:
		d = judgeExisting(w, d, ns)
	}
	d = leaveClaimed(w, d)

	for _, rival := range candidates {
		judged := slices.ContainsFunc(d.Rivals, func(s Status) bool { return s.Source == rival.source.Ref })
		if rival.source.Ref != d.Source && !judged {
			d.Rivals = append(d.Rivals, nameTaken(ref, rival.source.Ref, !d.Source.IsZero()))
		}
	}
	if d.Settled() && d.mayFallBehind() {
		d.Read = d.readMirror()
	}
	return d
}

// candidate is a source that certainly wants an automatic mirror.
type candidate struct {
	source     *Object
	permission rules.Permission
}

func candidatesFor(w World, ref rules.Ref, ns *rules.Namespace) (found []candidate) {
	if ns.Exists != rules.Yes || !w.Scope.Writes(ref.Namespace, true) {
		return nil
	}
	for _, source := range w.Source.AutoSources(ref, ns) {
		if !w.Scope.Reads(source.Ref.Namespace) || source.Ignored() {
			continue
		}
		if permission := Wants(source, ref, ns); permission.Answer == rules.Yes {
			found = append(found, candidate{source, permission})
		}
	}
	return found
}

// create gives a free name to the first candidate that can use it.
func create(w World, d Decision, candidates []candidate, ns *rules.Namespace) Decision {
	for _, c := range candidates {
		d = Decision{
			Status:       Status{Mirror: d.Mirror, Source: c.source.Ref, Automatic: true},
			SourceObject: c.source, Permission: c.permission, Rivals: d.Statuses(),
		}
		if ns.Unreadable {
			d = d.block(namespaceUnreadable)
		} else {
			d = fill(w, d)
		}
		if d.State != Blocked {
			break
		}
	}
	return d
}

var namespaceUnreadable = rules.Problem{
	Reason: rules.NamespaceUnreadable,
	Cause:  "the Namespace cannot be read, and may have " + rules.AutoDisabled.Name() + ", so no mirror is created",
	Fix:    `add the verb "get" on namespaces to the Role there`,
}

// Wants tests whether source should have an automatic mirror called ref.
func Wants(source *Object, ref rules.Ref, ns *rules.Namespace) rules.Permission {
	if mirror := source.Rules.Mirror; mirror != nil {
		if !mirror.Valid() {
			return rules.Permission{Answer: rules.Unknown, Rule: rules.Reflects}
		}
		return rules.Permission{Answer: rules.No, Rule: rules.Reflects}
	}
	if ref == source.Ref {
		return rules.Permission{Answer: rules.No}
	}
	var permission rules.Permission
	if ref.Kind == source.Ref.Kind {
		permission = source.Rules.Source.Wants(ns, ref.Name == source.MirrorName())
	} else {
		permission = source.Rules.Source.WantsConfigMap(ns, ref.Name)
	}
	if ref.Cluster != source.Ref.Cluster {
		return source.Rules.Source.InCluster(ref.Cluster, permission)
	}
	return permission
}

// mayFallBehind picks a frozen mirror whose content is unread. No write needs that
// content, but the commands and the expiry metric compare it with the source's.
func (d Decision) mayFallBehind() bool {
	source := d.SourceObject
	return d.Current != nil && d.Current.Body == nil &&
		(d.Held != "" || d.State == Blocked && source != nil && source.Body != nil && source.Rules.Shares())
}

// nameTaken does not name the other source, which may be another tenant's.
func nameTaken(ref, source rules.Ref, byMirror bool) Status {
	holder, fix := "an object that is not a mirror", "delete or rename it, or leave the namespace out"
	if byMirror {
		holder = "a mirror of another source"
	} else if ref.Cluster == "" && ref.Kind == source.Kind {
		fix += "; or to hand it over, which overwrites its data, annotate it with " + string(rules.Reflects) + "=" + source.Path() +
			", or for a copy by kubed or kubernetes-replicator, run reflector adopt"
	}
	return Status{Mirror: ref, Source: source, Automatic: true, State: Blocked, Problem: rules.Problem{
		Reason: rules.NameTaken, Cause: holder + " already has the name " + ref.Name + ", and is left alone", Fix: fix,
	}}
}
