package scan

import (
	"bytes"

	"golang.org/x/crypto/cryptobyte"
)

// pkcs12Bag is the DER of 1.2.840.113549.1.12.10.1, with room for the number of one type of bag.
const pkcs12Bag = "\x06\x0b\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01"

// pkcs12KeyBags are the types for a key, an encrypted key and a secret (RFC 7292). A
// password hides the bags' content and the certificates, but leaves these types readable.
var pkcs12KeyBags = [][]byte{[]byte(pkcs12Bag + "\x01"), []byte(pkcs12Bag + "\x02"), []byte(pkcs12Bag + "\x05")}

// How the other keystores start.
// Java's have a magic number and a version, and Bouncy Castle's a version and the length of a salt.
var (
	jksStart   = []byte{0xfe, 0xed, 0xfe, 0xed, 0, 0, 0}
	jceksStart = []byte{0xce, 0xce, 0xce, 0xce, 0, 0, 0}
	bks1Start  = []byte{0, 0, 0, 1, 0, 0, 0, bksSaltSize}
	bks2Start  = []byte{0, 0, 0, 2, 0, 0, 0, bksSaltSize}
)

// checksumSize is the size of the SHA-1 at the end of these files.
const checksumSize = 20

// holdsKeystore reports whether the value holds a keystore that may have more in it than certificates.
func holdsKeystore(value []byte) bool {
	for rest := cryptobyte.String(value); !rest.Empty(); {
		switch {
		case skipPrefix(&rest, jksStart), skipPrefix(&rest, jceksStart):
			if !skipJavaTruststore(&rest) {
				return true
			}
		case skipPrefix(&rest, bks1Start), skipPrefix(&rest, bks2Start):
			if !skipBKSTruststore(&rest) {
				return true
			}
		default:
			rest.Skip(1)
		}
	}
	return containsAny(value, pkcs12KeyBags)
}

func skipPrefix(input *cryptobyte.String, prefix []byte) bool {
	return bytes.HasPrefix(*input, prefix) && input.Skip(len(prefix))
}

// skipJavaTruststore reads the rest of a JKS or JCEKS file, and reports whether every entry is a certificate.
func skipJavaTruststore(store *cryptobyte.String) bool {
	const certificateEntry = 2
	var entries uint32
	if !store.Skip(1) || !store.ReadUint32(&entries) { // The first is the last byte of the version.
		return false
	}
	for range entries {
		var entryType uint32
		if !store.ReadUint32(&entryType) || entryType != certificateEntry {
			return false
		}
		if !skipAliasAndDate(store) || !skipCertificate(store) {
			return false
		}
	}
	return store.Skip(checksumSize)
}

const bksSaltSize = 20

// skipBKSTruststore is skipJavaTruststore for Bouncy Castle's format.
func skipBKSTruststore(store *cryptobyte.String) bool {
	const (
		endOfEntries     = 0
		certificateEntry = 1
		iterationsSize   = 4
	)
	if !store.Skip(bksSaltSize + iterationsSize) {
		return false
	}
	for certificates := 0; ; certificates++ {
		var entryType uint8
		if !store.ReadUint8(&entryType) {
			return false
		}
		if entryType != certificateEntry {
			// An encrypted store starts alike, and its first byte may be a zero by chance. So it takes a certificate.
			return entryType == endOfEntries && certificates > 0
		}
		var chainLength uint32
		if !skipAliasAndDate(store) || !store.ReadUint32(&chainLength) || chainLength != 0 || !skipCertificate(store) {
			return false
		}
	}
}

func skipAliasAndDate(store *cryptobyte.String) bool {
	const dateSize = 8
	var alias cryptobyte.String
	return store.ReadUint16LengthPrefixed(&alias) && store.Skip(dateSize)
}

func skipCertificate(store *cryptobyte.String) bool {
	var format cryptobyte.String
	var size uint32
	return store.ReadUint16LengthPrefixed(&format) && store.ReadUint32(&size) && store.Skip(int(size))
}
