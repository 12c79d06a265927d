package plan

import (
	"cmp"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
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
	d.given = want.Content
	d.Hub = hubOf(w, *d)
	if d.SourceObject.leaf(corev1.TLSCertKey).Temporary && given.Keys.Admits(given.CarrierOf(corev1.TLSCertKey)) {
		d.Problem = problem.GetsTemporaryCertificate()
	}
	if d.Current == nil {
		diffMissing(w, d, given)
	} else {
		diffExisting(d, given)
	}
}

// hubOf is the name of the source's cluster, if the mirror is in another.
func hubOf(w World, d Decision) string {
	if d.Mirror.Cluster == d.Source.Cluster {
		return ""
	}
	return w.Scope.ClusterName
}

func diffMissing(w World, d *Decision, given *offer.Offer) {
	if !restore(w, d) {
		return
	}
	d.Desired.Metadata, _ = desiredMetadata(d.Desired.Metadata, given)
	d.propose(Create, MirrorMissing)
}

func diffExisting(d *Decision, given *offer.Offer) {
	have := d.Current.Body
	want := d.Desired.Body
	if !d.Automatic {
		d.Problem = cmp.Or(d.Problem, given.MappingProblem(d.mapping()), typeProblem(*d))
		want.Type = have.Type // The type of a direct mirror is its owner's choice.
	}
	d.keepOwnKeys(want)
	var copiesDiffer bool
	d.Desired.Metadata, copiesDiffer = desiredMetadata(d.Current.Metadata, given)
	d.changesMetadata = copiesDiffer || d.marksDiffer()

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
	// A template may be there to give the mirror the key of another type.
	hasTemplates := !d.templates().IsZero() || !d.SourceObject.Rules.Source.Templates().IsZero()
	if mirror == source || mirror == d.Desired.Body.Type || hasTemplates {
		return problem.Problem{}
	}
	return problem.TypeDiffers(mirror, source)
}

// desiredMetadata returns the mirror's metadata with the offer's labels and annotations, and whether that is a change.
func desiredMetadata(have object.Metadata, given *offer.Offer) (_ object.Metadata, changed bool) {
	// These two marks tell the copied labels and annotations from the ones that others have put on the mirror.
	copiedLabels := annotation.ReflectedLabels.In(have.Annotations)
	copiedAnnotations := annotation.ReflectedAnnotations.In(have.Annotations)
	if given.Labels.Off() && given.Annotations.Off() && copiedLabels == "" && copiedAnnotations == "" {
		return have, false
	}

	want := have
	want.Labels, copiedLabels = follow(have.Labels, copiedLabels, given.Labels)
	want.Annotations, copiedAnnotations = follow(have.Annotations, copiedAnnotations, given.Annotations)
	setMark(want.Annotations, annotation.ReflectedLabels, copiedLabels)
	setMark(want.Annotations, annotation.ReflectedAnnotations, copiedAnnotations)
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
