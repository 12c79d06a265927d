package workloads

import (
	"slices"

	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// RestartFix is a line for a shell that replaces the workload's Pods.
func (w *Workload) RestartFix(hub kubectl.HubFlags) string {
	var pods []string
	for _, pod := range w.Pods {
		if !pod.Terminating {
			pods = append(pods, pod.Name)
		}
	}
	id := identity{ref: w.Ref, apiVersion: w.apiVersion}
	rollsOut := []object.Kind{usage.KindDeployment, usage.KindStatefulSet, usage.KindDaemonSet}
	switch {
	case pods == nil:
		return "# wait for the terminating pods to stop"
	case slices.ContainsFunc(rollsOut, id.is):
		return hub.RolloutRestart(w.Ref)
	case id.is(usage.KindPod):
		return hub.DeletePods(w.Ref, pods) + "  # and create it again, as nothing else will"
	default:
		return hub.DeletePods(w.Ref, pods)
	}
}
