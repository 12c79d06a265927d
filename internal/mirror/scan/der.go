package scan

import (
	encodingasn1 "encoding/asn1"
	"slices"

	"golang.org/x/crypto/cryptobyte"
	"golang.org/x/crypto/cryptobyte/asn1"
)

// This file knows keys in DER by their ASN.1 outline, which is the same whatever the algorithm.
// Go's own parsers refuse a key whose algorithm or curve they lack.

// holdsDERKey tries every offset, as a key may follow a certificate, or lie inside a container.
func holdsDERKey(value []byte) bool {
	for offset, b := range value {
		if asn1.Tag(b) != asn1.SEQUENCE {
			continue
		}
		input := cryptobyte.String(value[offset:])
		var fields cryptobyte.String
		if !input.ReadASN1(&fields, asn1.SEQUENCE) {
			continue
		}
		if isPKCS8(fields) || isEncryptedPKCS8(fields) || isSEC1(fields) || isPKCS1(fields) {
			return true
		}
	}
	return false
}

// isPKCS8 looks for a version, an algorithm and the key (RFC 5958).
func isPKCS8(fields cryptobyte.String) bool {
	return readVersion(&fields) && readAlgorithm(&fields) != nil && fields.SkipASN1(asn1.OCTET_STRING)
}

// isEncryptedPKCS8 looks for a way to encrypt, and the encrypted key (RFC 5958).
func isEncryptedPKCS8(fields cryptobyte.String) bool {
	return encryptsByPassword(readAlgorithm(&fields)) && fields.SkipASN1(asn1.OCTET_STRING) && fields.Empty()
}

// isSEC1 looks for a version and the key, and then at most a curve and a public key (RFC 5915).
func isSEC1(fields cryptobyte.String) bool {
	curve := asn1.Tag(0).ContextSpecific().Constructed()
	publicKey := asn1.Tag(1).ContextSpecific().Constructed()
	return readVersion(&fields) && fields.SkipASN1(asn1.OCTET_STRING) &&
		fields.SkipOptionalASN1(curve) && fields.SkipOptionalASN1(publicKey) && fields.Empty()
}

// isPKCS1 looks for a version and a row of integers: eight for RSA (RFC 8017), and five in OpenSSL's like form for DSA.
func isPKCS1(fields cryptobyte.String) bool {
	if !readVersion(&fields) {
		return false
	}
	for range 5 {
		if !fields.SkipASN1(asn1.INTEGER) {
			return false
		}
	}
	return true
}

// readVersion reads 0 or 1, which are all that these formats have.
func readVersion(fields *cryptobyte.String) bool {
	var version uint8
	return fields.ReadASN1Integer(&version) && version <= 1
}

// readAlgorithm returns nil unless the next field is an AlgorithmIdentifier.
func readAlgorithm(fields *cryptobyte.String) (algorithm encodingasn1.ObjectIdentifier) {
	var identifier cryptobyte.String
	if !fields.ReadASN1(&identifier, asn1.SEQUENCE) || !identifier.ReadASN1ObjectIdentifier(&algorithm) {
		return nil
	}
	return algorithm
}

var (
	// passwordSchemes are the families of PKCS #5 and of PKCS #12.
	passwordSchemes = []encodingasn1.ObjectIdentifier{{1, 2, 840, 113549, 1, 5}, {1, 2, 840, 113549, 1, 12, 1}}
	// pbmac1 is in the first family, but makes the checksum that a truststore has too.
	pbmac1 = encodingasn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 14}
)

func encryptsByPassword(algorithm encodingasn1.ObjectIdentifier) bool {
	if algorithm == nil || algorithm.Equal(pbmac1) {
		return false
	}
	family := algorithm[:len(algorithm)-1]
	return slices.ContainsFunc(passwordSchemes, family.Equal)
}
