package problem

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
)

// This file has each Warning: its reason, and then its words. The ones about holds, other
// clusters, templates and waves have files of their own. docs/warnings.md must list every reason.

// ReasonInvalidAnnotation is for a value that cannot be read, or has no effect.
const ReasonInvalidAnnotation Reason = "InvalidAnnotation"

// Invalid is a mistake in one annotation. Only its parser knows what is wrong, so the parser gives the words.
func Invalid(key annotation.Key, cause, fix string) Problem {
	return Problem{Reason: ReasonInvalidAnnotation, Annotation: key, Cause: cause, Fix: fix}
}

// InvalidInOtherCluster is for an annotation on a mirror or a namespace, as carrier says, that can get no Event.
func InvalidInOtherCluster(carrier string, key annotation.Key) Problem {
	return Problem{
		Reason: ReasonInvalidAnnotation,
		Cause:  "the " + carrier + "'s " + key.Name() + " cannot be read, so the mirror keeps its data",
		Fix:    "correct it in that cluster",
	}
}

// ReasonUnknownAnnotation is for a key that Reflector does not have.
const ReasonUnknownAnnotation Reason = "UnknownAnnotation"

// Misspelling is what an unknown annotation does, in words.
type Misspelling string

// What it does depends on the real annotation that it looks like.
const (
	Harmless     Misspelling = "unknown annotation, which has no effect"
	HoldsUpdates Misspelling = "unknown annotation that looks like a real one, so updates are held"
	Freezes      Misspelling = "unknown annotation that looks like a restriction, " +
		"so nothing more is shared and nothing is deleted"
)

// UnknownAnnotation names the nearest real annotation.
func UnknownAnnotation(key annotation.Key, effect Misspelling) Problem {
	return Problem{
		Reason:     ReasonUnknownAnnotation,
		Annotation: key,
		Cause:      string(effect),
		Fix:        "the nearest real one is " + string(key.Nearest()),
	}
}

// ReasonSuspiciousPattern is for a valid entry of a list that cannot be what was meant.
const ReasonSuspiciousPattern Reason = "SuspiciousPattern"

// SuspiciousPattern says what gives the entry away.
func SuspiciousPattern(entry, why, fix string) Problem {
	return Problem{
		Reason: ReasonSuspiciousPattern,
		Entry:  entry,
		Cause:  display.Quote(entry) + " cannot be what was meant: " + why,
		Fix:    fix,
	}
}

// ReasonPatternTooSlow is for a list that has run out of time.
const ReasonPatternTooSlow Reason = "PatternTooSlow"

// PatternTooSlow names the list.
func PatternTooSlow(key annotation.Key) Problem {
	return Problem{
		Reason:     ReasonPatternTooSlow,
		Annotation: key,
		Cause:      "a pattern ran out of time, so it grants and removes nothing",
		Fix:        `simplify it, for example by removing nested repeats such as "(a+)+"`,
	}
}

// ReasonMisplaced is for an annotation in a place where it has no effect.
const ReasonMisplaced Reason = "MisplacedAnnotation"

// MisplacedOnCertificate takes the annotations as they should be written, each as "key: value".
func MisplacedOnCertificate(entries []string) Problem {
	return Problem{
		Reason: ReasonMisplaced,
		Cause:  "annotations on the Certificate itself, and secret-reflection-* names, have no effect",
		Fix:    "remove them, and write under spec: secretTemplate: {annotations: {" + strings.Join(entries, ", ") + "}}",
	}
}

// ReasonKeyMissing is for a filter, a mapping or a template that names a key which the source does not give.
const ReasonKeyMissing Reason = "KeyMissing"

// KeyMissing does not say whether the source lacks the keys or withholds them, as a tenant may be asking.
func KeyMissing(key annotation.Key, missing []string) Problem {
	return Problem{
		Reason:     ReasonKeyMissing,
		Annotation: key,
		Cause:      "the source gives no key " + display.Enumerate(missing),
		Fix:        "correct the name, or add the key",
	}
}

// ReasonKeyConflict is for a mapping or a template that would give two keys one name.
const ReasonKeyConflict Reason = "KeyConflict"

// KeyConflict takes the two keys, and the name.
func KeyConflict(a, b, name string) Problem {
	first := display.Quote(min(a, b))
	second := display.Quote(max(a, b))
	return Problem{
		Reason: ReasonKeyConflict,
		Cause:  fmt.Sprintf("the keys %s and %s would both be %s", first, second, display.Quote(name)),
		Fix:    "map one of them to another name",
	}
}

