package rig

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Namespaces makes each one.
func (r *Rig) Namespaces(names ...string) {
	r.T.Helper()
	Each(r, len(names), func(i int) { r.Namespace(names[i]) })
}

// Namespace makes one, with the labels and annotations of the edits.
func (r *Rig) Namespace(name string, edits ...Edit) {
	r.T.Helper()
	_, err := r.Client.CoreV1().Namespaces().Create(r.Ctx(),
		&corev1.Namespace{ObjectMeta: build("/"+name, edits).ObjectMeta}, metav1.CreateOptions{})
	r.Must(err)
}

// Numbered returns prefix-0, prefix-1 and so on.
func Numbered(prefix string, n int) []string {
	names := make([]string, n)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", prefix, i)
	}
	return names
}

// Relabel sets a namespace's label, given "key=value", or removes it, given "key-".
func (r *Rig) Relabel(namespace, change string) {
	r.T.Helper()
	r.patchNamespace(namespace, "labels", change)
}

// Reannotate is Relabel for one of Reflector's annotations.
func (r *Rig) Reannotate(namespace, change string) {
	r.T.Helper()
	r.patchNamespace(namespace, "annotations", Prefix+change)
}

func (r *Rig) patchNamespace(namespace, field, change string) *corev1.Namespace {
	r.T.Helper()
	patch := fmt.Sprintf(`{"metadata":{%q:{%q:null}}}`, field, strings.TrimSuffix(change, "-"))
	if key, value, ok := strings.Cut(change, "="); ok {
		patch = fmt.Sprintf(`{"metadata":{%q:{%q:%q}}}`, field, key, value)
	}
	patched, err := r.Client.CoreV1().Namespaces().Patch(r.Ctx(), namespace, types.MergePatchType, []byte(patch),
		metav1.PatchOptions{})
	r.Must(err)
	return patched
}

// Terminate deletes a namespace, which nothing here then finalises.
func (r *Rig) Terminate(namespace string) {
	r.T.Helper()
	r.Must(r.Client.CoreV1().Namespaces().Delete(r.Ctx(), namespace, metav1.DeleteOptions{}))
}

// RemoveNamespace deletes and finalises one. The caller empties it.
func (r *Rig) RemoveNamespace(name string) {
	r.T.Helper()
	namespaces := r.Client.CoreV1().Namespaces()
	_ = namespaces.Delete(r.Ctx(), name, metav1.DeleteOptions{}) // It may be terminating already.
	ns, err := namespaces.Get(r.Ctx(), name, metav1.GetOptions{})
	r.Must(err)
	ns.Spec.Finalizers = nil
	_, err = namespaces.Finalize(r.Ctx(), ns, metav1.UpdateOptions{})
	r.Must(err)
	r.Must(ignoreNotFound(namespaces.Delete(r.Ctx(), name, metav1.DeleteOptions{})))
}
