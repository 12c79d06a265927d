package plan

import (
	"cmp"
	"fmt"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/config"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Reason says why a decision came out as it did. The zero Reason is for a name that no source concerns.
// This file gives each Reason its State and its words.
type Reason uint8

// The reasons.
const (
	_ Reason = iota
	Matches

	// A write is due.
	MirrorMissing
	ContentDiffers
	MetadataDiffers
	TypeDiffers
	ImmutableDiffers
	SourceGone
	SourceUnannotated
	SourceReplaced
	NoLongerWanted
	BackupSpent
	PullSecretsDiffer
	WriteFailed

	// The mirror is not the controller's concern.
	NamespaceTerminating
	HelmSecret
	MirrorOutOfScope
	SourceOutOfScope
	UsersCopy
	BackupNeeded

	// There is nothing to compare the mirror with, or not yet.
	AwaitsCache
	AwaitsRead
	InvalidReflects
	InvalidKeyMapping
	InvalidRule
	InCycle
	NameTaken
	PullsOutOfScope
	PullsHelmSecret
	SourceMissing
	WrongKind
	WrongKindUndisclosed
	SourceRefuses
	NoPublicKey
	OfferFails
	TemplateFails
	BackupLeft

	// A gate withholds the change.
	MaintainedByOthers
	NameClaimed
	NameMayBeClaimed
	NamespaceUnreadable
	Protected
	InvalidOwnKeys
	TemporaryCertificate
	BrokenValue
	TooLarge
	TypeNeedsKey
	Immutable
	BackupInTheWay
	ClusterUnidentified
	CertificateAwaited
	KeepOnDelete
	CertificatePossible
	AwaitsFinalizer
	FinalizerBlocks
	AlteredByAdmission
	InvalidWaves
	SourcePaused
	AwaitsWave
	NotCounted
	MassDeleteGrace
	DeleteGrace
	HoldsOwnKeys
	AwaitsUsage
	MirrorInUse
	UseUnknown
	AwaitsEarlierLink
	WatcherStale
	Contested

	reasonCount
)

// reasons has a row for each Reason.
var reasons = [reasonCount]struct {
	state   State
	explain func(Decision) Cause
}{
	0:       {"", fixed("", "no source has or wants a mirror of this name", "")},
	Matches: {InSync, warningOr(byPermission)},

	MirrorMissing:    {Missing, warningOr(writeIsDue)},
	ContentDiffers:   {Outdated, warningOr(writeIsDue)},
	MetadataDiffers:  {Outdated, warningOr(writeIsDue)},
	TypeDiffers:      {Outdated, warningOr(writeIsDue)},
	ImmutableDiffers: {Outdated, warningOr(writeIsDue)},
	SourceGone: {Unwanted, fixed(annotation.Reflects, "its source does not exist, so it is deleted",
		"create the source again; or remove reflects, to keep this copy")},
	SourceUnannotated: {Unwanted, byPermission},
	NoLongerWanted:    {Unwanted, byPermission},
	SourceReplaced: {Unwanted, fixed(annotation.Reflects,
		"its source is gone, and another source's mirror has taken the name, so it is deleted",
		"put the source back in that mirror's place; or remove reflects, to keep this copy")},
	BackupSpent: {Unwanted, fixed(annotation.BackupOf, "it is the backup of a mirror that is back, so it is deleted",
		"none, if the controller is running")},
	PullSecretsDiffer: {Outdated, fixed(annotation.ServiceAccounts, "its imagePullSecrets must change",
		"none, if the controller is running")},
	WriteFailed: {Failing, warning},

	NamespaceTerminating: {Frozen, func(Decision) Cause { return terminating }},
	HelmSecret:           {Frozen, func(Decision) Cause { return helmSecret }},
	MirrorOutOfScope:     {Frozen, func(d Decision) Cause { return OutOfScope(d.BarredBy, "the mirror's namespace") }},
	SourceOutOfScope:     {Frozen, sourceOutOfScope},
	UsersCopy:            {Frozen, fixed("", "it may be someone's copy of a mirror, so it is left alone", "")},
	BackupNeeded:         {Frozen, fixed(annotation.BackupOf, "it is the backup of a mirror that is being replaced", "")},

	AwaitsCache:       {Outdated, fixed("", "its source or its namespace has not been seen yet", "")},
	AwaitsRead:        {Outdated, byPermission},
	InvalidReflects:   {Blocked, fixed(annotation.Reflects, "it names no object", `write "namespace/name"`)},
	InvalidKeyMapping: {Blocked, unreadable(annotation.KeyMapping)},
	InvalidRule:       {Blocked, warningOr(byPermission)},
	InCycle:           {Blocked, warning},
	NameTaken:         {Blocked, warning},
	PullsOutOfScope:   {Blocked, sourceOutOfScope},
	PullsHelmSecret:   {Blocked, func(Decision) Cause { return helmSecret }},
	SourceMissing:     {Blocked, sourceMissing},
	WrongKind:         {Blocked, warning},
	// A command may say more than the Warning, as it goes by its user's own rights.
	WrongKindUndisclosed: {Blocked, func(d Decision) Cause { return CauseOf(problem.WrongKind(d.Mirror, d.Source)) }},
	SourceRefuses:        {Blocked, byPermission},
	NoPublicKey: {Blocked, warningOr(fixed(annotation.ConfigMapKeys,
		"none of the source's keys may go into a ConfigMap, so it stays as it is",
		"see any problem below; in a chain, every Secret must list the key"))},
	OfferFails: {Blocked, warning},
	TemplateFails: {Blocked, warningOr(fixed(annotation.Template,
		"a template cannot be rendered, so the mirror keeps its data", "correct it, as the problem below says"))},
	BackupLeft: {Blocked, warning},

	MaintainedByOthers: {Frozen, fixed("",
		"it is no longer wanted, but Kubernetes or cert-manager maintains it, so it is left alone", "")},
	NameClaimed:          {Blocked, warning},
	NameMayBeClaimed:     {Outdated, fixed("", "it names a Certificate, and those have not been listed yet", "")},
	NamespaceUnreadable:  {Blocked, warning},
	Protected:            {Blocked, warning},
	InvalidOwnKeys:       {Blocked, unreadable(annotation.OwnKeys)},
	TemporaryCertificate: {Blocked, warning},
	BrokenValue:          {Blocked, warning},
	BackupInTheWay:       {Blocked, warning},
	TooLarge:             {Blocked, warning},
	TypeNeedsKey:         {Blocked, warning},
	Immutable:            {Blocked, warning},
	ClusterUnidentified:  {Blocked, warningOr(clusterUnidentified)},
	CertificateAwaited:   {Held, stays("a Certificate is about to make its source again")},
	KeepOnDelete: {Kept, fixed(annotation.KeepOnDelete, "its source was deleted, but asked for its mirrors to be kept",
		"create and annotate the source again, and it follows; or delete it yourself")},
	CertificatePossible: {Held, stays("a Certificate may be about to make its source again")},
	AwaitsFinalizer:     {Outdated, warningOr(awaitsFinalizer)},
	FinalizerBlocks:     {Blocked, warning},
	AlteredByAdmission:  {Blocked, warning},
	InvalidWaves:        {Blocked, explainInvalidWaves},
	SourcePaused:        {Paused, warning},
	AwaitsWave:          {Waiting, explainWave},
	NotCounted:          {Unwanted, stays("the controller first counts the source's mirrors")},
	MassDeleteGrace:     {Held, waitsOutGrace},
	DeleteGrace:         {Held, waitsOutGrace},
	HoldsOwnKeys:        {InUse, keptInUse},
	AwaitsUsage:         {Unwanted, stays("the controller first looks whether it is in use")},
	MirrorInUse:         {InUse, keptInUse},
	UseUnknown:          {InUse, keptInUse},
	AwaitsEarlierLink:   {Outdated, byPermission},
	Contested:           {Blocked, warning},
	WatcherStale: {Outdated, fixed("", "a watcher is stale, so nothing is removed",
		"see the controller's /readyz")},
}

// Cause is a Reason in words: what decided, and the change that would decide otherwise.
type Cause struct {
	// Rule is an annotation without its prefix, a flag, or the reason of a Warning.
	Rule string `json:"rule,omitempty"`
	Why  string `json:"why"`
	Fix  string `json:"fix,omitempty"`
}

// Explain puts the decision's Reason into words.
func (d Decision) Explain() Cause { return reasons[d.Reason].explain(d) }

// WhyChanged says in a few words why the decision's write is due, whether or not a gate withholds it.
func (d Decision) WhyChanged() string {
	if d.HandsOver() {
		return "it is handed over from " + d.former.Source.Path()
	}
	switch cmp.Or(d.Withheld.Reason, d.Reason) {
	case MirrorMissing:
		return "it is missing"
	case ContentDiffers:
		return "it holds other content"
	case MetadataDiffers:
		return "its copied labels, annotations or marks differ"
	case TypeDiffers:
		return "its type must change"
	case ImmutableDiffers:
		return "it is immutable, and holds other content"
	case SourceGone:
		return "its source is gone"
	case SourceUnannotated:
		return "its source has lost its annotations"
	case SourceReplaced:
		return "its source is gone, and a mirror has taken the name"
	case BackupSpent:
		return "it is the backup of a mirror that is back"
	case NoLongerWanted:
		return cmp.Or(d.Permission.Rule, annotation.AutoEnabled).Name() + " no longer wants it"
	default:
		return ""
	}
}

// WhyWritten is WhyChanged for the write that is made, which may be a held mirror's upkeep.
func (d Decision) WhyWritten() string {
	switch {
	case d.MarksOnly():
		return "its marks differ"
	case d.upkeep && d.Current != nil:
		return "its source has withdrawn a key"
	default:
		return d.WhyChanged()
	}
}

// Grace names the flag whose time a deletion waits out for this Reason, or is empty.
func (r Reason) Grace() string {
	switch r {
	case DeleteGrace:
		return "--delete-grace"
	case MassDeleteGrace:
		return "--mass-delete-grace"
	default:
		return ""
	}
}

var (
	terminating = Cause{Why: "the namespace is terminating, so it is skipped"}
	helmSecret  = Cause{
		Why: "Secrets whose type starts with helm.sh are ignored",
		Fix: "put the data in a Secret of another type",
	}
)

// CauseOf words a Warning as a Cause.
func CauseOf(p problem.Problem) Cause { return Cause{Rule: string(p.Reason), Why: p.Why(), Fix: p.Fix} }

// OutOfScope is the Cause for something that a flag leaves out.
func OutOfScope(flag config.Flag, what string) Cause {
	return Cause{
		Rule: string(flag),
		Why:  fmt.Sprintf("%s leaves out %s, so nothing is written or deleted", flag, what),
		Fix:  "change " + string(flag) + " on the controller",
	}
}

// LinkBehind is the Cause for a mirror that matches its source, while that source is a mirror which is behind.
func LinkBehind(link object.Ref) Cause {
	return Cause{
		Rule: annotation.Reflects.Name(),
		Why:  "it matches " + link.Path() + ", which is itself behind",
		Fix:  "explain that one",
	}
}

func fixed(rule annotation.Key, why, fix string) func(Decision) Cause {
	return func(Decision) Cause { return Cause{Rule: rule.Name(), Why: why, Fix: fix} }
}

func unreadable(key annotation.Key) func(Decision) Cause {
	return fixed(key, "it cannot be read, so the mirror keeps its data", "correct it, as the problem below says")
}

func warning(d Decision) Cause { return CauseOf(d.Problem) }

// warningOr prefers the decision's Warning, unless that is SourceUnavailable, which hides the cause on purpose.
func warningOr(otherwise func(Decision) Cause) func(Decision) Cause {
	return func(d Decision) Cause {
		if d.Problem.IsZero() || d.Problem.Reason == problem.ReasonSourceUnavailable {
			return otherwise(d)
		}
		return warning(d)
	}
}

func byPermission(d Decision) Cause {
	if d.Permission.Answer == rules.Yes {
		return d.explainGrant()
	}
	return ExplainRefusal(d.SourceObject, d.Permission, d.Mirror, d.Automatic)
}

func writeIsDue(d Decision) Cause {
	cause := byPermission(d)
	cause.Why += ", but " + d.WhyChanged()
	cause.Fix = "none, if the controller is running: check its /readyz, and its Warnings"
	if d.Current != nil && d.Current.Writer != "" {
		cause.Fix += fmt.Sprintf(". The field manager %q also writes this mirror; make it leave the data alone",
			d.Current.Writer)
	}
	return cause
}

func sourceOutOfScope(d Decision) Cause {
	if d.BarredBy == config.Kinds {
		return OutOfScope(d.BarredBy, d.Source.Kind.Resource())
	}
	return OutOfScope(d.BarredBy, "the source's namespace")
}

func sourceMissing(d Decision) Cause {
	return Cause{
		Rule: annotation.Reflects.Name(),
		Why:  "its source does not exist, so it keeps its data",
		Fix:  "create " + d.Source.Path() + ", or correct reflects",
	}
}

func clusterUnidentified(d Decision) Cause {
	d.Permission.Answer = rules.Unknown
	return byPermission(d)
}

func awaitsFinalizer(d Decision) Cause {
	return Cause{Why: "it has been deleted, and waits for the finalizer " + display.Enumerate(d.Current.Finalizers)}
}

// stays is for an unwanted mirror whose deletion is put off.
func stays(because string) func(Decision) Cause {
	return func(d Decision) Cause {
		if d.SourceObject == nil {
			return Cause{Why: "its source does not exist, but it stays, as " + because}
		}
		return Cause{Why: d.WhyChanged() + ", but " + because, Fix: "put the annotations back to keep it"}
	}
}

// CanBeRevoked reports whether the mirror is unwanted, and stays readable until its hold ends or a user deletes it.
func (d Decision) CanBeRevoked() bool { return d.Reason.Grace() != "" || d.State() == InUse }

// Revoking adds the command that deletes such mirrors to their fix.
func (c Cause) Revoking(command string) Cause {
	c.Fix += ", or delete them now:\n" + command
	return c
}

func waitsOutGrace(d Decision) Cause {
	why := d.WhyChanged() + ", but "
	if d.Reason == MassDeleteGrace {
		why += "it is one of many to go, so "
	}
	fix := "undo the change to keep them"
	if d.Withheld.Reason == SourceGone {
		fix = "to keep them, create the source again with its annotations; a mirror still has the data that it shared"
	}
	return Cause{
		Rule: d.Reason.Grace(),
		Why:  why + "the controller first waits out " + d.Reason.Grace() + ", until " + display.Time(d.Deadline.At),
		Fix:  fix,
	}
}

func keptInUse(d Decision) Cause {
	cause := warning(d)
	cause.Why = d.WhyChanged() + ", so " + cause.Why
	if d.KeptBy != "" {
		cause.Why += ": " + d.KeptBy
	}
	return cause
}
