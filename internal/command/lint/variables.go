package lint

import (
	"regexp"
	"strings"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/manifest"
	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/problem"
)

// anyVariable stands for any text that a tool fills in after the manifest has been read.
const anyVariable = "${VAR}"

var (
	// fluxVariable is what Flux's postBuild substitutes.
	fluxVariable = regexp.MustCompile(`\$\{[^}]*\}`)
	// templateAction is what External Secrets evaluates in a template's annotations.
	templateAction = regexp.MustCompile(`\{\{.*?\}\}`)
)

// variablesIn returns the Reflector annotations that hold variables, with anyVariable in place of each variable.
func variablesIn(m *manifest.Object) map[string]string {
	found := map[string]string{}
	for key, value := range annotation.Ours(m.Annotations) {
		if m.Template == "ExternalSecret" {
			value = templateAction.ReplaceAllLiteralString(value, anyVariable)
		}
		if fluxVariable.MatchString(value) {
			found[key] = fluxVariable.ReplaceAllLiteralString(value, anyVariable)
		}
	}
	return found
}

// dependsOnVariable reports whether the problem might go away once the object's variables are filled in.
func dependsOnVariable(found problem.Problem, o *plan.Object) bool {
	switch {
	case found.Reason == problem.ReasonUnknownAnnotation:
		return false
	case found.Entry != "":
		return strings.Contains(found.Entry, anyVariable) // The list's other entries can be judged.
	default:
		return strings.Contains(o.Annotations[string(found.Annotation)], anyVariable)
	}
}
