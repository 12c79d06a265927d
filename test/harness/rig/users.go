package rig

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// This file makes the objects that use mirrors. Pool.Lease does not clear those away.

// CreatePod makes "namespace/name", which takes its environment from an object of the rig's kind. No kubelet runs it.
func (r *Rig) CreatePod(key, uses string) {
	r.T.Helper()
	reference := corev1.LocalObjectReference{Name: uses}
	from := corev1.EnvFromSource{SecretRef: &corev1.SecretEnvSource{LocalObjectReference: reference}}
	if r.Kind == ConfigMap {
		from = corev1.EnvFromSource{ConfigMapRef: &corev1.ConfigMapEnvSource{LocalObjectReference: reference}}
	}
	pod := &corev1.Pod{ObjectMeta: build(key, nil).ObjectMeta}
	pod.Spec.Containers = []corev1.Container{{Name: "main", Image: "none", EnvFrom: []corev1.EnvFromSource{from}}}
	r.createPod(pod)
}

func (r *Rig) createPod(pod *corev1.Pod) {
	r.T.Helper()
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: "default"}}
	_, err := r.Client.CoreV1().ServiceAccounts(pod.Namespace).Create(r.Ctx(), account, metav1.CreateOptions{})
	if !apierrors.IsAlreadyExists(err) {
		r.Must(err)
	}
	_, err = r.Client.CoreV1().Pods(pod.Namespace).Create(r.Ctx(), pod, metav1.CreateOptions{})
	r.Must(err)
}

// FinishPod gives "namespace/name" the phase Succeeded.
func (r *Rig) FinishPod(key string) {
	r.T.Helper()
	namespace, name, _ := strings.Cut(key, "/")
	_, err := r.Client.CoreV1().Pods(namespace).Patch(r.Ctx(), name, types.MergePatchType,
		[]byte(`{"status": {"phase": "Succeeded"}}`), metav1.PatchOptions{}, "status")
	r.Must(err)
}

// CreateIngress makes "namespace/name", which serves a Secret.
func (r *Rig) CreateIngress(key, secret string) {
	r.T.Helper()
	ingress := &networkingv1.Ingress{ObjectMeta: build(key, nil).ObjectMeta}
	ingress.Spec.TLS = []networkingv1.IngressTLS{{SecretName: secret}}
	ingress.Spec.Rules = []networkingv1.IngressRule{{Host: "example.com"}}
	_, err := r.Client.NetworkingV1().Ingresses(ingress.Namespace).Create(r.Ctx(), ingress, metav1.CreateOptions{})
	r.Must(err)
}

const gatewayDefinition = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
  metadata: {name: gateways.gateway.networking.k8s.io, annotations: {api-approved.kubernetes.io: unapproved}},
  spec: {group: gateway.networking.k8s.io, scope: Namespaced, names: {plural: gateways, kind: Gateway}, versions: [
    {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`

// CreateGateway makes "namespace/name", which serves the Secret "namespace/name".
// It installs a CRD that takes any content.
func (r *Rig) CreateGateway(key, secret string) {
	r.T.Helper()
	apply := func(path, body string) error {
		return r.Client.CoreV1().RESTClient().Patch(types.ApplyPatchType).AbsPath(path).
			Param("fieldManager", "test").Body([]byte(body)).Do(r.Ctx()).Error()
	}
	r.Must(apply(crdPath+"/gateways.gateway.networking.k8s.io", gatewayDefinition))

	namespace, name, _ := strings.Cut(key, "/")
	secretNamespace, secretName, _ := strings.Cut(secret, "/")
	gateway := fmt.Sprintf(`{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, metadata: {name: %s},
  spec: {listeners: [{tls: {certificateRefs: [{namespace: %s, name: %s}]}}]}}`, name, secretNamespace, secretName)
	r.Eventually(func() error {
		return apply("/apis/gateway.networking.k8s.io/v1/namespaces/"+namespace+"/gateways/"+name, gateway)
	})
}
