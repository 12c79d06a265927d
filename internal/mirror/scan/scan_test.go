package scan

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// samples returns the texts, and the files in a folder of testdata.
func samples(t *testing.T, folder string, texts ...string) map[string][]byte {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join("testdata", folder, "*"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	found := map[string][]byte{}
	for _, path := range paths {
		found[path], err = os.ReadFile(path)
		require.NoError(t, err)
	}
	for _, text := range texts {
		found[text] = []byte(text)
	}
	return found
}

func inBase64(value []byte) []byte { return base64.StdEncoding.AppendEncode(nil, value) }

// asSaved returns a file in the forms in which it gets into a Secret.
func asSaved(value []byte) map[string][]byte {
	return map[string][]byte{
		"as it is":        value,
		"with a newline":  slices.Concat(value, []byte("\n")),
		"in base64":       inBase64(value),
		"in base64 twice": inBase64(inBase64(value)),
		"in JSON":         slices.Concat([]byte(`{"keystore": "`), inBase64(value), []byte(`"}`)),
	}
}

func TestPrivateKeysAreFoundInEveryForm(t *testing.T) {
	for name, value := range samples(t, "private",
		"certificate first\r\n-----BEGIN EC PRIVATE KEY-----\nAAAA", `{"private_key": "-----BEGIN PRIVATE KEY-----\n"}`,
		"-----BEGIN OPENSSH PRIVATE KEY-----", "-----BEGIN ENCRYPTED PRIVATE KEY-----",
		"-----BEGIN PGP PRIVATE KEY BLOCK-----",
		"PuTTY-User-Key-File-3: ssh-ed25519", "AGE-SECRET-KEY-1EXAMPLE",
		`{"kty":"RSA","n":"AQAB","e":"AQAB","d":"AQAB"}`, `{"d" : "AQAB", "crv": "Ed25519", "kty" : "OKP"}`,
		`{"kty":"oct","k":"AQAB"}`,
		`{"keys": [{"kty":"EC","x":"AQAB"}, {"kty":"EC","\u0064":"AQAB"}]}`, `{"jwk": "{\"kty\":\"EC\",\"d\":\"AQAB\"}"}`,
		"\ufeff{\r\n\t\"kty\": \"EC\",\r\n\t\"d\": \"AQAB\"\r\n}", "keys:\n- kty: EC\n  d: AQAB\n",
		"\xfe\xed\xfe\xed\x00\x00\x00\x02\x00\x00\x00\x01\x00\x00\x00\x02cut short",
	) {
		for form, saved := range asSaved(value) {
			assert.True(t, HoldsPrivateKey(saved), "%q, %s", name, form)
		}
	}
}

func TestKeyIsFoundAmongOtherContent(t *testing.T) {
	certificate := samples(t, "public")["testdata/public/certificate.der"]
	key := samples(t, "private")["testdata/private/pkcs8-ed448.der"]
	assert.True(t, HoldsPrivateKey(slices.Concat(certificate, key, certificate)))
	assert.True(t, HoldsPrivateKey(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: key})),
		"under a wrong heading")
	for _, field := range []string{"key", "key1", "key12", "key123"} {
		assert.True(t, HoldsPrivateKey(slices.Concat([]byte(field+" "), inBase64(key))), field)
	}
}

func TestCertificatesAndPublicKeysAreNotPrivate(t *testing.T) {
	for name, value := range samples(t, "public",
		"", "-----BEGIN CERTIFICATE-----", "-----BEGIN PUBLIC KEY-----", "ssh-ed25519 AAAA keep your private key safe",
		`{"keys": [{"kty":"RSA","kid":"d","n":"AQAB","e":"AQAB"}]}`, `{"d": 4, "k": 1}`, strings.Repeat("0", 1000),
	) {
		for form, saved := range asSaved(value) {
			assert.False(t, HoldsPrivateKey(saved), "%q, %s", name, form)
		}
	}
	// A JKS file's version and its count of entries are then how a BKS file starts.
	entry := "\x00\x00\x00\x02" + "\x00\x01a" + "datedate" + "\x00\x05X.509" + "\x00\x00\x00\x01c"
	assert.False(t, HoldsPrivateKey(
		[]byte("\xfe\xed\xfe\xed\x00\x00\x00\x02\x00\x00\x00\x14"+strings.Repeat(entry, 20)+strings.Repeat("s", 20))))

	noise := make([]byte, 256<<10)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(noise)
	assert.False(t, HoldsPrivateKey(noise))
}

func TestValueIsFoundPlainlyOrEncoded(t *testing.T) {
	for _, value := range []string{"hunter2", "hunter2\n", `p"a\ss<?>~~word`, "first line\nsecond line\n", "pässwörd"} {
		inJSON, err := json.Marshal(map[string]string{"password": value})
		require.NoError(t, err)
		asData, err := json.Marshal(map[string][]byte{"password": []byte(value)})
		require.NoError(t, err)
		for _, text := range []string{
			value, strings.TrimSpace(value), "postgres://app:" + value + "@db", string(inJSON), string(asData),
			"password: |\n  " + strings.ReplaceAll(value, "\n", "\n  "),
			string(inBase64([]byte(value))), string(inBase64(inJSON)), string(inBase64(asData)),
			"Basic " + string(inBase64([]byte("a:"+value))), "Basic " + string(inBase64([]byte("app:"+value+"!"))),
			base64.RawURLEncoding.EncodeToString([]byte(value)),
			string(pem.EncodeToMemory(&pem.Block{Type: "DATA", Bytes: []byte(strings.Repeat("x", 45) + value)})),
		} {
			assert.True(t, NewText(text).Holds(NewValue([]byte(value))), "%q in %q", value, text)
		}
		assert.False(t, NewText("hunter first line password").Holds(NewValue([]byte(value))), value)
	}
}

func TestShortValueCountsOnlyAsTheWholeText(t *testing.T) {
	for text, want := range map[string]bool{"123": true, "MTIz": true, "MTIzCg==": true, "build-1234": false, "": false} {
		assert.Equal(t, want, NewText(text).Holds(NewValue([]byte("123\n"))), text)
	}
	assert.False(t, NewText("").Holds(NewValue(nil)))
}
