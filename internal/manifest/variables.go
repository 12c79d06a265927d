package manifest

import (
	"regexp"
	"slices"

	"github.com/reflector/reflector/internal/annotation"
)

// AnyVariable stands for any text that a tool fills in after the manifest has been read.
const AnyVariable = "${VAR}"

// variable matches what Flux, envsubst, Helm, Jinja, External Secrets and Argo CD's plugins fill in.
// No pattern of namespaces has a use for any of these, as nothing can follow a $ there.
var variable = regexp.MustCompile(`\$\{[^}]*\}|\$\([A-Za-z_]\w*\)|\$[A-Za-z_]\w*|\{\{.*?\}\}|<path:[^>]*>`)

// variableInTemplate is variable for one of Reflector's templates, in which $( ) is no other tool's, and $$ is text.
var variableInTemplate = regexp.MustCompile(`\$\$|\$\{[^}]*\}|\{\{.*?\}\}|<path:[^>]*>`)

// WithAnyVariable puts AnyVariable in the place of each variable in an annotation's value.
func WithAnyVariable(key annotation.Key, value string) string {
	if !key.IsTemplate() {
		return variable.ReplaceAllLiteralString(value, AnyVariable)
	}
	return variableInTemplate.ReplaceAllStringFunc(value, func(match string) string {
		if match == "$$" {
			return match
		}
		return AnyVariable
	})
}

// HasVariableIn is HasVariable for an annotation's value.
func HasVariableIn(key annotation.Key, value string) bool {
	if !key.IsTemplate() {
		return HasVariable(value)
	}
	isVariable := func(match string) bool { return match != "$$" }
	return slices.ContainsFunc(variableInTemplate.FindAllString(value, -1), isVariable)
}

// HasVariable reports whether a tool has yet to fill in a part of the value.
func HasVariable(value string) bool { return variable.MatchString(value) }
