package usage

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/object"
)

func (u *User) addPodSpec(spec *corev1.PodSpec) {
	for _, secret := range spec.ImagePullSecrets {
		u.add(u.secret(secret.Name), PullSecret, "")
	}
	containers := slices.Concat(spec.InitContainers, spec.Containers)
	for _, container := range spec.EphemeralContainers {
		containers = append(containers, corev1.Container(container.EphemeralContainerCommon))
	}
	for i := range containers {
		u.addEnvironment(&containers[i])
	}
	for _, volume := range spec.Volumes {
		u.addVolume(volume, containers)
	}
}

func (u *User) addEnvironment(container *corev1.Container) {
	for _, variable := range container.Env {
		switch from := variable.ValueFrom; {
		case from == nil:
		case from.SecretKeyRef != nil:
			u.add(u.secret(from.SecretKeyRef.Name), Environment, container.Name)
		case from.ConfigMapKeyRef != nil:
			u.add(u.configMap(from.ConfigMapKeyRef.Name), Environment, container.Name)
		}
	}
	for _, source := range container.EnvFrom {
		switch {
		case source.SecretRef != nil:
			u.add(u.secret(source.SecretRef.Name), Environment, container.Name)
		case source.ConfigMapRef != nil:
			u.add(u.configMap(source.ConfigMapRef.Name), Environment, container.Name)
		}
	}
}

func (u *User) addVolume(volume corev1.Volume, containers []corev1.Container) {
	switch {
	case volume.Secret != nil:
		u.addMounts(u.secret(volume.Secret.SecretName), Volume, volume.Name, containers)
	case volume.ConfigMap != nil:
		u.addMounts(u.configMap(volume.ConfigMap.Name), Volume, volume.Name, containers)
	case volume.Projected != nil:
		u.addProjections(volume, containers)
	case volume.AzureFile != nil:
		u.add(u.secret(volume.AzureFile.SecretName), StorageLogin, "")
	case storageLogin(volume.VolumeSource) != nil:
		u.add(u.secret(storageLogin(volume.VolumeSource).Name), StorageLogin, "")
	}
}

func (u *User) addProjections(volume corev1.Volume, containers []corev1.Container) {
	for _, source := range volume.Projected.Sources {
		switch {
		case source.Secret != nil:
			u.addMounts(u.secret(source.Secret.Name), ProjectedVolume, volume.Name, containers)
		case source.ConfigMap != nil:
			u.addMounts(u.configMap(source.ConfigMap.Name), ProjectedVolume, volume.Name, containers)
		}
	}
}

// addMounts adds a use for each mount of the volume. A pod also needs a volume that no container mounts.
func (u *User) addMounts(used object.Ref, via Via, volume string, containers []corev1.Container) {
	usesBefore := len(u.Uses)
	for i := range containers {
		for _, mount := range containers[i].VolumeMounts {
			switch {
			case mount.Name != volume:
			case mount.SubPath != "" || mount.SubPathExpr != "":
				u.add(used, SubPath, containers[i].Name)
			default:
				u.add(used, via, containers[i].Name)
			}
		}
	}
	if len(u.Uses) == usesBefore {
		u.add(used, via, "")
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
