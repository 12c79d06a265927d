package plan

import (
	"crypto/x509"
	"regexp"

	corev1 "k8s.io/api/core/v1"
)

// privateKeyMarker matches the header of a key in PEM, OpenSSH's, PGP's or PuTTY's format. It also matches
// "PRIVATE KEY-----" in base64, as a kubeconfig has it, at each of the three offsets that it may have there.
var privateKeyMarker = regexp.MustCompile(`BEGIN [A-Z0-9 ]*PRIVATE KEY|openssh-key-v1|PuTTY-User-Key-File|UFJJVkFURSBLRVktLS0t|BSSVZBVEUgS0VZLS0tLS|QUklWQVRFIEtFWS0tLS0`)

func holdsPrivateKey(value []byte) bool {
	if privateKeyMarker.Match(value) {
		return true
	}
	_, pkcs8 := x509.ParsePKCS8PrivateKey(value)
	_, pkcs1 := x509.ParsePKCS1PrivateKey(value)
	_, sec1 := x509.ParseECPrivateKey(value)
	return pkcs8 == nil || pkcs1 == nil || sec1 == nil
}

// isPrivate looks at each value of a Secret once, however many mirrors ask.
func (c *Content) isPrivate(key string) bool {
	if private, known := c.private.Load(key); known {
		return private == true
	}
	private := key == corev1.TLSPrivateKeyKey || holdsPrivateKey(c.Bytes[key])
	c.private.Store(key, private)
	return private
}