// ReasonPrivateKeyRefused is for a private key in reflection-configmap-keys.
const ReasonPrivateKeyRefused Reason = "PrivateKeyRefused"

// PrivateKeyRefused names the keys.
func PrivateKeyRefused(keys []string) Problem {
	return Problem{
		Reason:     ReasonPrivateKeyRefused,
		Annotation: annotation.ConfigMapKeys,
		Cause:      display.Enumerate(keys) + " holds a private key, so it never goes into a ConfigMap",
		Fix:        "take it off the source's list, and keep certificates under keys of their own",
	}
}

// ReasonMetadataWithheld is for a label or an annotation that is not copied, as it could give a value away.
const ReasonMetadataWithheld Reason = "MetadataWithheld"

// MetadataWithheld names the labels and annotations.
func MetadataWithheld(keys []string) Problem {
	return Problem{
		Reason: ReasonMetadataWithheld,
		Cause: "the label or annotation " + display.Enumerate(keys) +
			" holds a value that the source withholds, so it is not copied",
		Fix: "remove it, or name the others in " +
			annotation.IncludedLabels.Name() + " or " + annotation.IncludedAnnotations.Name(),
	}
}

// TooManyKeysToSearch is for a source whose labels and annotations cannot be checked.
func TooManyKeysToSearch(limit int) Problem {
	return Problem{
		Reason: ReasonMetadataWithheld,
		Cause: fmt.Sprintf("the source has more than %d keys, too many to look for in its labels and annotations, "+
			"so those are not copied", limit),
		Fix: "split the source",
	}
}

// ReasonCycle is for a mirror that reflects itself.
const ReasonCycle Reason = "ReflectionCycle"

// ReflectsItself is a cycle of one.
func ReflectsItself() Problem {
	return Problem{
		Reason: ReasonCycle,
		Cause:  "this object reflects itself, and is left alone",
		Fix:    "point reflects at another object",
	}
}

// Cycle goes through other mirrors.
func Cycle() Problem {
	return Problem{
		Reason: ReasonCycle,
		Cause:  "this object is part of a cycle of mirrors, and is left alone",
		Fix:    "remove reflects from the one that holds the real data",
	}
}

// ReasonNameTaken is for an automatic mirror whose name is in use.
const ReasonNameTaken Reason = "NameTaken"

// NameTakenByMirror does not name the other source, which may be another tenant's.
func NameTakenByMirror(mirror object.Ref) Problem {
	return nameTaken("a mirror of another source", mirror)
}

// NameTakenByForeignObject says how to hand the object over, where reflects could name the source.
func NameTakenByForeignObject(mirror, source object.Ref) Problem {
	p := nameTaken("an object that is not a mirror", mirror)
	if mirror.Cluster == "" && mirror.Kind == source.Kind {
		p.Fix += "; or to hand it over, which overwrites the keys that the source has too, annotate it with " +
			string(annotation.Reflects) + "=" + source.Path() +
			", or for a copy by kubed or kubernetes-replicator, run reflector adopt"
	}
	return p
}

func nameTaken(holder string, mirror object.Ref) Problem {
	return Problem{
		Reason: ReasonNameTaken,
		Cause:  holder + " already has the name " + mirror.Name + ", and is left alone",
		Fix:    "delete or rename it, or leave the namespace out",
	}
}

// ReasonSourceUnavailable is for a direct mirror that gets nothing from its source.
const ReasonSourceUnavailable Reason = "SourceUnavailable"

// SourceUnavailable reads the same for a missing source as for one that refuses, so
// that a tenant cannot probe for the objects of others.
func SourceUnavailable(mirror, source object.Ref) Problem {
	return Problem{
		Reason: ReasonSourceUnavailable,
		Cause: "source " + source.Path() +
			" does not exist, or does not allow this namespace, so the mirror keeps its data",
		Fix: "check the name, or ask the source's owner to allow " + mirror.Namespace,
	}
}

