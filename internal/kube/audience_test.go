package kube

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
)

func accountToken(uid, audiences string) string {
	payload := fmt.Appendf(nil, `{"aud": %s, "kubernetes.io": {"serviceaccount": {"uid": %q}}}`, audiences, uid)
	return "header." + base64.RawURLEncoding.EncodeToString(payload) + ".signature"
}

func TestWhichTokensAreInterchangeable(t *testing.T) {
	own := accountToken("hub", `["api", "k3s"]`)
	assert.True(t, areInterchangeable(own, accountToken("hub", `["east", "k3s"]`)+"\n"), "a shared audience")
	for what, other := range map[string]string{
		"an audience of its own":            accountToken("hub", `["east"]`),
		"the same names in another cluster": accountToken("east", `["api", "k3s"]`),
		"a static token":                    "static",
		"a broken token":                    "a.!.c",
	} {
		assert.False(t, areInterchangeable(own, other), what)
	}
	assert.False(t, areInterchangeable(accountToken("", `["api"]`), accountToken("", `["api"]`)), "no account's tokens")
}
