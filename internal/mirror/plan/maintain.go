package plan

import (
	"fmt"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// maintain judges an existing mirror.
func maintain(w World, d Decision, ns *rules.Namespace) Decision {
	mirror := d.Present.Rules.Mirror
	d.Source, d.Automatic = mirror.Source, mirror.Automatic
	switch {
	case !w.Scope().Writes(d.Mirror.Namespace, d.Automatic):
		return d
	case !mirror.Valid(), !d.Automatic && mirror.Mapping.Invalid:
		d.State = Blocked
		return d
	case d.Source == d.Mirror:
		return d.block(rules.Cycle, "this object reflects itself, and is left alone; point reflects at another object")
	case !w.Scope().Reads(d.Source.Namespace):
		if d.Automatic {
			return d
		}
		return unavailable(d)
	}

	var known bool
	if d.From, known = w.Object(d.Source); !known {
		d.State = Pending
		return d
	}
	if d.Automatic {
		return maintainAutomatic(w, d, ns)
	}
	return maintainDirect(w, d, ns)
}

func maintainAutomatic(w World, d Decision, ns *rules.Namespace) Decision {
	switch d.Orphan = d.From == nil || d.From == Foreign; {
	case d.From == nil:
		d.Ruling = templateRuling(w, d, ns)
	case d.From.Ignored():
		return d
	default:
		d.Ruling = Wants(d.From, d.Mirror, ns)
	}
	switch {
	case d.From == nil && d.Ruling.Answer == rules.Yes:
		d.State, d.Held = Pending, ForCertificate
		return d
	case d.From == nil && d.Ruling.Answer == rules.Unknown:
		d.State, d.Held = Pending, ForUnknown
		return d
	case d.Ruling.Answer == rules.Yes && ns.Exists != rules.Yes:
		// The namespace, which may have opted out, is on its way into the cache.
		d.State = Pending
		return d
	case d.Ruling.Answer == rules.Yes:
		return fill(w, d)
	case d.Ruling.Answer == rules.Unknown:
		// The source has a problem of its own to show for it.
		d.State = Blocked
		return d
	case d.Present.Deleting, w.Kind() == ConfigMap && d.Mirror.Name == rootCA:
		return d
	case d.From == nil && w.Scope().DeleteGrace > 0:
		if due := w.MissingSince(d.Source).Add(w.Scope().DeleteGrace); w.Now().Before(due) {
			d.State, d.Held, d.RetryAt = Pending, ForGrace, due
			return d
		}
		return d.do(Delete)
	default:
		return d.do(Delete)
	}
}

func maintainDirect(w World, d Decision, ns *rules.Namespace) Decision {
	if d.From == nil || d.From.Ignored() {
		return unavailable(d)
	}
	d.Ruling = d.From.Rules.Source.Allows(ns)
	switch {
	case d.Ruling.Answer == rules.Unknown && d.Ruling.ByNamespace && ns.Exists != rules.Yes:
		// The namespace is on its way into the cache.
		d.State = Pending
		return d
	case d.Ruling.Answer != rules.Yes:
		return unavailable(d)
	case inCycle(w, d.Present):
		return d.block(rules.Cycle, "this object is part of a cycle of mirrors, and is left alone; remove reflects from the one that holds the real data")
	default:
		return fill(w, d)
	}
}

// unavailable reads the same for a missing source as for one that refuses, so
// that a tenant cannot probe for the objects of others.
func unavailable(d Decision) Decision {
	return d.block(rules.SourceUnavailable, fmt.Sprintf(
		"source %s does not exist, or does not allow this namespace; the mirror keeps its data. Check the name, or ask the source's owner to allow %s",
		d.Source, d.Mirror.Namespace))
}

func inCycle(w World, start *Object) bool {
	seen := sets.New[rules.Key]()
	for o := start; o != nil && o.Rules.Mirror != nil && !seen.Has(o.Key); o, _ = w.Object(o.Rules.Mirror.Source) {
		if o.Rules.Mirror.Source == start.Key {
			return true
		}
		seen.Insert(o.Key)
	}
	return false
}
