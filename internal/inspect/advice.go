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

func fromProblem(problem rules.Problem) Cause {
	return Cause{string(problem.Reason), problem.Why(), problem.Fix}
}

// advisor puts the planner's decisions into words. It decides nothing.
type advisor struct {
	world plan.World
	// target is the namespace to name in a fix, or "" for a fix that suits many.
	target string
}

const massDeleteRule = "--mass-delete-grace"

var (
	terminating = Cause{Why: "the namespace is terminating, so it is skipped"}
	helms       = Cause{Why: "Secrets whose type starts with helm.sh are ignored", Fix: "put the data in a Secret of another type"}
)

func frozenBy(flag rules.Flag, what string) Cause {
	return Cause{string(flag), fmt.Sprintf("%s leaves out %s, so nothing is written or deleted", flag, what), "change " + string(flag) + " on the controller"}
}

func (a advisor) onMirror(d plan.Decision) Cause {
	ref := d.Mirror
	switch scope := a.world.Scope; {
	case a.world.Target.Namespace(ref.Namespace).Terminating:
		return terminating
	case d.Current == nil && d.State == "", d.SourceObject != nil && d.SourceObject.Ignored():
		return helms
	case scope.BarsWrites(ref.Namespace, d.Automatic) != "":
		return frozenBy(scope.BarsWrites(ref.Namespace, d.Automatic), "the mirror's namespace")
	case !d.Automatic && d.Current != nil && d.Current.Rules.Mirror.Mapping.Invalid:
		return Cause{rules.KeyMapping.Name(), "it cannot be read, so the mirror keeps its data", "correct it, as the problem below says"}
	case d.Current != nil && d.Current.Rules.Mirror.OwnKeys.Invalid:
		return Cause{rules.OwnKeys.Name(), "it cannot be read, so the mirror keeps its data", "correct it, as the problem below says"}
	case d.Source.IsZero():
		return Cause{rules.Reflects.Name(), "it names no object", `write "namespace/name"`}
	case scope.BarsReads(d.Source.Namespace) != "":
		return frozenBy(scope.BarsReads(d.Source.Namespace), "the source's namespace")
	case !scope.Mirrors(d.Source.Kind):
		return frozenBy("--kinds", d.Source.Kind.Resource())
	case d.Problem.Reason != "" && d.Problem.Reason != rules.SourceUnavailable:
		return fromProblem(d.Problem)
	case d.Held == plan.ForMassDelete:
		// Working out the command means deciding about every mirror, so the caller adds it once.
		return Cause{massDeleteRule, d.WhyUnwanted() + ", but " + string(d.Held), "undo the change to keep them, or delete them now:\n"}
	case d.Held == plan.ForKeep:
		return Cause{rules.KeepOnDelete.Name(), "its source does not exist, but asked for its mirrors to be kept", "create the source again, and it follows; or delete it yourself"}
	case d.Held != "" && d.SourceObject != nil:
		return Cause{Why: d.WhyUnwanted() + ", but " + string(d.Held), Fix: "put the annotations back to keep it"}
	case d.Held != "":
		return Cause{Why: "its source does not exist, but it stays, as " + string(d.Held)}
	case d.State == plan.Pending && d.Action == plan.None && d.Current != nil && d.Current.Deleting():
		return Cause{Why: "it has been deleted, and waits for the finalizer " + plan.Enumerate(d.Current.Finalizers)}
	case d.State == "":
		return Cause{Why: "it is no longer wanted, but Kubernetes or cert-manager maintains it, so it is left alone"}
	case d.SourceObject == nil && d.Automatic:
		return Cause{rules.Reflects.Name(), "its source does not exist, so it is deleted", "create the source again; or remove reflects, to keep this copy"}
	case d.SourceObject == nil && a.exists(d.Source.OtherKind()):
		return fromProblem(plan.WrongKind(d.Mirror, d.Source))
	case d.SourceObject == nil:
		return Cause{rules.Reflects.Name(), "its source does not exist, so it keeps its data", "create " + d.Source.Path() + ", or correct reflects"}
	}
	if d.Permission.Answer != rules.Yes {
		return a.onRefusal(d.SourceObject, d.Permission, d.Automatic)
	}

	if d.State == plan.Blocked {
		return Cause{rules.ConfigMapKeys.Name(), "none of the source's keys may go into a ConfigMap, so it stays as it is", "see any problem below; in a chain, every Secret must list the key"}
	}

	cause := grant(d.SourceObject, d.Automatic)
	if d.Automatic && d.Mirror.Kind != d.Source.Kind {
		cause.Rule = rules.AutoConfigMap.Name()
	}
	if d.Action != plan.None {
		cause.Why += ", but " + whyWritten(d)
		cause.Fix = "none, if the controller is running: check its /readyz, and its Warnings"
		if d.Current != nil && d.Current.Writer != "" {
			cause.Fix += fmt.Sprintf(". The field manager %q also writes this mirror; make it leave the data alone", d.Current.Writer)
		}
	}
	return cause
}

