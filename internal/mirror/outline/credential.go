package outline

import (
	"bytes"
	"crypto"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/object"
)

// credential is what one value can be used for. The zero credential is none.
type credential struct {
	// certifies identifies the public key of the first certificate, which ends at notAfter.
	certifies object.Digest
	notAfter  time.Time
	// leafEnd is notAfter, also in a ConfigMap, and whatever follows that certificate.
	leafEnd time.Time
	// signsFor identifies the public key of a private key.
	signsFor object.Digest
	// auths and legacyAuths are set for a registry login, as .dockerconfigjson and as .dockercfg have it.
	auths, legacyAuths bool
	// private is set for what must stay out of a ConfigMap.
	private bool
}

// CertificateEnd is when the certificate under the key expires. It is zero unless the whole chain there parses.
func (o *Outline) CertificateEnd(key string) time.Time { return o.credentials[key].notAfter }

// LeafEnd is when the first certificate under the key expires, or zero if there is none.
func (o *Outline) LeafEnd(key string) time.Time { return o.credentials[key].leafEnd }

// HasPrivateKey reports whether a private key under the key parses.
func (o *Outline) HasPrivateKey(key string) bool {
	return o.credentials[key].signsFor != object.Digest{}
}

// IsPair reports whether the certificate under the first key is for the private key under the second.
func (o *Outline) IsPair(certificate, privateKey string) bool {
	return o.Certifies(certificate, o, privateKey)
}

// Certifies is IsPair for a private key in another outline.
func (o *Outline) Certifies(certificate string, other *Outline, privateKey string) bool {
	return other.HasPrivateKey(privateKey) &&
		o.credentials[certificate].certifies == other.credentials[privateKey].signsFor
}

// HasLogin reports whether the key holds a registry login. format is the name of a pull secret's usual key.
func (o *Outline) HasLogin(key, format string) bool {
	if format == corev1.DockerConfigKey {
		return o.credentials[key].legacyAuths
	}
	return o.credentials[key].auths
}

// Leaks reports whether a ConfigMap that mirrors a Secret holds something private under the key.
func (o *Outline) Leaks(key string) bool { return o.credentials[key].private }

func inspect(value []byte) (found credential) {
	if leaf := parseChain(value); leaf != nil {
		found.certifies = identify(leaf.PublicKey)
		found.notAfter = leaf.NotAfter
	}
	if key := parsePrivateKey(value); key != nil {
		found.signsFor = identify(key.Public())
	}
	var config map[string]json.RawMessage
	if json.Unmarshal(value, &config) == nil {
		var auths map[string]json.RawMessage
		found.auths = json.Unmarshal(config["auths"], &auths) == nil && len(auths) > 0
		found.legacyAuths = len(config) > 0
	}
	return found
}

// parseChain returns the first certificate, or nil if any of the certificates is damaged or cut short.
func parseChain(value []byte) *x509.Certificate {
	var chain []*x509.Certificate
	for block, rest := pem.Decode(value); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			chain = append(chain, certificate)
		}
	}
	if len(chain) == 0 || len(chain) < bytes.Count(value, []byte("-----BEGIN CERTIFICATE-----")) {
		return nil
	}
	return chain[0]
}

// maxKeySize is more than an RSA key of 16,384 bits takes. A far larger one could take minutes to parse.
const maxKeySize = 10 << 10

// parsePrivateKey returns the first private key, or nil. Like a TLS server, it takes any format under any PEM header.
func parsePrivateKey(value []byte) crypto.Signer {
	block, rest := pem.Decode(value)
	for block != nil && !strings.HasSuffix(block.Type, "PRIVATE KEY") {
		block, rest = pem.Decode(rest)
	}
	if block == nil || len(block.Bytes) > maxKeySize {
		return nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(block.Bytes); err == nil {
		return key
	}
	if key, err := x509.ParseECPrivateKey(block.Bytes); err == nil {
		return key
	}
	key, _ := x509.ParsePKCS8PrivateKey(block.Bytes)
	signer, _ := key.(crypto.Signer)
	return signer
}

func identify(key crypto.PublicKey) object.Digest {
	encoded, _ := x509.MarshalPKIXPublicKey(key) // No private key that parses is for a key that does not encode.
	return sha256.Sum256(encoded)
}
