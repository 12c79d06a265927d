package plan

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// rootCA is published in every namespace by Kubernetes, which undoes any change.
const rootCA = "kube-root-ca.crt"

func isRootCA(ref rules.Ref) bool { return ref.Kind == rules.KindConfigMap && ref.Name == rootCA }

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

// missingRequiredKey returns a key that the type requires and the content lacks, or "".
func missingRequiredKey(t corev1.SecretType, content *Content) string {
	if t == corev1.SecretTypeBasicAuth && !content.Has(corev1.BasicAuthUsernameKey) && !content.Has(corev1.BasicAuthPasswordKey) {
		return corev1.BasicAuthPasswordKey
	}
	if i := slices.IndexFunc(requiredKeys[t], func(key string) bool { return !content.Has(key) }); i >= 0 {
		return requiredKeys[t][i]
	}
	return ""
}

var protectedName = rules.Problem{Reason: rules.Protected, Cause: "Kubernetes maintains " + rootCA + " itself, so it is never written", Fix: "use another name"}

func protectedType(t corev1.SecretType) rules.Problem {
	return rules.Problem{
		Reason: rules.Protected, Cause: "a Secret of type " + string(t) + " is a live credential, so it is never written",
		Fix: "pull from it with a direct mirror of type Opaque",
	}
}

// ProtectedProblem is that of a mirror which is never written, whatever its source. Its body must have been read.
func ProtectedProblem(mirror *Object) rules.Problem {
	switch {
	case isRootCA(mirror.Ref):
		return protectedName
	case liveCredential(mirror.Body.Type):
		return protectedType(mirror.Body.Type)
	default:
		return rules.Problem{}
	}
}
