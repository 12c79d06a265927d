// Package offer works out what a source shares: which keys, under which names, and with which labels and annotations.
//
// An offer comes from one read of the source, so its rules and its data belong together. Each part is
// worked out on first use, and then serves every mirror. Data has no other way out of a source.
package offer

import (
	"slices"
	"sync"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/scan"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Source is one read of a source. Its Body must have the Content.
type Source struct {
	Ref object.Ref
	object.Metadata
	Rules rules.Rules
	Body  *object.Body
}

// Offers has one Offer for each kind of mirror.
type Offers struct {
	source Source

	body                   func() rendered
	search                 func() *search
	toOwnKind, toConfigMap func() *Offer
	privateKeys            func() sets.Set[string]
	outline                func() *outline.Outline
}

// New does no work yet.
func New(source Source) *Offers {
	o := &Offers{source: source}
	o.body = sync.OnceValue(o.render)
	o.search = sync.OnceValue(func() *search { return &search{content: o.Content()} })
	o.privateKeys = sync.OnceValue(o.findPrivateKeys)
	o.outline = sync.OnceValue(func() *outline.Outline { return outline.Of(o.body().Body, false) })
	o.toOwnKind = sync.OnceValue(func() *Offer { return o.newOffer(o.sharedKeys(), false) })
	o.toConfigMap = sync.OnceValue(func() *Offer { return o.newOffer(o.publicKeys(), true) })
	return o
}

// Content is the source's own, and the output of its templates. It includes what the source withholds.
func (o *Offers) Content() *object.Content { return o.body().Content }

// To returns the offer to mirrors of a kind.
func (o *Offers) To(kind object.Kind) *Offer {
	if kind == o.source.Ref.Kind {
		return o.toOwnKind()
	}
	return o.toConfigMap()
}

// sharedKeys picks the keys for a mirror of the source's own kind.
func (o *Offers) sharedKeys() rules.KeyFilter {
	source := o.source.Rules.Source
	switch {
	case source == nil:
		return rules.KeyFilter{}
	case source.SharesOnlyConfigMap():
		return o.publicKeys()
	default:
		return source.KeyFilter(annotation.Keys)
	}
}

// publicKeys picks the keys of a Secret for a ConfigMap, which more people can read.
func (o *Offers) publicKeys() rules.KeyFilter {
	source := o.source.Rules.Source
	if source == nil || source.KeyFilter(annotation.ConfigMapKeys).Invalid {
		return rules.KeyFilter{Invalid: true}
	}
	public := sets.New[string]()
	for key := range source.KeyFilter(annotation.ConfigMapKeys).Names {
		if source.KeyFilter(annotation.Keys).Admits(key) && !o.privateKeys().Has(key) {
			public.Insert(key)
		}
	}
	return rules.KeyFilter{Names: public}
}

// findPrivateKeys picks the names in reflection-configmap-keys that must stay out of a ConfigMap.
func (o *Offers) findPrivateKeys() sets.Set[string] {
	private := sets.New[string]()
	if o.source.Rules.Source == nil {
		return private
	}
	var scanned memo[bool]
	isPrivate := func(key string) bool {
		return scanned.get(key, func() bool { return isPrivateKey(key, o.Content().Bytes[key]) })
	}
	for key := range o.source.Rules.Source.KeyFilter(annotation.ConfigMapKeys).Names {
		// An escape can hide a private key from the scan, so a template's inputs count too.
		made, _ := o.source.Rules.Source.Templates().Of(key)
		if isPrivate(key) || slices.ContainsFunc(made.Inputs(), isPrivate) {
			private.Insert(key)
		}
	}
	return private
}

// isPrivateKey picks what never goes from a Secret into a ConfigMap.
func isPrivateKey(key string, value []byte) bool {
	return key == corev1.TLSPrivateKeyKey || scan.HoldsPrivateKey(value)
}

// Offer is what a source shares with mirrors of one kind.
type Offer struct {
	// Keys picks the source's keys that leave it.
	Keys                rules.KeyFilter
	Labels, Annotations Copies

	offers *Offers
	// toConfigMap is set for a Secret's offer to ConfigMaps.
	toConfigMap         bool
	automatic, unmapped func() Data
}

// Data is the type and the content that a mirror gets. If they cannot be built, Problem says why.
type Data struct {
	Body    object.Body
	Problem problem.Problem
	// ByTemplate is set if the Problem is that of a template.
	ByTemplate bool
}

func (o *Offers) newOffer(keys rules.KeyFilter, toConfigMap bool) *Offer {
	offer := &Offer{Keys: keys, offers: o, toConfigMap: toConfigMap}
	offer.unmapped = sync.OnceValue(func() Data { return offer.build(rules.Mapping{}) })
	offer.automatic = offer.unmapped
	if source := o.source.Rules.Source; source != nil {
		offer.automatic = sync.OnceValue(func() Data { return offer.mapped(source.Mapping()) })
		labelRule, annotationRule := source.Copying()
		offer.Labels = offer.copies(o.source.Labels, labelRule)
		offer.Annotations = offer.copies(o.source.Annotations, annotationRule)
	}
	return offer
}

// Narrow returns an offer of only the given keys. Each must be one that o offers.
func (o *Offer) Narrow(keys sets.Set[string]) *Offer {
	return o.offers.newOffer(rules.KeyFilter{Names: keys}, o.toConfigMap)
}

// Gives reports whether the source has the key, and shares it.
func (o *Offer) Gives(key string) bool {
	return o.Keys.Admits(key) && o.offers.Content().Has(key)
}

// GivesAnyKey reports whether a mirror would get any data, at least once the source's templates can be rendered.
func (o *Offer) GivesAnyKey() bool { return len(o.givenKeys()) > 0 || !o.templateProblem().IsZero() }

// givenKeys lists, in order, the keys that leave the source.
func (o *Offer) givenKeys() []string {
	return slices.DeleteFunc(o.offers.Content().Keys(), func(key string) bool { return !o.Keys.Admits(key) })
}

// Automatic is the data for automatic mirrors, which the source's own mapping renames.
func (o *Offer) Automatic() Data { return o.automatic() }

// Direct is the data for a direct mirror that has the mapping and the templates.
func (o *Offer) Direct(mapping rules.Mapping, templates rules.Templates) Data {
	data := o.mapped(mapping)
	if templates.List == nil || !data.Problem.IsZero() {
		return data
	}
	return o.withTemplates(data.Body, templates)
}

func (o *Offer) mapped(mapping rules.Mapping) Data {
	if mapping.Pairs == nil {
		return o.unmapped()
	}
	return o.build(mapping)
}

// build filters the source's keys, and then renames them.
func (o *Offer) build(mapping rules.Mapping) Data {
	if failure := o.templateProblem(); !failure.IsZero() {
		return Data{Problem: failure, ByTemplate: true}
	}
	source := o.offers.body().Body
	body := *source
	body.Immutable = false
	body.Extras = nil
	if o.Keys.All() && mapping.Pairs == nil && source == o.offers.source.Body {
		return Data{Body: body}
	}

	keys := o.givenKeys()
	// The size comes first, as a mapping can give one large value a thousand names.
	if tooLarge := CheckSize(source.Content, keys, mapping); !tooLarge.IsZero() {
		return Data{Problem: tooLarge}
	}
	content := object.NewContent()
	body.Leaves = nil
	origins := map[string]string{}
	for _, key := range keys {
		for _, name := range mapping.Apply(key) {
			if other := origins[name]; other != "" {
				return Data{Problem: problem.KeyConflict(other, key, name)}
			}
			origins[name] = key
			content.Take(name, source.Content, key)
			if leaf := source.Leaves.Under(key); leaf.Key != "" {
				leaf.Key = name
				body.Leaves = append(body.Leaves, leaf)
			}
		}
	}
	if o.toConfigMap {
		body.Type = ""
		content.SplitText()
	}
	body.SetContent(content)
	if body.MissingRequiredKey() != "" {
		body.Type = corev1.SecretTypeOpaque
	}
	return Data{Body: body}
}

// CheckSize returns the problem of an object that would hold the keys under the mapping, and be too large to store.
func CheckSize(content *object.Content, keys []string, mapping rules.Mapping) problem.Problem {
	var size int64
	for _, key := range keys {
		size += int64(content.ValueSize(key)) * int64(len(mapping.Apply(key)))
	}
	if size > corev1.MaxSecretSize {
		return problem.DataTooLarge(corev1.MaxSecretSize)
	}
	return problem.Problem{}
}
