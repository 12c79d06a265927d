package plan

import (
	"slices"
	"unicode/utf8"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/mirror/scan"
)

// This file says which part of a Secret may go into a ConfigMap, which more people can read.

// fromSecret reports whether the mirror is a ConfigMap of a Secret.
func (d Decision) fromSecret() bool {
	return d.Mirror.Kind == rules.KindConfigMap && d.Source.Kind == rules.KindSecret
}

// publicKeys returns those that a Secret's own annotations let into a ConfigMap, and that hold no private key.
func publicKeys(secret *Object) rules.KeyFilter {
	source := secret.Rules.Source
	if source == nil || secret.Body == nil || secret.Body.Content == nil || source.ConfigMapKeys().Invalid {
		return rules.KeyFilter{Invalid: true}
	}
	public := sets.New[string]()
	for key := range source.ConfigMapKeys().Names {
		if source.Keys().Admits(key) && !secret.Body.Content.isPrivate(key) {
			public.Insert(key)
		}
	}
	return rules.KeyFilter{Names: public}
}

// isPrivate looks at each value of a Secret once, however many mirrors ask.
func (c *Content) isPrivate(key string) bool {
	return key == corev1.TLSPrivateKeyKey || c.private.get(key, func() bool { return scan.HoldsPrivateKey(c.Bytes[key]) })
}

// limitToPublic works out the keys that the ConfigMap may get, and reports false if the decision must end here.
//
// Whoever holds a mirror can annotate it. So where the Secret is itself a mirror, every Secret before it must consent too.
func limitToPublic(w World, d Decision) (_ Decision, ok bool) {
	d.public = publicKeys(d.SourceObject).Names
	if d.SourceObject.Rules.Mirror != nil {
		// Only a link that is in sync is known to hold each key under the name that its mapping gives.
		link := Decide(w, d.Source)
		if !link.Read.IsZero() || link.State == Pending {
			if d.State, d.public = Pending, nil; !link.Read.IsZero() {
				d.Read = Read{What: ReadMirror, Ref: link.Read.Ref}
			}
			return d, false
		}
		if link.State != Synced {
			d.public = nil
			return sourceUnavailable(d), false
		}
		before, ok := limitToPublic(w, Decision{Status: Status{Mirror: d.Mirror, Source: link.Source}, SourceObject: link.SourceObject})
		if !ok && before.State == Pending {
			d.State, d.Read, d.public = Pending, before.Read, nil
			return d, false
		}
		passedOn := sets.New[string]()
		for key := range before.public {
			// Where a listed key is absent, a mapping may have given its name to another.
			if link.SourceObject.Body.Content.Has(key) {
				passedOn.Insert(link.mapping().Apply(key)...)
			}
		}
		d.public = d.public.Intersection(passedOn)
	}

	if !d.Automatic {
		d.Problem = privateKeyProblem(d.SourceObject)
	}
	// A mirror that has keys must lose them once they are off the list.
	if slices.ContainsFunc(d.public.UnsortedList(), d.SourceObject.Body.Content.Has) || d.Current != nil && d.Current.Filled() && d.SourceObject.Rules.Mirror == nil {
		return d, true
	}
	// There is nothing to give. The source has a Warning already, if it names keys that it cannot give.
	if !d.Automatic && d.Problem.IsZero() {
		return sourceUnavailable(d), false
	}
	return d.block(d.Problem), false
}

func privateKeyProblem(secret *Object) rules.Problem {
	private := slices.DeleteFunc(secret.Rules.Source.ConfigMapKeys().Names.UnsortedList(), func(key string) bool { return !secret.Body.Content.isPrivate(key) })
	if len(private) == 0 {
		return rules.Problem{}
	}
	return rules.Problem{
		Reason: rules.PrivateKeyRefused, Annotation: rules.ConfigMapKeys, Cause: Enumerate(private) + " holds a private key, so it never goes into a ConfigMap",
		Fix: "take it off the source's list, and keep certificates under keys of their own",
	}
}

// asText moves each value that is text from Bytes to Text, as a ConfigMap has it.
func (c *Content) asText() {
	for key, value := range c.Bytes {
		if utf8.Valid(value) {
			c.Text[key] = string(value)
			delete(c.Bytes, key)
		}
	}
}