func (a advisor) exists(ref rules.Ref) bool {
	object, _ := a.world.Source.Object(ref)
	return object != nil
}

func grant(source *plan.Object, automatic bool) Cause {
	cause, limits := Cause{Rule: rules.Allowed.Name()}, []rules.Annotation{rules.AllowedNamespaces, rules.AllowedSelector}
	if automatic {
		cause.Rule = rules.AutoEnabled.Name()
	}
	if automatic || !hasAllowedList(source) {
		limits = append(limits, rules.AutoNamespaces, rules.AutoSelector)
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

// hasAllowedList reports whether the source has a list or a selector of allowed namespaces.
func hasAllowedList(source *plan.Object) bool {
	return rules.AllowedNamespaces.In(source.Annotations) != "" || rules.AllowedSelector.In(source.Annotations) != ""
}

func setting(source *plan.Object, a rules.Annotation) string {
	return a.Name() + "=" + rules.Quote(a.In(source.Annotations))
}

// onAbsence is about a namespace in which the source neither has nor wants a mirror.
func (a advisor) onAbsence(source *plan.Object, ns *rules.Namespace) Cause {
	mirror := append(source.MirrorsIn(ns.Name), source.Ref.At(ns.Name, source.MirrorName()))[0]
	mirror.Cluster = a.world.TargetName
	permission := plan.Wants(source, mirror, ns)
	switch scope := a.world.Scope; {
	case source.Ignored():
		return helms
	case scope.BarsReads(source.Ref.Namespace) != "":
		return frozenBy(scope.BarsReads(source.Ref.Namespace), "the source's namespace")
	case scope.BarsWrites(ns.Name, true) != "":
		return frozenBy(scope.BarsWrites(ns.Name, true), "the namespace")
	case permission.Answer == rules.No, permission.Answer == rules.Unknown && (ns.Exists == rules.Yes || !permission.ByNamespace):
		return a.onRefusal(source, permission, true)
	case ns.Terminating:
		return terminating
	default:
		return Cause{Why: "the namespace does not exist", Fix: kubectl(mirror.Cluster) + " create namespace " + ns.Name}
	}
}

func (a advisor) onRefusal(source *plan.Object, permission rules.Permission, automatic bool) Cause {
	rule, target := permission.Rule, cmp.Or(a.target, "NAMESPACE")
	cause, value := Cause{Rule: rule.Name()}, rule.In(source.Annotations)
	switch {
	case rule == rules.AutoDisabled:
		cause.Why = "the namespace has opted out of automatic mirrors, or may have meant to"
		cause.Fix = fmt.Sprintf("%s annotate namespace %s %s-", kubectl(a.world.TargetName), target, rule)
	case permission.Answer == rules.Unknown:
		cause.Why = setting(source, rule) + " cannot be evaluated, so it grants nothing and removes nothing"
		if value == "" {
			cause.Why = rule.Name() + " is blank or seems misspelt, so it grants nothing and removes nothing"
		}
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
	case rule == rules.Clusters:
		cause.Why, cause.Fix = "the cluster is not in "+setting(source, rule), "add it to that list"
	case rule == rules.ConfigMapKeys:
		cause.Why, cause.Fix = "the source lets no key into a ConfigMap", a.annotate(source, assign(rule, "KEY"))
	case rule == rules.AutoConfigMap:
		cause.Why = "the source does not ask for a ConfigMap of this name"
	case rule == rules.NameOverride:
		cause.Why = "the source's mirrors are now called " + source.MirrorName()
	case !automatic && (rule == rules.AutoNamespaces || rule == rules.AutoSelector):
		cause.Why = "the source has no " + rules.AllowedNamespaces.Name() + ", so only the namespaces that match " + setting(source, rule) + " may pull it"
		cause.Fix = a.annotate(source, allowingAlso(source, target)...)
	case rule == rules.AllowedSelector, rule == rules.AutoSelector:
		cause.Why = "the namespace's labels do not match " + setting(source, rule)
		cause.Fix = "label the namespace to match, or change the selector"
	default:
		cause.Why = "the namespace does not match " + setting(source, rule)
		cause.Fix = a.annotate(source, assign(rule, value+","+target))
		if slices.ContainsFunc(source.Rules.Problems(), func(p rules.Problem) bool { return p.Annotation == rule }) {
			cause.Fix = "correct the problem below, or add the namespace to the list"
		}
	}
	return cause
}

// allowingAlso is the annotations that let one more namespace pull a source which names only where it pushes.
func allowingAlso(source *plan.Object, namespace string) []string {
	list := strings.TrimPrefix(rules.AutoNamespaces.In(source.Annotations)+","+namespace, ",")
	changes := []string{assign(rules.AllowedNamespaces, list)}
	if selector := rules.AutoSelector.In(source.Annotations); selector != "" {
		changes = append(changes, assign(rules.AllowedSelector, selector))
	}
	return changes
}

// sharing is the annotations that make a source, and open it no wider than asked.
func (a advisor) sharing(source *plan.Object, automatic bool) []string {
	changes := []string{assign(rules.Allowed, "true")}
	if !hasAllowedList(source) {
		changes = append(changes, assign(rules.AllowedNamespaces, cmp.Or(a.target, "NAMESPACE")))
	}
	if automatic {
		changes = append(changes, assign(rules.AutoEnabled, "true"))
	}
	return changes
}

func assign(a rules.Annotation, value string) string { return string(a) + "=" + shellQuote(value) }

// shellQuote keeps text as text in a printed command, as a tenant may have written it.
func shellQuote(text string) string {
	return "'" + strings.ReplaceAll(rules.Printable(text), "'", `'\''`) + "'"
}

// oneLine joins a fix that is a command of several lines.
func oneLine(fix string) string { return strings.ReplaceAll(fix, "\\\n  ", "") }

func (a advisor) annotate(source *plan.Object, changes ...string) string {
	if a.world.Scope.Declared[source.Ref] != nil {
		return "in --sources-file, set " + strings.Join(changes, " and ")
	}
	command := fmt.Sprintf("kubectl -n %s annotate --overwrite %s/%s", source.Ref.Namespace, source.Ref.Kind.Singular(), source.Ref.Name)
	return strings.Join(append([]string{command}, changes...), " \\\n  ")
}

// deleteCommand is one kubectl command, though the mirrors are in many namespaces. Their names need no quoting.
func deleteCommand(mirrors []rules.Ref) string {
	if len(mirrors) == 0 {
		return ""
	}
	var command strings.Builder
	command.WriteString(`printf '{"apiVersion":"v1","kind":"%s","metadata":{"namespace":"%s","name":"%s"}}\n'`)
	for i, mirror := range mirrors {
		if i%4 == 0 {
			command.WriteString(" \\\n ")
		}
		command.WriteString(" " + string(mirror.Kind) + " " + mirror.Namespace + " " + mirror.Name)
	}
	return command.String() + " | " + kubectl(mirrors[0].Cluster) + " delete --ignore-not-found -f -"
}
