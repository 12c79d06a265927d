//go:build e2e

// Package e2e tests the image and the packaged chart on kind. Run it with make e2e.
package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	. "github.com/reflector/reflector/test/harness/rig"
)

const (
	tag       = "0.0.0-e2e"
	ownPods   = "app.kubernetes.io/name=reflector"
	namespace = "reflector"
)

var (
	clusterName = os.Getenv("E2E_CLUSTER")
	chart       = os.Getenv("E2E_CHART")
)

// kind is a rig on the cluster that test/packaging/e2e/run made, and on no other.
type kind struct {
	*Rig
	t *testing.T
}

func connect(t *testing.T) kind {
	t.Helper()
	require.NotEmpty(t, clusterName, "run these tests with make e2e")
	config, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(clientcmd.NewDefaultClientConfigLoadingRules(),
		&clientcmd.ConfigOverrides{CurrentContext: "kind-" + clusterName}).ClientConfig()
	require.NoError(t, err)
	config.QPS = -1
	config.Timeout = 10 * time.Second
	k := kind{&Rig{T: t, Client: kubernetes.NewForConfigOrDie(config), Kind: Secret, Patience: 3 * time.Minute}, t}
	t.Cleanup(func() {
		if t.Failed() {
			t.Log(k.try("kubectl", "describe", "pods", "-n", namespace).Stdout)
			t.Log(k.try("kubectl", "logs", "-n", namespace, "-l", ownPods, "--prefix", "--tail=200").Stdout)
		}
	})
	return k
}

func (k kind) try(name string, args ...string) Result {
	return Run(k.t, exec.CommandContext(k.Ctx(), name, args...))
}

func (k kind) run(name string, args ...string) string {
	k.t.Helper()
	result := k.try(name, args...)
	require.Zero(k.t, result.Status, "%s %v: %s", name, args, result.Stderr)
	return strings.TrimSpace(result.Stdout)
}

func (k kind) helm(verb string, args ...string) {
	k.t.Helper()
	k.run("helm", append([]string{verb, "reflector", "--namespace", namespace}, args...)...)
}

// awaitPods waits until the controller has exactly n pods, all ready or all not.
func (k kind) awaitPods(n int, ready bool) (pods []corev1.Pod) {
	k.t.Helper()
	k.Eventually(func() error {
		list, err := k.Client.CoreV1().Pods(namespace).List(k.Ctx(), metav1.ListOptions{LabelSelector: ownPods})
		if err != nil {
			return err
		}
		pods = slices.DeleteFunc(list.Items, func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
		matching := 0
		for _, pod := range pods {
			if statuses := pod.Status.ContainerStatuses; len(statuses) == 1 && statuses[0].Ready == ready {
				matching++
			}
		}
		if len(pods) != n || matching != n {
			return fmt.Errorf("%d of %d pods have ready=%v", matching, len(pods), ready)
		}
		return nil
	})
	return pods
}

// requireSurvived fails if a pod was replaced or restarted.
func (k kind) requireSurvived(before []corev1.Pod) {
	k.t.Helper()
	for i, pod := range k.awaitPods(len(before), true) {
		require.Equal(k.t, before[i].UID, pod.UID)
		require.Zero(k.t, pod.Status.ContainerStatuses[0].RestartCount)
	}
}

func (k kind) leader() string {
	k.t.Helper()
	pod, _, _ := strings.Cut(k.run("kubectl", "-n", namespace, "get", "lease/reflector",
		"-o=jsonpath={.spec.holderIdentity}"), "_")
	return pod
}

// rotate changes the source that the tests share, and waits for its mirror.
func (k kind) rotate(value string) {
	k.t.Helper()
	k.Change("vault/site", Value(value))
	k.Await("app/site", value)
}
