package rig

import (
	"fmt"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// This file makes workloads, and does for them what Kubernetes' controllers and the kubelet would.

// The specs of pods that use the object db. KIND stands for secret or configMap.
const (
	ByEnvironment = `{containers: [{name: main, image: none, envFrom: [{KINDRef: {name: db}}]}]}`
	ByVolume      = `{containers: [{name: main, image: none, volumeMounts: [{name: v, mountPath: /v}]}], ` + projected
	BySubPath     = `{containers: [{name: main, image: none, volumeMounts: [{name: v, mountPath: /v, subPath: a}]}],
  ` + projected

	projected = `volumes: [{name: v, projected: {sources: [{KIND: {name: db}}]}}]}`
)

func (r *Rig) podSpec(text string) (spec corev1.PodSpec) {
	r.T.Helper()
	kind := map[Kind]string{Secret: "secret", ConfigMap: "configMap"}[r.Kind]
	r.Must(yaml.UnmarshalStrict([]byte(strings.ReplaceAll(text, "KIND", kind)), &spec))
	return spec
}

func (r *Rig) template(name, spec string) (corev1.PodTemplateSpec, *metav1.LabelSelector) {
	labels := map[string]string{"app": name}
	template := corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: labels}, Spec: r.podSpec(spec)}
	return template, &metav1.LabelSelector{MatchLabels: labels}
}

// OwnedBy gives an object a controller, which need not exist.
func OwnedBy(apiVersion, kind, name string) Edit {
	return func(o *Object) {
		o.OwnerReferences = []metav1.OwnerReference{
			{APIVersion: apiVersion, Kind: kind, Name: name, UID: "0", Controller: new(true)},
		}
	}
}

// CreatePodFrom makes "namespace/name" with a spec in YAML.
func (r *Rig) CreatePodFrom(key, spec string, edits ...Edit) {
	r.T.Helper()
	r.createPod(&corev1.Pod{ObjectMeta: build(key, edits).ObjectMeta, Spec: r.podSpec(spec)})
}

// CreateDeployment makes "namespace/name", its ReplicaSet name-h1, and the pods name-h1-0 onwards.
func (r *Rig) CreateDeployment(key, spec string, pods int) {
	r.T.Helper()
	meta := build(key, nil).ObjectMeta
	template, selector := r.template(meta.Name, spec)
	replicas := new(int32(pods))
	_, err := r.Client.AppsV1().Deployments(meta.Namespace).Create(r.Ctx(), &appsv1.Deployment{
		ObjectMeta: meta,
		Spec:       appsv1.DeploymentSpec{Replicas: replicas, Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	r.Must(err)
	r.CreateReplicaSet(key+"-h1", spec, pods, OwnedBy("apps/v1", "Deployment", meta.Name))
}

// CreateReplicaSet makes "namespace/name", and the pods name-0 onwards.
func (r *Rig) CreateReplicaSet(key, spec string, pods int, edits ...Edit) {
	r.T.Helper()
	meta := build(key, edits).ObjectMeta
	template, selector := r.template(meta.Name, spec)
	_, err := r.Client.AppsV1().ReplicaSets(meta.Namespace).Create(r.Ctx(), &appsv1.ReplicaSet{
		ObjectMeta: meta,
		Spec:       appsv1.ReplicaSetSpec{Replicas: new(int32(pods)), Selector: selector, Template: template},
	}, metav1.CreateOptions{})
	r.Must(err)
	for i := range pods {
		r.CreatePodFrom(fmt.Sprint(key, "-", i), spec, OwnedBy("apps/v1", "ReplicaSet", meta.Name),
			Label(appsv1.DefaultDeploymentUniqueLabelKey, "h1"))
	}
}

// CreateCronJob makes "namespace/name", which has no Job.
func (r *Rig) CreateCronJob(key, spec string) {
	r.T.Helper()
	cronJob := &batchv1.CronJob{ObjectMeta: build(key, nil).ObjectMeta}
	cronJob.Spec.Schedule = "@daily"
	cronJob.Spec.JobTemplate.Spec.Template.Spec = r.podSpec(spec)
	cronJob.Spec.JobTemplate.Spec.Template.Spec.RestartPolicy = corev1.RestartPolicyNever
	_, err := r.Client.BatchV1().CronJobs(cronJob.Namespace).Create(r.Ctx(), cronJob, metav1.CreateOptions{})
	r.Must(err)
}

// StartPod says in the status of "namespace/name" that its containers have run since that time.
// Its init containers have finished.
func (r *Rig) StartPod(key string, at time.Time) {
	r.T.Helper()
	meta := build(key, nil).ObjectMeta
	pods := r.Client.CoreV1().Pods(meta.Namespace)
	pod, err := pods.Get(r.Ctx(), meta.Name, metav1.GetOptions{})
	r.Must(err)
	statuses := func(containers []corev1.Container, state corev1.ContainerState) (all []corev1.ContainerStatus) {
		for _, container := range containers {
			all = append(all, corev1.ContainerStatus{Name: container.Name, State: state})
		}
		return all
	}
	started := metav1.NewTime(at)
	pod.Status.Phase = corev1.PodRunning
	pod.Status.ContainerStatuses = statuses(pod.Spec.Containers,
		corev1.ContainerState{Running: &corev1.ContainerStateRunning{StartedAt: started}})
	pod.Status.InitContainerStatuses = statuses(pod.Spec.InitContainers,
		corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{StartedAt: started}})
	_, err = pods.UpdateStatus(r.Ctx(), pod, metav1.UpdateOptions{})
	r.Must(err)
}

// NextSecond waits until the clock has passed a whole second, as marks and a pod's status have no finer time.
func (r *Rig) NextSecond() time.Time {
	r.T.Helper()
	next := time.Now().Truncate(time.Second).Add(time.Second)
	r.Until("the next second has begun", func() bool { return time.Now().After(next) })
	return next
}
