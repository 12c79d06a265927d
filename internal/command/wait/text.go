package wait

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Print names each straggler, and each pod that may have an old value.
func (a *Arrival) Print(p *page.Page) {
	if a.Arrived {
		p.Line(page.Green, a.progress(), ".")
		a.printExtent(p)
		return
	}
	for _, s := range a.Stragglers {
		message := problem.Problem{Cause: s.Why, Fix: kubectl.OneLine(s.Fix)}.Message()
		p.Line(page.Plain, s.String(), ": ", string(s.State), ": ", message)
	}
	for _, found := range a.Problems {
		p.Line(page.Plain, found.String())
	}
	a.printWorkloads(p)
	switch {
	case !a.timedOut:
		p.Line(page.Red, "Gave up: ", a.progress(), ".")
	case a.Missing:
		p.Line(page.Red, "Timed out: ", a.String(), " does not exist.")
	case len(a.Stragglers)+len(a.Problems)+len(a.Workloads)+len(a.NotChecked) == 0:
		p.Line(page.Red, "Timed out: ", a.String(), " keeps changing.")
	default:
		p.Line(page.Red, "Timed out: ", a.progress(), ".")
	}
	a.printExtent(p)
}

// progress is one line.
func (a *Arrival) progress() string {
	text := a.mirrorProgress()
	pods := sets.New[object.Ref]()
	for _, w := range a.Workloads {
		for _, pod := range w.Pods {
			pods.Insert(object.Ref{Cluster: w.Cluster, Namespace: w.Namespace, Name: pod.Name})
		}
	}
	switch {
	case pods.Len() > 0:
		return text + ", and " + display.Count(pods.Len(), "pod") + " may still have an old value"
	case a.Workloads != nil && a.Arrived:
		return text + ", and no running container has an older value from its environment or a subPath"
	default:
		return text
	}
}

func (a *Arrival) mirrorProgress() string {
	switch {
	case a.Checked == NoMirror:
		return "the mirrors of " + a.String() + " cannot be seen from here"
	case a.Checked != "" && a.Current == 0:
		return a.String() + " is not ready"
	case a.Checked == MarksAndEvents && a.NotChecked != nil && a.Workloads == nil:
		return a.String() + " is filled, but not all could be checked"
	case a.Checked == MarksAndEvents:
		return a.String() + " is filled, and not held or frozen"
	case a.Checked == OneMirror:
		return a.String() + " holds the present content of " + a.Source.String()
	}
	verb := "hold"
	if a.Mirrors == 1 {
		verb = "holds"
	}
	mirrors := display.Count(a.Mirrors, "mirror")
	if a.Wave != 0 {
		mirrors += fmt.Sprint(" in wave ", a.Wave)
	}
	return fmt.Sprintf("%d of %s %s the present content of %s", a.Current, mirrors, verb, a.Ref)
}

// printExtent keeps a wait for one mirror from being taken for more.
func (a *Arrival) printExtent(p *page.Page) {
	switch {
	case a.UnseenSource.IsZero():
	case a.UnseenSource == a.Source:
		p.Line(page.Yellow, "That is all that was checked, by this mirror's marks and Events. You may not read its source, ",
			a.Source.String(), ", so whether it has the latest value is not known.")
	default:
		p.Line(page.Yellow, "That is all that was checked. You may not read ", a.UnseenSource.String(),
			", which is earlier in its chain, so whether it has the latest value is not known.")
	}
}

func (a *Arrival) printWorkloads(p *page.Page) {
	var fixes []string
	for _, w := range a.Workloads {
		var pods []string
		for _, pod := range w.Pods {
			pods = append(pods, pod.Name)
		}
		p.Line(page.Plain, w.Label(), " in ", w.Place(), ": ", string(w.State), " in ", strings.Join(pods, ", "), ": ", w.Why)
		if !slices.Contains(fixes, w.Fix) {
			fixes = append(fixes, w.Fix)
		}
	}
	if fixes != nil {
		p.Line(page.Bold, "To restart them:")
	}
	for _, fix := range fixes {
		p.Line(page.Plain, "  ", fix)
	}
}
