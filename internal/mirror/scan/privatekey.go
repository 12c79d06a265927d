package scan

import (
	"bytes"
	"regexp"
	"slices"
)

// HoldsPrivateKey reports whether a private key is in the value, plainly or encoded.
// A keystore counts, unless it is seen to hold certificates alone.
func HoldsPrivateKey(value []byte) bool {
	return slices.ContainsFunc(decodings(value), func(form []byte) bool {
		return holdsKeyHeader(form) || holdsPrivateJWK(form) || holdsDERKey(form) || holdsKeystore(form)
	})
}

// pemHeader starts a key in the text formats of PEM, OpenSSH and PGP.
var pemHeader = regexp.MustCompile(`BEGIN [A-Z0-9 ]*PRIVATE KEY`)

// otherHeaders start a key in OpenSSH's binary format, in PuTTY's and in age's.
var otherHeaders = [][]byte{[]byte("openssh-key-v1"), []byte("PuTTY-User-Key-File"), []byte("AGE-SECRET-KEY-")}

func holdsKeyHeader(value []byte) bool {
	return pemHeader.Match(value) || containsAny(value, otherHeaders)
}

func containsAny(value []byte, parts [][]byte) bool {
	return slices.ContainsFunc(parts, func(part []byte) bool { return bytes.Contains(value, part) })
}

// The members of a JSON Web Key, as JSON or YAML writes them. Every key has a type. Only a private
// one has d (RSA and elliptic curves), k (symmetric) or priv (post-quantum).
var (
	jwkType          = regexp.MustCompile(`kty["']?\s*:`)
	jwkPrivateMember = regexp.MustCompile(`(?:^|[\s"'{,])(?:d|k|priv)["']?\s*:`)
)

func holdsPrivateJWK(value []byte) bool {
	return jwkType.Match(value) && jwkPrivateMember.Match(value)
}
