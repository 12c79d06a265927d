// Package workloads finds what uses some Secrets and ConfigMaps, and groups the pods by what runs them.
package workloads

import (
	"cmp"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/usage"
	"github.com/reflector/reflector/internal/object"
)

// Workload uses one Secret or ConfigMap. It is a controller of pods, a pod that has none,
// a ServiceAccount, an Ingress or a Gateway.
type Workload struct {
	object.Ref
	Via []usage.Via `json:"via"`
	// Pods are those that use the object now. A template may have none.
	Pods []Pod `json:"pods,omitzero"`

	// apiVersion tells a Deployment from a custom resource that has the same kind.
	apiVersion string
}

// Pod has not finished. Its JSON is its name.
type Pod struct {
	Name        string
	Created     time.Time
	Terminating bool
	// Readers has an entry for each way in which a running container gets the data.
	Readers []Reader
}

// MarshalText implements encoding.TextMarshaler.
func (p Pod) MarshalText() ([]byte, error) { return []byte(p.Name), nil }

// Reader is a running container.
type Reader struct {
	Via usage.Via
	// Started is zero if the pod's status does not say.
	Started time.Time
}

// Label is as in "deployment/web". Whoever makes a pod can give its owner any kind and name.
func (w *Workload) Label() string { return display.Printable(w.Kind.Singular() + "/" + w.Name) }

// RunsPods is false for a ServiceAccount, an Ingress and a Gateway.
func (w *Workload) RunsPods() bool {
	return !slices.Contains([]object.Kind{object.KindServiceAccount, usage.KindIngress, usage.KindGateway}, w.Kind) ||
		len(w.Pods) > 0
}

// ViaText lists the ways in which the workload uses the object.
func (w *Workload) ViaText() string {
	var ways []string
	for _, via := range w.Via {
		ways = append(ways, string(via))
	}
	return strings.Join(ways, ", ")
}

// IsReadOnce reports whether a running pod keeps the value that it first got in this way.
// The kubelet does not refresh a volume whose object is immutable.
func IsReadOnce(via usage.Via, immutable bool) bool {
	switch via {
	case usage.Environment, usage.SubPath, usage.StorageLogin:
		return true
	case usage.Volume, usage.ProjectedVolume:
		return immutable
	default:
		return false
	}
}

// newPod takes the pod's uses of one object.
func newPod(pod *corev1.Pod, uses []usage.Use) *Pod {
	p := &Pod{Name: pod.Name, Created: pod.CreationTimestamp.Time, Terminating: pod.DeletionTimestamp != nil}
	for _, use := range uses {
		if started, running := startOf(pod, use.Container); running && use.Container != "" {
			p.Readers = append(p.Readers, Reader{Via: use.Via, Started: started})
		}
	}
	return p
}

// startOf takes a container to be running if its pod has got that far, and has no status for any container.
func startOf(pod *corev1.Pod, container string) (started time.Time, running bool) {
	status := pod.Status
	statuses := slices.Concat(status.InitContainerStatuses, status.ContainerStatuses, status.EphemeralContainerStatuses)
	for _, s := range statuses {
		if s.Name == container && s.State.Running != nil {
			return s.State.Running.StartedAt.Time, true
		}
	}
	return time.Time{}, len(statuses) == 0 && (status.Phase == corev1.PodRunning || status.Phase == corev1.PodUnknown)
}

func compareWorkloads(a, b *Workload) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Name, b.Name))
}
