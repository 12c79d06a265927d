package plan

import (
	"cmp"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/reflector/reflector/internal/annotation"
	"github.com/reflector/reflector/internal/display"
	"github.com/reflector/reflector/internal/mirror/rules"
	"github.com/reflector/reflector/internal/object"
	"github.com/reflector/reflector/internal/problem"
)

// Warning is a problem, and the object whose owner should hear of it.
type Warning struct {
	Ref object.Ref
	UID types.UID
	problem.Problem
	// Occurred is zero for a problem that lasts.
	Occurred time.Time
	// Failure is zero unless the problem is a failed write.
	Failure Failure
	Effect  Effect
}

// Effect is what the problem of a mirror means for the mirror's data. The Event carries the
// Effect, for a user who can see neither the source nor the controller.
type Effect string

// The effects. Any other Warning has none.
const (
	// Blocks is for a problem that keeps new values from the mirror. Ended is for such a problem once it is over.
	Blocks Effect = "blocks"
	Ended  Effect = "ended"
)

// EffectKey is the annotation in which an Event carries an Effect.
const EffectKey = annotation.Prefix + "effect"

// Warnings lists what is wrong with an object, given the statuses whose Subject it is.
// For a Secret, the list includes the Certificates that name the Secret.
func Warnings(w World, ref object.Ref, statuses []Status) []Warning {
	switch ref.Kind {
	case object.KindNamespace:
		ns := w.Source.Namespace(ref.Name)
		return about(ref, ns.UID, lasting(ns.Problems))
	case object.KindSecret, object.KindConfigMap:
		return append(certificateWarnings(w, ref), objectWarnings(w, ref, statuses)...)
	default:
		return about(ref, "", summarise(statuses))
	}
}

func certificateWarnings(w World, secret object.Ref) (warnings []Warning) {
	if !w.Scope.Reads(secret.Namespace) {
		return nil
	}
	certificates, _ := w.Source.Certificates(secret)
	for _, c := range certificates {
		if !c.Problem.IsZero() {
			warnings = append(warnings, Warning{Ref: c.Ref, UID: c.UID, Problem: c.Problem})
		}
	}
	return warnings
}

func objectWarnings(w World, ref object.Ref, statuses []Status) []Warning {
	o, _ := w.Source.Object(ref)
	var own []problem.Problem
	switch {
	case o == nil:
		// Orphans in another cluster have no other place for their problems than their missing source.
		orphans := slices.DeleteFunc(slices.Clone(statuses), func(s Status) bool {
			return !s.Orphan || s.Mirror.Cluster == ""
		})
		return about(ref, "", summarise(orphans))
	case o.Ignored():
		return nil
	case w.Scope.Reads(ref.Namespace):
		own = slices.Concat(o.Rules.Problems(), offerProblems(o), uselessAnnotations(w, o), contextProblems(w, o))
	case o.Rules.Mirror != nil && w.Scope.Writes(ref.Namespace, o.Automatic()):
		own = o.Rules.QuickProblems()
	default:
		return nil
	}
	own = append(own, heldMappingProblems(w, o)...)
	return about(ref, o.UID, append(lasting(own), summarise(statuses)...))
}

// heldMappingProblems tells a direct mirror's owner of a key that its mapping names in vain,
// while the mirror's own status is a BrokenValue, which goes to the source.
func heldMappingProblems(w World, o *Object) []problem.Problem {
	if o.Rules.Mirror == nil || o.Rules.Mirror.Mapping.Pairs == nil {
		return nil
	}
	d := Decide(w, o.Ref)
	if d.Reason != BrokenValue {
		return nil
	}
	return problem.NonZero(d.MappingProblem())
}

func lasting(problems []problem.Problem) (warnings []Warning) {
	for _, p := range problems {
		warnings = append(warnings, Warning{Problem: p})
	}
	return warnings
}

func about(ref object.Ref, uid types.UID, warnings []Warning) []Warning {
	for i := range warnings {
		warnings[i].Ref = ref
		warnings[i].UID = uid
	}
	return warnings
}

