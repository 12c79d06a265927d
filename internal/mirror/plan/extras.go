package plan

import (
	"maps"
	"slices"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Extras describes the keys of a mirror that may not be its source's.
type Extras struct {
	// Own holds those that reflection-own-keys names.
	Own *Content
	// Admitted names those that a mutating webhook added. Removing them is no use, as it would add them again.
	Admitted []string
	// withoutAdmitted is the digest of all other keys.
	withoutAdmitted Digest
}

// SetExtras notes a mirror's own and admitted keys, while the body still has its content.
func (b *Body) SetExtras(own rules.KeyFilter, admitted []string) {
	admitted = slices.DeleteFunc(admitted, own.Names.Has)
	if own.Names == nil && len(admitted) == 0 {
		return
	}
	slices.Sort(admitted)
	b.Extras = &Extras{Own: b.Content.only(own.Names.Has), Admitted: admitted}
	b.Extras.withoutAdmitted, _ = b.Content.only(func(key string) bool { return !slices.Contains(admitted, key) }).digest()
}

func (c *Content) only(keep func(key string) bool) *Content {
	kept := newContent()
	for key := range c.sums {
		if keep(key) {
			kept.take(key, c, key)
		}
	}
	return kept
}

// keepOwnKeys adds the mirror's own keys to what it should hold. A key that the source gives wins.
func keepOwnKeys(want, have *Body) {
	if have.Extras == nil {
		return
	}
	given := want.Content
	want.Content = given.only(func(string) bool { return true })
	for key := range have.Extras.Own.sums {
		if !given.Has(key) {
			want.Content.take(key, have.Extras.Own, key)
		}
	}
	want.Digest, want.Size = want.Content.digest()
}

// holds reports whether the body has the wanted content, and nothing more than a webhook has added.
func (b *Body) holds(want *Body) bool {
	return b.Digest == want.Digest || b.Extras != nil && b.Extras.withoutAdmitted == want.Digest
}

func addedByAdmission(have, want *Body) rules.Problem {
	if have.Digest == want.Digest || !have.holds(want) {
		return rules.Problem{}
	}
	return rules.Problem{
		Reason: rules.AlteredByAdmission, Cause: "a mutating webhook or policy adds the key " + Enumerate(have.Extras.Admitted) + " to the mirror, which is otherwise right",
		Fix: "exempt the mirror from it, or accept the key with " + rules.OwnKeys.Name() + " on the mirror",
	}
}

// Altered lists, in order, the keys that the stored content lacks, adds, or has with another value.
func (c *Content) Altered(stored *Content) (keys []string) {
	if maps.Equal(c.sums, stored.sums) {
		return nil
	}
	for _, key := range slices.Concat(c.Keys(), stored.Keys()) {
		if c.sums[key] != stored.sums[key] {
			keys = append(keys, key)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}

// Finishing turns a create into the second half of a replacement, which keeps the old mirror's metadata and own keys.
func (d Decision) Finishing(replace Decision) Decision {
	desired, body := *d.Desired, *d.Desired.Body
	keepOwnKeys(&body, replace.Current.Body)
	desired.Metadata, desired.Body, d.Desired = replace.Desired.Metadata, &body, &desired
	return d
}
