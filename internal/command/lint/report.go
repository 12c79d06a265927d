package lint

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/command/page"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/problem"
)

// Report is what is wrong in some files, in the order of their lines.
type Report struct {
	// Objects counts the Secrets, ConfigMaps and Namespaces that the files declare or make.
	Objects  int       `json:"objects"`
	Findings []Finding `json:"findings"`

	// forGitHub makes Print write workflow commands, which GitHub Actions shows beside the lines of a pull request.
	forGitHub bool
}

// Finding is one mistake, note or error.
type Finding struct {
	manifest.Place
	Level      manifest.Level `json:"level"`
	Reason     problem.Reason `json:"reason"`
	Annotation annotation.Key `json:"annotation,omitzero"`
	Cause      string         `json:"cause"`
	Fix        string         `json:"fix"`

	original manifest.Finding
}

func newReport(objects int, findings []manifest.Finding) *Report {
	slices.SortStableFunc(findings, func(a, b manifest.Finding) int {
		return cmp.Or(cmp.Compare(a.File, b.File), cmp.Compare(a.Line, b.Line))
	})
	r := &Report{Objects: objects, Findings: []Finding{}}
	// An anchor, or an Ingress with several Secrets, gives one line several times.
	seen := sets.New[manifest.Finding]()
	for _, f := range findings {
		if seen.Has(f) {
			continue
		}
		seen.Insert(f)
		r.Findings = append(r.Findings, Finding{
			Place:      f.Place,
			Level:      f.Level,
			Reason:     f.Reason,
			Annotation: f.Annotation,
			Cause:      f.Cause,
			Fix:        f.Fix,
			original:   f,
		})
	}
	return r
}

func (r *Report) count(level manifest.Level) (findings int) {
	for _, f := range r.Findings {
		if f.Level == level {
			findings++
		}
	}
	return findings
}

func (r *Report) summary() string {
	summary := display.Count(r.Objects, "object") + " checked: " +
		display.Count(r.count(manifest.Mistake), "mistake") + ", " +
		display.Count(r.count(manifest.Note), "note")
	if broken := r.count(manifest.Broken); broken > 0 {
		summary += ", " + display.Count(broken, "path") + " not read"
	}
	return summary + "."
}

// Print has a line for each finding, and no other.
func (r *Report) Print(p *page.Page) {
	for _, f := range r.Findings {
		switch {
		case r.forGitHub:
			p.Line(page.Plain, f.workflowCommand())
		case f.Level == manifest.Note:
			p.Line(page.Yellow, f.original.String())
		default:
			p.Line(page.Red, f.original.String())
		}
	}
}

var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

func (f Finding) workflowCommand() string {
	name := "error"
	if f.Level == manifest.Note {
		name = "notice"
	}
	file := githubProperty.Replace(f.File)
	message := githubMessage.Replace(display.Printable(f.original.Message()))
	return fmt.Sprintf("::%s file=%s,line=%d,title=%s::%s", name, file, max(1, f.Line), f.Reason, message)
}
