package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// rootCA is published in every namespace by Kubernetes, which undoes any change.
const rootCA = "kube-root-ca.crt"

// liveCredential reports whether a Secret of the type would itself grant access to the cluster.
func liveCredential(t corev1.SecretType) bool {
	return t == corev1.SecretTypeServiceAccountToken || t == corev1.SecretTypeBootstrapToken
}

// Ignored reports whether the object is one of Helm's, which are never mirrored.
func (o *Object) Ignored() bool {
	return o.Body != nil && strings.HasPrefix(string(o.Body.Type), "helm.sh")
}

var requiredKeys = map[corev1.SecretType][]string{
	corev1.SecretTypeTLS:              {corev1.TLSCertKey, corev1.TLSPrivateKeyKey},
	corev1.SecretTypeDockerConfigJson: {corev1.DockerConfigJsonKey},
	corev1.SecretTypeDockercfg:        {corev1.DockerConfigKey},
	corev1.SecretTypeSSHAuth:          {corev1.SSHAuthPrivateKey},
}

// lacking returns a key that the type requires and the content lacks, or "".
func lacking(t corev1.SecretType, content *Content) string {
	if t == corev1.SecretTypeBasicAuth && !content.Has(corev1.BasicAuthUsernameKey) && !content.Has(corev1.BasicAuthPasswordKey) {
		return corev1.BasicAuthPasswordKey
	}
	if i := slices.IndexFunc(requiredKeys[t], func(key string) bool { return !content.Has(key) }); i >= 0 {
		return requiredKeys[t][i]
	}
	return ""
}
