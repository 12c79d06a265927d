//go:build bench

package bench

import (
	"fmt"
	"testing"

	. "github.com/reflector/reflector/test/harness/rig"
)

// variant is a source with 1,000 mirrors that uses one feature, or none.
type variant struct {
	name   string
	source []Edit
	// stub is nil for automatic mirrors.
	stub []Edit

	observer     observer
	seconds, cpu samples
}

// TestWhatTemplatesAndWavesAdd has the variants take turns at an update, so that each meets the same conditions.
func TestWhatTemplatesAndWavesAdd(t *testing.T) {
	const n, rounds = 1000, 9
	s := newStage(t, n)
	c := s.link.Start()
	s.Relabel("t-0", "env=staging")
	url := Annotate("reflection-template.URL", "postgres://app:$(password | url)@db/app")
	withPassword := func(o *Object) { o.Data["password"] = "p@ss/" + o.Value()[:8] }
	waves := []Edit{Annotate("reflection-waves", "env=staging"), Annotate("reflection-wave-wait", "0s")}

	pushed := &variant{name: "pushed", source: []Edit{Pushed}}
	rendered := &variant{name: "rendered", source: []Edit{Pushed, url}}
	waved := &variant{name: "waved", source: append(waves, Pushed)}
	pulled := &variant{name: "pulled", stub: []Edit{}}
	templated := &variant{name: "templated", stub: []Edit{url}}
	variants := []*variant{pushed, rendered, waved, pulled, templated}
	for _, v := range variants {
		v.observer = s.observe(v.name)
		s.Create("vault/"+v.name, append(v.source, AllowedIn(tenants), payload(0, secretSize), withPassword)...)
		if v.stub != nil {
			// The observer takes no Secret without a payload.
			stub := append([]Edit{Reflects("vault/" + v.name), payload(rounds+1, secretSize)}, v.stub...)
			Each(s.Rig, n, func(i int) { s.Create(fmt.Sprintf("t-%d/%s", i, v.name), stub...) })
		}
		v.observer.await(n, 0)
	}
	c.Settle()

	for number := 1; number <= rounds; number++ {
		for _, v := range variants {
			before := cpuSeconds(c)
			v.seconds.add(v.observer.time(n, number, func() {
				s.Change("vault/"+v.name, payload(number, secretSize), withPassword)
			}))
			c.AwaitIdle()
			v.cpu.add(cpuSeconds(c) - before)
		}
	}
	rendered.report(t, "A template on the source", pushed)
	templated.report(t, "A template on each stub", pulled)
	waved.report(t, "Two waves with no wait", pushed)
}

func (v *variant) report(t *testing.T, work string, without *variant) {
	t.Helper()
	both := func(with, without samples) string {
		return figure(with.median(), "s") + ", and " + figure(without.median(), "s") + " without"
	}
	addRow(t, work+": an update of 1,000 mirrors", both(v.seconds, without.seconds), "", "", "", "")
	addRow(t, work+": the controller's CPU for that", both(v.cpu, without.cpu), "", "", "", "")
}
