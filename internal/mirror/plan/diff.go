package plan

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/offer"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file works out what one mirror should look like, and which write gets it there.
// Whether that write may be made is for the gates to say.

// diff takes the offer, and the body that the offer gives this mirror.
func diff(w World, d *Decision, given *offer.Offer, want object.Body) {
	d.Desired = &Object{Ref: d.Mirror, Body: &want}
	if d.Mirror.Cluster != d.Source.Cluster {
		d.Hub = w.Scope.ClusterName
	}
	if d.SourceObject.leaf(corev1.TLSCertKey).Temporary && given.Keys.Admits(corev1.TLSCertKey) {
		d.Problem = problem.GetsTemporaryCertificate()
	}
	if d.Current == nil {
		diffMissing(w, d, given)
	} else {
		diffExisting(d, given)
	}
}

func diffMissing(w World, d *Decision, given *offer.Offer) {
	d.Desired.Metadata, _ = desiredMetadata(object.Metadata{}, *d, given)
	if old, replacing := w.Memory.Replacement(d.Mirror); replacing && old.Source == d.Source {
		d.Desired.Metadata = old.Metadata
		d.Desired.Body.KeepOwnKeys(old.OldBody)
	}
	d.propose(Create, MirrorMissing)
}

func diffExisting(d *Decision, given *offer.Offer) {
	have := d.Current.Body
	want := d.Desired.Body
	if !d.Automatic {
		d.Problem = cmp.Or(d.Problem, given.MappingProblem(d.mapping()), typeProblem(*d))
		want.Type = have.Type // The type of a direct mirror is its owner's choice.
	}
	want.KeepOwnKeys(have)
	d.Desired.Metadata, d.changesMetadata = desiredMetadata(d.Current.Metadata, *d, given)

	sameContent := have.Holds(want)
	if sameContent && have.Digest != want.Digest {
		d.Problem = cmp.Or(d.Problem, problem.KeysAdded(have.Extras.Admitted))
	}
	switch {
	case have.Type != want.Type:
		d.propose(Replace, TypeDiffers)
	case !sameContent && have.Immutable:
		d.propose(Replace, ImmutableDiffers)
	case !sameContent:
		d.propose(Update, ContentDiffers)
	case d.changesMetadata:
		d.propose(Update, MetadataDiffers)
	default:
		d.Reason = Matches
	}

	if d.Action == Replace {
		d.Desired.Finalizers = nil
		return
	}
	d.Desired.UID = d.Current.UID
	d.Desired.Version = d.Current.Version
	want.Immutable = have.Immutable
}

// typeProblem is for a direct mirror whose type is neither its source's nor the offer's.
func typeProblem(d Decision) problem.Problem {
	mirror := d.Current.Body.Type
	source := d.SourceObject.Body.Type
	if mirror == source || mirror == d.Desired.Body.Type {
		return problem.Problem{}
	}
	return problem.TypeDiffers(mirror, source)
}

// desiredMetadata returns what the mirror's metadata should be, and whether that is a change.
func desiredMetadata(have object.Metadata, d Decision, given *offer.Offer) (_ object.Metadata, changed bool) {
	// These two marks tell the copied labels and annotations from the ones that others have put on the mirror.
	copiedLabels := annotation.ReflectedLabels.In(have.Annotations)
	copiedAnnotations := annotation.ReflectedAnnotations.In(have.Annotations)
	copies := !given.Labels.Off() || !given.Annotations.Off() || copiedLabels != "" || copiedAnnotations != ""
	// Once the source has gone, only this mark can say that the mirror is to be kept.
	hasKeep := annotation.ReflectedKeep.In(have.Annotations) != ""
	needsKeep := d.Automatic && d.SourceObject.Rules.Source.Enabled(annotation.KeepOnDelete) != rules.No
	if !copies && hasKeep == needsKeep {
		return have, false
	}

	want := have
	want.Labels, copiedLabels = follow(have.Labels, copiedLabels, given.Labels)
	want.Annotations, copiedAnnotations = follow(have.Annotations, copiedAnnotations, given.Annotations)
	setMark(want.Annotations, annotation.ReflectedLabels, copiedLabels)
	setMark(want.Annotations, annotation.ReflectedAnnotations, copiedAnnotations)
	switch {
	case !needsKeep:
		setMark(want.Annotations, annotation.ReflectedKeep, "")
	case !hasKeep:
		setMark(want.Annotations, annotation.ReflectedKeep, "true")
	}
	return want, !maps.Equal(have.Labels, want.Labels) || !maps.Equal(have.Annotations, want.Annotations)
}

// follow brings a mirror's labels, or its annotations, in step with the offer's.
// It takes the mark that lists the copied keys, and returns the new mark.
func follow(have map[string]string, mark string, given offer.Copies) (_ map[string]string, newMark string) {
	want := make(map[string]string, len(have))
	maps.Copy(want, have)
	copied := sets.New[string]()
	for key := range strings.SplitSeq(mark, ",") {
		text, has := want[key]
		switch {
		case !has || rules.Untouchable(key):
		case given.Freezes(key, text):
			copied.Insert(key)
		default:
			delete(want, key)
		}
	}
	for key, text := range given.Entries {
		if _, taken := want[key]; !taken {
			want[key] = text
			copied.Insert(key)
		}
	}
	return want, strings.Join(sets.List(copied), ",")
}

// setMark removes a mark whose value is empty.
func setMark(annotations map[string]string, mark annotation.Key, value string) {
	if value == "" {
		delete(annotations, string(mark))
	} else {
		annotations[string(mark)] = value
	}
}

// Stamp returns the object to write for a decision: Desired, with the marks that every write renews.
func Stamp(d Decision, now time.Time) *Object {
	stamped := *d.Desired
	stamped.Annotations = make(map[string]string, len(d.Desired.Annotations)+4)
	maps.Copy(stamped.Annotations, d.Desired.Annotations)
	mark := func(key annotation.Key, value string) {
		// Taking a field from a tool that applies the stub would make that tool's next apply conflict.
		if d.Automatic || !slices.Contains(d.Current.Applied, key) {
			stamped.Annotations[string(key)] = value
		}
	}

	delete(stamped.Annotations, string(annotation.ReflectedFrom))
	switch {
	case d.fromSecret() || d.Hub != "":
		// With reflects, the mirror would look like an orphan to a controller that knows no better.
		mark(annotation.ReflectedFrom, rules.Origin(d.Source, d.Hub))
	case d.Automatic:
		mark(annotation.Reflects, d.Source.Path())
	}
	if d.Automatic {
		mark(annotation.AutoReflects, "True")
	} else {
		mark(annotation.AutoReflects, "False")
	}
	if d.Automatic && d.Mirror.Name != d.Source.Name {
		mark(annotation.ReflectedAs, d.Mirror.Name)
	}
	// emberstack's documentation has a stub declare a blank version, which the stub's tool then expects to find.
	version, declared := stamped.Annotations[string(annotation.ReflectedVersion)]
	if d.Automatic || !declared || strings.TrimSpace(version) != "" {
		mark(annotation.ReflectedVersion, d.SourceObject.Version)
	}
	mark(annotation.ReflectedAt, display.Time(now))
	return &stamped
}