func offerProblems(source *Object) []problem.Problem {
	switch {
	case source.Unloaded():
		return *source.offerProblems
	case source.Offers == nil:
		return nil
	default:
		return source.Offers.Problems()
	}
}

// uselessAnnotations lists the annotations that the source's type or the controller's flags leave without effect.
func uselessAnnotations(w World, source *Object) []problem.Problem {
	problems := problem.NonZero(uselessAccounts(w, source), uselessTemplate(source))
	if annotation.AutoConfigMap.In(source.Annotations) != "" && !w.Scope.Mirrors(object.KindConfigMap) {
		problems = append(problems, problem.Invalid(annotation.AutoConfigMap,
			"has no effect, as the controller's --kinds leaves out configmaps", "add them to it"))
	}
	for _, row := range annotation.Table {
		if w.Scope.Watched != nil && row.Syntax == annotation.Selector && row.Key.In(source.Annotations) != "" {
			problems = append(problems, problem.Invalid(row.Key,
				"the controller runs with --watch-namespaces, so it follows no labels and a selector grants nothing",
				"use a list"))
		}
	}
	if w.Scope.Watched != nil && source.Rules.Source.Waves().NeedsLabels() {
		problems = append(problems, problem.Invalid(annotation.Waves,
			"the controller runs with --watch-namespaces, so it follows no labels and updates are held",
			`select by name, as in "`+corev1.LabelMetadataName+` in (a,b)"`))
	}
	return problems
}

func uselessTemplate(o *Object) problem.Problem {
	keys := annotation.TemplateKeys(o.Annotations)
	if keys == nil || o.Rules.Mirror == nil || !o.Automatic() || o.Copied {
		return problem.Problem{}
	}
	return problem.Invalid(annotation.TemplateFor(keys[0]), "has no effect on an automatic mirror",
		"put it on the source, or on a direct mirror")
}

func uselessAccounts(w World, source *Object) problem.Problem {
	key := annotation.ServiceAccounts
	switch {
	case key.In(source.Annotations) == "":
		return problem.Problem{}
	case source.Ref.Kind != object.KindSecret || source.Body != nil && !source.Body.IsPullSecret():
		return problem.Invalid(key, "has no effect, as this is no pull secret",
			"put it on a Secret of type "+string(corev1.SecretTypeDockerConfigJson))
	case source.Rules.Source.Auto == rules.No:
		return problem.Invalid(key, "has no effect without automatic mirrors",
			"add "+annotation.AutoEnabled.Name()+`: "true"`)
	case !w.Scope.AttachPullSecrets:
		return problem.Invalid(key, "has no effect, as the controller runs without --attach-pull-secrets",
			"set the chart's value configuration.controller.attachPullSecrets")
	default:
		return problem.Problem{}
	}
}

// summarise merges the equal problems of one subject's mirrors, in a stable order.
func summarise(statuses []Status) (warnings []Warning) {
	groups := map[problem.Problem][]Status{}
	for _, s := range statuses {
		if !s.Problem.IsZero() {
			groups[s.Problem] = append(groups[s.Problem], s)
		}
	}
	byText := func(a, b problem.Problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message(), b.Message()))
	}
	for _, shared := range slices.SortedFunc(maps.Keys(groups), byText) {
		warnings = append(warnings, merge(shared, groups[shared]))
	}
	return warnings
}

// merge makes one Warning of a problem that several mirrors share.
func merge(shared problem.Problem, statuses []Status) Warning {
	warning := Warning{Problem: shared}
	if shared.Reason == problem.ReasonWriteFailed {
		warning.Failure = newFailure(shared, statuses)
	}
	places := sets.New[string]()
	for _, s := range statuses {
		if s.Subject() == s.Mirror && (s.State().Summary() == Blocked || s.State() == Failing) {
			warning.Effect = Blocks
		}
		switch {
		case s.KeptBy != "":
			places.Insert(s.Mirror.Place() + " (" + s.KeptBy + ")")
		case s.Subject() != s.Mirror:
			places.Insert(s.Mirror.Place())
		}
	}
	if places.Len() > 0 {
		warning.Annotation = ""
		warning.Cause = "in " + display.Enumerate(places.UnsortedList()) + ": " + shared.Why()
	}
	return warning
}
