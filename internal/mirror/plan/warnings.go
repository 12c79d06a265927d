package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/rules"
)

// Warning is a problem, and the object whose owner should hear of it.
type Warning struct {
	Ref rules.Ref
	UID types.UID
	rules.Problem
	// Occurred is zero for a problem that lasts.
	Occurred time.Time
}

// Warnings lists what is wrong with an object, given the statuses whose Subject
// it is. For a Secret, that includes the Certificates that name it.
func Warnings(w World, ref rules.Ref, statuses []Status) (warnings []Warning) {
	add := func(about rules.Ref, uid types.UID, problems ...rules.Problem) {
		for _, problem := range problems {
			warnings = append(warnings, Warning{Ref: about, UID: uid, Problem: problem})
		}
	}
	if ref.Kind == rules.KindNamespace {
		ns := w.Source.Namespace(ref.Name)
		add(ref, ns.UID, ns.Problems...)
		return warnings
	}

	if ref.Kind == rules.KindServiceAccount {
		add(ref, "", summarise(statuses)...)
		return warnings
	}

	inScope := w.Scope.Reads(ref.Namespace)
	certificates, _ := w.Source.Certificates(ref)
	for _, c := range certificates {
		if inScope && !c.Problem.IsZero() {
			add(c.Ref, c.UID, c.Problem)
		}
	}
	object, _ := w.Source.Object(ref)
	if object == nil {
		// Mirrors in another cluster have no other place for their problems.
		add(ref, "", summarise(slices.DeleteFunc(slices.Clone(statuses), func(s Status) bool { return !s.Orphan || s.Mirror.Cluster == "" }))...)
		return warnings
	}
	if object.Ignored() {
		return warnings
	}
	if inScope {
		add(ref, object.UID, slices.Concat(object.Rules.Problems(), keyProblems(object), uselessAnnotations(w, object), w.clusterProblems(object), summarise(statuses))...)
	} else if object.Rules.Mirror != nil && w.Scope.Writes(ref.Namespace, object.Automatic()) {
		add(ref, object.UID, slices.Concat(object.Rules.QuickProblems(), summarise(statuses))...)
	}
	return warnings
}

// uselessAnnotations lists those that the controller's flags leave without effect.
func uselessAnnotations(w World, source *Object) (problems []rules.Problem) {
	if problem := accountProblem(w, source); !problem.IsZero() {
		problems = append(problems, problem)
	}
	if rules.AutoConfigMap.In(source.Annotations) != "" && !w.Scope.Mirrors(rules.KindConfigMap) {
		problems = append(problems, rules.Problem{
			Reason: rules.InvalidAnnotation, Annotation: rules.AutoConfigMap, Cause: "has no effect, as the controller's --kinds leaves out configmaps", Fix: "add them to it",
		})
	}
	for _, a := range []rules.Annotation{rules.AllowedSelector, rules.AutoSelector} {
		if w.Scope.Watched != nil && a.In(source.Annotations) != "" {
			problems = append(problems, rules.Problem{
				Reason: rules.InvalidAnnotation, Annotation: a,
				Cause: "the controller runs with --watch-namespaces, so it follows no labels and a selector grants nothing", Fix: "use a list",
			})
		}
	}
	return problems
}

// summarise merges the equal problems of one subject's mirrors, in a stable order.
func summarise(statuses []Status) []rules.Problem {
	namespaces := map[rules.Problem][]string{}
	for _, s := range statuses {
		switch {
		case s.Problem.IsZero():
		case s.Subject() != s.Mirror:
			namespaces[s.Problem] = append(namespaces[s.Problem], s.Mirror.Place())
		default:
			namespaces[s.Problem] = nil
		}
	}
	problems := slices.SortedFunc(maps.Keys(namespaces), func(a, b rules.Problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message(), b.Message()))
	})
	for i, problem := range problems {
		if names := slices.Compact(slices.Sorted(slices.Values(namespaces[problem]))); names != nil {
			problems[i].Annotation, problems[i].Cause = "", "in "+Enumerate(names)+": "+problem.Why()
		}
	}
	return problems
}

// Concerning undoes summarise. It returns what a Warning's message says of one mirror of its subject, and whether it may be about that one at all.
func Concerning(message string, mirror Status) (_ string, concerns bool) {
	if mirror.Subject() == mirror.Mirror {
		return message, true
	}
	where, what, _ := strings.Cut(strings.TrimPrefix(message, "in "), ": ")
	where, _, cutShort := strings.Cut(where, " and ")
	names := strings.Split(where, ", ")
	return what, slices.Contains(names, mirror.Mirror.Place()) || cutShort && mirror.Mirror.Place() > names[len(names)-1]
}

// Enumerate names the first few of the names, and counts the rest.
func Enumerate(names []string) string {
	const most = 5
	names = slices.Sorted(slices.Values(names))
	if len(names) <= most {
		return strings.Join(names, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
}
