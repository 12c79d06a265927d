package usage

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/reflector/reflector/internal/object"
)

func used(x Index) string { return fmt.Sprint(slices.SortedFunc(maps.Keys(x), object.CompareRefs)) }

func TestEveryWayForAPodToNameAnObject(t *testing.T) {
	var pod corev1.Pod
	require.NoError(t, yaml.UnmarshalStrict([]byte(`
metadata: {namespace: app, name: web}
spec:
  imagePullSecrets: [{name: a}]
  initContainers: [{envFrom: [{secretRef: {name: b}}, {configMapRef: {name: c}}]}]
  containers:
    - env: [{value: plain}, {valueFrom: {secretKeyRef: {name: d, optional: true}}}, {valueFrom: {fieldRef: {}}}]
    - env: [{valueFrom: {configMapKeyRef: {name: e}}}, {valueFrom: {secretKeyRef: {name: a}}}]
  ephemeralContainers: [{envFrom: [{secretRef: {name: f}}]}]
  volumes:
    - secret: {secretName: g}
    - configMap: {name: h}
    - projected: {sources: [{secret: {name: i}}, {configMap: {name: j}}, {downwardAPI: {}}]}
    - csi: {nodePublishSecretRef: {name: k}}
    - azureFile: {secretName: l}
    - csi: {}
`), &pod))
	x := Index{}
	x.Add(Of(&pod))
	assert.Equal(t, "[secret app/a secret app/b secret app/d secret app/f secret app/g secret app/i secret app/k "+
		"secret app/l configmap app/c configmap app/e configmap app/h configmap app/j]", used(x))
	remote := object.Ref{Cluster: "east", Kind: object.KindSecret, Namespace: "app", Name: "a"}
	assert.Equal(t, "[pod app/web]", fmt.Sprint(x.UsersOf(remote)))

	for _, phase := range []corev1.PodPhase{corev1.PodSucceeded, corev1.PodFailed} {
		pod.Status.Phase = phase
		x = Index{}
		x.Add(Of(&pod))
		assert.Empty(t, x, phase)
	}
}

func TestEveryWayForAGatewayToNameAnObject(t *testing.T) {
	var gateway Gateway
	require.NoError(t, yaml.Unmarshal([]byte(`
metadata: {namespace: edge, name: public}
spec:
  listeners:
    - {}
    - tls:
        certificateRefs: [{name: a}, {group: "", kind: Secret, namespace: app, name: b}, {group: example.com, name: x}]
        frontendValidation: {caCertificateRefs: [{kind: ConfigMap, name: c}]}
  tls:
    backend: {clientCertificateRef: {name: d}}
    frontend:
      default: {validation: {caCertificateRefs: [{kind: ConfigMap, name: e}]}}
      perPort: [{tls: {validation: {caCertificateRefs: [{kind: ConfigMap, name: f}]}}}]
  infrastructure: {parametersRef: {kind: ConfigMap, name: g}}
`), &gateway))
	x := Index{}
	x.Add(OfGateway(&gateway))
	assert.Equal(t, "[secret app/b secret edge/a secret edge/d "+
		"configmap edge/c configmap edge/e configmap edge/f configmap edge/g]", used(x))
}
