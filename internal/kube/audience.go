package kube

import (
	"encoding/base64"
	"encoding/json"
	"slices"
	"strings"
)

// accountClaims are the parts of a ServiceAccount's token that say for whom and where it is valid.
type accountClaims struct {
	Audiences  []string `json:"aud"`
	Kubernetes struct {
		Account struct {
			UID string `json:"uid"`
		} `json:"serviceaccount"`
	} `json:"kubernetes.io"`
}

// claimsOf checks no signature. It returns empty claims for any token but a ServiceAccount's.
func claimsOf(token string) accountClaims {
	parts := strings.Split(strings.TrimSpace(token), ".")
	if len(parts) != 3 {
		return accountClaims{}
	}
	var claims accountClaims
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return accountClaims{}
	}
	return claims
}

// areInterchangeable reports whether two tokens are one ServiceAccount's, and share an audience.
// Accounts are compared by UID, as two clusters often have the same issuer, audience and account name.
func areInterchangeable(token, other string) bool {
	ours := claimsOf(token)
	theirs := claimsOf(other)
	if ours.Kubernetes.Account.UID == "" || ours.Kubernetes.Account.UID != theirs.Kubernetes.Account.UID {
		return false
	}
	return slices.ContainsFunc(theirs.Audiences, func(audience string) bool {
		return slices.Contains(ours.Audiences, audience)
	})
}
