package workloads

import (
	"strings"

	appsv1 "k8s.io/api/apps/v1"

	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// This file finds the workload that a pod, a ReplicaSet or a Job is a part of.

// identity names a workload.
type identity struct {
	ref        object.Ref
	apiVersion string
}

func (id identity) is(kind object.Kind) bool {
	return id.ref.Kind == kind && id.apiVersion == usage.APIVersion(kind)
}

// owners has the workload of each ReplicaSet and Job that has been listed.
type owners map[identity]identity

func identityOf(cluster string, u *usage.User) identity {
	id := identity{ref: u.Ref, apiVersion: usage.APIVersion(u.Ref.Kind)}
	id.ref.Cluster = cluster
	return id
}

// parentOf is the user itself, unless that is only a part of a workload.
// A Deployment that an operator owns is still what one would restart.
func parentOf(cluster string, u *usage.User) identity {
	id := identityOf(cluster, u)
	isPart := id.is(usage.KindPod) || id.is(usage.KindReplicaSet) || id.is(usage.KindJob)
	if isPart && u.Owner != nil {
		id.ref.Kind = object.Kind(u.Owner.Kind)
		id.ref.Name = u.Owner.Name
		id.apiVersion = u.Owner.APIVersion
	}
	return id
}

// deploymentOf goes by the name that a Deployment gives its ReplicaSets. It is zero for any other user.
func deploymentOf(cluster string, u *usage.User) identity {
	id := parentOf(cluster, u)
	if u.Pod == nil || !id.is(usage.KindReplicaSet) {
		return identity{}
	}
	name, found := strings.CutSuffix(id.ref.Name, "-"+u.Pod.Labels[appsv1.DefaultDeploymentUniqueLabelKey])
	if !found {
		return identity{}
	}
	id.ref.Kind = usage.KindDeployment
	id.ref.Name = name
	return id
}
