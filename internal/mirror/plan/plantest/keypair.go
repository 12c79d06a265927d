package plantest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"time"
)

// KeyPair returns a self-signed certificate and its new key, in PEM.
func KeyPair(notAfter time.Time) (certificate, privateKey string) {
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	return Certify(key, notAfter), PEM("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(key)))
}

// Certify returns a self-signed certificate for the key, in PEM.
func Certify(key crypto.Signer, notAfter time.Time) string {
	template := &x509.Certificate{NotAfter: notAfter}
	return PEM("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)))
}

// PEM encodes one block.
func PEM(header string, der []byte) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: header, Bytes: der}))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
