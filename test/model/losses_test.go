//go:build chart

package model

import (
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	. "github.com/reflector/reflector/test/harness/rig"
)

// theirLabel is one that users put on mirrors. No source has it copied.
const theirLabel = "example.com/theirs"

// checkAttempt looks at what the controller tried, whether or not that got through.
func (r *run) checkAttempt(s *site, q request) {
	target := s.newest(q.target())
	for target.previous != nil && target.revision > q.namedRevision() {
		target = target.previous
	}
	_, isMirror := linkOf(s.name, target.resource, target.object)
	switch {
	case FenceRule.Refused(&apierrors.StatusError{ErrStatus: q.ResponseStatus}):
		r.broke(noLoss, s.newest(q.target()), "only the fence stopped a "+q.Verb)
	case q.Verb == "create", q.Verb == "patch", q.RequestObject.Metadata.Name == "" && q.ResponseStatus.Code >= 400:
		// A create overwrites nothing, a patch is for an account, and a request that failed early has no body in the log.
	case q.namedRevision() == 0, q.Verb == "delete" && q.RequestObject.Preconditions.UID == nil:
		r.broke(noLoss, s.newest(q.target()), "a "+q.Verb+" named no version")
	case target.revision == q.namedRevision() && !isMirror && !isBackup(target.object):
		r.broke(noLoss, target, "tried to "+q.Verb+" what is no mirror")
	}
}

// checkOwnership reports whether the controller had any business with the object.
func (r *run) checkOwnership(write *version) bool {
	l, isMirror := linkOf(write.site.name, write.resource, write.subject())
	isUpdate := write.object != nil && write.previous.object != nil
	if !isMirror || !l.automatic && !isUpdate {
		r.broke(noLoss, write, "wrote what is no mirror, or created or deleted a direct one")
		return false
	}
	return true
}

// checkLosses looks for each key and label that a user has put on the mirror.
func (r *run) checkLosses(write *version) {
	old := write.previous
	if old.object == nil {
		return
	}
	survivor := write.object
	if survivor == nil {
		survivor = r.backupAt(write).object
	}
	for key, value := range old.object.Data {
		if !r.isUsersKey(old, key) {
			continue
		}
		r.checked[ownKeys]++
		if (survivor == nil || survivor.Data[key] != value) && !r.sourceHasGiven(write, key) {
			r.broke(noLoss, write, "lost the key "+key)
		}
	}
	if write.object != nil && write.object.Labels[theirLabel] != old.object.Labels[theirLabel] {
		r.broke(noLoss, write, "lost a label")
	}
}

// isUsersKey is false for an edit of what the controller has written, which is drift. On an automatic mirror, so is any
// key that reflection-own-keys does not list.
func (r *run) isUsersKey(mirror *version, key string) bool {
	l := mirror.link()
	if names(mirror.object, "reflection-own-keys", key) && mirror.object.Data[key] != "" {
		return !r.cameFromSource(mirror, key)
	}
	if l.automatic {
		return false
	}
	for v := range mirror.lifetime() {
		switch {
		case v.link().automatic:
			return false // The stub has been put over an automatic mirror, whose keys were all the controller's.
		case v.byController && v.object.Data[key] == "":
			return true
		case v.byController && r.cameFromSource(v, key):
			return false
		}
	}
	return true
}

// cameFromSource reports whether the controller has set the key's value, or the source has had that very value.
func (r *run) cameFromSource(mirror *version, key string) bool {
	value := mirror.object.Data[key]
	for v := range mirror.lifetime() {
		if v.object.Data[key] != value {
			break
		}
		if v.byController && v.previous.object != nil && v.previous.object.Data[key] != value {
			return true
		}
	}
	return exists(r.hub.before(mirror.link().source, mirror), func(source *version) bool {
		return source.dataTokens.IsSuperset(tokensIn(value))
	})
}

// sourceHasGiven reports whether the source has had a key of the same name for the mirror. The source then wins.
func (r *run) sourceHasGiven(write *version, key string) bool {
	l := write.link()
	return exists(r.hub.before(l.source, write), func(source *version) bool {
		if source.object == nil {
			return false
		}
		given, _ := l.given(source.object, write.subject())
		return given[key] != "" && (write.object == nil || write.object.Data[key] != "")
	})
}

// backupAt returns the mirror's backup as it was at a write. It has no object if there was none.
func (r *run) backupAt(write *version) *version {
	for at := range write.site.backups(write.ref) {
		for backup := range write.site.before(at, write) {
			return backup
		}
	}
	return &version{}
}

// checkBackupLosses lets a backup go, or change, only once its mirror has its own keys again.
func (r *run) checkBackupLosses(write *version) {
	old := write.previous
	if old.object == nil || old.object.Data[ownKey] == "" {
		return
	}
	mirror := write.site.newest(mirrorOfBackup(write))
	value := old.object.Data[ownKey]
	wasUsers := exists(write.site.before(mirror.ref, old), func(v *version) bool {
		return v.object != nil && v.object.Data[ownKey] == value && r.isUsersKey(v, ownKey)
	})
	if !wasUsers || write.object != nil && write.object.Data[ownKey] == value {
		return
	}
	since := slices.DeleteFunc(slices.Collect(write.site.before(mirror.ref, write)), func(v *version) bool {
		return !v.mayOutlast(old)
	})
	if !slices.ContainsFunc(since, func(v *version) bool { return v.object != nil && v.object.Data[ownKey] != "" }) {
		r.broke(noLoss, write, fmt.Sprint("lost the only copy of ", value), mirror)
	}
}
