package rig

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// PullSecret makes the object one.
func PullSecret(o *Object) {
	o.Type = corev1.SecretTypeDockerConfigJson
	o.Data = Data{corev1.DockerConfigJsonKey: "{}"}
}

// WithAccounts adds what --attach-pull-secrets needs.
func (role Role) WithAccounts() Role {
	return append(slices.Clip(role), may("", "serviceaccounts", "get", "list", "watch", "patch"))
}

// CreateServiceAccount makes "namespace/name", with those pull secrets.
func (r *Rig) CreateServiceAccount(key string, pullSecrets ...string) {
	r.T.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: build(key, []Edit{Label("theirs", "kept")}).ObjectMeta}
	for _, name := range pullSecrets {
		account.ImagePullSecrets = append(account.ImagePullSecrets, corev1.LocalObjectReference{Name: name})
	}
	_, err := r.Client.CoreV1().ServiceAccounts(account.Namespace).Create(r.Ctx(), account, metav1.CreateOptions{})
	r.Must(err)
}

// PatchServiceAccount makes a merge patch as the manager.
func (r *Rig) PatchServiceAccount(manager, key, patch string) {
	r.T.Helper()
	o := build(key, nil)
	_, err := r.Client.CoreV1().ServiceAccounts(o.Namespace).Patch(r.Ctx(), o.Name, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{FieldManager: manager})
	r.Must(err)
}

// AwaitPullSecrets waits until the ServiceAccount has exactly those, in that order.
func (r *Rig) AwaitPullSecrets(key string, want ...string) (account *corev1.ServiceAccount) {
	r.T.Helper()
	o := build(key, nil)
	r.Eventually(func() (err error) {
		account, err = r.Client.CoreV1().ServiceAccounts(o.Namespace).Get(r.Ctx(), o.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if !slices.EqualFunc(account.ImagePullSecrets, want, func(have corev1.LocalObjectReference, name string) bool {
			return have.Name == name
		}) {
			return fmt.Errorf("%s has the pull secrets %v", key, account.ImagePullSecrets)
		}
		return nil
	})
	return account
}
