package object

import (
	"strings"

	corev1 "k8s.io/api/core/v1"
)

var requiredKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
}

// MissingRequiredKey returns a key that the Type requires and the Content lacks, or "".
func (b *Body) MissingRequiredKey() string {
	if b.Type == corev1.SecretTypeBasicAuth {
		// Either key will do.
		if b.Content.Has(corev1.BasicAuthUsernameKey) || b.Content.Has(corev1.BasicAuthPasswordKey) {
			return ""
		}
		return corev1.BasicAuthPasswordKey
	}
	for _, key := range requiredKeys[b.Type] {
		if !b.Content.Has(key) {
			return key
		}
	}
	return ""
}

// Placeholder is a Content with a value for the key that holds no secret, and that the API server accepts.
func Placeholder(key string) *Content {
	var value string
	switch key {
	case corev1.DockerConfigJsonKey, corev1.DockerConfigKey:
		value = "{}"
	case corev1.SSHAuthPrivateKey:
		value = "none"
	}
	content := &Content{Bytes: map[string][]byte{key: []byte(value)}}
	content.describeValues()
	return content
}

// IsLiveCredential reports whether the Secret itself grants access to the cluster.
func (b *Body) IsLiveCredential() bool {
	return b.Type == corev1.SecretTypeServiceAccountToken || b.Type == corev1.SecretTypeBootstrapToken
}

// IsPullSecret reports whether a pod could pull images with the Secret.
func (b *Body) IsPullSecret() bool {
	return b.Type == corev1.SecretTypeDockerConfigJson || b.Type == corev1.SecretTypeDockercfg
}

// BelongsToHelm reports whether Helm keeps its own state in the Secret.
func (b *Body) BelongsToHelm() bool { return strings.HasPrefix(string(b.Type), "helm.sh") }
