package plan

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/rules/pattern"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// A replacement deletes a mirror, and creates it again. What others have put on the mirror must
// outlast a controller that dies in between, so it first goes into a backup: an object of the same
// kind, in the same namespace. This file makes the backup, restores from it, and says when it may go.

// BackupRef names the mirror's backup, whether or not that exists.
func BackupRef(mirror object.Ref) object.Ref {
	return mirror.At(mirror.Namespace, rules.BackupName(mirror.Name))
}

// NeedsBackup reports whether the decision replaces a mirror that has something which its source could not give again.
func (d Decision) NeedsBackup() bool {
	if d.Action != Replace {
		return false
	}
	want := d.Desired
	copiedLabels := strings.Split(annotation.ReflectedLabels.In(want.Annotations), ",")
	copiedAnnotations := strings.Split(annotation.ReflectedAnnotations.In(want.Annotations), ",")
	for key := range want.Labels {
		if !slices.Contains(copiedLabels, key) {
			return true
		}
	}
	for key := range want.Annotations {
		isMark := annotation.Key(key).Row().On == annotation.Mark || key == string(annotation.Reflects)
		if !isMark && !slices.Contains(copiedAnnotations, key) {
			return true
		}
	}
	return d.upkeep || len(want.Owners) > 0 || d.Current.Trimmed > 0 || want.Body.Content.LacksValues()
}

// Backup is the object to write before a replacement. successor is the new mirror, with all its values.
// The metadata goes into a mark, as other tools would act on labels and owners that the backup had itself.
func Backup(w World, d Decision, successor *Object) *Object {
	backup := &Object{Ref: BackupRef(d.Mirror), Body: &object.Body{}}
	backup.Annotations = map[string]string{
		string(annotation.AutoReflects):  "True",
		string(annotation.ReflectedFrom): rules.Origin(d.Source, hubOf(w, d)),
		string(annotation.BackupOf):      d.Mirror.Name,
	}
	metadata := successor.Metadata
	metadata.Annotations = maps.Clone(metadata.Annotations)
	// kubectl's copy of the object holds values, so it keeps the name under which tools know to hide it.
	if lastApplied, has := metadata.Annotations[corev1.LastAppliedConfigAnnotation]; has {
		backup.Annotations[corev1.LastAppliedConfigAnnotation] = lastApplied
		delete(metadata.Annotations, corev1.LastAppliedConfigAnnotation)
	}
	encoded, _ := json.Marshal(metadata) // Strings always encode.
	setMark(backup.Annotations, annotation.BackupMetadata, string(encoded))

	notFromSource := func(key string) bool { return d.upkeep || !d.given.Has(key) }
	backup.Body.SetContent(successor.Body.Content.Filter(notFromSource))
	if d.upkeep {
		// The backup itself stays Opaque, as its next version may be for a mirror of another type.
		backup.Annotations[string(annotation.BackupHeld)] = string(successor.Body.Type)
	}
	if earlier, _ := w.Target.Object(backup.Ref); earlier.IsBackup() {
		backup.UID = earlier.UID
		backup.Version = earlier.Version
	}
	return backup
}

// backedUp names the mirror of a backup.
func (o *Object) backedUp() object.Ref { return o.Ref.At(o.Ref.Namespace, o.Rules.Mirror.BackupOf) }

// savedMetadata is the metadata of a backup's mirror. It is zero if the mark cannot be read.
func (o *Object) savedMetadata() (metadata object.Metadata) {
	if json.Unmarshal([]byte(annotation.BackupMetadata.In(o.Annotations)), &metadata) != nil {
		return object.Metadata{}
	}
	return metadata
}

// savedOwnKeys is what a backup has that exists nowhere else. The backup must have its Body.
func (o *Object) savedOwnKeys() *object.Content {
	annotations := o.savedMetadata().Annotations
	listed := sets.New(pattern.SplitNames(annotation.OwnKeys.In(annotations))...)
	return o.Outline.Filter(func(key string) bool { return annotations == nil || listed.Has(key) })
}

func readBackup(backup *Object) Read {
	return Read{What: ReadMirror, Ref: backup.Ref, Size: unknownSize}
}

