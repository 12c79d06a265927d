package usage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// AddPod adds all that the pod names, even as optional, unless the pod has finished.
func (x Index) AddPod(pod *corev1.Pod) {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return
	}
	u := x.user(KindPod, pod.Namespace, pod.Name)
	for _, secret := range pod.Spec.ImagePullSecrets {
		u.usesSecret(secret.Name)
	}
	for _, volume := range pod.Spec.Volumes {
		u.mounts(volume.VolumeSource)
	}
	for _, container := range slices.Concat(pod.Spec.InitContainers, pod.Spec.Containers) {
		u.hasEnvironment(container.Env, container.EnvFrom)
	}
	for _, container := range pod.Spec.EphemeralContainers {
		u.hasEnvironment(container.Env, container.EnvFrom)
	}
}

func (u user) hasEnvironment(variables []corev1.EnvVar, sources []corev1.EnvFromSource) {
	for _, variable := range variables {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			u.usesSecret(from.SecretKeyRef.Name)
		case from.ConfigMapKeyRef != nil:
			u.usesConfigMap(from.ConfigMapKeyRef.Name)
		}
	}
	for _, source := range sources {
		switch {
		case source.SecretRef != nil:
			u.usesSecret(source.SecretRef.Name)
		case source.ConfigMapRef != nil:
			u.usesConfigMap(source.ConfigMapRef.Name)
		}
	}
}

func (u user) mounts(volume corev1.VolumeSource) {
	switch {
	case volume.Secret != nil:
		u.usesSecret(volume.Secret.SecretName)
	case volume.ConfigMap != nil:
		u.usesConfigMap(volume.ConfigMap.Name)
	case volume.Projected != nil:
		u.projects(volume.Projected.Sources)
	case volume.AzureFile != nil:
		u.usesSecret(volume.AzureFile.SecretName)
	case storageLogin(volume) != nil:
		u.usesSecret(storageLogin(volume).Name)
	}
}

func (u user) projects(sources []corev1.VolumeProjection) {
	for _, source := range sources {
		switch {
		case source.Secret != nil:
			u.usesSecret(source.Secret.Name)
		case source.ConfigMap != nil:
			u.usesConfigMap(source.ConfigMap.Name)
		}
	}
}

// storageLogin is the Secret with which the kubelet mounts the volume, or nil.
func storageLogin(volume corev1.VolumeSource) *corev1.LocalObjectReference {
	switch {
	case volume.CSI != nil:
		return volume.CSI.NodePublishSecretRef
	case volume.CephFS != nil:
		return volume.CephFS.SecretRef
	case volume.Cinder != nil:
		return volume.Cinder.SecretRef
	case volume.FlexVolume != nil:
		return volume.FlexVolume.SecretRef
	case volume.ISCSI != nil:
		return volume.ISCSI.SecretRef
	case volume.RBD != nil:
		return volume.RBD.SecretRef
	case volume.ScaleIO != nil:
		return volume.ScaleIO.SecretRef
	case volume.StorageOS != nil:
		return volume.StorageOS.SecretRef
	default:
		return nil
	}
}
