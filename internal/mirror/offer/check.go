package offer

import (
	"cmp"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file checks whether a source's credentials are broken, where a mirror's still work.

// Mirror is what a check needs to know of a mirror that exists.
type Mirror struct {
	// Holds is the mirror's present content, and Written lists the keys there that came from a source.
	Holds   *outline.Outline
	Written []string
	Mapping rules.Mapping
	// Templates are the mirror's own. MadeFrom has the inputs of each key that such a template has made.
	Templates rules.Templates
	MadeFrom  map[string][]string
	// Unwanted is set if the source no longer wants the mirror. Its Mapping may then not be the one that it was filled by.
	Unwanted bool
	// Waiting is set if the mirror is to get the offer later, by waves or after a pause.
	Waiting bool
	// WithheldEarlier reports whether the source lacks one of its keys because an earlier source in a chain keeps it back.
	WithheldEarlier func(key string) bool
}

// nameOf is the name that the mirror has for one of the source's keys.
func (m Mirror) nameOf(key string) string { return m.Mapping.Apply(key)[0] }

// originOf is the source's key for one of the mirror's names.
// If a mapping names a key in vain, a key that the offer gives under that very name counts instead.
func (o *Offer) originOf(m Mirror, name string) (key string, mapped bool) {
	key, mapped = m.Mapping.Origin(name)
	if !o.Gives(key) && o.Gives(name) && m.nameOf(name) == name {
		return name, false
	}
	return key, mapped
}

// Regression is a good value in a mirror that the offer would replace with a broken one. The zero Regression is none.
type Regression struct {
	Problem problem.Problem
	// Until is when the mirror's value stops being good, or zero if time does not spoil it.
	Until time.Time
}

// loginKeys are the usual keys of a pull secret. Each has a format of its own.
var loginKeys = []string{corev1.DockerConfigJsonKey, corev1.DockerConfigKey}

// Check finds the first Regression that the offer would cause, by giving the mirror that content.
func (o *Offer) Check(m Mirror, given *object.Content, now time.Time) Regression {
	result := outcome{Mirror: m, given: given}
	if found := o.checkTLS(m, now); !found.Problem.IsZero() {
		return found
	}
	if found := result.checkTLS(now); !found.Problem.IsZero() {
		return found
	}
	if found := cmp.Or(o.checkLogins(m), result.checkLogins()); !found.IsZero() {
		return Regression{Problem: found}
	}
	return Regression{Problem: o.checkKeys(m)}
}

// changes reports whether the mirror has the source's key, and would get another value for it.
func (o *Offer) changes(m Mirror, key string) bool {
	name := m.nameOf(key)
	return o.Gives(key) && m.Holds.Has(name) && m.Holds.Sum(name) != o.offers.Content().Sum(key)
}

// checkTLS knows a pair by its usual keys, whether the source or the mirror has it under those.
func (o *Offer) checkTLS(m Mirror, now time.Time) Regression {
	source := o.offers.source
	certificate, _ := o.originOf(m, corev1.TLSCertKey)
	privateKey, _ := o.originOf(m, corev1.TLSPrivateKeyKey)
	if !o.Gives(certificate) || !o.Gives(privateKey) {
		certificate = corev1.TLSCertKey
		privateKey = corev1.TLSPrivateKeyKey
	}
	hasCertificate := source.Ref.Kind == object.KindSecret && o.offers.Content().Has(certificate)
	givenCertificate := o.CarrierOf(certificate)
	givenKey := o.CarrierOf(privateKey)
	if !hasCertificate || !o.changes(m, givenCertificate) && !o.changes(m, givenKey) {
		return Regression{}
	}
	fault := pairFault(o.offers.outline(), certificate, privateKey, now)
	if fault.IsZero() {
		return Regression{}
	}

	// A mirror may have only one half of the pair.
	heldCertificate := m.nameOf(givenCertificate)
	heldKey := m.nameOf(givenKey)
	end := m.Holds.CertificateEnd(heldCertificate)
	var good bool
	switch {
	case !m.Holds.Has(heldCertificate):
		good = m.Holds.HasPrivateKey(heldKey)
	case !m.Holds.Has(heldKey) || !o.Gives(givenKey):
		good = now.Before(end)
	default:
		good = now.Before(end) && m.Holds.IsPair(heldCertificate, heldKey)
	}
	if !good {
		return Regression{}
	}
	return Regression{Problem: fault, Until: end}
}

// pairFault judges the certificate alone if the private key has been withdrawn.
func pairFault(content *outline.Outline, certificate, privateKey string, now time.Time) problem.Problem {
	end := content.CertificateEnd(certificate)
	switch {
	case end.IsZero():
		return problem.NoCertificate(certificate)
	case !now.Before(end):
		return problem.CertificateExpired(certificate, end)
	case !content.Has(privateKey), content.IsPair(certificate, privateKey):
		return problem.Problem{}
	case !content.HasPrivateKey(privateKey):
		return problem.NoPrivateKey(privateKey)
	default:
		return problem.PairMismatch(certificate, privateKey)
	}
}

// checkLogins knows a pull secret by its usual key, whether the source or the mirror has it under that.
func (o *Offer) checkLogins(m Mirror) problem.Problem {
	for _, format := range loginKeys {
		key, _ := o.originOf(m, format)
		if o.changes(m, key) && m.Holds.HasLogin(m.nameOf(key), format) && !o.offers.outline().HasLogin(key, format) {
			return problem.NoLogin(key)
		}
	}
	return problem.Problem{}
}

// checkKeys objects if the mirror would lose a key that the source has not withdrawn.
func (o *Offer) checkKeys(m Mirror) problem.Problem {
	missing := o.missingListedKeys().Insert(slices.DeleteFunc(m.Mapping.Keys(), o.Gives)...)
	isEmpty := o.sourceIsEmpty()
	if len(missing) == 0 && !isEmpty {
		return problem.Problem{}
	}
	fates := o.fates(m)
	lostByMistake := slices.ContainsFunc(m.Written, func(name string) bool { return fates[name] == mislaid })
	switch {
	case !lostByMistake:
		return problem.Problem{}
	case isEmpty:
		return problem.NoData()
	default:
		return problem.NamedKeyLost(sets.List(missing))
	}
}