// WrongKind is for a source that does not exist, while an object of the other kind has its name.
func WrongKind(mirror, source object.Ref) Problem {
	if mirror.Kind != source.Kind {
		return Problem{
			Reason:     ReasonSourceUnavailable,
			Annotation: annotation.ReflectsSecret,
			Cause:      source.Path() + " is a ConfigMap",
			Fix:        "write " + annotation.Reflects.Name() + " instead",
		}
	}
	other := string(source.OtherKind().Kind)
	p := Problem{
		Reason:     ReasonSourceUnavailable,
		Annotation: annotation.Reflects,
		Cause:      source.Path() + " is a " + other + ", but this mirror is a " + string(mirror.Kind),
		Fix:        "make the mirror a " + other + " too",
	}
	if mirror.Kind == object.KindConfigMap {
		p.Fix += ", or write " + annotation.ReflectsSecret.Name() +
			" for the keys in its " + annotation.ConfigMapKeys.Name()
	}
	return p
}

// ReasonNamespaceUnreadable occurs only under --watch-namespaces.
const ReasonNamespaceUnreadable Reason = "NamespaceUnreadable"

// NamespaceUnreadable is for a mirror that is not created.
func NamespaceUnreadable() Problem {
	return Problem{
		Reason: ReasonNamespaceUnreadable,
		Cause: "the Namespace cannot be read, and may have " + annotation.AutoDisabled.Name() +
			", so no mirror is created",
		Fix: `add the verb "get" on namespaces to the Role there`,
	}
}

// ReasonProtected is for an object that is never written.
const ReasonProtected Reason = "ProtectedObject"

// ProtectedName is for a name that Kubernetes maintains.
func ProtectedName(name string) Problem {
	return Problem{
		Reason: ReasonProtected,
		Cause:  "Kubernetes maintains " + name + " itself, so it is never written",
		Fix:    "use another name",
	}
}

// ProtectedType is for a Secret that would itself grant access to the cluster.
func ProtectedType(secretType corev1.SecretType) Problem {
	return Problem{
		Reason: ReasonProtected,
		Cause:  "a Secret of type " + string(secretType) + " is a live credential, so it is never written",
		Fix:    "pull from it with a direct mirror of type Opaque",
	}
}

// ReasonImmutable is for a direct mirror that cannot be updated.
const ReasonImmutable Reason = "MirrorImmutable"

// Immutable is for such a mirror once it is out of date.
func Immutable() Problem {
	return Problem{
		Reason: ReasonImmutable,
		Cause:  "this mirror is immutable and differs from its source",
		Fix:    "create it again without immutable",
	}
}

// ReasonTypeMismatch is for a direct mirror whose type is not its source's.
const ReasonTypeMismatch Reason = "TypeMismatch"

// TypeDiffers is for a mirror that is filled all the same.
func TypeDiffers(mirror, source corev1.SecretType) Problem {
	return Problem{
		Reason: ReasonTypeMismatch,
		Cause: fmt.Sprintf("this mirror has type %s but its source has type %s, and it is filled all the same",
			mirror, source),
		Fix: "to match, create the mirror again, as a type cannot change",
	}
}

// TypeNeedsKey is for a mirror that cannot be filled.
func TypeNeedsKey(mirror corev1.SecretType, key string) Problem {
	return Problem{
		Reason: ReasonTypeMismatch,
		Cause:  fmt.Sprintf("this mirror's type %s requires the key %s, which its source does not give", mirror, key),
		Fix:    "create it again with type Opaque",
	}
}

// ReasonTooLarge is for a mirror that the API server would not store.
const ReasonTooLarge Reason = "MirrorTooLarge"

// DataTooLarge takes the limit in bytes.
func DataTooLarge(limit int) Problem {
	return Problem{
		Reason: ReasonTooLarge,
		Cause:  fmt.Sprintf("the mirror's data would pass the API server's limit of %d bytes, so it stays as it is", limit),
		Fix:    "map large keys to fewer names, or keep fewer keys of its own",
	}
}

// AnnotationsTooLarge takes the limit in bytes.
func AnnotationsTooLarge(limit int) Problem {
	return Problem{
		Reason: ReasonTooLarge,
		Cause: fmt.Sprintf("the mirror's annotations would pass the API server's limit of %d bytes, "+
			"so it stays as it is", limit),
		Fix: "remove some from the mirror, or copy fewer with " + annotation.IncludedAnnotations.Name(),
	}
}

// ReasonClaimed is for a name that a cert-manager Certificate uses.
const ReasonClaimed Reason = "ClaimedByCertificate"

