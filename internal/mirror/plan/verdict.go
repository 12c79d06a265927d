package plan

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/reflector/reflector/internal/mirror/certmanager"
	"github.com/reflector/reflector/internal/mirror/rules"
)

// State is how a mirror stands. The zero State means that there is no mirror to speak of.
type State string

// The states of a mirror.
const (
	// Synced mirrors hold what they should.
	Synced State = "synced"
	// Pending mirrors wait for a read or a write that is on its way.
	Pending State = "pending"
	// Blocked mirrors wait for a user to change something.
	Blocked State = "blocked"
	// Failed mirrors were refused by the API server, and are retried.
	Failed State = "failed"
)

// States lists every state.
var States = []State{Synced, Pending, Blocked, Failed}

// Verdict is how one mirror of one source stands.
type Verdict struct {
	Mirror, Source rules.Key
	Automatic      bool
	// Orphan is set for an automatic mirror whose source is gone, or has lost all its annotations.
	Orphan bool
	State  State
	// Problem is zero when there is nothing to warn of. Its message does not
	// name the mirror, so that equal ones can be summarised.
	rules.Problem
}

// Subject is the object whose owner should hear of the verdict's problem.
func (v Verdict) Subject() rules.Key {
	if v.Automatic && !v.Orphan {
		return v.Source
	}
	return v.Mirror
}

// NamespaceKind is that of a Warning about a namespace.
const NamespaceKind Kind = "Namespace"

// Warning is a problem, and the object whose owner should hear of it.
type Warning struct {
	Kind Kind
	Key  rules.Key
	UID  types.UID
	rules.Problem
}

// Warnings lists what is wrong with the object called key, and with the
// Certificates that name it, given the verdicts whose Subject it is. A key
// without a name stands for its namespace.
func Warnings(w World, key rules.Key, verdicts []Verdict) (warnings []Warning) {
	if key.Name == "" {
		ns := w.Namespace(key.Namespace)
		for _, problem := range ns.Problems {
			warnings = append(warnings, Warning{NamespaceKind, rules.Key{Name: ns.Name}, ns.UID, problem})
		}
		return warnings
	}
	reads := w.Scope().Reads(key.Namespace)
	certificates, _ := w.Certificates(key)
	for _, c := range certificates {
		if reads && c.Problem.Reason != "" {
			warnings = append(warnings, Warning{certmanager.Kind, c.Key, c.UID, c.Problem})
		}
	}
	object, _ := w.Object(key)
	if object == nil || object.Ignored() {
		return warnings
	}
	if mirror := object.Rules.Mirror; reads || mirror != nil && w.Scope().Writes(key.Namespace, mirror.Automatic) {
		for _, problem := range slices.Concat(object.Rules.Problems(), keyProblems(object), blindSelectors(w, object), summarise(verdicts)) {
			warnings = append(warnings, Warning{w.Kind(), key, object.UID, problem})
		}
	}
	return warnings
}

func blindSelectors(w World, source *Object) (problems []rules.Problem) {
	for _, a := range []rules.Annotation{rules.AllowedSelector, rules.AutoSelector} {
		if w.Scope().Watched != nil && a.In(source.Annotations) != "" {
			problems = append(problems, rules.Problem{Reason: rules.InvalidAnnotation, Message: a.Name() +
				": the controller runs with --watch-namespaces, so it reads no labels and a selector grants nothing; use a list"})
		}
	}
	return problems
}

// summarise merges the equal problems of one subject's verdicts, in a stable order.
func summarise(verdicts []Verdict) []rules.Problem {
	namespaces := map[rules.Problem][]string{}
	for _, v := range verdicts {
		switch {
		case v.Reason == "":
		case v.Subject() != v.Mirror:
			namespaces[v.Problem] = append(namespaces[v.Problem], v.Mirror.Namespace)
		default:
			namespaces[v.Problem] = nil
		}
	}
	problems := slices.SortedFunc(maps.Keys(namespaces), func(a, b rules.Problem) int {
		return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Message, b.Message))
	})
	for i, problem := range problems {
		if names := namespaces[problem]; names != nil {
			problems[i].Message = "in " + Enumerate(names) + ": " + problem.Message
		}
	}
	return problems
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
