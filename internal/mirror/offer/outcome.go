package offer

import (
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/outline"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file checks the credentials that come about only in a mirror: those that its own templates
// make, and a TLS pair of which one half is the mirror's own. The source's data cannot tell whether those work.

// outcome is a mirror, and the content that it is about to be given.
type outcome struct {
	Mirror
	given *object.Content
}

func (o outcome) isOwn(key string) bool {
	return o.Holds.Has(key) && !o.given.Has(key) && !slices.Contains(o.Written, key)
}

func (o outcome) isMade(key string) bool {
	_, made := o.Templates.Of(key)
	return made
}

func (o outcome) changes(key string) bool {
	return o.given.Has(key) && o.Holds.Has(key) && o.given.Sum(key) != o.Holds.Sum(key)
}

// after describes the value that the mirror would have under the key.
func (o outcome) after(key string) *outline.Outline {
	if !o.changes(key) {
		return o.Holds
	}
	value := o.given.Filter(func(other string) bool { return other == key })
	return outline.Of(object.NewBody(corev1.SecretTypeOpaque, value), false)
}

func (o outcome) checkTLS(now time.Time) Regression {
	const certificate, privateKey = corev1.TLSCertKey, corev1.TLSPrivateKeyKey
	stays := func(key string) bool { return o.Holds.Has(key) && (o.given.Has(key) || o.isOwn(key)) }
	isLocal := func(key string) bool { return o.isMade(key) || o.isOwn(key) }
	end := o.Holds.CertificateEnd(certificate)
	switch {
	case !isLocal(certificate) && !isLocal(privateKey), !o.changes(certificate) && !o.changes(privateKey):
		return Regression{}
	case !stays(certificate), !now.Before(end), stays(privateKey) && !o.Holds.IsPair(certificate, privateKey):
		return Regression{} // The mirror has nothing good to lose.
	}

	next := o.after(certificate)
	isPair := !stays(privateKey) || next.Certifies(certificate, o.after(privateKey), privateKey)
	if isPair && now.Before(next.CertificateEnd(certificate)) {
		return Regression{}
	}
	return Regression{Problem: problem.WouldBreakPair(certificate, privateKey), Until: end}
}

func (o outcome) checkLogins() problem.Problem {
	for _, key := range loginKeys {
		if o.isMade(key) && o.Holds.HasLogin(key, key) && !o.after(key).HasLogin(key, key) {
			return problem.WouldBreakLogin(key)
		}
	}
	return problem.Problem{}
}
