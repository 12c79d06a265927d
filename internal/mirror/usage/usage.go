// Package usage finds the Secrets and ConfigMaps that other objects name. It makes no request.
//
// The gate that keeps a mirror in use asks about pods, Ingresses and Gateways. The commands ask about all Kinds.
package usage

import (
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/reflector/reflector/internal/object"
)

// Via is a way to use a Secret or a ConfigMap.
type Via string

// The ways.
const (
	Environment     Via = "environment"
	Volume          Via = "volume"
	ProjectedVolume Via = "projected volume"
	// SubPath is a part of either sort of volume, mounted by itself.
	SubPath    Via = "subPath"
	PullSecret Via = "pull secret"
	// StorageLogin is the Secret with which the kubelet mounts a volume.
	StorageLogin Via = "storage login"
	// AccountSecret is an entry in a ServiceAccount's secrets.
	AccountSecret Via = "account secret"
	TLS           Via = "TLS"
	Parameters    Via = "parameters"
)

// Use is one place in which an object names a Secret or a ConfigMap, even as optional.
type Use struct {
	// Object names no cluster.
	Object object.Ref
	Via    Via
	// Container is empty unless one container gets the data.
	Container string
}

// User is an object that can name Secrets and ConfigMaps.
type User struct {
	// Ref names no cluster.
	Ref object.Ref
	// Owner is the object's controller, or nil.
	Owner *metav1.OwnerReference
	// Uses is empty for an object that runs nothing any more, such as a pod that has finished.
	Uses []Use
	// Pod and Account are nil for any other kind.
	Pod     *corev1.Pod
	Account *corev1.ServiceAccount
}

func newUser(kind object.Kind, meta *metav1.ObjectMeta) *User {
	return &User{
		Ref:   object.Ref{Kind: kind, Namespace: meta.Namespace, Name: meta.Name},
		Owner: metav1.GetControllerOfNoCopy(meta),
	}
}

// Of describes an object of any of the Kinds but a Gateway. For all else it returns nil.
func Of(item runtime.Object) *User {
	switch o := item.(type) {
	case *corev1.Pod:
		return ofPod(o)
	case *appsv1.Deployment:
		return ofTemplate(KindDeployment, &o.ObjectMeta, &o.Spec.Template)
	case *appsv1.StatefulSet:
		return ofTemplate(KindStatefulSet, &o.ObjectMeta, &o.Spec.Template)
	case *appsv1.DaemonSet:
		return ofTemplate(KindDaemonSet, &o.ObjectMeta, &o.Spec.Template)
	case *appsv1.ReplicaSet:
		return ofReplicaSet(o)
	case *corev1.ReplicationController:
		return ofTemplate(KindReplicationController, &o.ObjectMeta, o.Spec.Template)
	case *batchv1.Job:
		return ofJob(o)
	case *batchv1.CronJob:
		return ofTemplate(KindCronJob, &o.ObjectMeta, &o.Spec.JobTemplate.Spec.Template)
	case *corev1.ServiceAccount:
		return ofAccount(o)
	case *networkingv1.Ingress:
		return ofIngress(o)
	default:
		return nil
	}
}

func ofPod(pod *corev1.Pod) *User {
	u := newUser(KindPod, &pod.ObjectMeta)
	u.Pod = pod
	if !HasFinished(pod) {
		u.addPodSpec(&pod.Spec)
	}
	return u
}

// HasFinished reports whether no container of the pod will run again.
func HasFinished(pod *corev1.Pod) bool {
	return pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed
}

func ofTemplate(kind object.Kind, meta *metav1.ObjectMeta, template *corev1.PodTemplateSpec) *User {
	u := newUser(kind, meta)
	if template != nil {
		u.addPodSpec(&template.Spec)
	}
	return u
}

// ofReplicaSet passes over the template of an old revision, which its Deployment keeps only for a rollback.
func ofReplicaSet(set *appsv1.ReplicaSet) *User {
	if u := newUser(KindReplicaSet, &set.ObjectMeta); u.Owner != nil && ptr.Deref(set.Spec.Replicas, 1) == 0 {
		return u
	}
	return ofTemplate(KindReplicaSet, &set.ObjectMeta, &set.Spec.Template)
}

func ofJob(job *batchv1.Job) *User {
	hasFinished := slices.ContainsFunc(job.Status.Conditions, func(c batchv1.JobCondition) bool {
		return (c.Type == batchv1.JobComplete || c.Type == batchv1.JobFailed) && c.Status == corev1.ConditionTrue
	})
	if hasFinished {
		return newUser(KindJob, &job.ObjectMeta)
	}
	return ofTemplate(KindJob, &job.ObjectMeta, &job.Spec.Template)
}

func ofAccount(account *corev1.ServiceAccount) *User {
	u := newUser(object.KindServiceAccount, &account.ObjectMeta)
	u.Account = account
	for _, secret := range account.ImagePullSecrets {
		u.add(u.secret(secret.Name), PullSecret, "")
	}
	for _, secret := range account.Secrets {
		u.add(u.secret(secret.Name), AccountSecret, "")
	}
	return u
}

func ofIngress(ingress *networkingv1.Ingress) *User {
	u := newUser(KindIngress, &ingress.ObjectMeta)
	for _, tls := range ingress.Spec.TLS {
		u.add(u.secret(tls.SecretName), TLS, "")
	}
	return u
}

func (u *User) add(used object.Ref, via Via, container string) {
	u.Uses = append(u.Uses, Use{Object: used, Via: via, Container: container})
}

func (u *User) secret(name string) object.Ref {
	return object.Ref{Kind: object.KindSecret, Namespace: u.Ref.Namespace, Name: name}
}

func (u *User) configMap(name string) object.Ref {
	return object.Ref{Kind: object.KindConfigMap, Namespace: u.Ref.Namespace, Name: name}
}
