package pullsecret

import (
	"encoding/json"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/object"
)

// mergePatch is a JSON merge patch of a ServiceAccount, in which null removes.
type mergePatch struct {
	Metadata struct {
		ResourceVersion string                     `json:"resourceVersion"`
		Annotations     map[annotation.Key]*string `json:"annotations"`
	} `json:"metadata"`
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets"`
}

// FromAPI keeps what a decision needs of a ServiceAccount, apart from what its managed fields tell.
func FromAPI(sa *corev1.ServiceAccount) *Account {
	ref := object.Ref{Kind: object.KindServiceAccount, Namespace: sa.Namespace, Name: sa.Name}
	a := &Account{Ref: ref, UID: sa.UID, Version: sa.ResourceVersion}
	for _, secret := range sa.ImagePullSecrets {
		a.PullSecrets = append(a.PullSecrets, secret.Name)
	}
	mark := annotation.ReflectedPullSecrets.In(sa.Annotations)
	a.Attached = slices.Sorted(strings.FieldsFuncSeq(mark, func(r rune) bool { return r == ',' }))
	return a
}

// MergePatch sets the account's pull secrets, and the mark that records them, on its Version and no other.
func (a *Account) MergePatch() ([]byte, error) {
	var mark *string
	if len(a.Attached) > 0 {
		mark = new(strings.Join(a.Attached, ","))
	}
	var patch mergePatch
	patch.Metadata.ResourceVersion = a.Version
	patch.Metadata.Annotations = map[annotation.Key]*string{annotation.ReflectedPullSecrets: mark}
	for _, name := range a.PullSecrets {
		patch.ImagePullSecrets = append(patch.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	return json.Marshal(patch)
}
