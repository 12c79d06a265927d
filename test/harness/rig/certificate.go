package rig

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/keyutil"
)

// KeyPair returns the data of a TLS Secret, with a self-signed certificate.
func (r *Rig) KeyPair(commonName string, notAfter time.Time) Data {
	r.T.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	r.Must(err)
	template := &x509.Certificate{Subject: pkix.Name{CommonName: commonName}, NotAfter: notAfter}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	r.Must(err)
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	r.Must(err)
	return Data{
		corev1.TLSCertKey:       string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		corev1.TLSPrivateKeyKey: string(keyPEM),
	}
}

// TLS makes the object a TLS Secret with the data.
func TLS(pair Data) Edit {
	return func(o *Object) { o.apply([]Edit{Type(corev1.SecretTypeTLS), WithData(pair)}) }
}
