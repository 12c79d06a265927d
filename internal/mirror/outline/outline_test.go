package outline_test

import (
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/reflector/reflector/internal/mirror/outline"
	. "github.com/reflector/reflector/internal/mirror/plan/plantest"
)

func outlineOf(certificate, privateKey string) *outline.Outline {
	return outline.Of(Body(map[string]string{"crt": certificate, "key": privateKey}), false)
}

func TestPairsAsPeopleSaveThem(t *testing.T) {
	rsaKey, err := rsa.GenerateKey(rand.Reader, 2048)
	require.NoError(t, err)
	ecKey, err := ecdsa.GenerateKey(elliptic.P384(), rand.Reader)
	require.NoError(t, err)
	sec1, err := x509.MarshalECPrivateKey(ecKey)
	require.NoError(t, err)
	_, edKey, err := ed25519.GenerateKey(rand.Reader)
	require.NoError(t, err)
	pkcs8, err := x509.MarshalPKCS8PrivateKey(edKey)
	require.NoError(t, err)
	certificate, key := KeyPair(Now)
	issuer, _ := KeyPair(Now)
	crlf := func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

	for name, pair := range map[string][2]string{
		"PKCS #1":          {Certify(rsaKey, Now), PEM("RSA PRIVATE KEY", x509.MarshalPKCS1PrivateKey(rsaKey))},
		"with parameters":  {Certify(ecKey, Now), PEM("EC PARAMETERS", []byte{6}) + PEM("EC PRIVATE KEY", sec1)},
		"Ed25519":          {Certify(edKey, Now), PEM("PRIVATE KEY", pkcs8)},
		"a chain":          {certificate + "\n" + issuer, key},
		"CRLF":             {crlf(certificate), crlf(key)},
		"no final newline": {strings.TrimSpace(certificate), strings.TrimSpace(key)},
		"bag attributes":   {"Bag Attributes\n" + certificate, "Bag Attributes\n" + key},
		"both in each":     {key + certificate, certificate + key},
	} {
		o := outlineOf(pair[0], pair[1])
		assert.True(t, o.IsPair("crt", "key"), name)
		assert.True(t, o.CertificateEnd("crt").Equal(Now), name)
		assert.True(t, o.LacksValues(), name)
	}
	for name, pair := range map[string][2]string{
		"empty":             {"", ""},
		"swapped":           {key, certificate},
		"the wrong order":   {issuer + certificate, key},
		"a chain cut short": {certificate + issuer[:len(issuer)/2], key},
		"a huge key":        {certificate, PEM("RSA PRIVATE KEY", make([]byte, 1<<20))},
	} {
		assert.False(t, outlineOf(pair[0], pair[1]).IsPair("crt", "key"), name)
	}
}

func TestLogins(t *testing.T) {
	for config, want := range map[string]bool{
		`{"auths": {"example.com": {}}}`: true,
		`{"auths": {}}`:                  false,
		`{"auths": null, "other": 1}`:    false,
		`{"auths": ["example.com"]}`:     false,
		`{}`:                             false,
		`not JSON`:                       false,
	} {
		assert.Equal(t, want, outlineOf(config, "").HasLogin("crt", ".dockerconfigjson"), config)
	}
	assert.True(t, outlineOf(`{"example.com": {}}`, "").HasLogin("crt", ".dockercfg"))
	assert.False(t, outlineOf(`{}`, "").HasLogin("crt", ".dockercfg"))
}

func TestEqualContentSharesOneOutline(t *testing.T) {
	first := outlineOf("one", "two")
	assert.Same(t, first, outlineOf("one", "two"))
	assert.NotSame(t, first, outlineOf("two", "one"))
}
