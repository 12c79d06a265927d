package certmanager

import (
	"crypto/x509"
	"encoding/pem"
	"time"

	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
)

// temporaryIssuer signs the certificate that stands in while the real issuer is awaited.
const temporaryIssuer = "cert-manager.local"

// CAKey holds the issuer's certificate.
const CAKey = cmmeta.TLSCAKey

// Leaf describes the first certificate under one key of a Secret.
type Leaf struct {
	Key       string
	NotAfter  time.Time
	Temporary bool
}

// Leaves is those of one Secret.
type Leaves []Leaf

// LeavesOf looks under every key, as a key mapping can rename tls.crt. Data
// that is not a certificate is no error.
func LeavesOf(data map[string][]byte) (leaves Leaves) {
	for key, value := range data {
		block, rest := pem.Decode(value)
		for block != nil && block.Type != "CERTIFICATE" {
			block, rest = pem.Decode(rest)
		}
		if block == nil {
			continue
		}
		if parsed, err := x509.ParseCertificate(block.Bytes); err == nil {
			leaves = append(leaves, Leaf{key, parsed.NotAfter, parsed.Issuer.CommonName == temporaryIssuer})
		}
	}
	return leaves
}

// Under returns the zero Leaf if the key holds none.
func (leaves Leaves) Under(key string) Leaf {
	for _, leaf := range leaves {
		if leaf.Key == key {
			return leaf
		}
	}
	return Leaf{}
}
