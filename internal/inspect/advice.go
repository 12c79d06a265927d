package inspect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/reflector/reflector/internal/mirror/plan"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// Cause is what decided, and the change that would decide otherwise.
type Cause struct {
	// Rule is an annotation without its prefix, a flag, or the reason of a Warning.
	Rule string `json:"rule,omitempty"`
	Why  string `json:"why"`
	Fix  string `json:"fix,omitempty"`
}

// fromProblem relies on each message being its cause, a semicolon, and its fix.
func fromProblem(problem rules.Problem) Cause {
	why, fix, _ := strings.Cut(problem.Message, "; ")
	return Cause{string(problem.Reason), why, fix}
}

// advisor puts the planner's decisions into words. It decides nothing.
type advisor struct {
	world plan.World
	// target is the namespace to name in a fix, or "" for a fix that suits many.
	target string
}

var (
	terminating = Cause{Why: "the namespace is terminating, so it is skipped"}
	helms       = Cause{Why: "Secrets whose type starts with helm.sh are ignored", Fix: "put the data in a Secret of another type"}
)

func frozenBy(flag rules.Flag, what string) Cause {
	return Cause{string(flag), fmt.Sprintf("%s leaves out %s, so nothing is written or deleted", flag, what), "change " + string(flag) + " on the controller"}
}

func (a advisor) onMirror(key rules.Key, d plan.Decision) Cause {
	switch scope := a.world.Scope(); {
	case a.world.Namespace(key.Namespace).Terminating:
		return terminating
	case d.Present == nil && d.State == "", d.From != nil && d.From.Ignored():
		return helms
	case scope.BarsWrites(key.Namespace, d.Automatic) != "":
		return frozenBy(scope.BarsWrites(key.Namespace, d.Automatic), "the mirror's namespace")
	case !d.Automatic && d.Present.Rules.Mirror.Mapping.Invalid:
		return Cause{rules.KeyMapping.Name(), "it cannot be read, so the mirror keeps its data", "correct it, as the problem below says"}
	case d.Source == rules.Key{}:
		return Cause{rules.Reflects.Name(), "it names no object", `write "namespace/name"`}
	case scope.BarsReads(d.Source.Namespace) != "":
		return frozenBy(scope.BarsReads(d.Source.Namespace), "the source's namespace")
	case d.Reason != "" && d.Reason != rules.SourceUnavailable:
		return fromProblem(d.Problem)
	case d.Held != "":
		return Cause{Why: "its source does not exist, but it stays, as " + string(d.Held)}
	case d.State == "" && !d.Present.Deleting:
		return Cause{Why: "it is no longer wanted, but Kubernetes or cert-manager maintains it, so it is left alone"}
	case d.From == nil && d.Automatic:
		return Cause{rules.Reflects.Name(), "its source does not exist, so it is deleted", "create the source again; or remove reflects, to keep this copy"}
	case d.From == nil:
		return Cause{rules.Reflects.Name(), "its source does not exist, so it keeps its data", "create " + d.Source.String() + ", or correct reflects"}
	}
	source := *d.From
	source.Key = d.Source
	if d.Ruling.Answer != rules.Yes {
		return a.onRefusal(&source, d.Ruling, d.Automatic)
	}

	cause := grant(&source, d.Automatic)
	if d.Action.Writes() {
		cause.Why += ", but " + whyWritten(d)
		cause.Fix = "none, if the controller is running: check its /readyz, and its Warnings"
		if d.Present != nil && d.Present.Writer != "" {
			cause.Fix += fmt.Sprintf(". The field manager %q also writes this mirror; make it leave the data alone", d.Present.Writer)
		}
	}
	return cause
}

func grant(source *plan.Object, automatic bool) Cause {
	cause, limits := Cause{Rule: rules.Allowed.Name()}, []rules.Annotation{rules.AllowedNamespaces, rules.AllowedSelector}
	if automatic {
		cause.Rule, limits = rules.AutoEnabled.Name(), append(limits, rules.AutoNamespaces, rules.AutoSelector)
	}
	var set []string
	for _, limit := range limits {
		if limit.In(source.Annotations) != "" {
			set = append(set, setting(source, limit))
		}
	}
	if cause.Why = "the source is open to every namespace"; set != nil {
		cause.Why = "the namespace passes " + strings.Join(set, ", ")
	}
	return cause
}

func setting(source *plan.Object, a rules.Annotation) string {
	return a.Name() + "=" + rules.Quote(a.In(source.Annotations))
}

