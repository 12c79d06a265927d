package plan

import (
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// filter is the source's, if there is one to ask.
func (d Decision) filter() rules.KeyFilter {
	if d.From == nil || d.From.Rules.Source == nil {
		return rules.KeyFilter{}
	}
	return d.From.Rules.Source.Keys
}

// mapping is the source's for an automatic mirror, and a direct one's own.
func (d Decision) mapping() rules.Mapping {
	switch {
	case d.Automatic && d.From != nil && d.From.Rules.Source != nil:
		return d.From.Rules.Source.Mapping
	case !d.Automatic && d.Present != nil && d.Present.Rules.Mirror != nil:
		return d.Present.Rules.Mirror.Mapping
	default:
		return rules.Mapping{}
	}
}

// shape returns what a source that has been read gives the mirror, or else the
// problem of two keys with one name. This is the only way that data leaves a source.
func (d Decision) shape() (body Body, conflict rules.Problem) {
	source, filter, mapping := d.From.Body, d.filter(), d.mapping()
	body = *source
	body.Immutable = false
	if filter.All() && mapping.To == nil {
		return body, rules.Problem{}
	}

	body.Content, body.Leaves = &Content{Text: map[string]string{}, Bytes: map[string][]byte{}, sums: map[string]Digest{}}, nil
	origins := map[string]string{}
	for _, key := range slices.DeleteFunc(source.Content.keys(), func(key string) bool { return !filter.Admits(key) }) {
		for _, name := range mapping.Apply(key) {
			if other := origins[name]; other != "" {
				return Body{}, rules.Problem{Reason: rules.KeyConflict, Message: rules.Collision(other, key, name)}
			}
			origins[name] = key
			body.Content.take(name, source.Content, key)
			if leaf := source.Leaves.Under(key); leaf.Key != "" {
				leaf.Key = name
				body.Leaves = append(body.Leaves, leaf)
			}
		}
	}
	body.Digest, body.Size = body.Content.digest()
	if lacking(body.Type, body.Content) != "" {
		body.Type = corev1.SecretTypeOpaque
	}
	return body, rules.Problem{}
}

// Unrelated reports whether the mirror's content is not meant to be, or never was, its source's.
func (d Decision) Unrelated() bool {
	return d.Reason == rules.Claimed || d.Reason == rules.SourceUnavailable && rules.ReflectedAt.In(d.Present.Annotations) == ""
}

// Differs reports whether the mirror is known to hold other content than its source gives.
func (d Decision) Differs() bool {
	if d.From == nil || d.From.Body == nil || d.From.Body.Content == nil || d.Present == nil || d.Present.Body == nil ||
		d.filter().Invalid || d.mapping().Invalid {
		return false
	}
	want, conflict := d.shape()
	return conflict.Reason == "" && want.Digest != d.Present.Body.Digest
}

// ungiven is the problem of a mapping that names a key which the source lacks
// or keeps back. It does not say which, as a tenant may be asking.
func ungiven(a rules.Annotation, mapping rules.Mapping, source *Object) rules.Problem {
	return missingKeys(a, slices.Collect(maps.Keys(mapping.To)), func(key string) bool {
		return source.Body.Content.Has(key) && source.Rules.Source.Keys.Admits(key)
	})
}

func missingKeys(a rules.Annotation, keys []string, given func(string) bool) rules.Problem {
	if keys = slices.DeleteFunc(keys, given); len(keys) == 0 {
		return rules.Problem{}
	}
	return rules.Problem{Reason: rules.KeyMissing, Message: fmt.Sprintf(
		"%s: the source gives no key %s, and the other keys are mirrored; correct the name, or add the key", a.Name(), Enumerate(keys))}
}

// keyProblems lists the keys that a source's annotations name, and that it lacks.
func keyProblems(source *Object) []rules.Problem {
	if !source.Rules.Shares() || source.Body == nil || source.Rules.Source.Keys.Invalid {
		return nil
	}
	return slices.DeleteFunc([]rules.Problem{
		missingKeys(rules.Keys, source.Rules.Source.Keys.Names.UnsortedList(), source.Body.Content.Has),
		ungiven(rules.AutoKeyMapping, source.Rules.Source.Mapping, source),
	}, func(p rules.Problem) bool { return p.Reason == "" })
}
