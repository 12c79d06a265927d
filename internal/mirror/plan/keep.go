package plan

import (
	"slices"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file has the gates that keep an unwanted mirror for longer than its grace.

// unidentifiedCluster keeps a mirror in a cluster that reflection-clusters seems to leave out,
// while a name in that list may yet turn out to mean the cluster.
func unidentifiedCluster(w World, d Decision) Hold {
	if d.SourceObject == nil || d.Permission.Rule != annotation.Clusters {
		return Hold{}
	}
	if len(contextProblems(w, d.SourceObject)) > 0 {
		return Hold{Reason: ClusterUnidentified} // The source has a Warning of its own.
	}
	for _, name := range d.SourceObject.Rules.Source.Clusters() {
		if w.Contexts.Unidentified(name) {
			return Hold{Reason: ClusterUnidentified, Problem: problem.ContextUnidentified(name)}
		}
	}
	return Hold{}
}

// awaitedCertificate keeps the mirror of a deleted source that a Certificate will make again.
func awaitedCertificate(_ World, d Decision) Hold {
	if d.Reason != SourceGone || d.Permission.Answer != rules.Yes {
		return Hold{}
	}
	return Hold{Reason: CertificateAwaited}
}

// keepOnDelete keeps the mirror of a deleted source, until an object of that name pushes again or declines to.
func keepOnDelete(w World, d Decision) Hold {
	if d.Action != Delete || d.Current.Deleting() {
		return Hold{}
	}
	source := d.SourceObject
	marks := trustedKeepMarks(w, d)
	switch {
	case marks.keep == "":
		return Hold{}
	case d.Reason == SourceGone, d.Reason == SourceReplaced:
		return Hold{Reason: KeepOnDelete}
	case source.Foreign && source.SeenAt.IsZero():
		return Hold{Reason: AwaitsRead, Read: Read{What: ReadSource, Ref: d.Source}} // For its UID.
	case wasMadeAgain(source, d.Current, marks) && !source.Rules.Pushes() && !declinesToPush(source):
		return Hold{Reason: KeepOnDelete}
	default:
		return Hold{}
	}
}

// wasMadeAgain reports whether the source is another object than the one that the mirror last followed.
func wasMadeAgain(source, mirror *Object, marks keepMarks) bool {
	if marks.sourceUID != "" {
		return marks.sourceUID != string(source.UID)
	}
	return !source.CreatedAt.Before(mirror.WrittenAt())
}

// declinesToPush reports whether the source says false, and not just nothing.
func declinesToPush(source *Object) bool {
	switches := []annotation.Key{annotation.Allowed, annotation.AutoEnabled}
	return slices.ContainsFunc(switches, func(key annotation.Key) bool {
		return key.In(source.Annotations) != "" && source.Rules.Source.Enabled(key) == rules.No
	})
}

// possibleCertificate is awaitedCertificate for Certificates that are not listed yet, or have a mistake.
func possibleCertificate(_ World, d Decision) Hold {
	if d.Reason != SourceGone || d.Permission.Answer != rules.Unknown {
		return Hold{}
	}
	return Hold{Reason: CertificatePossible}
}

// Usage is what the last look at pods, Ingresses and Gateways found about one mirror. It is zero before any look.
type Usage struct {
	Users []object.Ref
	// Failure says why the look is incomplete. A resource that the controller may not list counts as empty.
	Failure      string
	Began, Ended time.Time
}

const (
	// usageInterval is how often a mirror that stays looks for its users again. It must go within a minute of the last.
	usageInterval = 45 * time.Second
	// usageRetry is the wait after a look that has failed.
	usageRetry = 10 * time.Second
	// usageMaxAge is how old a look may be when a deletion rests on it.
	usageMaxAge = time.Second
)

// holdsOwnKeys does not destroy keys that exist nowhere else.
func holdsOwnKeys(_ World, d Decision) Hold {
	if d.Action != Delete {
		return Hold{}
	}
	listed := d.Current.Rules.Mirror.OwnKeys
	switch source := d.SourceObject; {
	case listed.Invalid:
		return Hold{Reason: HoldsOwnKeys, Problem: problem.HoldsOwnKeys(), KeptBy: "own keys that cannot be told"}
	case listed.Names == nil:
		return Hold{}
	case d.Current.Body == nil:
		return Hold{Reason: AwaitsUsage, Read: d.readMirror()}
	case source != nil && source.Rules.Shares() && source.needsRead():
		return Hold{Reason: AwaitsUsage, Read: Read{What: ReadSource, Ref: d.Source}}
	}
	own := slices.DeleteFunc(listed.Names.UnsortedList(), func(name string) bool {
		return !d.Current.Outline.Has(name) || d.sourceHasCopyOf(name)
	})
	if len(own) == 0 {
		return Hold{}
	}
	return Hold{Reason: HoldsOwnKeys, Problem: problem.HoldsOwnKeys(), KeptBy: "own key " + display.Enumerate(own)}
}

// sourceHasCopyOf reports whether the source shares the very value that the mirror has under the name.
func (d Decision) sourceHasCopyOf(name string) bool {
	key, _ := d.mapping().Origin(name)
	given := d.offer()
	return given != nil && given.Gives(key) && d.SourceObject.Offers.Content().Sum(key) == d.Current.Outline.Sum(name)
}

// inUse keeps a mirror that a pod, an Ingress or a Gateway names.
func inUse(w World, d Decision) Hold {
	if d.Action != Delete {
		return Hold{}
	}
	usage := w.Target.Usage(d.Mirror)
	nextLook := usage.Ended.Add(usageInterval)
	if usage.Failure != "" {
		nextLook = usage.Ended.Add(usageRetry)
	}
	switch {
	case !w.Now.Before(nextLook):
		return Hold{Reason: AwaitsUsage, Read: usersRead(d.Mirror, w.Now)}
	case len(usage.Users) > 0:
		var users []string
		for _, user := range usage.Users {
			users = append(users, user.String())
		}
		return Hold{Reason: MirrorInUse, Until: nextLook, Problem: problem.InUse(), KeptBy: display.Enumerate(users)}
	case usage.Failure != "":
		return Hold{Reason: UseUnknown, Until: nextLook, Problem: problem.UseUnknown(usage.Failure)}
	default:
		return Hold{}
	}
}

func usersRead(mirror object.Ref, now time.Time) Read {
	return Read{What: ListUsers, Ref: mirror, Since: now.Add(-usageMaxAge)}
}
