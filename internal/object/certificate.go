package object

import (
	"crypto/x509"
	"encoding/pem"
	"time"
)

// temporaryIssuer signs the certificate that cert-manager puts in a Secret while the real issuer is awaited.
const temporaryIssuer = "cert-manager.local"

// Leaf describes the first X.509 certificate under one key.
type Leaf struct {
	Key       string
	NotAfter  time.Time
	Temporary bool
}

// Leaves has a Leaf for each key of an object that holds a certificate.
type Leaves []Leaf

// Under returns the zero Leaf if the key holds no certificate.
func (leaves Leaves) Under(key string) Leaf {
	for _, leaf := range leaves {
		if leaf.Key == key {
			return leaf
		}
	}
	return Leaf{}
}

// FindCertificates fills Leaves. It looks under every key, as a key mapping can rename tls.crt.
// NewBody does this for a Secret. For a ConfigMap, it is worth the time only if the source is a Secret.
func (b *Body) FindCertificates() {
	b.Leaves = nil
	for key := range b.Content.entries {
		certificate := FirstCertificate(b.Content.Value(key))
		if certificate == nil {
			continue
		}
		temporary := certificate.Issuer.CommonName == temporaryIssuer
		b.Leaves = append(b.Leaves, Leaf{Key: key, NotAfter: certificate.NotAfter, Temporary: temporary})
	}
}

// FirstCertificate returns nil for a value that holds none, or an invalid one.
func FirstCertificate(value []byte) *x509.Certificate {
	block, rest := pem.Decode(value)
	for block != nil && block.Type != "CERTIFICATE" {
		block, rest = pem.Decode(rest)
	}
	if block == nil {
		return nil
	}
	certificate, _ := x509.ParseCertificate(block.Bytes)
	return certificate
}
