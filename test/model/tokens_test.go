//go:build chart

package model

import (
	"crypto/tls"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/util/cert"

	. "github.com/reflector/reflector/test/harness/rig"
)

// This file makes the values that the actions write. Each has a token of its own, by which it is
// traced to wherever it turns up: under any key, inside other text, in base64, or in metadata.

// A token is a role and the number of an action, as in "val-17-z".
type (
	token  string
	tokens = sets.Set[token]
)

var (
	tokenPattern  = regexp.MustCompile(`[a-z]{3}-\d+-z`)
	base64Pattern = regexp.MustCompile(`[A-Za-z0-9+/]{8,}=*`)
)

func (r *run) token(role string) string { return fmt.Sprintf("%s-%d-z", role, r.actions) }

func tokensIn(text string) tokens {
	found := tokens{}
	for _, match := range tokenPattern.FindAllString(text, -1) {
		found.Insert(token(match))
	}
	for _, word := range base64Pattern.FindAllString(text, -1) {
		if decoded, err := base64.StdEncoding.DecodeString(word); err == nil {
			maps.Copy(found, tokensIn(string(decoded)))
		}
	}
	return found
}

func tokensInValues(entries ...map[string]string) tokens {
	found := tokens{}
	for _, each := range entries {
		for _, value := range each {
			maps.Copy(found, tokensIn(value))
		}
	}
	return found
}

func tokensOf(o *Object) (inData, anywhere tokens) {
	if o == nil {
		return nil, nil
	}
	inData = tokensInValues(o.Data)
	return inData, inData.Union(tokensInValues(o.Labels, o.Annotations))
}

// anyData is mostly good. Objects of every other name have a certificate and its key.
func (r *run) anyData(name string) Edit {
	private := pick(r, "", "", "-----BEGIN PRIVATE KEY-----") + r.token("prv")
	data := Data{
		"value":                    r.token("val"),
		"private":                  private,
		corev1.DockerConfigJsonKey: fmt.Sprintf(`{"auths":{"example.com":{"username":"u","password":%q}}}`, r.token("log")),
	}
	pair := r.keyPair(time.Now().AddDate(1, 0, 0))
	switch r.IntN(30) {
	case 0:
		return WithData(nil)
	case 1:
		delete(data, "private")
	case 2:
		data[corev1.DockerConfigJsonKey] = fmt.Sprintf(`{"auths":{},"note":%q}`, r.token("log"))
	case 3:
		pair = r.keyPair(time.Now().Add(-time.Hour))
	case 4:
		pair[corev1.TLSPrivateKeyKey] = r.keyPair(time.Now())[corev1.TLSPrivateKeyKey]
	case 5:
		pair[corev1.TLSCertKey] = r.token("crt")
	}
	if name[0]%2 == 0 {
		maps.Copy(data, pair)
	}
	// Deployment tools keep copies of values in metadata.
	copied := pick(r, "none", private, base64.StdEncoding.EncodeToString([]byte(private)))
	return together(WithData(data), Note("example.com/copy", copied))
}

// keyPair has its tokens in lines before the PEM blocks, where parsers pass over them.
func (r *run) keyPair(notAfter time.Time) Data {
	pair := r.hub.KeyPair("example.com", notAfter)
	pair[corev1.TLSCertKey] = r.token("crt") + "\n" + pair[corev1.TLSCertKey]
	pair[corev1.TLSPrivateKeyKey] = r.token("key") + "\n" + pair[corev1.TLSPrivateKeyKey]
	return pair
}

// hasGoodPair reports whether a server could use the data for TLS.
func hasGoodPair(data Data) bool {
	pair, err := tls.X509KeyPair([]byte(data[corev1.TLSCertKey]), []byte(data[corev1.TLSPrivateKeyKey]))
	return err == nil && time.Now().Before(pair.Leaf.NotAfter)
}

// hasGoodCertificate asks nothing of the private key.
func hasGoodCertificate(data Data) bool {
	chain, err := cert.ParseCertsPEM([]byte(data[corev1.TLSCertKey]))
	return err == nil && time.Now().Before(chain[0].NotAfter)
}

func hasLogin(data Data) bool {
	var config struct{ Auths map[string]struct{} }
	return json.Unmarshal([]byte(data[corev1.DockerConfigJsonKey]), &config) == nil && len(config.Auths) > 0
}
