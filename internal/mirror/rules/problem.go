package rules

// Reason names why something is wrong. Events, logs and commands all use it.
type Reason string

// Reasons found in an object's own annotations.
const (
	InvalidAnnotation Reason = "InvalidAnnotation"
	UnknownAnnotation Reason = "UnknownAnnotation"
	SuspiciousPattern Reason = "SuspiciousPattern"
	PatternTooSlow    Reason = "PatternTooSlow"
)

// Reasons found by comparing a mirror with its source.
const (
	NameTaken          Reason = "NameTaken"
	SourceUnavailable  Reason = "SourceUnavailable"
	Cycle              Reason = "ReflectionCycle"
	Protected          Reason = "ProtectedObject"
	Immutable          Reason = "MirrorImmutable"
	TypeMismatch       Reason = "TypeMismatch"
	KeyConflict        Reason = "KeyConflict"
	TooLarge           Reason = "MirrorTooLarge"
	KeyMissing         Reason = "KeyMissing"
	PrivateKeyRefused  Reason = "PrivateKeyRefused"
	MetadataWithheld   Reason = "MetadataWithheld"
	ClusterUnavailable Reason = "ClusterUnavailable"
	// NamespaceUnreadable occurs only under --watch-namespaces.
	NamespaceUnreadable Reason = "NamespaceUnreadable"
)

// Reasons that come of cert-manager.
const (
	Misplaced Reason = "MisplacedAnnotation"
	Claimed   Reason = "ClaimedByCertificate"
	Temporary Reason = "TemporaryCertificate"
)

// Reasons found by writing.
const (
	WriteFailed        Reason = "WriteFailed"
	Contested          Reason = "MirrorContested"
	AlteredByAdmission Reason = "AlteredByAdmission"
	FinalizerBlocks    Reason = "FinalizerBlocks"
)

// Reasons for something that has happened once, rather than lasts.
const (
	OpenedToAll    Reason = "OpenedToAllNamespaces"
	DeletionHeld   Reason = "DeletionHeld"
	MirrorsDeleted Reason = "MirrorsDeleted"
)

// Problem is something that a user should fix. It never holds a value from an
// object's data. The zero Problem is none.
type Problem struct {
	Reason Reason
	// Annotation is the one at fault, if any.
	Annotation Annotation
	Cause, Fix string
}

// IsZero reports whether there is no problem.
func (p Problem) IsZero() bool { return p.Reason == "" }

// Why is the cause, after the name of the annotation at fault.
func (p Problem) Why() string {
	if p.Annotation == "" {
		return p.Cause
	}
	return p.Annotation.Name() + ": " + p.Cause
}

// Message is the cause and the fix as one line.
func (p Problem) Message() string {
	if p.Fix == "" {
		return p.Why()
	}
	return p.Why() + "; " + p.Fix
}
