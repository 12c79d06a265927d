package plan

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
)

// This file has the one write that a held mirror still gets. That write brings no new value:
// it updates the marks, and takes back the keys that the source has withdrawn.

// upkeep is how much a mirror is looked after while it keeps its content. Each level includes the ones before it.
type upkeep uint8

const (
	noUpkeep upkeep = iota
	marksOnly
	// withheldKeys takes back the keys that the source's rules no longer let out.
	withheldKeys
	// withdrawnKeys also takes back the keys that have left the source's data.
	withdrawnKeys
)

// upkeepFor has each Reason whose mirror gets any.
var upkeepFor = map[Reason]upkeep{
	InvalidRule:        marksOnly,
	CertificateAwaited: marksOnly,

	KeepOnDelete:         withheldKeys,
	OfferFails:           withheldKeys,
	TemporaryCertificate: withheldKeys, // A temporary certificate comes without its CA.

	TemplateFails:   withdrawnKeys,
	TooLarge:        withdrawnKeys,
	TypeNeedsKey:    withdrawnKeys,
	BrokenValue:     withdrawnKeys,
	InvalidWaves:    withdrawnKeys,
	SourcePaused:    withdrawnKeys,
	AwaitsWave:      withdrawnKeys,
	DeleteGrace:     withdrawnKeys,
	MassDeleteGrace: withdrawnKeys,
	HoldsOwnKeys:    withdrawnKeys,
	MirrorInUse:     withdrawnKeys,
	UseUnknown:      withdrawnKeys,
}

// keepUp adds that write to a decision that has none. The decision's Reason stays.
func keepUp(w World, d *Decision) {
	level := upkeepFor[d.Reason]
	source := d.SourceObject
	switch {
	case level == noUpkeep, d.Current == nil:
		return
	case d.Current.Body == nil:
		d.Read = d.readMirror()
		return
	case level > marksOnly && source != nil && source.Rules.Shares() && source.needsRead():
		d.Read = Read{What: ReadSource, Ref: d.Source}
		return
	case d.Current.Body.IsLiveCredential():
		return
	}

	desired := &Object{Ref: d.Mirror, Metadata: d.Current.Metadata}
	desired.Annotations = maps.Clone(d.Current.Annotations)
	if !d.Deadline.At.IsZero() || d.EndsHold() {
		setDeadlineMarks(desired.Annotations, d.Deadline)
	}
	if d.State() == InUse && !d.Current.hasDeadlineMark() {
		// There was no grace. The mirror's users have only this mark to tell them that it gets no new value.
		setDeadlineMarks(desired.Annotations, Deadline{At: latest(w.Now, d.Current.CreatedAt)})
	}
	switch {
	case !d.Deadline.At.IsZero():
		d.Deadline.keep.setIn(desired.Annotations)
	case d.permitted && d.keepMarksDiffer():
		d.wantedKeepMarks().setIn(desired.Annotations)
	}
	d.wantedWaitMark().setIn(desired.Annotations)
	withdrawn := d.withdrawnKeys(w, level)
	if len(withdrawn) > 0 {
		dropCopies(&desired.Metadata, d.offer())
	}
	action := takeBack(w, *d, desired, withdrawn)
	if desired.Body.Digest == d.Current.Body.Digest && maps.Equal(desired.Annotations, d.Current.Annotations) {
		return
	}
	d.Action = action
	d.Desired = desired
	d.upkeep = true
}

func (d Decision) withdrawnKeys(w World, level upkeep) sets.Set[string] {
	given := d.offer()
	switch {
	case level == marksOnly, given == nil, d.Current.Rules.Mirror.OwnKeys.Invalid:
		return nil
	case !d.permitted && d.sourceOnlyStoppedSharing():
		return nil
	case level == withheldKeys:
		return given.Withheld(d.forChecks(w))
	default:
		return given.Withdrawn(d.forChecks(w))
	}
}

// sourceOnlyStoppedSharing reports whether the source no longer shares with this kind of mirror at all.
// That narrows its offer too, but is the very change that the hold gives time to undo.
func (d Decision) sourceOnlyStoppedSharing() bool {
	source := d.SourceObject.Rules.Source
	if d.fromSecret() {
		return source.KeyFilter(annotation.ConfigMapKeys).All()
	}
	return source.SharesOnlyConfigMap()
}

// dropCopies removes the copied labels and annotations that the offer no longer has.
// Those may hold a withdrawn value.
func dropCopies(metadata *object.Metadata, given *offer.Offer) {
	drop := func(entries map[string]string, mark annotation.Key, offered offer.Copies) {
		copied := sets.New(strings.Split(mark.In(metadata.Annotations), ",")...)
		for key := range copied.Difference(sets.KeySet(offered.Entries)) {
			if !rules.Untouchable(key) {
				delete(entries, key)
			}
			copied.Delete(key)
		}
		setMark(metadata.Annotations, mark, strings.Join(sets.List(copied), ","))
	}
	metadata.Labels = maps.Clone(metadata.Labels)
	drop(metadata.Labels, annotation.ReflectedLabels, given.Labels)
	drop(metadata.Annotations, annotation.ReflectedAnnotations, given.Annotations)
}

// takeBack gives desired the mirror's present body without the keys, and returns the write that this needs.
func takeBack(w World, d Decision, desired *Object, keys sets.Set[string]) Action {
	have := d.Current.Body
	// An unwanted mirror is replaced only if there is no other way, as its hold promises the same object back.
	canReplace := d.Automatic && (d.permitted || have.Immutable) &&
		len(d.Current.Finalizers) == 0 && !backupNameIsTaken(w, d)
	if have.Immutable && !canReplace {
		keys = nil
	}
	body := &object.Body{Type: have.Type, Immutable: have.Immutable}
	body.SetContent(d.Current.Outline.Filter(func(key string) bool { return !keys.Has(key) }))
	desired.Body = body
	if !d.Automatic && len(keys) > 0 {
		setDataMark(desired.Annotations, slices.DeleteFunc(body.Content.Keys(), d.ownKeys()))
	}

	losesRequiredKey := body.MissingRequiredKey() != ""
	if len(keys) > 0 && canReplace && (have.Immutable || losesRequiredKey) {
		body.Immutable = false
		if losesRequiredKey {
			body.Type = corev1.SecretTypeOpaque
		}
		desired.Finalizers = nil
		return Replace
	}
	for len(keys) > 0 && body.MissingRequiredKey() != "" {
		body.SetContent(body.Content.With(object.Placeholder(body.MissingRequiredKey())))
	}
	desired.UID = d.Current.UID
	desired.Version = d.Current.Version
	return Update
}

// MarksOnly reports whether the decision's write is upkeep that leaves the mirror's data as it is.
func (d Decision) MarksOnly() bool {
	return d.upkeep && d.Current != nil && d.Desired.Body.Digest == d.Current.Body.Digest
}