// onAbsence is about a namespace in which the source neither has nor wants a mirror.
func (a advisor) onAbsence(source *plan.Object, ns *rules.Namespace) Cause {
	ruling := plan.Wants(source, rules.Key{Namespace: ns.Name, Name: source.MirrorName()}, ns)
	switch scope := a.world.Scope(); {
	case source.Ignored():
		return helms
	case scope.BarsReads(source.Key.Namespace) != "":
		return frozenBy(scope.BarsReads(source.Key.Namespace), "the source's namespace")
	case scope.BarsWrites(ns.Name, true) != "":
		return frozenBy(scope.BarsWrites(ns.Name, true), "the namespace")
	case ruling.Answer == rules.No, ruling.Answer == rules.Unknown && (ns.Exists == rules.Yes || !ruling.ByNamespace):
		return a.onRefusal(source, ruling, true)
	case ns.Terminating:
		return terminating
	default:
		return Cause{Why: "the namespace does not exist", Fix: "kubectl create namespace " + ns.Name}
	}
}

func (a advisor) onRefusal(source *plan.Object, ruling rules.Ruling, automatic bool) Cause {
	rule, target := ruling.Rule, cmp.Or(a.target, "NAMESPACE")
	cause, value := Cause{Rule: rule.Name()}, rule.In(source.Annotations)
	switch {
	case rule == rules.AutoDisabled:
		cause.Why = "the namespace has opted out of automatic mirrors, or may have meant to"
		cause.Fix = fmt.Sprintf("kubectl annotate namespace %s %s-", target, rule)
	case ruling.Answer == rules.Unknown:
		cause.Why = setting(source, rule) + " cannot be evaluated, so it grants nothing and removes nothing"
		cause.Fix = "correct it, as the problem below says"
	case rule == "":
		cause.Why = "it is the source's own namespace"
	case rule == rules.Reflects:
		cause.Why = "the source is itself a mirror, and a mirror never makes automatic mirrors"
		cause.Fix = "pull from it with a direct mirror, or push from its own source"
	case rule == rules.Allowed:
		cause.Why = `the source does not have reflection-allowed="true"`
		cause.Fix = a.annotate(source, a.sharing(source, automatic)...)
	case rule == rules.AutoEnabled:
		cause.Why = `the source allows the namespace, but does not have reflection-auto-enabled="true", so it only fills direct mirrors`
		cause.Fix = a.annotate(source, assign(rules.AutoEnabled, "true"))
	case rule == rules.ExcludedNamespaces:
		cause.Why = "the namespace matches " + setting(source, rule) + ", which beats every other rule"
		cause.Fix = "take the namespace out of that list"
	case rule == rules.NameOverride:
		cause.Why = "the source's mirrors are now called " + source.MirrorName()
	case rule == rules.AllowedSelector, rule == rules.AutoSelector:
		cause.Why = "the namespace's labels do not match " + setting(source, rule)
		cause.Fix = "label the namespace to match, or change the selector"
	default:
		cause.Why = "the namespace does not match " + setting(source, rule)
		cause.Fix = a.annotate(source, assign(rule, value+","+target))
		if slices.ContainsFunc(source.Rules.Problems(), func(p rules.Problem) bool { return strings.HasPrefix(p.Message, rule.Name()+":") }) {
			cause.Fix = "correct the problem below, or add the namespace to the list"
		}
	}
	return cause
}

// sharing is the annotations that make a source, and open it no wider than asked.
func (a advisor) sharing(source *plan.Object, automatic bool) []string {
	changes := []string{assign(rules.Allowed, "true")}
	if rules.AllowedNamespaces.In(source.Annotations)+rules.AllowedSelector.In(source.Annotations) == "" {
		changes = append(changes, assign(rules.AllowedNamespaces, cmp.Or(a.target, "NAMESPACE")))
	}
	if automatic {
		changes = append(changes, assign(rules.AutoEnabled, "true"))
	}
	return changes
}

// assign quotes the value for a shell, as a tenant may have written it.
func assign(a rules.Annotation, value string) string {
	return string(a) + "='" + strings.ReplaceAll(rules.Printable(value), "'", `'\''`) + "'"
}

func (a advisor) annotate(source *plan.Object, changes ...string) string {
	command := fmt.Sprintf("kubectl -n %s annotate --overwrite %s/%s", source.Key.Namespace, a.world.Kind().Singular(), source.Key.Name)
	return strings.Join(append([]string{command}, changes...), " \\\n  ")
}
