package workloads

import (
	"slices"

	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// RestartFix is a line for a shell that replaces the workload's Pods.
func (w *Workload) RestartFix() string {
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
		return kubectl.RolloutRestart(w.Ref)
	case id.is(usage.KindPod):
		return kubectl.DeletePods(w.Ref, pods) + "  # and create it again, as nothing else will"
	default:
		return kubectl.DeletePods(w.Ref, pods)
	}
}
