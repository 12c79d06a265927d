package inspect

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// LintReport is what is wrong in some files, in the order of their lines.
type LintReport struct {
	// Objects counts the Secrets, ConfigMaps and Namespaces that the files declare or make.
	Objects  int           `json:"objects"`
	Findings []LintFinding `json:"findings"`
}

// LintFinding is one mistake, note or error.
type LintFinding struct {
	manifest.Place
	Level      manifest.Level   `json:"level"`
	Reason     rules.Reason     `json:"reason"`
	Annotation rules.Annotation `json:"annotation,omitzero"`
	Cause      string           `json:"cause"`
	Fix        string           `json:"fix"`

	finding manifest.Finding
}

func newLintReport(objects int, findings []manifest.Finding) *LintReport {
	// An anchor, or an Ingress with several Secrets, gives one line several times.
	r, seen := &LintReport{Objects: objects, Findings: []LintFinding{}}, sets.New[manifest.Finding]()
	for _, f := range findings {
		if !seen.Has(f) {
			seen.Insert(f)
			r.Findings = append(r.Findings, LintFinding{f.Place, f.Level, f.Reason, f.Annotation, f.Cause, f.Fix, f})
		}
	}
	return r
}

// Has reports whether any finding has the level.
func (r *LintReport) Has(level manifest.Level) bool {
	return slices.ContainsFunc(r.Findings, func(f LintFinding) bool { return f.Level == level })
}

// Print has a line for each finding, and no other.
func (r *LintReport) Print(p *Page) {
	for _, f := range r.Findings {
		if f.Level == manifest.Note {
			p.line(wary, f.finding.String())
		} else {
			p.line(bad, f.finding.String())
		}
	}
}

// Summary counts the findings.
func (r *LintReport) Summary() string {
	counts := map[manifest.Level]int{}
	for _, f := range r.Findings {
		counts[f.Level]++
	}
	summary := fmt.Sprintf("%s checked: %s, %s", count(r.Objects, "object"), count(counts[manifest.Mistake], "mistake"), count(counts[manifest.Note], "note"))
	if broken := counts[manifest.Broken]; broken > 0 {
		summary += ", " + count(broken, "path") + " not read"
	}
	return summary + "."
}

var (
	githubMessage  = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A")
	githubProperty = strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A", ":", "%3A", ",", "%2C")
)

// PrintForGitHub writes workflow commands, which GitHub Actions shows beside the lines of a pull request.
func (r *LintReport) PrintForGitHub(p *Page) {
	for _, f := range r.Findings {
		command := "error"
		if f.Level == manifest.Note {
			command = "notice"
		}
		p.line(plain, fmt.Sprintf("::%s file=%s,line=%d,title=%s::%s",
			command, githubProperty.Replace(f.File), max(1, f.Line), f.Reason, githubMessage.Replace(rules.Printable(f.finding.Message()))))
	}
}
