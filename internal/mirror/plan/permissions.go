package plan

import (
	"fmt"
	"slices"
	"strings"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/kubectl"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// This file puts a source's answer about a namespace into words, by the annotation that decided.

// anyNamespace stands for the namespace in a fix that suits many.
const anyNamespace = "NAMESPACE"

// Setting shows one of the object's annotations with its value.
func (o *Object) Setting(key annotation.Key) string {
	return key.Name() + "=" + display.Quote(key.In(o.Annotations))
}

func (o *Object) hasAllowedList() bool {
	return annotation.AllowedNamespaces.In(o.Annotations) != "" || annotation.AllowedSelector.In(o.Annotations) != ""
}

// explainGrant takes a decision whose Permission is Yes.
func (d Decision) explainGrant() Cause {
	source := d.SourceObject
	rule := annotation.Allowed
	switch {
	case d.Automatic && d.Mirror.Kind != source.Ref.Kind:
		rule = annotation.AutoConfigMap
	case d.Automatic:
		rule = annotation.AutoEnabled
	}
	var passed []string
	for _, key := range source.Rules.Source.PassedRules(d.namespace, d.Automatic) {
		passed = append(passed, source.Setting(key))
	}
	if passed == nil {
		return Cause{Rule: rule.Name(), Why: "the source is open to every namespace"}
	}
	return Cause{Rule: rule.Name(), Why: "the namespace passes " + strings.Join(passed, ", ")}
}

// ExplainAbsence says why the source neither has nor wants a mirror in the namespace.
// Unless named is set, the fix suits any namespace that stands alike.
func ExplainAbsence(w World, source *Object, ns *rules.Namespace, named bool) Cause {
	mirror := source.Ref.At(ns.Name, source.MirrorName())
	if wanted := source.MirrorsIn(ns.Name); len(wanted) > 0 {
		mirror = wanted[0]
	}
	mirror.Cluster = w.TargetName
	permission := Wants(source, mirror, ns)
	// The labels of a namespace that does not exist are no reason for anything.
	lacksLabels := permission.Answer == rules.Unknown && permission.ByNamespace && ns.Exists != rules.Yes

	switch {
	case source.Ignored():
		return helmSecret
	case !w.Scope.Reads(source.Ref.Namespace):
		return OutOfScope(w.Scope.BarsReads(source.Ref.Namespace), "the source's namespace")
	case !w.Scope.Writes(ns.Name, true):
		return OutOfScope(w.Scope.BarsWrites(ns.Name, true), "the namespace")
	case permission.Answer != rules.Yes && !lacksLabels:
		if !named {
			mirror.Namespace = anyNamespace
		}
		return ExplainRefusal(source, permission, mirror, true)
	case ns.Terminating:
		return terminating
	default:
		return Cause{Why: "the namespace does not exist", Fix: kubectl.In(mirror.Cluster) + " create namespace " + ns.Name}
	}
}

// ExplainRefusal takes a permission for the mirror that is not Yes.
func ExplainRefusal(source *Object, permission rules.Permission, mirror object.Ref, automatic bool) Cause {
	rule := permission.Rule
	cause := Cause{Rule: rule.Name()}
	isPushList := rule == annotation.AutoNamespaces || rule == annotation.AutoSelector
	switch {
	case rule == annotation.AutoDisabled:
		cause.Why = "the namespace has opted out of automatic mirrors, or may have meant to"
		cause.Fix = fmt.Sprintf("%s annotate namespace %s %s-", kubectl.In(mirror.Cluster), mirror.Namespace, rule)
	case permission.Answer == rules.Unknown && rule.In(source.Annotations) == "":
		cause.Why = rule.Name() + " is blank or seems misspelt, so it grants nothing and removes nothing"
		cause.Fix = "correct it, as the problem below says"
	case permission.Answer == rules.Unknown:
		cause.Why = source.Setting(rule) + " cannot be evaluated, so it grants nothing and removes nothing"
		cause.Fix = "correct it, as the problem below says"
	case rule == "":
		cause.Why = "it is the source's own namespace"
	case rule == annotation.Reflects:
		cause.Why = "the source is itself a mirror, and a mirror never makes automatic mirrors"
		cause.Fix = "pull from it with a direct mirror, or push from its own source"
	case rule == annotation.Allowed:
		cause.Why = `the source does not have reflection-allowed="true"`
		cause.Fix = annotate(source, sharingWith(source, mirror.Namespace, automatic)...)
	case rule == annotation.AutoEnabled:
		cause.Why = `the source allows the namespace, but does not have reflection-auto-enabled="true", ` +
			"so it only fills direct mirrors"
		cause.Fix = annotate(source, kubectl.Assign(rule, "true"))
	case rule == annotation.ExcludedNamespaces:
		cause.Why = "the namespace matches " + source.Setting(rule) + ", which beats every other rule"
		cause.Fix = "take the namespace out of that list"
	case rule == annotation.Clusters:
		cause.Why = "the cluster is not in " + source.Setting(rule)
		cause.Fix = "add it to that list"
	case rule == annotation.ConfigMapKeys:
		cause.Why = "the source lets no key into a ConfigMap"
		cause.Fix = annotate(source, kubectl.Assign(rule, "KEY"))
	case rule == annotation.AutoConfigMap:
		cause.Why = "the source does not ask for a ConfigMap of this name"
	case rule == annotation.NameOverride:
		cause.Why = "the source's mirrors are now called " + source.MirrorName()
	case isPushList && !automatic:
		cause.Why = "the source has no " + annotation.AllowedNamespaces.Name() +
			", so only the namespaces that match " + source.Setting(rule) + " may pull it"
		cause.Fix = annotate(source, allowingAlso(source, mirror.Namespace)...)
	case rule.Row().Syntax == annotation.Selector:
		cause.Why = "the namespace's labels do not match " + source.Setting(rule)
		cause.Fix = "label the namespace to match, or change the selector"
	default:
		cause.Why = "the namespace does not match " + source.Setting(rule)
		cause.Fix = annotate(source, kubectl.Assign(rule, rule.In(source.Annotations)+","+mirror.Namespace))
		if slices.ContainsFunc(source.Rules.Problems(), func(p problem.Problem) bool { return p.Annotation == rule }) {
			cause.Fix = "correct the problem below, or add the namespace to the list"
		}
	}
	return cause
}

// sharingWith is the annotations that make a source, and open it no wider than asked.
func sharingWith(source *Object, namespace string, automatic bool) []string {
	assignments := []string{kubectl.Assign(annotation.Allowed, "true")}
	if !source.hasAllowedList() {
		assignments = append(assignments, kubectl.Assign(annotation.AllowedNamespaces, namespace))
	}
	if automatic {
		assignments = append(assignments, kubectl.Assign(annotation.AutoEnabled, "true"))
	}
	return assignments
}

// allowingAlso is the annotations that let one more namespace pull a source which names only where it pushes.
func allowingAlso(source *Object, namespace string) []string {
	list := strings.TrimPrefix(annotation.AutoNamespaces.In(source.Annotations)+","+namespace, ",")
	assignments := []string{kubectl.Assign(annotation.AllowedNamespaces, list)}
	if selector := annotation.AutoSelector.In(source.Annotations); selector != "" {
		assignments = append(assignments, kubectl.Assign(annotation.AllowedSelector, selector))
	}
	return assignments
}

func annotate(source *Object, assignments ...string) string {
	if source.Declared {
		return "in --sources-file, set " + strings.Join(assignments, " and ")
	}
	return kubectl.Annotate(source.Ref, assignments...)
}
