package plan

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// filter is the source's, if there is one to ask.
func (d Decision) filter() rules.KeyFilter {
	if d.SourceObject == nil || d.SourceObject.Rules.Source == nil {
		return rules.KeyFilter{Invalid: d.fromSecret()}
	}
	switch {
	case d.fromSecret() && d.public == nil && d.SourceObject.Rules.Mirror == nil:
		return publicKeys(d.SourceObject)
	case d.fromSecret():
		return rules.KeyFilter{Names: d.public, Invalid: d.public == nil}
	}
	return d.SourceObject.SharedKeys()
}

// SharedKeys is the filter on the keys that a source gives to mirrors of its own kind.
func (o *Object) SharedKeys() rules.KeyFilter {
	if o.Rules.Source.SharesOnlyConfigMap() {
		return publicKeys(o)
	}
	return o.Rules.Source.Keys()
}

// mapping is the source's for an automatic mirror, and a direct one's own.
func (d Decision) mapping() rules.Mapping {
	switch {
	case d.Automatic && d.SourceObject != nil && d.SourceObject.Rules.Source != nil:
		return d.SourceObject.Rules.Source.Mapping()
	case !d.Automatic && d.Current != nil && d.Current.Rules.Mirror != nil:
		return d.Current.Rules.Mirror.Mapping
	default:
		return rules.Mapping{}
	}
}

// shape returns what a source that has been read gives the mirror, or else why
// that cannot be. This is the only way that data leaves a source.
func (d Decision) shape() (body Body, conflict rules.Problem) {
	source, filter, mapping := d.SourceObject.Body, d.filter(), d.mapping()
	body = *source
	body.Immutable, body.Extras = false, nil
	if filter.All() && mapping.Pairs == nil {
		return body, rules.Problem{}
	}

	body.Content, body.Leaves = newContent(), nil
	keys := slices.DeleteFunc(source.Content.Keys(), func(key string) bool { return !filter.Admits(key) })
	if problem := dataTooLarge(source.Content, keys, mapping); !problem.IsZero() {
		return Body{}, problem
	}
	origins := map[string]string{}
	for _, key := range keys {
		for _, name := range mapping.Apply(key) {
			if other := origins[name]; other != "" {
				return Body{}, rules.Collision(other, key, name)
			}
			origins[name] = key
			body.Content.take(name, source.Content, key)
			if leaf := source.Leaves.Under(key); leaf.Key != "" {
				leaf.Key = name
				body.Leaves = append(body.Leaves, leaf)
			}
		}
	}
	if d.fromSecret() {
		body.Type = ""
		body.Content.asText()
	}
	body.Digest, body.Size = body.Content.digest()
	if missingRequiredKey(body.Type, body.Content) != "" {
		body.Type = corev1.SecretTypeOpaque
	}
	return body, rules.Problem{}
}

// Unrelated reports whether the mirror's content is not meant to be, or never was, its source's.
func (d Decision) Unrelated() bool {
	return d.Problem.Reason == rules.Claimed || d.Problem.Reason == rules.SourceUnavailable && !d.Current.Filled()
}

// UpToDate compares the mirror's content with what its source gives. The answer is Unknown unless both have been read.
func (d Decision) UpToDate() rules.Answer {
	if d.SourceObject == nil || d.SourceObject.Body == nil || d.Current == nil || d.Current.Body == nil {
		return rules.Unknown
	}
	source, have := d.SourceObject.Body, d.Current.Body
	if source.Content == nil || d.filter().Invalid || d.mapping().Invalid {
		// What the mirror should get is open, but an exact copy is not behind.
		return max(rules.Unknown, rules.AnswerOf(have.holds(source)))
	}
	want, conflict := d.shape()
	if !conflict.IsZero() {
		return rules.Unknown
	}
	keepOwnKeys(&want, have)
	return rules.AnswerOf(have.holds(&want))
}

// Differs reports whether the mirror is known to hold other content than its source gives.
func (d Decision) Differs() bool { return d.UpToDate() == rules.No }

// unmappable is the problem of a mapping that names a key which the source lacks
// or keeps back. It does not say which, as a tenant may be asking.
func unmappable(a rules.Annotation, mapping rules.Mapping, source *Object, filter rules.KeyFilter) rules.Problem {
	var keys []string
	for _, pair := range mapping.Pairs {
		keys = append(keys, pair.From)
	}
	return missingKeys(a, slices.Compact(keys), func(key string) bool {
		return source.Body.Content.Has(key) && filter.Admits(key)
	})
}

func missingKeys(a rules.Annotation, keys []string, given func(string) bool) rules.Problem {
	if keys = slices.DeleteFunc(keys, given); len(keys) == 0 {
		return rules.Problem{}
	}
	return rules.Problem{
		Reason: rules.KeyMissing, Annotation: a, Cause: "the source gives no key " + Enumerate(keys) + ", and the other keys are mirrored",
		Fix: "correct the name, or add the key",
	}
}

// keyProblems lists the keys that a source's annotations name, and that it lacks.
func keyProblems(source *Object) []rules.Problem {
	if !source.Rules.Shares() || source.Body == nil || source.Rules.Source.Keys().Invalid {
		return nil
	}
	filter, content := source.Rules.Source.Keys(), source.Body.Content
	return slices.DeleteFunc([]rules.Problem{
		missingKeys(rules.Keys, filter.Names.UnsortedList(), content.Has),
		unmappable(rules.AutoKeyMapping, source.Rules.Source.Mapping(), source, filter),
		privateKeyProblem(source),
		withheldMetadataProblem(source),
		missingKeys(rules.ConfigMapKeys, source.Rules.Source.ConfigMapKeys().Names.UnsortedList(), func(key string) bool { return content.Has(key) && filter.Admits(key) }),
	}, rules.Problem.IsZero)
}
