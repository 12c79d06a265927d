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
	NameTaken         Reason = "NameTaken"
	SourceUnavailable Reason = "SourceUnavailable"
	Cycle             Reason = "ReflectionCycle"
	Protected         Reason = "ProtectedObject"
	Immutable         Reason = "MirrorImmutable"
	TypeMismatch      Reason = "TypeMismatch"
	KeyConflict       Reason = "KeyConflict"
	KeyMissing        Reason = "KeyMissing"
)

// Reasons that come of cert-manager.
const (
	Misplaced Reason = "MisplacedAnnotation"
	Claimed   Reason = "ClaimedByCertificate"
	Temporary Reason = "TemporaryCertificate"
)

// Reasons found by writing.
const (
	WriteFailed Reason = "WriteFailed"
	Contested   Reason = "MirrorContested"
)

// Problem is something that a user should fix. Its message names the fix, and
// never holds a value from an object's data.
type Problem struct {
	Reason  Reason `json:"reason"`
	Message string `json:"message"`
}
