package plan

import (
	"crypto/x509"
	"encoding/pem"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
)

// Certificate describes the first certificate under one key of a Secret.
type Certificate struct {
	Key      string
	NotAfter time.Time
}

// certificatesIn looks under every key, as a key mapping can rename tls.crt.
// Data that is not a certificate is no error.
func certificatesIn(data map[string][]byte) (found []Certificate) {
	for key, value := range data {
		block, rest := pem.Decode(value)
		for block != nil && block.Type != "CERTIFICATE" {
			block, rest = pem.Decode(rest)
		}
		if block == nil {
			continue
		}
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			found = append(found, Certificate{Key: key, NotAfter: parsed.NotAfter})
		}
	}
	return found
}

func (b *Body) certificate(key string) (Certificate, bool) {
	if b != nil {
		if i := slices.IndexFunc(b.Certificates, func(c Certificate) bool { return c.Key == key }); i >= 0 {
			return b.Certificates[i], true
		}
	}
	return Certificate{}, false
}

// Expiry is when the object's TLS certificate ends. It is zero if the object
// has none, or has not been read.
func (o *Object) Expiry() time.Time {
	c, _ := o.Body.certificate(corev1.TLSCertKey)
	return c.NotAfter
}

// Expiry is that of the mirror, or zero.
func (d Decision) Expiry() time.Time {
	if d.Present == nil {
		return time.Time{}
	}
	return d.Present.Expiry()
}

// Earliest returns the earlier of two expiries, of which a zero one is none.
func Earliest(a, b time.Time) time.Time {
	if a.IsZero() || !b.IsZero() && b.Before(a) {
		return b
	}
	return a
}
