//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

func TestAttachment(t *testing.T) {
	const n = 1000
	s := newStage(t, n)
	s.link.Account.Grant(LeastRole().WithAccounts())
	Each(s.Rig, n, func(i int) { s.CreateServiceAccount(fmt.Sprintf("t-%d/default", i)) })
	c := s.link.Start("--attach-pull-secrets")
	s.Create("vault/registry", PullSecret, PushedTo(tenants), Annotate("reflection-service-accounts", "default,later"))
	c.AwaitMetric(n, "reflector_writes_total", "kind=serviceaccount", "result=success")

	events, err := s.Client.CoreV1().ServiceAccounts("").Watch(t.Context(),
		metav1.ListOptions{FieldSelector: "metadata.name=later"})
	s.Must(err)
	defer events.Stop()
	var ms samples
	for i := range 200 {
		time.Sleep(10 * time.Millisecond)
		start := time.Now()
		s.CreateServiceAccount(fmt.Sprintf("t-%d/later", i))
		for event := range events.ResultChan() {
			if account, ok := event.Object.(*corev1.ServiceAccount); ok && account.ImagePullSecrets != nil {
				break
			}
		}
		ms.add(1000 * time.Since(start).Seconds())
	}
	atMost(t, "A new ServiceAccount gets its pull secret: p50", ms, 100, "ms")
	atMost(t, "The same: p99", samples{ms.quantile(0.99)}, 100, "ms")
}
