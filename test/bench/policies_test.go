//go:build bench

package bench

import (
	"fmt"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	. "github.com/reflector/reflector/test/harness/rig"
)

// policySwitch turns the chart's admission policies off and on, by their bindings.
type policySwitch struct {
	stage
	bindings []admissionv1.ValidatingAdmissionPolicyBinding
}

func (p policySwitch) turn(on bool) {
	client := p.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings()
	p.Must(client.DeleteCollection(p.Ctx(), metav1.DeleteOptions{}, metav1.ListOptions{}))
	for _, binding := range p.bindings {
		if on {
			binding.ObjectMeta = metav1.ObjectMeta{Name: binding.Name}
			_, err := client.Create(p.Ctx(), &binding, metav1.CreateOptions{})
			p.Must(err)
		}
	}
	controller := p.bare().DryRun()
	p.Until("the change is in force", func() bool {
		_, err := controller.TryCreate("app/probe")
		return FenceRule.Refused(err) == on
	})
}

// TestAdmissionPolicies does the same work with the policies and without them, in turns, on one cluster.
// The floor is the latter.
func TestAdmissionPolicies(t *testing.T) {
	const (
		namespaces = 1000
		writes     = 500
		turns      = 21
		limit      = 1.05
	)
	s := newStage(t, namespaces)
	s.link = s.LinkVia("", s.InstallChart())
	bindings, err := s.Client.AdmissionregistrationV1().ValidatingAdmissionPolicyBindings().List(s.Ctx(),
		metav1.ListOptions{})
	s.Must(err)
	tenant := s.AccountFor("tenant", nil)
	tenant.GrantIn("app", LeastRole())
	user := tenant.Acting()
	policies := policySwitch{s, bindings.Items}

	c := s.link.Start()
	o := s.observe("wide")
	o.time(namespaces, 0, func() { s.Create("vault/wide", payload(0, secretSize), PushedTo(tenants)) })
	unrelated := user.Create("app/unrelated", payload(0, secretSize))

	number := 0
	measure := func(on bool) (fanOut, write float64) {
		policies.turn(on)
		number++
		fanOut = o.time(namespaces, number, func() { s.Change("vault/wide", payload(number, secretSize)) })
		c.AwaitIdle()
		var latencies samples
		for range writes {
			data := payload(number, secretSize)
			start := time.Now()
			unrelated, err = user.Update(unrelated, data)
			latencies.add(time.Since(start).Seconds())
			s.Must(err)
		}
		return fanOut, latencies.median()
	}

	var fanOuts, unrelatedWrites pairs
	for range turns {
		fanOutWithout, writeWithout := measure(false)
		fanOutWith, writeWith := measure(true)
		fanOuts.add(fanOutWith, fanOutWithout)
		unrelatedWrites.add(writeWith, writeWithout)
	}
	fanOuts.report(t, fmt.Sprintf("Admission policies: update in %d namespaces", namespaces), limit)
	unrelatedWrites.report(t, "Admission policies: an unrelated Secret's update", limit)
}