// Claimed takes the mirror's name.
func Claimed(name string) Problem {
	return Problem{
		Reason: ReasonClaimed,
		Cause:  "a cert-manager Certificate has claimed the name " + name + ", so it is left alone",
		Fix:    "give that Certificate another secretName and delete the Secret, or stop mirroring there",
	}
}

// ReasonTemporary is for a source that holds cert-manager's temporary certificate.
const ReasonTemporary Reason = "TemporaryCertificate"

// KeepsRealCertificate is for a mirror that is not updated meanwhile.
func KeepsRealCertificate() Problem {
	return temporary("the source holds cert-manager's temporary certificate, so the mirror keeps its real one")
}

// GetsTemporaryCertificate is for a mirror that has nothing better.
func GetsTemporaryCertificate() Problem {
	return temporary("the mirror gets cert-manager's temporary certificate, as it has no valid one")
}

func temporary(cause string) Problem {
	return Problem{Reason: ReasonTemporary, Cause: cause, Fix: "if this lasts, see why the Certificate is not issued"}
}

// ReasonWriteFailed is for a write that the API server refuses, or keeps failing.
const ReasonWriteFailed Reason = "WriteFailed"

// WriteFailed takes the words of the failed request.
func WriteFailed(cause, fix string) Problem {
	return Problem{Reason: ReasonWriteFailed, Cause: cause, Fix: fix}
}

// ReasonContested is for a write that something keeps undoing.
const ReasonContested Reason = "MirrorContested"

// Contested takes the field manager that undoes the writes, or "" if that is not known.
func Contested(written object.Ref, rival string) Problem {
	who := "something"
	if rival != "" {
		who = fmt.Sprintf("the field manager %q", rival)
	}
	if written.Kind == object.KindServiceAccount {
		return Problem{
			Reason: ReasonContested,
			Cause: who + " keeps undoing the imagePullSecrets of the ServiceAccount " + written.Name +
				", so its repairs are slowed",
			Fix: "list the pull secret in that tool's manifest, or take the account out of " +
				annotation.ServiceAccounts.Name(),
		}
	}
	return Problem{
		Reason: ReasonContested,
		Cause:  who + " keeps undoing the mirror, so its repairs are slowed",
		Fix: "make that tool leave the mirror's data alone, or if it only adds keys, list them in " +
			annotation.OwnKeys.Name() + " on the mirror",
	}
}

// ReasonAlteredByAdmission is for a mirror whose data a mutating webhook changes.
const ReasonAlteredByAdmission Reason = "AlteredByAdmission"

// KeysAdded is for a webhook that only adds keys.
func KeysAdded(keys []string) Problem {
	return Problem{
		Reason: ReasonAlteredByAdmission,
		Cause: "a mutating webhook or policy adds the key " + display.Enumerate(keys) +
			" to the mirror, which is otherwise right",
		Fix: "exempt the mirror from it, or accept the key with " + annotation.OwnKeys.Name() + " on the mirror",
	}
}

// KeysAltered is for a webhook that changes or removes keys.
func KeysAltered(keys []string) Problem {
	return Problem{
		Reason: ReasonAlteredByAdmission,
		Cause: "a mutating webhook or policy changes the key " + display.Enumerate(keys) +
			" of the mirror, so that is not what the source gives",
		Fix: "exempt the mirror from it, and then change the data of the mirror or its source, to have it written again",
	}
}

// ReasonFinalizerBlocks is for a deleted mirror that stays.
const ReasonFinalizerBlocks Reason = "FinalizerBlocks"

// FinalizerBlocks names the finalizers.
func FinalizerBlocks(finalizers []string) Problem {
	return Problem{
		Reason: ReasonFinalizerBlocks,
		Cause: "the mirror must go, but its old data stays readable, as it has the finalizer " +
			display.Enumerate(finalizers),
		Fix: "see why that finalizer's controller keeps it, or remove the finalizer",
	}
}

// ReasonOpenedToAll is sent once, for a source that has lost its list or its selector.
const ReasonOpenedToAll Reason = "OpenedToAllNamespaces"

// OpenedToAll takes whether the source is now pushed everywhere, or may only be pulled from everywhere.
func OpenedToAll(pushed bool) Problem {
	now := "every namespace may pull it"
	if pushed {
		now = "it is copied to every namespace"
	}
	return Problem{
		Reason: ReasonOpenedToAll,
		Cause:  "a list or selector limited this source, and now " + now,
		Fix:    "if that was not meant, put the list or the selector back, and rotate the value",
	}
}
