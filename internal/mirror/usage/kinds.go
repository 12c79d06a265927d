package usage

import "github.com/reflector/reflector/internal/object"

// The kinds that can name a Secret or a ConfigMap, beside object.KindServiceAccount.
const (
	KindPod                   object.Kind = "Pod"
	KindDeployment            object.Kind = "Deployment"
	KindStatefulSet           object.Kind = "StatefulSet"
	KindDaemonSet             object.Kind = "DaemonSet"
	KindReplicaSet            object.Kind = "ReplicaSet"
	KindReplicationController object.Kind = "ReplicationController"
	KindJob                   object.Kind = "Job"
	KindCronJob               object.Kind = "CronJob"
	KindIngress               object.Kind = "Ingress"
	KindGateway               object.Kind = "Gateway"
)

// Kinds lists them all.
var Kinds = []object.Kind{
	KindPod, KindDeployment, KindStatefulSet, KindDaemonSet, KindReplicaSet, KindReplicationController,
	KindJob, KindCronJob, object.KindServiceAccount, KindIngress, KindGateway,
}

// APIVersion takes one of the Kinds.
func APIVersion(kind object.Kind) string {
	switch kind {
	case KindDeployment, KindStatefulSet, KindDaemonSet, KindReplicaSet:
		return "apps/v1"
	case KindJob, KindCronJob:
		return "batch/v1"
	case KindIngress:
		return "networking.k8s.io/v1"
	case KindGateway:
		return "gateway.networking.k8s.io/v1"
	default:
		return "v1"
	}
}
