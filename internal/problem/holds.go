package problem

import (
	"fmt"
	"strings"
	"time"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/object"
)

// This file has the Warnings of the guards against loss: deletions that wait, and values that stay at home.

// ReasonDeletionHeld is sent once, for mirrors that wait out a grace.
const ReasonDeletionHeld Reason = "DeletionHeld"

// DeletionHeld is about the source's mirrors in one cluster, which is "" for the hub. It takes the earliest deadline.
func DeletionHeld(source object.Ref, cluster string, mirrors int, why string, deadline time.Time) Problem {
	which := display.Count(mirrors, "mirror")
	if cluster != "" {
		which += " in the cluster " + cluster
	}
	return Problem{
		Reason: ReasonDeletionHeld,
		Cause:  fmt.Sprintf("the deletion of %s is held until %s (for each, %s)", which, display.Time(deadline), why),
		Fix: fmt.Sprintf("undo the change to keep them, or to delete them now, run the command that this prints: "+
			"reflector explain %s/%s -n %s", source.Kind.Singular(), source.Name, source.Namespace),
	}
}

// ReasonMirrorsDeleted is sent once, after a deletion.
const ReasonMirrorsDeleted Reason = "MirrorsDeleted"

// MirrorsDeleted takes the namespace of each mirror, and each different cause.
func MirrorsDeleted(namespaces, causes []string) Problem {
	return Problem{
		Reason: ReasonMirrorsDeleted,
		Cause: fmt.Sprintf("deleted %s, in %s (for each, %s)",
			display.Count(len(namespaces), "mirror"), display.Enumerate(namespaces), strings.Join(causes, ", or ")),
		Fix: "if that was not meant, undo the change, and they are made again",
	}
}

// ReasonInUse is for a mirror that stays past its deadline.
const ReasonInUse Reason = "MirrorInUse"

// InUse leaves it to the mirror's status to name the users, so that all of a source's mirrors share one Warning.
func InUse() Problem {
	return Problem{
		Reason: ReasonInUse,
		Cause:  "the mirror is due for deletion, and stays with its old data while it is in use",
		Fix:    "undo the change to keep such mirrors, or remove what uses them",
	}
}

// HoldsOwnKeys is InUse for a mirror whose deletion would destroy keys that are not its source's.
func HoldsOwnKeys() Problem {
	return Problem{
		Reason: ReasonInUse,
		Cause:  "the mirror is due for deletion, and stays with its old data while it holds keys of its own",
		Fix:    "undo the change to keep such mirrors, or save their keys and take those out of " + annotation.OwnKeys.Name(),
	}
}

// UseUnknown takes the words of the failed request.
func UseUnknown(failure string) Problem {
	return Problem{
		Reason: ReasonInUse,
		Cause:  "the mirror is due for deletion, and stays as it may be in use: " + failure,
		Fix:    "see why the list fails",
	}
}

// ReasonBrokenValue is for mirrors that keep a good value, as their source's new one is broken.
const ReasonBrokenValue Reason = "BrokenValue"

// NoCertificate takes the key of a TLS pair's certificate.
func NoCertificate(key string) Problem {
	return broken("the source's " + key + " holds no whole chain of certificates in PEM")
}

// NoPrivateKey takes the key of a TLS pair's private key.
func NoPrivateKey(key string) Problem {
	return broken("the source's " + key + " holds no unencrypted RSA, ECDSA or Ed25519 key in PEM")
}

// PairMismatch takes the two keys of a TLS pair.
func PairMismatch(certificate, privateKey string) Problem {
	return broken("the source's " + privateKey + " does not match the first certificate in its " + certificate)
}

// CertificateExpired takes the key of a TLS pair's certificate, and its end.
func CertificateExpired(key string, end time.Time) Problem {
	return broken("the certificate in the source's " + key + " expired at " + display.Time(end))
}

// NoLogin takes the key of a pull secret.
func NoLogin(key string) Problem { return broken("the source's " + key + " has no auths left") }

// WouldBreakPair is for a mirror that has a half of its TLS pair as its own, or from its own template.
func WouldBreakPair(certificate, privateKey string) Problem {
	return broken("with the source's new value, the mirror's " + certificate + " and " + privateKey + " would not work")
}

// WouldBreakLogin takes the key of a pull secret that a mirror's own template makes.
func WouldBreakLogin(key string) Problem {
	return broken("with the source's new value, the " + key + " that the mirror's template makes would hold no login")
}

// NoData is for an empty source.
func NoData() Problem { return broken("the source has no data") }

// NamedKeyLost takes the keys that a list or a mapping names in vain.
func NamedKeyLost(keys []string) Problem {
	return broken("a list or a mapping names the key " + display.Enumerate(keys) + ", which the source does not give")
}

func broken(fault string) Problem {
	return Problem{
		Reason: ReasonBrokenValue,
		Cause:  fault + ", so the mirror keeps its last good value",
		Fix:    "correct that, or if it is meant, give the source " + annotation.SkipChecks.Name() + `: "true"`,
	}
}

// ReasonBackupLeft is for a backup that cannot be put back, or is in the way.
const ReasonBackupLeft Reason = "BackupLeft"

// BackupLeft takes the names of the backup and of its mirror.
func BackupLeft(backup, mirror string) Problem {
	return Problem{
		Reason: ReasonBackupLeft,
		Cause:  backup + " may hold the only copy of keys that " + mirror + " had, so it is left alone",
		Fix:    "save what you need from it, and delete it",
	}
}
