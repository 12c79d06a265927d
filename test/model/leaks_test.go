//go:build chart

package model

import (
	"fmt"
	"maps"
	"slices"

	. "github.com/reflector/reflector/test/harness/rig"
)

// checkLeaks asks of each token that a write brings: did its source ever hold it, let it out, and allow
// the namespace, all at one time? In a chain, each link is judged by the owner of the one before.
func (r *run) checkLeaks(write *version) {
	l := write.link()
	isTenants := slices.Contains(tenantNamespaces, l.source.namespace())
	if l.automatic && isTenants && !slices.Contains(tenantNamespaces, write.namespace()) {
		r.broke(noLeak, write, "a tenant has pushed to where it may not write")
	}
	for t := range write.allTokens.Difference(write.previous.allTokens) {
		r.checked[deliveries]++
		isRestored := write.previous.object == nil && hasEverHeld(write.previous, t)
		if !isRestored && !r.wasAllowed(write, l, write.name(), t) {
			r.broke(noLeak, write, fmt.Sprint("brought ", t))
		}
	}
}

// checkBackupLeaks lets a backup have only what its mirror has had, or may have.
func (r *run) checkBackupLeaks(write *version) {
	mirror := write.site.newest(mirrorOfBackup(write))
	for t := range write.allTokens {
		if !hasEverHeld(mirror, t) && !r.wasAllowed(write, mirror.link(), mirror.name(), t) {
			r.broke(noLeak, write, fmt.Sprint("backed up ", t), mirror)
		}
	}
}

func mirrorOfBackup(v *version) ref {
	return ref{v.resource, v.namespace() + "/" + v.subject().Annotation("reflected-backup-of")}
}

func hasEverHeld(v *version, t token) bool {
	return exists(v.andEarlier(), func(each *version) bool { return each.allTokens.Has(t) })
}

// wasAllowed takes the name of the mirror.
func (r *run) wasAllowed(write *version, l link, name string, t token) bool {
	letsOut := func(source *version) bool { return source.allTokens.Has(t) && r.letsOut(l, source, t) }
	return exists(r.moments(write, l.source, letsOut), func(m moment) bool {
		source := m.source.object
		return l.allowed(source, m.place()) == yes && (!l.automatic || l.wanted(source, m.place().welcoming(), name) == yes)
	})
}

// letsOut reports whether a version of the source shares the token: in its data, or else in metadata that it copies.
func (r *run) letsOut(l link, source *version, t token) bool {
	o := source.object
	if !source.dataTokens.Has(t) {
		return boolean(o, "reflection-annotations") == yes
	}
	return tokensInValues(l.shared(o)).Has(t) && (!l.public || r.chainLetsIntoConfigMaps(source, t))
}

// chainLetsIntoConfigMaps asks the Secret before this one, if there is one. Whoever holds a mirror can annotate it.
func (r *run) chainLetsIntoConfigMaps(secret *version, t token) bool {
	if !pulls(secret.object) {
		return true
	}
	earlier := secret.link()
	earlier.public = true
	return exists(r.hub.newest(earlier.source).andEarlier(), func(v *version) bool {
		return v.dataTokens.Has(t) && tokensInValues(earlier.shared(v.object)).Has(t)
	})
}

// keptWithheldKey names a key that the mirror must give back, even while it is held, or is empty.
// It knows only the plain case: a key that the source has, and leaves out of a list in which every name is right.
func (l link) keptWithheldKey(source, mirror *Object) string {
	if source == nil || source.Annotation("reflection-keys") == "" || boolean(source, "reflection-allowed") != yes ||
		mirror.Immutable != nil || l.mapping(source, mirror) != "" || l.namesKeyInVain(source, mirror) {
		return ""
	}
	for key := range maps.Keys(l.written(mirror)) {
		if source.Data[key] != "" && !names(source, "reflection-keys", key) && len(tokensIn(mirror.Data[key])) > 0 {
			return key
		}
	}
	return ""
}