// restore gives a missing mirror the own keys and the metadata that its backup holds, if it has one.
// It reports false if the backup must first be read.
func restore(w World, d *Decision) (ok bool) {
	backup, _ := w.Target.Object(BackupRef(d.Mirror))
	switch {
	case !backup.IsBackup() || backup.Rules.Mirror.Source != d.Source:
	case backup.Body == nil:
		d.Desired = nil
		d.await(readBackup(backup))
		return false
	case backup.savedMetadata().Annotations != nil:
		d.Desired.Metadata = backup.savedMetadata()
		d.Desired.Trimmed = backup.Trimmed
		d.Desired.Body.SetContent(d.Desired.Body.Content.With(backup.savedOwnKeys()))
	}
	return true
}

// restoreHeld makes a missing mirror again as its backup has it, if the mirror was held. Its source
// cannot do that: the source no longer wants the mirror, or has a broken value.
func restoreHeld(w World, d *Decision) (found bool) {
	backup, _ := w.Target.Object(BackupRef(d.Mirror))
	if !backup.IsBackup() {
		return false
	}
	secretType, held := backup.Annotations[string(annotation.BackupHeld)]
	metadata := backup.savedMetadata()
	saved := rules.ParseIn(d.Mirror, metadata.Annotations, w.Scope.ClusterName).Mirror
	if !held || saved == nil || !saved.Automatic || !w.Scope.Writes(d.Mirror.Namespace, true) {
		return false
	}
	d.Source = saved.Source
	d.Automatic = true
	if backup.Body == nil {
		d.await(readBackup(backup))
		return true
	}
	body := &object.Body{Type: corev1.SecretType(secretType)}
	body.SetContent(backup.Outline.Content)
	d.Desired = &Object{Ref: d.Mirror, Metadata: metadata, Trimmed: backup.Trimmed, Body: body}
	d.Hub = hubOf(w, *d)
	d.propose(Create, MirrorMissing)
	passGates(w, d, always)
	d.upkeep = d.Action == Create
	return true
}

// Donor names the object that has the values which the decision's Desired lacks.
func (d Decision) Donor() object.Ref {
	if d.Current == nil {
		return BackupRef(d.Mirror)
	}
	return d.Mirror
}

// judgeBackup deletes a backup once its mirror is back, with every own key that the backup has.
func judgeBackup(w World, d *Decision) {
	backup := d.Current
	mirror := Decide(w, backup.backedUp())
	d.Orphan = d.SourceObject == nil
	switch {
	case !mirror.Read.IsZero():
		d.await(mirror.Read)
	case backup.Deleting(), mirror.isBeingReplaced():
		d.Reason = BackupNeeded
	case backup.Body == nil:
		d.await(d.readMirror())
	case mirror.Current != nil && !mirror.Current.Foreign && mirror.Current.Body == nil:
		d.await(mirror.readMirror())
	case hasKeysOf(mirror.Current, backup):
		d.propose(Delete, BackupSpent)
	default:
		d.warn(BackupLeft, problem.BackupLeft(d.Mirror.Name, mirror.Mirror.Name))
	}
}

func (d Decision) isBeingReplaced() bool {
	awaitsFinalizer := d.Withheld.Action == Replace && d.Current.Deleting()
	return d.Action == Create || d.Action == Replace || awaitsFinalizer
}

// hasKeysOf reports whether the mirror, which may be nil, has every own key of a backup that has been read.
func hasKeysOf(mirror, backup *Object) bool {
	return !slices.ContainsFunc(backup.savedOwnKeys().Keys(), func(key string) bool {
		return mirror == nil || mirror.Outline == nil || !mirror.Outline.Has(key)
	})
}

// backupInTheWay replaces no mirror whose backup would overwrite something.
func backupInTheWay(w World, d Decision) Hold {
	if !d.NeedsBackup() || !backupNameIsTaken(w, d) {
		return Hold{}
	}
	earlier, _ := w.Target.Object(BackupRef(d.Mirror))
	if earlier.IsBackup() && earlier.Body == nil {
		return Hold{Reason: AwaitsRead, Read: readBackup(earlier)}
	}
	return Hold{Reason: BackupInTheWay, Problem: problem.BackupLeft(earlier.Ref.Name, d.Mirror.Name)}
}

func backupNameIsTaken(w World, d Decision) bool {
	earlier, _ := w.Target.Object(BackupRef(d.Mirror))
	return earlier != nil && (!earlier.IsBackup() || earlier.Body == nil || !hasKeysOf(d.Current, earlier))
}
