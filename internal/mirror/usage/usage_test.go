package usage

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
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

func TestEveryTemplateCountsWhileItCanStillMakeAPod(t *testing.T) {
	template := corev1.PodTemplateSpec{Spec: corev1.PodSpec{ImagePullSecrets: []corev1.LocalObjectReference{{Name: "a"}}}}
	job := batchv1.JobSpec{Template: template}
	cronJob := batchv1.CronJobSpec{JobTemplate: batchv1.JobTemplateSpec{Spec: job}}
	owned := metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{Controller: new(true)}}}
	asleep := appsv1.ReplicaSetSpec{Template: template, Replicas: new(int32(0))}
	complete := batchv1.JobStatus{
		Conditions: []batchv1.JobCondition{{Type: batchv1.JobComplete, Status: corev1.ConditionTrue}},
	}
	for kind, o := range map[object.Kind]runtime.Object{
		KindDeployment:            &appsv1.Deployment{Spec: appsv1.DeploymentSpec{Template: template}},
		KindStatefulSet:           &appsv1.StatefulSet{Spec: appsv1.StatefulSetSpec{Template: template}},
		KindDaemonSet:             &appsv1.DaemonSet{Spec: appsv1.DaemonSetSpec{Template: template}},
		KindReplicaSet:            &appsv1.ReplicaSet{Spec: asleep},
		KindReplicationController: &corev1.ReplicationController{Spec: corev1.ReplicationControllerSpec{Template: &template}},
		KindJob:                   &batchv1.Job{Spec: job},
		KindCronJob:               &batchv1.CronJob{Spec: cronJob},
	} {
		assert.Equal(t, kind, Of(o).Ref.Kind)
		assert.Equal(t, []Use{{Object: object.Ref{Kind: object.KindSecret, Name: "a"}, Via: PullSecret}}, Of(o).Uses, kind)
	}
	assert.Empty(t, Of(&appsv1.ReplicaSet{ObjectMeta: owned, Spec: asleep}).Uses, "an old revision")
	assert.Empty(t, Of(&batchv1.Job{Spec: job, Status: complete}).Uses)
}
